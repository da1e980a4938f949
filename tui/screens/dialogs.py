"""The two dialogs: a form and a menu."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from autosci.engine.api import AutosciError
from autosci.engine.api.text import one_line, printable
from autosci.tui.actions import ACTIONS
from autosci.tui.views.lines import Line, clean
from autosci.tui.widgets.rows import Listing, Rows

T = TypeVar("T")


@dataclass(frozen=True)
class Field:
    label: str
    value: str = ""
    placeholder: str = ""


@dataclass(frozen=True)
class Option:
    name: str
    remark: str = ""


class _Box(VerticalScroll, can_focus=False, inherit_bindings=False):
    def __init__(self, title: str, keys: str) -> None:
        super().__init__(classes="dialog")
        self.border_title, self.border_subtitle = Text(one_line(title, 70)), Text(keys)


class Form(ModalScreen[T | None], Generic[T]):
    """`submit` runs in a thread. If it raises, the form stays open with the error, and nothing typed is lost."""

    BINDINGS = [
        Binding("escape,ctrl+c", "dismiss", priority=True),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]

    def __init__(self, title: str, fields: Sequence[Field], submit: Callable[[list[str]], T], hint: str) -> None:
        super().__init__()
        self._title, self._fields, self._submit, self._hint = title, fields, submit, hint
        self._busy = False

    def compose(self) -> ComposeResult:
        with _Box(self._title, "enter ok · esc cancel"):
            if self._hint:
                yield Static(Text(printable(self._hint)), classes="hint")
            column = max(len(field.label) for field in self._fields)
            for field in self._fields:
                with Horizontal(classes="field"):
                    yield Static(Text(f"{field.label.rjust(column)} ›" if column else "›"))
                    entry = Input(clean(field.value), field.placeholder, compact=True)
                    entry.cursor_blink = False
                    yield entry
            yield Static(id="outcome")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._busy and action == "dismiss")  # the engine would carry on regardless

    def on_input_submitted(self) -> None:
        if not self._busy:
            self._busy = True
            self.run_worker(self._send([entry.value.strip() for entry in self.query(Input)]))

    async def _send(self, values: list[str]) -> None:
        outcome = self.query_one("#outcome", Static)
        slow = self.set_timer(0.3, lambda: outcome.set_classes("-working").update("Working…"))
        try:
            answer = await asyncio.to_thread(self._submit, values)
        except AutosciError as error:
            outcome.set_classes("-failed").update(Text(printable(str(error))))
            self.call_after_refresh(outcome.scroll_visible, animate=False)
        else:
            self.dismiss(answer)
        finally:
            slow.stop()
            self._busy = False


class Menu(ModalScreen[str | None]):
    """Gives the name of the chosen option."""

    BINDINGS = [
        Binding("escape,ctrl+c,q", "dismiss"),
        Binding("enter", "choose"),
        Binding(ACTIONS["down"].keys, "move(1)"),
        Binding(ACTIONS["up"].keys, "move(-1)"),
    ]

    def __init__(self, title: str, options: Sequence[Option], current: str | None = None, hint: str = "") -> None:
        super().__init__()
        self._title, self._options, self._hint = title, options, hint
        self._listing = Listing(lambda: options, self._row)
        self._listing.cursor = next((index for index, option in enumerate(options) if option.name == current), 0)
        self._listing.styles.height = min(len(options), 14)

    def compose(self) -> ComposeResult:
        with _Box(self._title, "enter choose · esc cancel"):
            if self._hint:
                yield Static(Text(printable(self._hint)), classes="hint")
            yield self._listing

    def _row(self, option: Option, width: int) -> Line:
        column = max(len(other.name) for other in self._options) + 2
        return [
            (f" {self._options.index(option) + 1} ", "accent"),
            (option.name.ljust(column), "bold"),
            (option.remark, "dim"),
        ]

    def action_move(self, rows: int) -> None:
        self._listing.move(rows)

    def action_choose(self) -> None:
        self.dismiss(self._options[self._listing.cursor].name)

    def on_rows_chosen(self, _: Rows.Chosen) -> None:
        self.action_choose()

    def on_key(self, event: events.Key) -> None:
        if event.key in map(str, range(1, len(self._options) + 1)):
            event.stop()
            self.dismiss(self._options[int(event.key) - 1].name)
