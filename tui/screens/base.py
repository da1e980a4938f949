"""What every screen has: the top bar, the footer, and the keys of the action table."""

import asyncio
import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding
from textual.screen import Screen
from textual.widget import Widget

from autosci.engine.api import AutosciError, Client, UsageError
from autosci.engine.api.commands import Command, R
from autosci.engine.api.replies import Document, Receipt
from autosci.engine.api.text import counted
from autosci.tui.actions import ACTIONS, FOOTERS, Action, Scope, Situation, actions_in
from autosci.tui.screens.command_palette import CommandPalette
from autosci.tui.screens.dialogs import Field, Form, Menu, Option
from autosci.tui.views.lines import Line, fit, length
from autosci.tui.widgets.buttons import Button, Buttons
from autosci.tui.widgets.canvas import Canvas
from autosci.tui.widgets.rows import FAR, Scroller

if TYPE_CHECKING:
    from autosci.tui.app import Cockpit

T = TypeVar("T")


class BaseScreen(Screen[None], inherit_bindings=False):
    SCOPE: ClassVar[Scope]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]

    def __init_subclass__(cls, **options: Any) -> None:
        if "SCOPE" in vars(cls):
            # With priority, each key is dealt with before the next is looked at.
            cls.BINDINGS = [
                Binding(action.keys, f"do('{action.name}')", priority=True) for action in actions_in(cls.SCOPE)
            ]
        super().__init_subclass__(**options)

    def __init__(self) -> None:
        super().__init__()
        self.footer = Buttons(self._footer, "footer")

    @property
    def cockpit(self) -> "Cockpit":
        return cast("Cockpit", self.app)

    @property
    def client(self) -> Client:
        return self.cockpit.client

    def body(self) -> Iterable[Widget]:
        return ()

    def crumbs(self) -> list[str]:
        return []

    def situation(self) -> Situation:
        return Situation()

    def compose(self) -> ComposeResult:
        yield Buttons(self._top_bar, "top-bar")
        yield from self.body()
        yield self.footer

    def redraw(self) -> None:
        if self.is_current:
            for canvas in self.walk_children(Canvas):
                canvas.redraw()

    @property
    def is_fetching(self) -> bool:
        """A tick must not start over then, or a slow engine's answer would never be seen."""
        return any(worker.node is self for worker in self.workers)

    def tick(self) -> None:
        """Once a second, for clocks."""

    @property
    def wants_machine(self) -> bool:
        """The machine's load is asked for only while it is in view."""
        return False

    def tells_of(self, run: str) -> bool:
        """Whether that run's news shows here by itself."""
        return False

    def machine_changed(self) -> None:
        pass

    def overview_changed(self) -> None:
        for bar in self.query("#top-bar").results(Canvas):
            bar.redraw()

    def on_screen_resume(self) -> None:
        self.overview_changed()
        self.redraw()

    def action_do(self, name: str) -> None:
        method = getattr(self, f"do_{name}")

        async def later() -> None:
            if self._allows(name):  # checked here, since an event may have changed the node by now
                await method()

        if inspect.iscoroutinefunction(method):
            self.app.run_worker(later())  # the app's, since the action may replace this screen
        elif self._allows(name):
            method()

    def _allows(self, name: str) -> bool:
        if obstacle := ACTIONS[name].obstacle(self.situation()):
            self.cockpit.say(obstacle, "warning")
        return not obstacle

    def on_buttons_pressed(self, message: Buttons.Pressed) -> None:
        if message.name in ACTIONS:
            self.action_do(message.name)

    def on_rows_chosen(self) -> None:
        """A double click does what enter does."""
        for action in actions_in(self.SCOPE):
            if action.keys == "enter":
                self.action_do(action.name)

    async def ask(self, call: Callable[[], T]) -> T | None:
        """Calls the engine without holding up the screen, and shows its answer or its error."""
        try:
            answer = await asyncio.to_thread(call)
        except AutosciError as error:
            self.cockpit.say(str(error), "error")
            return None
        self.tell(answer)
        return answer

    async def poll(self, command: Command[R]) -> R:
        """For what a screen refreshes by itself. It starts no engine: the top bar says that there is none."""
        return await asyncio.to_thread(self.client.send, command, start_engine=False)

    async def fetch_next(self, call: Callable[[], T]) -> T | None:
        """Like `ask`, for what the next screen or dialog shows. Keys that come meanwhile wait for that."""
        with self.cockpit.typed_ahead.held():
            if (answer := await self.ask(call)) is None:
                self.cockpit.typed_ahead.discard()
            return answer

    def in_editor(self, open_editor: Callable[[], T]) -> T | None:
        def edit() -> T | Exception:
            # An exception must not pass through `suspend`, which would then not take the terminal back.
            try:
                return open_editor()
            except (AutosciError, OSError) as error:
                return error

        try:
            with self.app.suspend():
                outcome = edit()
        except SuspendNotSupported:  # there is no terminal to hand over
            outcome = edit()
        if isinstance(outcome, Exception):
            self.cockpit.say(str(outcome), "warning")
            return None
        return outcome

    def leave_deleted(self, subject: str) -> None:
        if self.is_active:
            self.cockpit.say(f"{subject} was deleted.", "warning")
            self.cockpit.go_back()

    def show_next(self, screen: "BaseScreen") -> None:
        """For a screen that took a while to load: the user may have gone elsewhere meanwhile."""
        if self.is_active:
            self.app.push_screen(screen)

    async def fill_in(
        self, title: str, fields: list[Field], submit: Callable[[list[str]], T], hint: str = ""
    ) -> T | None:
        answer = await self.cockpit.dialog(Form(title, fields, submit, hint))
        self.tell(answer)
        return answer

    async def pick(self, title: str, options: Sequence[Option], hint: str = "") -> int | None:
        """The index of the chosen option, for a menu whose names may be alike."""
        menu = Menu(title, options, hint=hint)
        return None if await self.cockpit.dialog(menu) is None else menu.picked

    async def write_report(self, subject: str, write: Callable[[bool, str], Document]) -> None:
        """`write` is given whether to write HTML, and the file."""

        def submit(values: list[str]) -> Document:
            if not values[0] or os.path.lexists(os.path.expanduser(values[0])):  # noqa: PTH111 - pathlib may raise
                raise UsageError("Give a file name that is not taken.")
            return write(values[0].lower().endswith((".html", ".htm")), values[0])

        hint = "A name that ends in .html gets plots. Any other gets Markdown."
        if report := await self.fill_in("Write the report", [Field("file", f"{subject}-report.html")], submit, hint):
            self.cockpit.say(f"The report is in {report.path}")

    def tell(self, answer: object) -> None:
        if isinstance(answer, Receipt):
            self.cockpit.say(
                " ".join([answer.message, *answer.warnings]), "warning" if answer.warnings else "information"
            )

    def footer_actions(self) -> Iterable[str]:
        return FOOTERS[self.SCOPE]

    def label_of(self, action: Action) -> str:
        return action.label

    def _top_bar(self, width: int) -> list[Button]:
        waiting = self.cockpit.waiting
        inbox: Line = [(f" inbox {waiting} ", "warning bold reverse" if waiting else "dim")]
        link: Line = [] if self.cockpit.is_connected else [("engine away, reconnecting  ", "bad bold")]
        name: Line = [("autosci", "accent bold")]
        crumbs: Line = [span for crumb in self.crumbs() for span in ((" › ", "dim"), (crumb, "bold"))]
        return [
            (name, "home"),
            (fit(crumbs, width - length([*name, *link, *inbox])), "back"),
            (link, None),
            (inbox, "inbox"),
        ]

    def _footer(self, width: int) -> list[Button]:
        def button(name: str) -> Button:
            return [(ACTIONS[name].shown_keys[0], "accent bold"), (f" {self.label_of(ACTIONS[name])}  ", "dim")], name

        situation, last, buttons = self.situation(), [button("help"), button("detach")], list[Button]()
        room = width + 2 - sum(length(line) for line, _ in last)
        for line, name in (button(name) for name in self.footer_actions() if not ACTIONS[name].obstacle(situation)):
            if length(line) > room:
                break
            room -= length(line)
            buttons.append((line, name))
        return [*buttons, ([(" " * room, "")], None), *last]

    @property
    def pane(self) -> Scroller:
        if self.focused is None:  # the focused pane was hidden, as by a resize
            self.focus_next()
        return self.focused if isinstance(self.focused, Scroller) else Scroller()

    def do_down(self) -> None:
        self.pane.move(1)

    def do_up(self) -> None:
        self.pane.move(-1)

    def do_left(self) -> None:
        self.pane.move_sideways(-1)

    def do_right(self) -> None:
        self.pane.move_sideways(1)

    def do_page_down(self) -> None:
        self.pane.move(max(1, self.pane.size.height - 1))

    def do_page_up(self) -> None:
        self.pane.move(-max(1, self.pane.size.height - 1))

    def do_top(self) -> None:
        self.pane.move(-FAR)

    def do_bottom(self) -> None:
        self.pane.move(FAR)

    def do_next_pane(self) -> None:
        self.focus_next()

    def do_previous_pane(self) -> None:
        self.focus_previous()

    async def do_find(self) -> None:
        pane = self.pane
        needle = await self.fill_in(f"Find in {pane.label}", [Field("")], lambda values: values[0])
        if needle:
            await self._find(pane, needle, 1)
        elif needle == "":
            self.clear_search()

    async def do_find_next(self) -> None:
        await self._find(self.pane, self.pane.needle, 1)

    async def do_find_previous(self) -> None:
        await self._find(self.pane, self.pane.needle, -1)

    async def _find(self, pane: Scroller, needle: str, direction: int) -> None:
        if not needle:
            self.cockpit.say("Nothing has been searched for in this pane. Press / first.", "warning")
        elif not await pane.find(needle, direction):
            self.cockpit.say(f'"{needle}" is not in {pane.label}.', "warning")

    def clear_search(self) -> bool:
        needle, self.pane.needle = self.pane.needle, ""
        self.redraw()
        return bool(needle)

    def do_copy(self) -> None:
        if text := self.pane.copyable():
            self.app.copy_to_clipboard(text)
            self.cockpit.say(f"Copied {counted(len(text.splitlines()), 'line')}.")
        else:
            self.cockpit.say("There is nothing to copy here.", "warning")

    def do_back(self) -> None:
        if not self.clear_search():
            self.cockpit.go_back()

    def do_inbox(self) -> None:
        self.cockpit.open_inbox()

    def do_machine(self) -> None:
        self.cockpit.open_machine()

    def do_memory(self) -> None:
        self.cockpit.open_memory(self)

    def do_graphs(self) -> None:
        now = Situation() if self.SCOPE == "home" else self.situation()
        node = now.node.id if now.node and self.SCOPE == "node" else None
        self.cockpit.open_graphs(now.run.id if now.run else None, node)

    def do_home(self) -> None:
        self.cockpit.open_home()

    async def do_theme(self) -> None:
        await self.cockpit.look.choose_theme()

    async def do_palette(self) -> None:
        if name := await self.cockpit.dialog(CommandPalette(self.SCOPE, self.situation())):
            self.action_do(name)

    def do_help(self) -> None:
        self.cockpit.open_help(self)

    def do_detach(self) -> None:
        self.app.exit()


class PollingScreen(BaseScreen):
    """It asks the engine once a second, while it is in view."""

    async def fetch(self) -> None:
        raise NotImplementedError

    def on_screen_resume(self) -> None:
        self.tick()

    def tick(self) -> None:
        async def quietly() -> None:
            with suppress(AutosciError):
                await self.fetch()

        if not self.is_fetching:
            self.run_worker(quietly())
