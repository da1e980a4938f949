"""The report's section on lessons."""

from autosci.engine.results.report.blocks import Block, Paragraph, Table
from autosci.engine.results.report.words import some
from autosci.engine.text import counted, one_line
from autosci.store.records import Lesson, Run

_MOST = 12


def lessons(run: Run) -> list[Block]:
    if not run.lessons:
        return [Paragraph("No lessons were drawn." if run.settings.lessons.enabled else "Lessons were turned off.")]
    rows = [
        [one_line(lesson.text, 400), one_line(lesson.standing, 60), _nodes(lesson, True), _nodes(lesson, False)]
        for lesson in run.lessons[:_MOST]
    ]
    rest = len(run.lessons) - len(rows)
    more = [Paragraph(f"Left out: {counted(rest, 'lesson')}.", aside=True)] if rest else []
    return [Table(["Lesson", "Status", "Nodes for", "Nodes against"], rows), *more]


def _nodes(lesson: Lesson, supporting: bool) -> str:
    parts = [some(lesson.evidence if supporting else lesson.against)]
    if (earlier := lesson.earlier) and (nodes := earlier.evidence if supporting else earlier.against):
        parts.append(f"in {one_line(earlier.run, 20)}: {some(nodes)}")
    return "; ".join(filter(None, parts)) or "-"
