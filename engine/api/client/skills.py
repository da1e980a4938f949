"""`client.skills`."""

from autosci.engine.api.client.channel import FilePath, Subject
from autosci.engine.api.commands.skills import (
    DiffSkill,
    EditSkill,
    ListSkills,
    MergeSkill,
    ResetSkill,
    RollBackSkill,
    ShowSkill,
    SkillChange,
    SkillDiff,
    skill_scope,
)
from autosci.store.records import SkillReport, SkillSummary


class Skills(Subject):
    """The versions of skills. `project` is a folder or a run: by default the working folder if that is a project,
    and else that of the latest run. `user=True` is for no project.
    """

    def show(
        self, name: str, version: str | None = None, *, project: FilePath | None = None, user: bool = False
    ) -> SkillReport:
        """The version in force, or another, with the skill's history."""
        return self._channel.send(ShowSkill(name=name, version=version, **skill_scope(project, user)))

    def diff(
        self,
        name: str,
        old: str | None = None,
        new: str | None = None,
        *,
        built_in: bool = False,
        project: FilePath | None = None,
        user: bool = False,
    ) -> SkillDiff:
        """By default from the version before to the one in force. `built_in`: what an upgrade has changed since."""
        return self._channel.send(
            DiffSkill(name=name, old=old, new=new, built_in=built_in, **skill_scope(project, user))
        )

    def edit(
        self, name: str, text: str, *, expected: str | None = None, project: FilePath | None = None, user: bool = False
    ) -> SkillChange:
        """It is the project's version if `project` is given or the project has one, and otherwise the user's."""
        return self._channel.send(EditSkill(name=name, text=text, expected=expected, **skill_scope(project, user)))

    def rollback(
        self,
        name: str,
        to: str | None = None,
        *,
        expected: str | None = None,
        project: FilePath | None = None,
        user: bool = False,
    ) -> SkillChange:
        """`expected` is the version that must be in force."""
        return self._channel.send(RollBackSkill(name=name, to=to, expected=expected, **skill_scope(project, user)))

    def reset(self, name: str, *, project: FilePath | None = None, user: bool = False) -> SkillChange:
        """Removes the override, which stays in the history."""
        return self._channel.send(ResetSkill(name=name, **skill_scope(project, user)))

    def merge(self, name: str, *, project: FilePath | None = None, user: bool = False) -> SkillChange:
        """Takes into the override what has changed in the built-in."""
        return self._channel.send(MergeSkill(name=name, **skill_scope(project, user)))

    def list(self, project: FilePath | None = None, *, user: bool = False) -> list[SkillSummary]:
        """The versions in force."""
        return self._channel.send(ListSkills(**skill_scope(project, user))).skills
