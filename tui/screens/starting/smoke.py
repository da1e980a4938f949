"""The dialog that shows a smoke run as it goes."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widgets import Static

from autosci.engine.api import SMOKE_LIMIT, SmokeWatch
from autosci.engine.api.commands.onboarding import SeenMetric
from autosci.engine.api.text import duration, one_line
from autosci.tui.screens.dialogs import Box

_REDRAW = 0.2
_SHOWN_METRICS = 6


class SmokeDialog(ModalScreen[bool]):
    """Gives True once the smoke run has ended or the user has seen enough, and False to go back."""

    BINDINGS = [
        Binding("escape,ctrl+c", "leave(False)", priority=True),
        Binding("enter", "leave(True)", priority=True),
    ]

    def __init__(self, command: str, watch: SmokeWatch) -> None:
        super().__init__()
        self._command, self._smoke = command, watch
        self._progress = Static()
        self._progress.styles.text_wrap, self._progress.styles.text_overflow = "nowrap", "ellipsis"

    def compose(self) -> ComposeResult:
        with Box("A smoke run, in a sandboxed copy", "enter stop and choose the metric · esc back"):
            yield Static(Text(one_line(self._command, 200)), classes="hint")
            yield self._progress

    def on_mount(self) -> None:
        self._redraw()
        self.set_interval(_REDRAW, self._redraw)

    def action_leave(self, goes_on: bool) -> None:
        if self.is_active:
            self.dismiss(goes_on)

    def _redraw(self) -> None:
        smoke = self._smoke.latest
        if self._smoke.has_ended:
            self.action_leave(True)
            return
        lines = [Text.assemble((duration(int(smoke.seconds)), "bold"), f"  {one_line(smoke.message)}"), Text()]
        shown = smoke.metrics[:_SHOWN_METRICS]
        column = max((len(metric.name) for metric in shown), default=0)
        lines += [Text(f"{metric.name.ljust(column)}  {value_of(metric)}") for metric in shown]
        lines += [Text()] * (_SHOWN_METRICS + 1 - len(shown))
        if smoke.has_metric:
            lines.append(Text("It has shown its metrics, and is about to be stopped.", "dim"))
        elif smoke.seconds < SMOKE_LIMIT:
            lines.append(Text("It is stopped once it has shown a validation metric.", "dim"))
        else:
            lines.append(Text("No validation metric yet. Wait longer, or press enter to name it.", "bold"))
        self._progress.update(Text("\n").join(lines))


def value_of(metric: SeenMetric) -> str:
    return "not seen yet" if metric.value is None else f"{metric.value:.5g}"
