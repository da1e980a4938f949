"""A line of words that can be clicked: the footer, the tabs and the top bar."""

from collections.abc import Callable

from textual import events
from textual.message import Message

from autosci.tui.views.lines import Line, length
from autosci.tui.widgets.canvas import Canvas

Button = tuple[Line, str | None]
"""What is shown, and the name that a click on it reports."""


class Buttons(Canvas):
    class Pressed(Message):
        def __init__(self, name: str) -> None:
            super().__init__()
            self.name = name

    def __init__(self, buttons: Callable[[int], list[Button]], id: str) -> None:
        super().__init__(id)
        self._buttons = buttons

    def draw(self, width: int, height: int) -> list[Line]:
        return [[span for line, _ in self._buttons(width) for span in line]]

    def on_click(self, event: events.Click) -> None:
        x = event.get_content_offset_capture(self).x
        for line, name in self._buttons(self.size.width):
            if (x := x - length(line)) < 0:
                if name:
                    self.post_message(self.Pressed(name))
                return
