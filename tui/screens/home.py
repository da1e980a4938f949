"""The live and past runs of all projects."""

from collections.abc import Callable, Iterable
from typing import Any

from textual.widget import Widget

from autosci.store.records import Run
from autosci.tui import wording
from autosci.tui.actions import Situation
from autosci.tui.screens.dialogs import Field, Menu, Option
from autosci.tui.screens.lab.comparisons import LabScreen
from autosci.tui.screens.runs.compare import CompareRunsScreen
from autosci.tui.screens.runs.search import search_runs
from autosci.tui.screens.runs.steering import SteeringScreen
from autosci.tui.screens.skills import SkillsScreen
from autosci.tui.screens.starting import new_run
from autosci.tui.state.run_model import RunModel
from autosci.tui.views import runs
from autosci.tui.widgets.canvas import Drawing
from autosci.tui.widgets.live_studies import LiveStudies
from autosci.tui.widgets.rows import Listing
from autosci.tui.wording.samples import remark

SORTS: dict[str, Callable[[Run], Any]] = {
    "live, then newest": lambda run: (not run.live, -run.created_at.timestamp()),
    "oldest": lambda run: run.created_at,
    "name": lambda run: run.name.lower(),
    "project": lambda run: (run.project, -run.created_at.timestamp()),
    "tags": lambda run: (not run.tags, run.tags),
    "gain": lambda run: -run.gain.value / abs(run.baseline_metric or 1) if run.gain else 0,
    "cost": lambda run: (-(run.spend.usd or 0), -run.spend.tokens, -run.seconds),
}
_ELSEWHERE = {"the lab": "L", "studies": "R"}


class HomeScreen(SteeringScreen):
    SCOPE = "home"

    def __init__(self) -> None:
        super().__init__()
        self._runs: list[Run] = []
        self._marked: str | None = None
        self._starting_demo = False
        self._listing = Listing(
            lambda: self._runs, lambda run, width: runs.row(run, width, run.id == self._marked), "runs", "Runs"
        )
        self._listing.heading = runs.columns
        self._summary = Drawing(lambda width, _: runs.summary(self._listing.selected, width), "summary", "Run")
        self._studies = LiveStudies()

    def body(self) -> Iterable[Widget]:
        return [self._studies, Drawing(runs.welcome, "welcome"), self._listing, self._summary]

    def crumbs(self) -> list[str]:
        return ["runs"]

    def situation(self) -> Situation:
        return Situation(self._listing.selected)

    def footer_actions(self) -> Iterable[str]:
        return super().footer_actions() if self.cockpit.runs else ("demo", "new_run", "studies", "machine")

    def on_mount(self) -> None:
        self.overview_changed()

    def overview_changed(self) -> None:
        cockpit, selected = self.cockpit, self._listing.selected
        wanted = selected.id if selected else cockpit.last_run
        places = {run.id: self._place_of(run) for run in cockpit.runs.values()}
        own = [run for run in cockpit.runs.values() if not places[run.id]]
        shown = [run for run in own if cockpit.shows_archived or not run.archived]
        self._runs = sorted(shown, key=SORTS[cockpit.sort])
        self._listing.select(lambda run: run.id == wanted)
        remarks = [f"{len(own) - len(shown)} archived (z)"] if len(own) > len(shown) else []
        for place, key in _ELSEWHERE.items():
            if there := [run for run in cockpit.runs.values() if places[run.id] == place]:
                remarks.append(f"{len(there)} in {place}{', running' * any(run.live for run in there)} ({key})")
        self._listing.when_empty = f"No runs here. There are {' and '.join(remarks)}."
        self._listing.caption(f"Runs, by {cockpit.sort}", ", ".join(remarks))
        self._studies.show(cockpit.studies.values())
        self.set_class(not cockpit.runs, "-empty")
        if cockpit.runs and self.focused is None:
            self.set_focus(self._listing)
        self.redraw()

    def _place_of(self, run: Run) -> str | None:
        """Of a run that is listed elsewhere. Those of a deleted study come back here."""
        if run.is_replicate:
            return "the lab"
        is_in_study = not run.imported and (run.study or "").partition("/")[0] in self.cockpit.studies
        return "studies" if is_in_study else None

    def tick(self) -> None:
        if any(run.state == "running" for run in self._runs):
            self.redraw()

    def on_rows_moved(self) -> None:
        self.redraw()

    async def do_open(self) -> None:
        if run := self._listing.selected:
            await self.cockpit.open_run(run.id)
        elif study := self._studies.first:
            await self.cockpit.open_study(study.id)
        else:
            self.cockpit.say("There is no run to open. Press d for the demo, or n to start your own.", "warning")

    async def do_demo(self) -> None:
        if self._starting_demo:
            return
        self._starting_demo = True
        samples = {sample.name: sample for sample in await self.fetch_next(self.client.samples) or []}
        options = [Option(name, remark(sample)) for name, sample in samples.items()]
        if options and (name := await self.cockpit.dialog(Menu("Run a sample", options))):
            if not samples[name].missing:
                self.cockpit.say("Starting the demo…")
            if started := await self.ask(lambda: self.client.demo(name)):
                self.app.clear_notifications()
                if self.is_active:
                    await self.cockpit.open_run(started.id)
        self._starting_demo = False

    async def do_new_run(self) -> None:
        if started := await new_run.ask(self, self._listing.selected):
            await self.cockpit.open_run(started.id)

    async def do_search_runs(self) -> None:
        if screen := await search_runs(self):
            self.app.push_screen(screen)

    def do_skills(self) -> None:
        run = self._listing.selected
        self.app.push_screen(SkillsScreen(run.project if run and not run.imported else None))

    def do_studies(self) -> None:
        from autosci.tui.screens.studies.listing import StudiesScreen

        self.app.push_screen(StudiesScreen())

    def do_lab(self) -> None:
        self.app.push_screen(LabScreen())

    async def do_sort(self) -> None:
        if choice := await self.cockpit.dialog(Menu("Sort by", [Option(name) for name in SORTS], self.cockpit.sort)):
            self.cockpit.sort = choice
            self.overview_changed()

    async def do_label(self) -> None:
        run = self._selected_run()
        comment = run.comment.replace("\n", " ")
        fields = [
            Field("name", run.name),
            Field("tags", ", ".join(run.tags), "separated by commas"),
            Field("comment", comment),
        ]
        await self.fill_in(
            f"Label {run.id}",
            fields,
            lambda given: self.client.label(
                run.id, name=given[0], tags=given[1].split(","), comment=None if given[2] == comment else given[2]
            ),
        )

    async def do_archive(self) -> None:
        run = self._selected_run()
        await self.ask(lambda: self.client.label(run.id, archived=not run.archived))

    def do_show_archived(self) -> None:
        self.cockpit.shows_archived ^= True
        self.overview_changed()

    async def do_delete(self) -> None:
        run = self._selected_run()
        options = [Option("keep it"), Option("delete", "its nodes, diffs and logs are gone for good")]
        if await self.cockpit.dialog(Menu(f"Delete {run.name}?", options, hint=wording.deletion(run))) == "delete":
            await self.ask(lambda: self.client.delete(run.id))

    async def do_compare_runs(self) -> None:
        first, second = self._marked, self._selected_run().id
        first = first if first in self.cockpit.runs else None
        self._marked = second if first is None else None
        self.redraw()
        if first is None:
            self.cockpit.say(f"{self._selected_run().name} is marked. Move to another run, and press c again.")
        elif first != second and (
            models := await self.fetch_next(lambda: [RunModel(self.client.snapshot(run)) for run in (first, second)])
        ):
            self.show_next(CompareRunsScreen(*models))
