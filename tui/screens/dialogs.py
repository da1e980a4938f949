"""The two dialogs: a form and a menu."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from autosci.engine.api import AutosciError
from autosci.engine.api.text import one_line, printable
from autosci.tui.actions import ACTIONS
from autosci.tui.views.lines import Line
from autosci.tui.widgets.entry import Entry
from autosci.tui.widgets.rows import Listing

T = TypeVar("T")

_NUMBERED = range(1, 10)


@dataclass(frozen=True)
class Field:
    label: str
    value: str = ""
    placeholder: str = ""


@dataclass(frozen=True)
class Option:
    name: str
    remark: str = ""


class Box(VerticalScroll, can_focus=False, inherit_bindings=False):
    def __init__(self, title: str, keys: str) -> None:
        super().__init__(classes="dialog")
        self.border_title, self.border_subtitle = Text(one_line(title, 70)), Text(keys)


class Form(ModalScreen[T | None], Generic[T]):
    """`submit` runs in a thread. If it raises, the form stays open with the error, and nothing typed is lost."""

    BINDINGS = [
        Binding("escape,ctrl+c", "dismiss", priority=True),
        Binding("down,tab", "app.focus_next", priority=True),
        Binding("up,shift+tab", "app.focus_previous", priority=True),
    ]

    def __init__(self, title: str, fields: Sequence[Field], submit: Callable[[list[str]], T], hint: str) -> None:
        super().__init__()
        self._title, self._fields, self._submit, self._hint = title, fields, submit, hint
        self._busy = False

    def compose(self) -> ComposeResult:
        with Box(self._title, "enter ok · esc cancel"):
            if self._hint:
                yield Static(Text(printable(self._hint)), classes="hint")
            column = max(len(field.label) for field in self._fields)
            for field in self._fields:
                with Horizontal(classes="field"):
                    yield Static(Text(f"{field.label.rjust(column)} ›" if column else "›"))
                    yield Entry(field.value, field.placeholder)
            yield Static(id="outcome")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._busy and action == "dismiss")  # the engine would carry on regardless

    def on_input_submitted(self) -> None:
        if not self._busy and self.is_active:
            self._busy = True
            self.run_worker(self._send([entry.value.strip() for entry in self.query(Entry)]))

    def on_input_changed(self) -> None:
        if self.focused:  # a long error may have pushed it out of view
            self.focused.scroll_visible(animate=False)

    async def _send(self, values: list[str]) -> None:
        outcome = self.query_one("#outcome", Static)
        slow = self.set_timer(0.3, lambda: outcome.set_classes("-working").update("Working…"))
        try:
            answer = await asyncio.to_thread(self._submit, values)
        except AutosciError as error:
            outcome.set_classes("-failed").update(Text(printable(str(error))))
            self.add_class("-refused")
            self.call_after_refresh(outcome.scroll_visible, animate=False)
        else:
            if self.is_active:  # or its run was deleted meanwhile
                self.dismiss(answer)
        finally:
            slow.stop()
            self._busy = False


class Menu(ModalScreen[str | None]):
    """Gives the name of the chosen option."""

    BINDINGS = [
        Binding("escape,ctrl+c,q", "dismiss", priority=True),
        Binding("enter", "choose", priority=True),
        Binding(ACTIONS["down"].keys, "move(1)", priority=True),
        Binding(ACTIONS["up"].keys, "move(-1)", priority=True),
        *(Binding(str(number), f"pick({number - 1})", priority=True) for number in _NUMBERED),
    ]

    def __init__(self, title: str, options: Sequence[Option], current: str | None = None, hint: str = "") -> None:
        super().__init__()
        self._title, self._options, self._hint = title, options, hint
        self._listing = Listing(lambda: range(len(options)), self._row)
        self.picked: int | None = None
        self._listing.cursor = next((index for index, option in enumerate(options) if option.name == current), 0)
        self._listing.styles.height = min(len(options), 14)

    def compose(self) -> ComposeResult:
        with Box(self._title, "enter choose · esc cancel"):
            if self._hint:
                yield Static(Text(printable(self._hint)), classes="hint")
            yield self._listing

    def _row(self, index: int, width: int) -> Line:
        column = max(len(other.name) for other in self._options) + 2
        option, number = self._options[index], index + 1
        return [
            (f" {number if number in _NUMBERED else ' '} ", "accent"),
            (option.name.ljust(column), "bold"),
            (option.remark, "dim"),
        ]

    def action_move(self, rows: int) -> None:
        self._listing.move(rows)

    def action_choose(self) -> None:
        self.action_pick(self._listing.cursor)

    def action_pick(self, index: int) -> None:
        if index < len(self._options) and self.is_active:
            self.picked = index
            self.dismiss(self._options[index].name)

    def on_rows_chosen(self) -> None:
        self.action_choose()
