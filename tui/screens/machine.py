"""Each card's load, and who is on it."""

from collections.abc import Iterable

from textual.widget import Widget

from autosci.tui.screens.base import BaseScreen
from autosci.tui.views import machine
from autosci.tui.widgets.rows import Page


class MachineScreen(BaseScreen):
    SCOPE = "machine"

    def __init__(self) -> None:
        super().__init__()
        self._page = Page("machine", "Load, two seconds to a column")

    def body(self) -> Iterable[Widget]:
        return [self._page]

    def crumbs(self) -> list[str]:
        return ["GPUs"]

    @property
    def wants_machine(self) -> bool:
        return True

    def on_resize(self) -> None:
        self.call_after_refresh(self.machine_changed)

    def machine_changed(self) -> None:
        self._page.show(lambda width: machine.full(self.cockpit.machine, width, self._page.size.height))
