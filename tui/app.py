"""The app: what all screens share, and the ways between them."""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from textual import events
from textual.app import App
from textual.filter import LineFilter
from textual.notifications import SeverityLevel
from textual.screen import ModalScreen
from textual.widget import AwaitMount

from autosci.engine.api import AutosciError, Client, Notice, commands
from autosci.engine.api.commands.research import StudyReport
from autosci.engine.api.replies import MachineReport, Overview
from autosci.engine.api.text import one_line, printable
from autosci.store.records import Announcement, ComparisonReport, PatchItem, QuarantineItem, Run, Study, announcements
from autosci.tui.look.glyphs import AsciiOnly
from autosci.tui.look.keeper import ThemeKeeper, first_theme
from autosci.tui.look.palette import Palette
from autosci.tui.look.preferences import Preferences
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Menu, Option
from autosci.tui.screens.help import HelpScreen
from autosci.tui.screens.home import SORTS, HomeScreen
from autosci.tui.screens.inbox.items import InboxScreen
from autosci.tui.screens.lab.comparisons import ComparisonScreen
from autosci.tui.screens.machine import MachineScreen
from autosci.tui.screens.memory.pages import memory_screen_for
from autosci.tui.screens.operator_graphs import GraphsScreen
from autosci.tui.screens.runs.node import NodeScreen
from autosci.tui.screens.runs.replay import ReplayScreen
from autosci.tui.screens.runs.run import RunScreen
from autosci.tui.state.feed import Feed
from autosci.tui.state.run_model import RunModel
from autosci.tui.state.typed_ahead import TypedAhead
from autosci.tui.wording import studies as study_wording

T = TypeVar("T")

_MACHINE_INTERVAL = 2.0
_HANDS_OFF = 2.0


