"""The skills in force for a project, each with its history, and each version's record and diff."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from textual.containers import Horizontal
from textual.widget import Widget

from autosci.engine.api import AutosciError
from autosci.engine.api.commands.skills import ListSkills, ShowSkill, SkillChange
from autosci.store.records import SkillEntry, SkillReport, SkillSummary
from autosci.tui.actions import Situation
from autosci.tui.screens.base import BaseScreen
from autosci.tui.unsent.text import edit_in_editor
from autosci.tui.views import skills
from autosci.tui.views.lines import Line
from autosci.tui.widgets.rows import Listing, Page

_TICKS_FOR_RECORDS = 15
"""Counting them reads every run."""


class SkillsScreen(BaseScreen):
    SCOPE = "skills"

    def __init__(self, project: str | None) -> None:
        super().__init__()
        self._project, self._ticks = project, 0
        self._skills: list[SkillSummary] = []
        self._report: SkillReport | None = None
        self._listing = Listing(lambda: self._skills, skills.skill_row, "skills", "Skills", "Loading…")
        self._history = Listing(self._entries, skills.entry_row, "skill-history", "History, newest first")
        self._page = Page("skill", "The version")

    def body(self) -> Iterable[Widget]:
        return [Horizontal(self._listing, self._history, id="skill-lists"), self._page]

    def crumbs(self) -> list[str]:
        return ["skills", Path(self._project).name if self._project else "all projects"]

    def situation(self) -> Situation:
        return Situation(skill=self._report, skill_entry=self._history.selected)

    def on_mount(self) -> None:
        self._load(with_report=True)

    def tick(self) -> None:
        self._ticks += 1
        if not self.is_fetching:
            is_due = self._ticks % _TICKS_FOR_RECORDS == 0 and any(run.live for run in self.cockpit.runs.values())
            self._load(with_report=is_due or not self._report)

    def on_rows_moved(self) -> None:
        if self._report and (skill := self._listing.selected) and skill.name != self._report.name:
            self._report = None
        if not self._report:
            self._load(with_report=True)
        self._show(from_top=True)

    def on_rows_chosen(self) -> None:
        self.focus_next()

    def do_next_project(self) -> None:
        latest_first = sorted(self.cockpit.runs.values(), key=lambda run: run.created_at, reverse=True)
        projects = [None, *dict.fromkeys(run.project for run in latest_first if not run.imported)]
        following = projects.index(self._project) + 1 if self._project in projects else 0
        self._project, self._report = projects[following % len(projects)], None
        self._load(with_report=True)
        self._show(from_top=True)

    async def do_roll_back_skill(self) -> None:
        await self._roll_back(None)

    async def do_restore_skill(self) -> None:
        assert self._history.selected, "the action table checks this"
        await self._roll_back(self._history.selected.gives)

    async def do_merge_skill(self) -> None:
        skill = self._shown
        await self._change(lambda: self.client.skills.merge(skill.name, **self._scope))

    def do_edit_skill(self) -> None:
        skill = self._shown

        def send(text: str) -> SkillChange:
            return self.client.skills.edit(skill.name, text, expected=skill.version, **self._scope)

        if change := self.in_editor(lambda: edit_in_editor(self.client, skill, send)):
            self.cockpit.say(change.message)
        self._load(with_report=True)

    @property
    def _shown(self) -> SkillReport:
        assert self._report, "the action table checks this"
        return self._report

    @property
    def _scope(self) -> dict[str, Any]:
        return {"project": self._project, "user": self._project is None}

    async def _roll_back(self, to: str | None) -> None:
        skill = self._shown  # so a key that is pressed twice acts only on the version that was in view
        await self._change(lambda: self.client.skills.rollback(skill.name, to, expected=skill.version, **self._scope))

    async def _change(self, send: Callable[[], SkillChange]) -> None:
        if change := await self.ask(send):
            self.cockpit.say(change.message)
        if self.is_attached:
            self._load(with_report=True)

    def _load(self, with_report: bool) -> None:
        self.run_worker(self._fetch(with_report), exclusive=True)

    async def _fetch(self, with_report: bool) -> None:
        try:
            found = await self.poll(ListSkills(use=False, **self._scope))
            if found.skills == self._skills and not with_report:
                return
            is_first, self._skills = not self._skills, found.skills
            if is_first:
                self._listing.cursor = self._skills.index(max(self._skills, key=_interest))
            assert self._listing.selected
            command = ShowSkill(name=self._listing.selected.name, **self._scope)
            report = await self.poll(command)
        except AutosciError:
            return
        if report.name == self._listing.selected.name:
            is_another = not self._report or len(report.history) != len(self._report.history)
            self._report = report
            if is_another:
                self._history.select(lambda entry: entry.in_force)
            self._show(from_top=is_another)

    def _entries(self) -> list[SkillEntry]:
        return self._report.history[::-1] if self._report else []

    def _show(self, from_top: bool) -> None:
        self._page.show(self._details, from_top=from_top)
        self.redraw()

    def _details(self, width: int) -> list[Line]:
        entry = self._history.selected
        return skills.details(self._report, entry, width) if self._report and entry else []


def _interest(skill: SkillSummary) -> tuple[bool, bool, bool]:
    return bool(skill.refused), skill.layer != "built-in", skill.name == "propose"
