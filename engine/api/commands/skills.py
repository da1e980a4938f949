"""The commands on skills."""

import os
from contextlib import suppress
from typing import Any

from autosci.engine.api.commands import Command
from autosci.store.records import Record, SkillReport, SkillSummary


class SkillList(Record):
    skills: list[SkillSummary]
    project: str | None
    refused: list[str]
    """Why files are not used, also those that are named like no skill."""


class SkillDiff(Record):
    name: str
    old: str
    new: str
    diff: str


class SkillChange(SkillSummary):
    """What is in force after a change."""

    message: str


class SkillScope(Record):
    project: str | None = None
    """A folder, or a run's id or name."""
    user: bool = False
    """For no project."""
    folder: str = "/"
    """The caller's working folder."""


class _OnSkill(SkillScope):
    name: str


class ListSkills(Command[SkillList], SkillScope):
    reply = SkillList
    use: bool = True


class ShowSkill(Command[SkillReport], _OnSkill):
    reply = SkillReport
    version: str | None = None


class DiffSkill(Command[SkillDiff], _OnSkill):
    reply = SkillDiff
    old: str | None = None
    new: str | None = None
    built_in: bool = False


class EditSkill(Command[SkillChange], _OnSkill):
    reply = SkillChange
    text: str
    expected: str | None = None


class RollBackSkill(Command[SkillChange], _OnSkill):
    reply = SkillChange
    to: str | None = None
    expected: str | None = None


class ResetSkill(Command[SkillChange], _OnSkill):
    reply = SkillChange


class MergeSkill(Command[SkillChange], _OnSkill):
    reply = SkillChange


def skill_scope(project: str | os.PathLike[str] | None, user: bool) -> dict[str, Any]:
    scope = {"project": None if project is None else os.path.expanduser(project), "user": user}  # noqa: PTH111
    with suppress(OSError):  # the working folder is gone
        return scope | {"folder": os.getcwd()}  # noqa: PTH109
    return scope
