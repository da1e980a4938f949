"""The verbs of `skills`."""

from pathlib import Path
from typing import Any

from autosci.engine.api.commands.skills import ListSkills, SkillChange, skill_scope
from autosci.engine.api.text import one_line
from autosci.store.records import SkillReport, SkillSummary
from autosci.tui import wording
from autosci.tui.cli.invocation import Invocation, warn
from autosci.tui.cli.plain import table
from autosci.tui.unsent.editor import read_text
from autosci.tui.unsent.text import edit_in_editor
from autosci.tui.wording import skills as skill_wording


def list_(call: Invocation) -> None:
    found = call.client.send(ListSkills(**skill_scope(call.arguments.project, call.arguments.user)))
    rows = [[skill.name, skill.version, skill.layer, *skill_wording.record(skill.use)] for skill in found.skills]
    listed = table([["skill", "version", "layer", *skill_wording.RECORD], *rows])
    call.answer_list(found.skills, f"{_heading(found.project)}\n{listed}")
    for skill in found.skills:
        _warn_of(skill, [])
    for why in found.refused:
        warn(why)


def show(call: Invocation) -> None:
    report = call.client.skills.show(call.arguments.skill, call.arguments.version, **_scope(call))
    _warn_of(report, report.refused)
    call.answer(report, report.text.removesuffix("\n"))


def history(call: Invocation) -> None:
    report = call.client.skills.show(call.arguments.skill, **_scope(call))
    _warn_of(report, report.refused)
    call.answer_list(report.history, _history(report))


def diff(call: Invocation) -> None:
    given = call.arguments
    found = call.client.skills.diff(given.skill, given.old, given.new, built_in=given.built_in, **_scope(call))
    versions, lines = f"{given.skill} {found.old} -> {found.new}", found.diff.removesuffix("\n")
    call.answer(found, f"{versions}\n{lines}" if lines else f"There is no difference: {versions}.")


def edit(call: Invocation) -> None:
    _tell(call, _edited(call))


def rollback(call: Invocation) -> None:
    _tell(call, call.client.skills.rollback(call.arguments.skill, call.arguments.version, **_scope(call)))


def reset(call: Invocation) -> None:
    _tell(call, call.client.skills.reset(call.arguments.skill, **_scope(call)))


def merge(call: Invocation) -> None:
    _tell(call, call.client.skills.merge(call.arguments.skill, **_scope(call)))


def _scope(call: Invocation) -> dict[str, Any]:
    return {"project": call.arguments.project, "user": call.arguments.user}


def _edited(call: Invocation) -> SkillChange:
    client, given, name, scope = call.client, call.arguments, call.arguments.skill, _scope(call)
    if given.file:
        return client.skills.edit(name, read_text(Path(given.file)), **scope)
    skill = client.skills.show(name, **scope)
    return edit_in_editor(client, skill, lambda text: client.skills.edit(name, text, expected=skill.version, **scope))


def _tell(call: Invocation, change: SkillChange) -> None:
    _warn_of(change, change.refused)
    call.answer(change, change.message)


def _history(report: SkillReport) -> str:
    rows = [
        [
            "*" if entry.in_force else "",
            entry.gives,
            wording.moment(entry.at),
            skill_wording.how(entry),
            *skill_wording.record(entry.use),
            one_line(entry.note, 80),
        ]
        for entry in report.history
    ]
    listed = table([["", "version", "when", "how", *skill_wording.RECORD, ""], *rows])
    worse = dict.fromkeys(skill_wording.worse(entry) for entry in report.history if entry.worse)
    return "\n".join(
        [_heading(report.project), listed, *worse, *([f"Its file is {report.file}"] if report.file else [])]
    )


def _heading(project: str | None) -> str:
    return f"For {one_line(project)}:" if project else "For any project that has no versions of its own:"


def _warn_of(skill: SkillSummary, refused: list[str]) -> None:
    if skill.newer_built_in:
        ways = f"`skills diff {skill.name} --built-in` shows how, and `skills merge {skill.name}` takes that in."
        warn(f"{skill_wording.moved_on(skill)} {ways}")
    for why in refused:
        warn(why)
