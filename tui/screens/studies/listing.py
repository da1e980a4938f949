"""The list of studies, with each programme above its members."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from textual.widget import Widget

from autosci.engine.api import AutosciError
from autosci.engine.api.commands.research import ProgrammeReport, ShowProgramme, StudyReport
from autosci.store.records import Budget, Study
from autosci.tui.actions import Situation
from autosci.tui.screens.studies import new_study
from autosci.tui.screens.studies.pipeline import PipelineScreen
from autosci.tui.screens.studies.steering import StudySteering
from autosci.tui.views import studies as views
from autosci.tui.views.lines import Line
from autosci.tui.widgets.canvas import Drawing
from autosci.tui.widgets.rows import Listing

_EMPTY = (
    "No studies yet.\n\nA study carries one question through the literature, ideas, experiments, a paper and its "
    "review. It asks you at the choice of idea, and before it writes.\n\nPress n to start one."
)


class StudiesScreen(StudySteering):
    SCOPE = "studies"

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[Study | ProgrammeReport] = []
        self._programmes: dict[str, ProgrammeReport] = {}
        self._fetched_for: list[Study] = []
        self._listing = Listing(lambda: self._rows, self._row, "studies", "Studies", _EMPTY)
        self._listing.heading = views.columns

    def body(self) -> Iterable[Widget]:
        return [self._listing, Drawing(self._summary, "summary", "Study")]

    def crumbs(self) -> list[str]:
        return ["studies"]

    def situation(self) -> Situation:
        row = self._listing.selected
        return Situation(studies=self._members(row) if isinstance(row, ProgrammeReport) else [row] if row else [])

    def budget_to_raise(self) -> Budget:
        study = self.situation().studies[0]
        programme = self._programmes.get(study.programme or "")
        return programme.budget if programme else study.settings.budget

    def _members(self, programme: ProgrammeReport) -> list[Study]:
        return [study for study in self.cockpit.studies.values() if study.programme == programme.id]

    def _share(self, study: Study) -> Budget:
        if study.programme is None:
            return study.settings.budget
        programme = self._programmes.get(study.programme)
        return programme.shares.get(study.id, Budget()) if programme else Budget()

    def _row(self, row: Study | ProgrammeReport, width: int) -> Line:
        if isinstance(row, ProgrammeReport):
            return views.programme_row(row, self._members(row), width)
        return views.row(row, self._share(row), width)

    def _summary(self, width: int, height: int) -> list[Line]:
        if isinstance(row := self._listing.selected, ProgrammeReport):
            return views.programme_summary(row, self._members(row), width)
        return views.summary(row, self._share(row), width) if row else []

    def on_mount(self) -> None:
        self.overview_changed()

    def overview_changed(self) -> None:
        selected, groups = self._listing.selected, dict[str, list[Study]]()
        for study in self.cockpit.studies.values():
            groups.setdefault(study.programme or study.id, []).append(study)
        newest = sorted(groups, key=lambda id: (any(each.live for each in groups[id]), groups[id][0].created_at))[::-1]
        self._rows = [row for id in newest for row in (self._programmes.get(id), *groups[id]) if row]
        same = (index for index, row in enumerate(self._rows) if selected and row.id == selected.id)
        self._listing.cursor = next(same, self._listing.cursor)
        self.redraw()
        if not self._programmes:
            self.tick()

    def tick(self) -> None:
        members = [study for study in self.cockpit.studies.values() if study.programme]
        if members != self._fetched_for and not self.is_fetching:
            self.run_worker(self._fetch(members))

    async def _fetch(self, members: list[Study]) -> None:
        """The shares move with what each member uses."""
        with suppress(AutosciError):  # the top bar says that the engine is away
            for id in {study.programme for study in members if study.programme and study not in self._fetched_for}:
                command = ShowProgramme(programme=id)
                self._programmes[id] = await asyncio.to_thread(self.client.send, command, start_engine=False)
            self._fetched_for = members
            self.overview_changed()

    def on_rows_moved(self) -> None:
        self.redraw()

    async def do_open(self) -> None:
        if isinstance(row := self._listing.selected, ProgrammeReport):
            self._listing.move(1)
        elif row:
            await self.cockpit.open_study(row.id)
        else:
            self.cockpit.say("There is no study to open. Press n to start one.", "warning")

    async def do_new_study(self) -> None:
        started = await new_study.ask(self, next(iter(self.situation().studies), None))
        if isinstance(started, StudyReport):
            self.app.push_screen(PipelineScreen(started))
        elif started:
            self._programmes[started.id] = started
            self.overview_changed()
            self._listing.go_to_row(0)  # the newest of the live ones
            self.cockpit.say(f"Started the programme {started.id} ({started.name}).")
