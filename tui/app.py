"""The app: what all screens share, and the ways between them."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress

from textual.app import App
from textual.filter import LineFilter
from textual.notifications import SeverityLevel

from autosci.engine.api import AutosciError, Client, MachineReport, Overview, commands
from autosci.engine.api.text import one_line, printable
from autosci.store.records import Announcement, Run, announcements
from autosci.tui.look.glyphs import AsciiOnly
from autosci.tui.look.keeper import ThemeKeeper, first_theme
from autosci.tui.look.palette import Palette
from autosci.tui.look.preferences import Preferences
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.help import HelpScreen
from autosci.tui.screens.home import SORTS, HomeScreen
from autosci.tui.screens.inbox import InboxScreen
from autosci.tui.screens.machine import MachineScreen
from autosci.tui.screens.node import NodeScreen
from autosci.tui.screens.replay import ReplayScreen
from autosci.tui.screens.run import RunScreen
from autosci.tui.state.feed import Feed
from autosci.tui.state.run_model import RunModel

_MACHINE_INTERVAL = 2.0


class Cockpit(App[None]):
    CSS_PATH = "app.tcss"
    COMMANDS = set()
    NOTIFICATION_TIMEOUT = 4

    palette: Palette

    def __init__(self, client: Client, preferences: Preferences, overview: Overview, model: RunModel | None) -> None:
        theme, problem = first_theme(preferences.theme)
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.animation_level = "none"  # an animation sends a great deal over SSH
        self.client, self._preferences, self._first_model = client, preferences, model
        self._problems = [text for text in (preferences.problem, problem) if text]
        self.runs: dict[str, Run] = {run.id: run for run in overview.runs}
        self.inbox = overview.inbox
        self.machine: MachineReport | None = None
        self.is_connected = True
        self.last_run: str | None = model.run.id if model else None
        self.sort, self.shows_archived = next(iter(SORTS)), False
        self.crash: Exception | None = None
        self._ascii_filters = [AsciiOnly()] if preferences.ascii else []
        self._announced = self._window_title = ""
        self.look = ThemeKeeper(self, preferences.theme)
        self.look.put_on(theme)

    def on_mount(self) -> None:
        self.push_screen(RunScreen(self._first_model) if self._first_model else HomeScreen())
        self._first_model = None
        self._feed: Feed[Overview] = Feed(
            self.client, lambda _: commands.FollowRuns(), self._take, self._link_changed, revive_engine=True
        )
        self.set_interval(1, self._tick)
        self.set_interval(_MACHINE_INTERVAL, self._poll_machine)
        self.call_after_refresh(self._poll_machine, always=True)
        self.call_after_refresh(self.look.watch)
        for problem in self._problems:
            self.say(problem, "warning")

    def on_unmount(self) -> None:
        self._feed.close()
        self.look.close()

    def say(self, text: str, severity: SeverityLevel = "information") -> None:
        self.clear_notifications()
        self.notify(printable(text), severity=severity, timeout=3 + len(text) / 25, markup=False)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii_filters]

    def _handle_exception(self, error: Exception) -> None:
        self.crash = self.crash or error
        super()._handle_exception(error)

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, and with them the user's keys."""
        self.panic()

    def _print_error_renderables(self) -> None:
        self._exit_renderables.clear()

    @property
    def _screens(self) -> list[BaseScreen]:
        return [screen for screen in self.screen_stack if isinstance(screen, BaseScreen) and screen.is_mounted]

    def _tick(self) -> None:
        for screen in self._screens[-1:]:
            screen.tick()

    def _poll_machine(self, always: bool = False) -> None:
        if always or any(screen.wants_machine for screen in self._screens[-1:]):
            self.run_worker(self._fetch_machine(), group="machine", exclusive=True)

    async def _fetch_machine(self) -> None:
        with suppress(AutosciError):
            self.machine = await asyncio.to_thread(self.client.send, commands.GetMachine(), start_engine=False)
            for screen in self._screens[-1:]:
                screen.machine_changed()

    def _link_changed(self, is_connected: bool) -> None:
        if is_connected != self.is_connected:
            self.is_connected = is_connected
            self._overview_changed()

    def _take(self, overviews: list[Overview]) -> None:
        news: list[Announcement] = []
        for overview in overviews:
            for run in overview.runs:
                news += announcements(self.runs.get(run.id, run.but(asked=0)), run)
                self.runs[run.id] = run
            self.runs = {run_id: run for run_id, run in self.runs.items() if run_id not in overview.deleted}
            self.inbox = overview.inbox
        if news:
            self._announced = news[-1].text if news[-1].kind != "inbox" else ""
            if self._preferences.bell:
                self.bell()
        self._overview_changed()

    def _overview_changed(self) -> None:
        for screen in self._screens[-1:]:
            screen.overview_changed()
        if any(isinstance(screen, RunScreen) and screen.model.run.id not in self.runs for screen in self._screens):
            self.say("The run was deleted.", "warning")
            self.run_worker(self.open_home())
        waiting = f"({len(self.inbox)} waiting) " if self.inbox else ""
        run = self.runs.get(self.last_run or "")
        title = one_line(f"{waiting}{self._announced or (f'{run.name} {run.state}' if run else 'runs')} - autosci", 120)
        if title != self._window_title and self._driver:
            self._window_title = title
            self._driver.write(
                f"\x1b]2;{title.encode('ascii', 'replace').decode() if self._ascii_filters else title}\x07"
            )

    def go_back(self) -> None:
        if len(self._screens) > 1:
            self.pop_screen()
        elif not isinstance(self.screen, HomeScreen):
            self.switch_screen(HomeScreen())

    async def open_home(self) -> None:
        while len(self.screen_stack) > 2:
            await self.pop_screen()
        self.go_back()

    async def open_run(self, run: str, node: int | None = None, keep_current: bool = False) -> None:
        """With `keep_current`, going back from the run returns to this screen."""
        caller = self._screens[-1]
        model = await caller.ask(lambda: RunModel(self.client.snapshot(run)))
        if model is None or self.screen is not caller:
            return
        self.last_run, self._announced = model.run.id, ""
        self.runs.setdefault(model.run.id, model.run)
        screen = RunScreen(model)
        await (self.push_screen(screen) if keep_current else self.switch_screen(screen))
        if node is not None:
            screen.tree_view.go_to_node(node)
            self.push_screen(NodeScreen(screen))

    def open_replay(self, model: RunModel) -> None:
        self.push_screen(ReplayScreen(self.client, model))

    def open_inbox(self) -> None:
        if not isinstance(self.screen, InboxScreen):
            self.push_screen(InboxScreen())

    def open_machine(self) -> None:
        if not isinstance(self.screen, MachineScreen):
            self.push_screen(MachineScreen())
            self._poll_machine(always=True)

    def open_help(self, about: BaseScreen) -> None:
        if isinstance(about, HelpScreen):
            self.pop_screen()
        else:
            self.push_screen(HelpScreen(about.SCOPE, about.situation()))
