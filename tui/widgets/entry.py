"""One line of typed text."""

from textual import events
from textual.binding import Binding
from textual.widgets import Input

from autosci.tui.views.lines import clean

_EDITING = {key: binding.action for binding in Binding.make_bindings(Input.BINDINGS) for key in binding.key.split(",")}


class Entry(Input):
    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(clean(value), placeholder, compact=True)
        self.cursor_blink = False

    async def on_key(self, event: events.Key) -> None:
        """Textual runs a binding only after the letters that came with it, and a slow link delivers keys in bursts."""
        if event.key in _EDITING:
            event.stop()
            await self.run_action(_EDITING[event.key])

    def on_paste(self, event: events.Paste) -> None:
        """Textual would keep only the first line, with any escapes in it."""
        event.prevent_default()
        event.stop()
        self.replace(clean(event.text.strip("\r\n")), *self.selection)
