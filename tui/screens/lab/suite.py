"""A suite of kernel problems as it goes on."""

from collections.abc import Iterable

from textual.widget import Widget

from autosci.engine.api import UsageError
from autosci.engine.api.commands.suites import ShowSuite
from autosci.store.records import KernelSuiteReport, Run
from autosci.tui.screens.base import BaseScreen, PollingScreen
from autosci.tui.screens.dialogs import Menu, Option
from autosci.tui.views import suite
from autosci.tui.views.lines import Line
from autosci.tui.widgets.canvas import Drawing
from autosci.tui.widgets.rows import Listing


async def open_suite(screen: BaseScreen, selected: Run | None) -> None:
    """That of the selected run, or else the user's choice."""
    if (suites := await screen.ask(screen.client.suites.list)) is None:
        return
    if not suites:
        screen.cockpit.say("There is no suite. Start a run on a folder of KernelBench problems.", "warning")
        return
    own = [one for one in suites if selected and any(problem.run == selected.id for problem in one.problems)]
    options = [Option(one.id, f"{one.name}, {one.state}") for one in reversed(own or suites)]
    chosen = options[0].name if len(options) == 1 else await screen.cockpit.dialog(Menu("Open a suite", options))
    if chosen and (shown := await screen.fetch_next(lambda: screen.client.suites.show(chosen))):
        screen.show_next(SuiteScreen(shown))


class SuiteScreen(PollingScreen):
    SCOPE = "suite"
    DEFAULT_CSS = "SuiteScreen #totals { height: 8; } SuiteScreen #problems { height: 1fr; }"

    def __init__(self, shown: KernelSuiteReport) -> None:
        super().__init__()
        self._shown, self._rows = shown, suite.problems(shown)
        self._listing: Listing[Line] = Listing(lambda: self._rows[1:], lambda row, _: row, "problems", "Problems")
        self._listing.heading = lambda _: self._rows[0]

    def body(self) -> Iterable[Widget]:
        return [Drawing(lambda width, _: suite.totals(self._shown, width), "totals", "Totals"), self._listing]

    def crumbs(self) -> list[str]:
        return ["suite", f"{self._shown.id} {self._shown.name}"]

    def on_mount(self) -> None:
        self.set_focus(self._listing)

    async def fetch(self) -> None:
        try:
            shown = await self.poll(ShowSuite(suite=self._shown.id))
        except UsageError:
            self.leave_deleted("The suite")
            return
        if shown != self._shown:
            self._shown, self._rows = shown, suite.problems(shown)
            self.redraw()

    async def do_open(self) -> None:
        if run := self._shown.results[self._listing.cursor].run:
            await self.cockpit.open_run(run, keep_current=True)
        else:
            self.cockpit.say("This problem has no run.", "warning")

    async def do_stop_suite(self) -> None:
        options = [Option("keep going"), Option("stop", "its runs stop too, and it can be resumed")]
        if self._shown.state in ("finished", "stopped"):
            self.cockpit.say(f"The suite is {self._shown.state}.", "warning")
        elif await self.cockpit.dialog(Menu(f"Stop {self._shown.name}?", options)) == "stop":
            await self.ask(lambda: self.client.suites.stop(self._shown.id))
            self.tick()

    async def do_resume_suite(self) -> None:
        await self.ask(lambda: self.client.suites.resume(self._shown.id))
        self.tick()
