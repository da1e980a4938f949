"""The command palette: a screen's actions, narrowed down as the user types."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from autosci.tui.actions import GROUPS, Action, Scope, Situation, actions_in
from autosci.tui.screens.dialogs import Box
from autosci.tui.views.lines import Line
from autosci.tui.widgets.entry import Entry
from autosci.tui.widgets.rows import Listing

_ROWS = 14


class CommandPalette(ModalScreen[str | None]):
    """Gives the name of the chosen action."""

    BINDINGS = [
        Binding("escape,ctrl+c", "dismiss", priority=True),
        Binding("down,ctrl+n", "move(1)", priority=True),
        Binding("up,ctrl+p", "move(-1)", priority=True),
    ]

    def __init__(self, scope: Scope, situation: Situation) -> None:
        super().__init__()
        offered = [action for action in actions_in(scope) if action not in GROUPS["Move"] and action.name != "palette"]
        self._situation = situation
        self._offered = self._matching = sorted(offered, key=lambda action: bool(action.obstacle(situation)))
        self._listing = Listing(lambda: self._matching, self._row, "commands", when_empty="No command has these words.")
        self._listing.can_focus, self._listing.styles.height = False, min(len(offered), _ROWS)

    def compose(self) -> ComposeResult:
        with Box("Commands", "enter run · esc cancel"):
            yield Horizontal(Static(Text("›")), Entry(placeholder="type to narrow the list"), classes="field")
            yield self._listing

    def _row(self, action: Action, width: int) -> Line:
        key_role, role = ("dim", "dim") if action.obstacle(self._situation) else ("accent bold", "")
        return [(f"{action.shown_keys[0]:>6}  ", key_role), (action.help, role)]

    def on_input_changed(self, message: Input.Changed) -> None:
        typed = " ".join(message.value.lower().split())
        matching = [
            action
            for action in self._offered
            if all(f" {word}" in f" {action.label} {action.help}".lower() for word in typed.split())
        ]
        self._matching = sorted(matching, key=lambda action: not action.label.lower().startswith(typed))
        self._listing.go_to_row(0)

    def action_move(self, rows: int) -> None:
        self._listing.move(rows)

    def on_input_submitted(self) -> None:
        if (action := self._listing.selected) and self.is_active:
            self.dismiss(action.name)

    on_rows_chosen = on_input_submitted
