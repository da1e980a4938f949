"""Training curves of one or two nodes."""

from collections.abc import Sequence

from autosci.store.records import Curves
from autosci.tui.views import details
from autosci.tui.views.lines import BLANK, Line, paragraph
from autosci.tui.widgets.rows import FAR, Scroller, with_scrollbar

_SHORTEST_PLOT = 10


class CurvesView(Scroller):
    """As many plots as fit. Scrolling goes from one to the next."""

    def __init__(self, metric: str) -> None:
        super().__init__("curves", "Curves")
        self._metric = metric
        self._series: Sequence[tuple[str, Curves, str]] = []
        self._first = 0

    def show(self, series: Sequence[tuple[str, Curves, str]]) -> None:
        self._series = series
        self.redraw()

    def move(self, rows: int) -> None:
        self._first = max(0, self._first + (rows if abs(rows) == FAR else 1 if rows > 0 else -1))
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        names = details.curve_names(self._metric, *(curves for _, curves, _ in self._series))
        if not names:
            return paragraph("No values have been read from the log.", width, "dim")
        count = max(1, min(len(names), (height + 1) // (_SHORTEST_PLOT + 1)))
        self._first = max(0, min(self._first, len(names) - count))
        each = (height + 1) // count - 1
        plots = [
            details.curves(name, self._series, width - 2, each) for name in names[self._first : self._first + count]
        ]
        lines = [line for plot in plots for line in [*plot, BLANK]][:height]
        return with_scrollbar(lines, width, height, self._first / len(names), count / len(names))

    def copyable(self) -> str:
        rows = [
            f"{label}\t{name}\t{step}\t{value}"
            for label, curves, _ in self._series
            for name, points in curves.items()
            for step, value in points
        ]
        return "\n".join(rows)
