"""Panes that scroll. They have no keys of their own: the screen calls them from the action table."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from textual import events
from textual.message import Message

from autosci.tui.views.lines import BLANK, Line, fit, highlighted, paragraph, plain, styled
from autosci.tui.widgets.canvas import Canvas

T = TypeVar("T")

FAR = 1 << 40
_WHEEL = 3


class Scroller(Canvas, can_focus=True):
    needle = ""

    def move(self, rows: int) -> None:
        """FAR and -FAR go to the ends."""

    def move_sideways(self, direction: int) -> None:
        pass

    async def find(self, needle: str, direction: int) -> bool:
        """Moves to the next match."""
        return False

    def copyable(self) -> str:
        return ""

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.move(_WHEEL)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.move(-_WHEEL)


def with_scrollbar(lines: list[Line], width: int, height: int, start: float, share: float) -> list[Line]:
    """`start` and `share` say which part of the whole is in view."""
    if share >= 1:
        return lines
    size = max(1, round(height * share))
    top = round((height - size) * min(1.0, start / (1 - share)))
    rows = [*lines, *[BLANK] * (height - len(lines))]
    return [[*fit(row, width - 1), ("┃" if top <= y < top + size else " ", "border")] for y, row in enumerate(rows)]


class Rows(Scroller):
    """Any number of rows with a cursor, of which only those in view are ever made."""

    class Moved(Message):
        pass

    class Chosen(Message):
        pass

    cursor = 0
    top = 0
    always_show_cursor = True
    when_empty = ""
    heading: Callable[[int], Line] | None = None
    """A line that stays above the rows."""

    def count(self) -> int:
        return 0

    def row(self, index: int, width: int) -> Line:
        return BLANK

    def text_of(self, index: int) -> str:
        return plain(self.row(index, 1000)).strip()

    def draw(self, width: int, height: int) -> list[Line]:
        count = self.count()
        if not count:
            return paragraph(self.when_empty, width, "dim")
        height = max(1, height - bool(self.heading))
        self.cursor = min(self.cursor, count - 1)
        margin = min(2, (height - 1) // 2)
        if not self.top - height <= self.cursor <= self.top + 2 * height:
            self.top = self.cursor - height // 2
        self.top = min(max(self.top, self.cursor + margin + 1 - height), self.cursor - margin)
        self.top = max(0, min(self.top, count - height))
        inner = width - 2 * (count > height)
        lines = [highlighted(self.row(i, inner), self.needle) for i in range(self.top, min(count, self.top + height))]
        if self.has_focus or self.always_show_cursor:
            lines[self.cursor - self.top] = styled(fit(lines[self.cursor - self.top], inner), "selection")
        lines = with_scrollbar(lines, width, height, self.top / count, height / count)
        return [self.heading(inner), *lines] if self.heading else lines

    def move(self, rows: int) -> None:
        self.go_to_row(self.cursor + rows)

    def go_to_row(self, index: int) -> None:
        self.cursor = max(0, min(index, self.count() - 1))
        self.redraw()
        self.post_message(self.Moved())

    async def find(self, needle: str, direction: int) -> bool:
        self.needle, count = needle, self.count()
        order = ((self.cursor + direction * step) % count for step in range(1, count + 1))
        found = next((index for index in order if needle.lower() in self.text_of(index).lower()), None)
        self.go_to_row(self.cursor if found is None else found)
        return found is not None

    def copyable(self) -> str:
        return self.text_of(self.cursor) if self.count() else ""

    def on_focus(self) -> None:
        self.call_later(self.redraw)

    def on_blur(self) -> None:
        self.call_later(self.redraw)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or not self.top <= (index := self.top + offset.y - bool(self.heading)) < self.count():
            return
        if event.chain == 2:
            self.post_message(self.Chosen())
        elif offset.x == self.size.width - 1 and self.count() > self.size.height > 1:
            self.go_to_row(offset.y * (self.count() - 1) // (self.size.height - 1))
        else:
            self.go_to_row(index)


class Listing(Rows, Generic[T]):
    """A row for each item. With `tail`, the cursor stays on the last until the user moves it away."""

    def __init__(
        self,
        items: Callable[[], Sequence[T]],
        row: Callable[[T, int], Line],
        id: str | None = None,
        title: str = "",
        when_empty: str = "",
        tail: bool = False,
    ) -> None:
        super().__init__(id, title)
        self._items, self._row, self.when_empty = items, row, when_empty
        self._tails = self._at_tail = tail
        self._held: T | None = None

    @property
    def selected(self) -> T | None:
        self._keep_place()
        items = self._items()
        return items[min(self.cursor, len(items) - 1)] if items else None

    def select(self, wanted: Callable[[T], object]) -> None:
        """Puts the cursor on the first such item, as after the items have moved. Without one, it stays."""
        self.cursor = next((row for row, item in enumerate(self._items()) if wanted(item)), self.cursor)

    def count(self) -> int:
        return len(self._items())

    def row(self, index: int, width: int) -> Line:
        return fit(self._row(self._items()[index], width), width)

    def draw(self, width: int, height: int) -> list[Line]:
        self._keep_place()
        return super().draw(width, height)

    def move(self, rows: int) -> None:
        self._keep_place()
        super().move(rows)

    def go_to_row(self, index: int) -> None:
        self._at_tail = self._tails and index >= self.count() - 1
        self._held = self._items()[max(0, index)] if self._tails and not self._at_tail and self.count() else None
        super().go_to_row(index)

    def _keep_place(self) -> None:
        """A feed drops its oldest items, which moves the others up."""
        if self._at_tail:
            self.cursor = max(0, self.count() - 1)
        elif self._held is not None:
            items = self._items()
            row = next(
                (row for row in reversed(range(min(self.cursor + 1, len(items)))) if items[row] is self._held), 0
            )
            self.top, self.cursor = self.top + row - self.cursor, row


class Page(Scroller):
    """Text to read, laid out for the pane's width and kept until `show` is called again."""

    def __init__(self, id: str | None = None, title: str = "") -> None:
        super().__init__(id, title)
        self._layout: Callable[[int], list[Line]] = lambda _: []
        self._laid_out: tuple[int, list[Line]] | None = None
        self._source: str | None = None
        self._top = self._match = 0

    def show(self, layout: Callable[[int], list[Line]], source: str | None = None, from_top: bool = False) -> None:
        """`source` is what gets copied, where that is not the text as it is laid out."""
        self._layout, self._laid_out, self._source = layout, None, source
        self._top = 0 if from_top else self._top
        self.redraw()

    def lines(self) -> list[Line]:
        width = max(20, self.size.width - 2)
        if self._laid_out is None or self._laid_out[0] != width:
            self._laid_out = (width, self._layout(width))
        return self._laid_out[1]

    def draw(self, width: int, height: int) -> list[Line]:
        lines = self.lines()
        self._top = max(0, min(self._top, len(lines) - height))
        shown = [highlighted(line, self.needle) for line in lines[self._top : self._top + height]]
        return with_scrollbar(shown, width, height, self._top / (len(lines) or 1), height / (len(lines) or 1))

    def move(self, rows: int) -> None:
        self._top = max(0, min(self._top + rows, len(self.lines())))
        self.redraw()
        self._match = self._top - 1

    async def find(self, needle: str, direction: int) -> bool:
        start, self.needle, lines = self._match if needle == self.needle else self._top - 1, needle, self.lines()
        order = ((start + direction * step) % len(lines) for step in range(1, len(lines) + 1))
        found = next((index for index in order if needle.lower() in plain(lines[index]).lower()), None)
        if found is not None:
            self._match, self._top = found, found - 2
        self.redraw()
        return found is not None

    def copyable(self) -> str:
        return self._source or "\n".join(plain(line).rstrip() for line in self.lines())
