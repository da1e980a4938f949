"""The lab: the comparisons of arms, and each one as it goes on."""

from collections.abc import Iterable

from textual.containers import Container
from textual.widget import Widget

from autosci.engine.api import UsageError
from autosci.engine.api.commands.comparisons import ListComparisons, ShowComparison
from autosci.store.records import Comparison, ComparisonReport
from autosci.tui.actions import Situation
from autosci.tui.screens.base import PollingScreen
from autosci.tui.screens.dialogs import Menu, Option
from autosci.tui.screens.lab import new_comparison
from autosci.tui.views import lab
from autosci.tui.widgets.canvas import Banner, Drawing
from autosci.tui.widgets.rows import Listing, Page
from autosci.tui.widgets.tabs import Tabs

_EMPTY = (
    "No comparisons yet.\n\nA comparison says whether a model, a prompt or a policy does better. It runs each of them "
    "several times, on the same seeds and with the same budget.\n\nPress n to start one."
)


class _LabScreen(PollingScreen):
    def _selected(self) -> Comparison:
        comparison = self.situation().comparison
        assert comparison
        return comparison

    async def do_stop_comparison(self) -> None:
        chosen = self._selected()
        options = [Option("keep going"), Option("stop", "it can be resumed, and has no verdict until then")]
        if await self.cockpit.dialog(Menu(f"Stop {chosen.name}?", options)) == "stop":
            await self.ask(lambda: self.client.comparisons.stop(chosen.id))
            self.tick()

    async def do_resume_comparison(self) -> None:
        chosen = self._selected()
        await self.ask(lambda: self.client.comparisons.resume(chosen.id))
        self.tick()

    async def do_report_comparison(self) -> None:
        number = self._selected().id
        await self.write_report(number, lambda html, file: self.client.comparisons.report(number, html, out=file))


class LabScreen(_LabScreen):
    SCOPE = "lab"

    def __init__(self) -> None:
        super().__init__()
        self._comparisons: list[Comparison] = []
        self._listing = Listing(lambda: self._comparisons, lab.list_row, "comparisons", "Comparisons")
        self._listing.heading = lab.list_columns

    def body(self) -> Iterable[Widget]:
        return [self._listing, Drawing(lambda width, _: lab.summary(self._listing.selected, width), "summary", "Plan")]

    def crumbs(self) -> list[str]:
        return ["lab"]

    def situation(self) -> Situation:
        return Situation(comparison=self._listing.selected)

    async def fetch(self) -> None:
        found = await self.poll(ListComparisons())
        selected, self._comparisons = self._listing.selected, found.comparisons[::-1]
        self._listing.select(lambda each: selected and each.id == selected.id)
        self._listing.when_empty = _EMPTY
        self.redraw()

    def on_rows_moved(self) -> None:
        self.redraw()

    async def do_open(self) -> None:
        if not (chosen := self._listing.selected):
            self.cockpit.say("There is no comparison to open. Press n to start one.", "warning")
        elif shown := await self.fetch_next(lambda: self.client.comparisons.show(chosen.id, curves=False)):
            self.show_next(ComparisonScreen(shown))

    async def do_new_comparison(self) -> None:
        fields, client = new_comparison.fields(list(self.cockpit.runs.values())), self.client
        quoted = await self.fill_in(
            "A new comparison", fields, lambda values: new_comparison.quote(client, values), new_comparison.HINT
        )
        if not quoted:
            return
        options = [Option("start"), Option("cancel")]
        if await self.cockpit.dialog(Menu("Start this comparison?", options, hint=quoted.cost)) == "start":
            self.cockpit.say("Freezing the plan…")
            if started := await self.ask(quoted.start):
                self.app.clear_notifications()
                self.show_next(ComparisonScreen(started))

    async def do_delete_comparison(self) -> None:
        chosen = self._selected()
        options = [Option("keep it"), Option("delete", "its runs and their logs are gone for good")]
        if await self.cockpit.dialog(Menu(f"Delete {chosen.name}?", options)) == "delete":
            await self.ask(lambda: self.client.comparisons.delete(chosen.id))
            self.tick()


class ComparisonScreen(_LabScreen):
    SCOPE = "comparison"
    DEFAULT_CSS = """
    ComparisonScreen {
        #lab-panes { height: 1fr; }
        &.-narrow .tab { display: none; }
        &.-narrow .tab.-current { display: block; }
        &.-wide #tabs { display: none; }
        &.-wide #lab-panes { layout: grid; grid-size: 2; grid-columns: 1fr 1fr; grid-rows: 3fr 2fr; }
        &.-wide #tests { row-span: 2; }
    }
    """

    def __init__(self, shown: ComparisonReport) -> None:
        super().__init__()
        self._shown = shown
        self._header = Banner(lambda width: lab.header(self._shown, width), "header")
        self._curves = Drawing(lambda width, height: lab.curves(self._shown, width, height), "bands", "Best so far")
        self._tests = Page("tests", "Tests")
        self._replicates = Listing(
            lambda: self._shown.replicates,
            lambda replicate, width: lab.replicate_row(self._shown, replicate, width),
            "replicates",
            "Replicates",
        )
        self._replicates.heading = lab.replicate_columns
        self._tabs = Tabs([self._curves, self._tests, self._replicates])
        self._tests.show(lambda width: lab.tests(self._shown, width))

    def body(self) -> Iterable[Widget]:
        return [self._header, self._tabs.strip, Container(self._curves, self._tests, self._replicates, id="lab-panes")]

    def crumbs(self) -> list[str]:
        return ["lab", f"{self._shown.id} {self._shown.name}"]

    def situation(self) -> Situation:
        return Situation(comparison=self._shown)

    def on_mount(self) -> None:
        if not self._shown.analysis.arms:
            self._tabs.show(self._replicates)
        self.call_after_refresh(self.set_focus, self._replicates)

    async def fetch(self) -> None:
        command, before = ShowComparison(comparison=self._shown.id, curves=False), self._shown
        try:
            self._shown = await self.poll(command)
        except UsageError:
            self.leave_deleted("The comparison")
            return
        if self._shown != before:
            if self._shown.analysis.arms and not before.analysis.arms and not self._replicates.cursor:
                self._tabs.show(self._curves)
            self._header.refit()
            self._tests.show(lambda width: lab.tests(self._shown, width))
            self.redraw()

    async def do_open(self) -> None:
        replicate = self._replicates.selected
        if not self._replicates.display:
            self._tabs.show(self._replicates, focus=True)
        elif replicate and replicate.run:
            await self.cockpit.open_run(replicate.run, keep_current=True)
        else:
            self.cockpit.say("This replicate has not begun.", "warning")

    def do_next_tab(self) -> None:
        self._step(1)

    def do_previous_tab(self) -> None:
        self._step(-1)

    do_next_pane, do_previous_pane = do_next_tab, do_previous_tab

    def _step(self, direction: int) -> None:
        if self.has_class("-wide"):
            self.focus_next()
        else:
            self._tabs.step(direction, focus=True)