class Cockpit(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    NOTIFICATION_TIMEOUT = 4

    palette: Palette
    first_comparison: ComparisonReport | None = None
    first_study: StudyReport | None = None

    def __init__(self, client: Client, preferences: Preferences, overview: Overview, model: RunModel | None) -> None:
        theme, problem = first_theme(preferences.theme)
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.animation_level = "none"  # an animation sends a great deal over SSH
        self.client, self._preferences, self._first_model = client, preferences, model
        self._problems = [text for text in (preferences.problem, problem) if text]
        self.runs: dict[str, Run] = {run.id: run for run in overview.runs}
        self.inbox, self.patches = overview.inbox, overview.patches or []
        self.quarantine = overview.quarantine or []
        self.studies = {study.id: study for study in overview.studies}
        self.machine: MachineReport | None = None
        self.is_connected = True
        self.last_run: str | None = model.run.id if model else None
        self.sort, self.shows_archived = next(iter(SORTS)), False
        self.crash: Exception | None = None
        self._ascii_filters = [AsciiOnly()] if preferences.ascii else []
        self._announced: tuple[Run, str] | None = None
        self._window_title = ""
        self._notices: list[Notice] = []
        self._last_key = 0.0
        self.typed_ahead: TypedAhead[events.Event] = TypedAhead(partial(self.call_later, self._pass_keys_on))
        self.look = ThemeKeeper(self, preferences.theme)
        self.look.put_on(theme)

    def on_mount(self) -> None:
        self.push_screen(RunScreen(self._first_model) if self._first_model else HomeScreen())
        self._first_model = None
        if self.first_comparison:
            self.push_screen(ComparisonScreen(self.first_comparison))
        if self.first_study:
            from autosci.tui.screens.studies.pipeline import PipelineScreen

            self.push_screen(PipelineScreen(self.first_study))
        # Through the message queue: a bare callback on the loop has no active app, and its errors go unseen.
        self._feed: Feed[Overview] = Feed(
            self.client,
            lambda _: commands.FollowRuns(),
            partial(self.call_later, self._take),
            partial(self.call_later, self._link_changed),
            revive_engine=True,
        )
        self.set_interval(1, self._tick)
        self.set_interval(_MACHINE_INTERVAL, self._poll_machine)
        self.call_after_refresh(self._poll_machine, always=True)
        self.call_after_refresh(self.look.watch)
        for problem in self._problems:
            self.say(problem, "warning")
        self._usual_notify, self.client.notices.notify = self.client.notices.notify, self._notices.append
        self._notices += self.client.notices.told  # what was printed before is behind the UI now
        self.call_after_refresh(self._tell_notice)
        if isinstance(self.screen, HomeScreen):
            self.run_worker(self._tell_of_other_hosts())

    def on_unmount(self) -> None:
        self.client.notices.notify = self._usual_notify
        self._feed.close()
        self.look.close()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._last_key = time.monotonic()
            self.typed_ahead.add(event)
            await self._pass_keys_on()
        else:
            await super().on_event(event)

    async def _pass_keys_on(self) -> None:
        """What is typed ahead must reach the screen or the form that the key before it opened."""
        while True:
            await asyncio.sleep(0)  # that key's worker runs up to its dialog or its fetch
            if (event := self.typed_ahead.next()) is None:
                return
            if not self.screen.is_mounted:
                await AwaitMount(self.screen, [self.screen])
            await super().on_event(event)

    async def dialog(self, screen: ModalScreen[T]) -> T:
        """Unlike `push_screen_wait`, it opens the dialog before its first await."""
        return await self.push_screen(screen, wait_for_dismiss=True)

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

    @property
    def asking(self) -> list[Study]:
        return [study for study in self.studies.values() if study_wording.is_asking(study)]

    @property
    def waiting(self) -> int:
        return len(self.asking) + len(self.inbox) + len(self.patches) + len(self.quarantine)

    def _tick(self) -> None:
        for screen in self._screens[-1:]:
            screen.tick()
        self._tell_notice()

    def _tell_notice(self) -> None:
        """Not while the user types, or a key that was meant for something else would answer it."""
        if self._notices and isinstance(self.screen, BaseScreen) and time.monotonic() - self._last_key > _HANDS_OFF:
            self.run_worker(self._show_notice(self._notices.pop(0)))

    async def _show_notice(self, notice: Notice) -> None:
        if notice.topic != "upgraded":
            await self.dialog(Menu("About the engine", [Option("ok")], hint=notice.text))
            return
        options = [
            Option("later", "keep the old code for now"),
            Option("restart", "live runs go on; nothing is lost"),
        ]
        if await self.dialog(Menu("autosci-tui was upgraded", options, hint=notice.text)) != "restart":
            return
        self.say("Restarting the engine…")
        try:
            restarted = await asyncio.to_thread(self.client.restart_engine)
        except AutosciError as error:
            self.say(str(error), "error")
        else:
            self.say(" ".join([restarted.message, *restarted.warnings]), "error" if restarted.failed else "information")

    async def _tell_of_other_hosts(self) -> None:
        if others := await asyncio.to_thread(self.client.other_hosts):
            self.say(" ".join([*self._problems, *(other.advice for other in others)]))

    def _poll_machine(self, always: bool = False) -> None:
        wanted = always or any(screen.wants_machine for screen in self._screens[-1:])
        if wanted and not any(worker.group == "machine" for worker in self.workers):
            self.run_worker(self._fetch_machine(), group="machine")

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
        news: list[tuple[Run, Announcement]] = []
        of_studies: list[tuple[Study, Announcement]] = []
        known = {patch.id for patch in self.patches} | {written.id for written in self.quarantine}
        for overview in overviews:
            for run in overview.runs:
                news += [(run, told) for told in announcements(self.runs.get(run.id, run.but(asked=0)), run)]
                self.runs[run.id] = run
            for study in overview.studies:
                if heard := study_wording.announcement(self.studies.get(study.id), study):
                    of_studies.append((study, heard))
                self.studies[study.id] = study
            for id in overview.deleted:
                self.runs.pop(id, None)
                self.studies.pop(id, None)
            self.inbox = overview.inbox
            self.patches = self.patches if overview.patches is None else overview.patches
            self.quarantine = self.quarantine if overview.quarantine is None else overview.quarantine
        news = [(run, told) for run, told in news if not run.study or told.kind in ("inbox", "pause")]
        raised: list[PatchItem | QuarantineItem] = [PatchItem.of(each) for each in self.patches if each.id not in known]
        raised += [QuarantineItem.of(written) for written in self.quarantine if written.id not in known]
        if of_studies:
            self._ring(of_studies[-1][0].id, of_studies[-1][1].text)
        elif news:
            self._announce(*max(reversed(news), key=lambda told: told[1].kind != "inbox"))  # the inbox has its count
        elif raised:
            if self._preferences.bell:
                self.bell()
            if not isinstance(self.screen, InboxScreen):
                self.say(f"{raised[-1].title}. It waits in the inbox (i).")
        self._overview_changed()

    def _announce(self, run: Run, news: Announcement) -> None:
        self._announced = (run, news.text) if news.kind != "inbox" else None
        self._ring(run.id, news.text)

    def _ring(self, about: str, text: str) -> None:
        if self._preferences.bell:
            self.bell()
        # A bell needs a reason on the screen.
        if not any(screen.tells_of(about) for screen in self._screens[-1:]):
            self.say(text)

    def _overview_changed(self) -> None:
        for screen in self._screens[-1:]:
            screen.overview_changed()
        if any(isinstance(screen, RunScreen) and screen.model.run.id not in self.runs for screen in self._screens):
            self.say("The run was deleted.", "warning")
            self.open_home()
        self._set_title()

    def now_watching(self, run: str) -> None:
        self.last_run = run
        self._set_title()

    def _set_title(self) -> None:
        watched = self.runs.get(self.last_run or "")
        news = f"{watched.name} {watched.state}" if watched else "runs"
        if self._announced:
            run, text = self._announced
            news = text if run.id in self.runs and self.runs[run.id].state == run.state else news
        title = one_line(f"({self.waiting} waiting) {news}" if self.waiting else news, 110) + " - autosci"
        if title != self._window_title and self._driver:
            self._window_title = title
            shown = title.encode("ascii", "replace").decode() if self._ascii_filters else title
            self._driver.write(f"\x1b]2;{shown}\x07")

    def go_back(self) -> None:
        if len(self.screen_stack) > 2:  # the first is Textual's own
            self.pop_screen()
        else:
            self.open_home()

    def open_home(self) -> None:
        while len(self.screen_stack) > 2:
            self.pop_screen()
        if not isinstance(self.screen, HomeScreen):
            self.switch_screen(HomeScreen())

    async def open_run(self, run: str, node: int | None = None, keep_current: bool = False) -> None:
        """With `keep_current`, going back from the run returns to this screen."""
        caller = self._screens[-1]
        model = await caller.fetch_next(lambda: RunModel(self.client.snapshot(run)))
        if model is None or self.screen is not caller:
            return
        self._announced = None
        self.runs.setdefault(model.run.id, model.run)
        screen = RunScreen(model)
        with self.typed_ahead.held():
            await (self.push_screen(screen) if keep_current else self.switch_screen(screen))
            if node is not None:
                screen.tree_view.go_to_node(node)
                self.push_screen(NodeScreen(screen))

    async def open_study(self, study: str) -> None:
        from autosci.tui.screens.studies.pipeline import PipelineScreen

        caller = self._screens[-1]
        if report := await caller.fetch_next(lambda: self.client.studies.show(study)):
            caller.show_next(PipelineScreen(report))

    def open_replay(self, model: RunModel) -> None:
        self.push_screen(ReplayScreen(self.client, model))

    def open_inbox(self) -> None:
        if not isinstance(self.screen, InboxScreen):
            self.push_screen(InboxScreen())

    def open_machine(self) -> None:
        if not isinstance(self.screen, MachineScreen):
            self.push_screen(MachineScreen())
            self._poll_machine(always=True)

    def open_memory(self, caller: BaseScreen) -> None:
        self.push_screen(memory_screen_for(caller))

    def open_graphs(self, run: str | None = None, node: int | None = None, study: str | None = None) -> None:
        self.push_screen(GraphsScreen(run, node, study))

    def open_help(self, about: BaseScreen) -> None:
        if isinstance(about, HelpScreen):
            self.pop_screen()
        else:
            self.push_screen(HelpScreen(about.SCOPE, about.situation()))
