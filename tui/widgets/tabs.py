"""Panes that share one place."""

from collections.abc import Callable, Sequence

from autosci.tui.widgets.buttons import Button, Buttons
from autosci.tui.widgets.canvas import Canvas


class Tabs:
    """Marks one pane `-current`. The style sheet decides which of the others are hidden, by the screen's width."""

    def __init__(self, panes: Sequence[Canvas], offered: Callable[[Canvas], bool] = lambda _: True) -> None:
        self._panes, self._offered = panes, offered
        self.current = panes[0]
        self.strip = _Strip(self)
        self.on_change: Callable[[], object] = lambda: None
        for pane in panes:
            pane.add_class("tab")
        self.current.add_class("-current")

    @property
    def offered(self) -> list[Canvas]:
        return [pane for pane in self._panes if self._offered(pane)]

    def show(self, pane: Canvas, focus: bool = False) -> None:
        focus = focus or self.current.has_focus
        self.current.remove_class("-current")
        self.current = pane.add_class("-current")
        self.strip.redraw()
        self.on_change()
        if focus and pane.is_attached:
            pane.screen.set_focus(pane if pane.can_focus else next(iter(pane.screen.focus_chain), None))

    def step(self, direction: int, focus: bool = False) -> None:
        offered = self.offered
        position = offered.index(self.current) if self.current in offered else -1
        self.show(offered[(position + direction) % len(offered)], focus)

    def buttons(self, width: int) -> list[Button]:
        return [
            ([(f" {pane.label} ", "accent bold reverse" if pane is self.current else "dim"), (" ", "")], pane.id)
            for pane in self.offered
        ]


class _Strip(Buttons):
    def __init__(self, tabs: Tabs) -> None:
        super().__init__(tabs.buttons, "tabs")
        self._tabs = tabs

    def on_buttons_pressed(self, message: Buttons.Pressed) -> None:
        message.stop()
        self._tabs.show(next(pane for pane in self._tabs.offered if pane.id == message.name))
