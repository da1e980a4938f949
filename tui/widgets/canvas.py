"""The base of every pane."""

from collections.abc import Callable
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Protocol, cast

from rich.segment import Segment
from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from autosci.tui.look.palette import Palette
from autosci.tui.views.lines import BLANK, Line, Span, clean

_USUAL_WIDTH = 78
"""Before the first layout."""


class _HasPalette(Protocol):
    palette: Palette


class Canvas(Widget):
    """All text reaches the terminal through `render_line`, which strips whatever a terminal would act on."""

    ALLOW_SELECT = False

    def __init__(self, id: str | None = None, title: str = "") -> None:
        super().__init__(id=id, classes="pane" if title else None)
        self.auto_links = False
        self.label = title
        self._lines: list[Line] = []
        self._drawn_for: Size | None = None
        self._captions = ("", "")
        self.caption(title)

    def draw(self, width: int, height: int) -> list[Line]:
        return []

    def redraw(self) -> None:
        """Repaints the lines that have changed. A hidden pane draws once it is shown."""
        size = self.size
        if not size.area or size != self._drawn_for:
            self._drawn_for = None
            return
        old, self._lines = self._lines, self.draw(*size)
        changed = [y for y in range(size.height) if old[y : y + 1] != self._lines[y : y + 1]]
        if changed:
            self.refresh(*(Region(0, y, size.width, 1) for y in changed))

    def caption(self, title: str, remark: str = "") -> None:
        """On the border. Setting it repaints the whole pane, so it must not change often."""
        if (title, remark) != self._captions:
            self._captions = (title, remark)
            self.border_title, self.border_subtitle = Text(clean(title)), Text(clean(remark)) if remark else None

    def on_show(self) -> None:
        self._drawn_for = None
        self.refresh()

    def render_line(self, y: int) -> Strip:
        if (size := self.size) != self._drawn_for:
            self._drawn_for, self._lines = size, self.draw(*size)
        palette = cast(_HasPalette, self.app).palette
        line = self._lines[y] if y < len(self._lines) else BLANK
        return _strip(tuple(line), size.width, palette)


@lru_cache(maxsize=256)
def _strip(line: tuple[Span, ...], width: int, palette: Palette) -> Strip:
    """Scrolling asks for the same lines again. Neighbours in one role are joined: a paint costs by the segment."""
    segments = [
        Segment("".join(clean(text) for text, _ in spans), palette.style(role))
        for role, spans in groupby((span for span in line if span[0]), key=itemgetter(1))
    ]
    return Strip(segments).adjust_cell_length(width, palette.base)


class Drawing(Canvas):
    """A pane whose lines come from a function of its width and height."""

    def __init__(self, lines: Callable[[int, int], list[Line]], id: str | None = None, title: str = "") -> None:
        super().__init__(id, title)
        self._source = lines

    def draw(self, width: int, height: int) -> list[Line]:
        return self._source(width, height)


class Banner(Drawing):
    """As high as its lines are at its width."""

    def __init__(self, lines: Callable[[int], list[Line]], id: str) -> None:
        super().__init__(lambda width, _: lines(width), id)
        self._line_count = -1

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.draw(width, 0))

    def refit(self) -> None:
        """A layout is costly, so there is one only if the number of lines has changed."""
        if (count := len(self.draw(self.size.width or _USUAL_WIDTH, 0))) != self._line_count:
            self._line_count = count
            self.refresh(layout=True)
