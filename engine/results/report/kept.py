"""The artifacts that a run has kept, and its reruns."""

from autosci.engine.results.report.blocks import Block, Paragraph, Section, Table
from autosci.engine.results.report.facts import Facts
from autosci.engine.results.report.words import number
from autosci.engine.text import counted, one_line, size

_MOST_ROWS = 20


def kept_sections(facts: Facts) -> list[Section]:
    """Only those that the run has something for."""
    found = {"Artifacts": _artifacts(facts), "Reruns": _reruns(facts)}
    return [Section(title, blocks) for title, blocks in found.items() if blocks]


def _artifacts(facts: Facts) -> list[Block]:
    run = facts.run
    rows = [
        [str(each.node), run.why_kept(each), number(each.metric), size(each.size), one_line(each.path, 1000)]
        for each in sorted(run.artifacts, key=lambda each: (each.node != run.best, each.node))
    ]
    if not rows:
        return [Paragraph("None are kept on this machine.")] if run.settings.artifacts else []
    return _table(["Node", "Kept as", one_line(run.settings.metric.name, 60), "Size", "Path"], rows, {0, 2, 3})


def _reruns(facts: Facts) -> list[Block]:
    rows = [
        [str(node.id), str(rerun.seed), one_line(rerun.summary, 400), one_line(" ".join(rerun.differences), 600) or "-"]
        for node in facts.nodes
        for rerun in node.reruns
    ]
    return _table(["Node", "Seed", "Result", "What was different"], rows, {0, 1}) if rows else []


def _table(header: list[str], rows: list[list[str]], numeric: set[int]) -> list[Block]:
    rest = [Paragraph(f"Left out: {counted(len(rows) - _MOST_ROWS, 'row')}.", aside=True)]
    return [Table(header, rows[:_MOST_ROWS], numeric), *(rest if len(rows) > _MOST_ROWS else [])]
