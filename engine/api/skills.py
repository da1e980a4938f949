"""The commands on skills, and the client's methods that send them."""

import os
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from autosci.engine.api.commands import Command, R
from autosci.store.records import Record, SkillReport, SkillSummary

_Project = str | os.PathLike[str] | None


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


def skill_scope(project: _Project, user: bool) -> dict[str, Any]:
    scope = {"project": None if project is None else os.path.expanduser(project), "user": user}  # noqa: PTH111
    with suppress(OSError):  # the working folder is gone
        return scope | {"folder": os.getcwd()}  # noqa: PTH109
    return scope


class SkillMethods(ABC):
    """Of `Client`. `project` is a folder or a run: by default the working folder if that is a project, and else that of
    the latest run. `user=True` is for no project.
    """

    @abstractmethod
    def send(self, command: Command[R], *, start_engine: bool = True) -> R: ...

    def skills(self, project: _Project = None, *, user: bool = False) -> list[SkillSummary]:
        return self.send(ListSkills(**skill_scope(project, user))).skills

    def skill(
        self, name: str, version: str | None = None, *, project: _Project = None, user: bool = False
    ) -> SkillReport:
        """The version in force, or another, with the skill's history."""
        return self.send(ShowSkill(name=name, version=version, **skill_scope(project, user)))

    def skill_diff(
        self,
        name: str,
        old: str | None = None,
        new: str | None = None,
        *,
        built_in: bool = False,
        project: _Project = None,
        user: bool = False,
    ) -> SkillDiff:
        """By default from the version before to the one in force. `built_in`: what an upgrade has changed since."""
        return self.send(DiffSkill(name=name, old=old, new=new, built_in=built_in, **skill_scope(project, user)))

    def edit_skill(
        self, name: str, text: str, *, expected: str | None = None, project: _Project = None, user: bool = False
    ) -> SkillChange:
        """It is the project's version if `project` is given or the project has one, and otherwise the user's."""
        return self.send(EditSkill(name=name, text=text, expected=expected, **skill_scope(project, user)))

    def roll_back_skill(
        self,
        name: str,
        to: str | None = None,
        *,
        expected: str | None = None,
        project: _Project = None,
        user: bool = False,
    ) -> SkillChange:
        """`expected` is the version that must be in force."""
        return self.send(RollBackSkill(name=name, to=to, expected=expected, **skill_scope(project, user)))

    def reset_skill(self, name: str, *, project: _Project = None, user: bool = False) -> SkillChange:
        """Removes the override, which stays in the history."""
        return self.send(ResetSkill(name=name, **skill_scope(project, user)))

    def merge_skill(self, name: str, *, project: _Project = None, user: bool = False) -> SkillChange:
        """Takes into the override what has changed in the built-in."""
        return self.send(MergeSkill(name=name, **skill_scope(project, user)))
