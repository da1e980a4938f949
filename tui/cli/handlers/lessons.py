"""The verbs of `lessons`."""

from autosci.engine.api.replies import Receipt
from autosci.engine.api.text import one_line
from autosci.store.records import Lesson, LessonReport
from autosci.tui.cli.invocation import Invocation, warn
from autosci.tui.cli.plain import table
from autosci.tui.wording import lessons as lesson_wording


def list_(call: Invocation) -> None:
    found = call.client.lessons(call.arguments.run)
    call.answer_list(found, _listed(found) or "No lessons have been drawn.")


def show(call: Invocation) -> None:
    report = call.client.lesson(call.arguments.run, call.arguments.lesson)
    call.answer(report, _described(report, call.client.find(call.arguments.run).id))


def add(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.add_lesson(given.run, " ".join(given.text), given.evidence))


def edit(call: Invocation) -> None:
    given = call.arguments
    _tell(call, call.client.edit_lesson(given.run, given.lesson, " ".join(given.text)))


def pin(call: Invocation) -> None:
    _tell(call, call.client.pin_lesson(call.arguments.run, call.arguments.lesson))


def unpin(call: Invocation) -> None:
    _tell(call, call.client.pin_lesson(call.arguments.run, call.arguments.lesson, pinned=False))


def reject(call: Invocation) -> None:
    _tell(call, call.client.reject_lesson(call.arguments.run, call.arguments.lesson))


def _listed(found: list[Lesson]) -> str:
    rows = [[str(one.id), one.standing, one.text, *lesson_wording.cited(one)] for one in found]
    cleaned = [[one_line(cell) for cell in row] for row in rows]
    return table([["lesson", "status", "text", "for", "against"], *cleaned]) if rows else ""


def _tell(call: Invocation, receipt: Receipt) -> None:
    for warning in receipt.warnings:
        warn(warning)
    call.answer(next(lesson for lesson in receipt.run.lessons if lesson.id == receipt.lesson), receipt.message)


def _described(report: LessonReport, run: str) -> str:
    lines = [
        f"Lesson {report.id}: {one_line(report.text)}",
        *(f"  {one_line(s)}" for s in lesson_wording.about(report)),
    ]
    if rows := [[*map(one_line, lesson_wording.citation(cited, report, run))] for cited in report.citations]:
        lines += ["", "Evidence:", table(rows, "  ")]
    if rows := [[*map(one_line, lesson_wording.version(version))] for version in report.versions]:
        lines += ["", "Versions:", table(rows, "  ")]
    return "\n".join(lines)
