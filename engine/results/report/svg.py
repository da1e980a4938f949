"""Draws a plot as inline SVG. Its colours come from the page's styles, so it follows light and dark.

A plotting library would fix the colours in the picture, and stay in the engine's memory.
"""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass

from autosci.engine.results.report.blocks import Plot, Point, Series
from autosci.engine.text import printable

_SIZES = {1: (800, 300), 2: (390, 210), 3: (253, 200)}
"""By the number of plots in a row."""
_TOP, _RIGHT, _BOTTOM = 6, 14, 38
_CHARACTER = 7
_MARGIN = 0.07
_LARGEST = 1e300  # so that a span cannot overflow
_CROWD = 400


def escaped(text: str) -> str:
    return html.escape(printable(text))


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, low: float, high: float) -> "Axis":
        low, high = (max(-_LARGEST, min(_LARGEST, end)) for end in (low, high))
        size = max(abs(low), abs(high))
        span = high - low if high - low > max(1e-11 * size, 1 / _LARGEST) else max(size, 1e-6)
        return cls(low - _MARGIN * span, high + _MARGIN * span)

    def share(self, value: float) -> float:
        """From 0 to 1 along the axis. Far beyond it, the exact place is of no interest."""
        return max(-50.0, min(50.0, (value - self.low) / (self.high - self.low)))

    def ticks(self, most: int, smallest_step: float = 0.0) -> list[tuple[float, str]]:
        rough = max((self.high - self.low) / most, smallest_step)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= rough)
        values = [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        size = max(abs(self.low), abs(self.high))
        if 1e-4 < size < 1e7:
            decimals = max(0, -math.floor(math.log10(step) + 1e-9))
            return [(value, f"{value:,.{decimals}f}") for value in values]
        return [(value, f"{value:.{2 + max(0, round(math.log10(size / step)))}g}") for value in values]


def as_svg(plot: Plot, in_row: int) -> str:
    (width, height), small = _SIZES[in_row], in_row > 1
    last = float(max([1, *(x for series in plot.series for x, _ in series.points)]))
    xs, ys = Axis(-0.015 * last, 1.015 * last), Axis.around(*plot.y_range)
    y_ticks = ys.ticks(6 if small else 7)
    left = 12 + _CHARACTER * max([3, *(len(label) for _, label in y_ticks)])
    inner_width, inner_height = width - left - _RIGHT, height - _TOP - _BOTTOM
    floor = _TOP + inner_height

    def place(point: Point) -> Point:
        return xs.share(point[0]) * inner_width, (1 - ys.share(point[1])) * inner_height

    parts = []
    for value, label in y_ticks:
        y = _TOP + place((0, value))[1]
        parts.append(f'<path class="grid" d="M{left} {y:.1f}h{inner_width}"/>')
        parts.append(f'<text class="y" x="{left - 8}" y="{y + 4:.1f}">{label}</text>')
    parts.append(f'<path class="axis" d="M{left} {floor}h{inner_width}"/>')
    for value, label in xs.ticks(max(5, width // 70), smallest_step=1):
        parts.append(f'<text x="{left + place((value, 0))[0]:.1f}" y="{floor + 17}">{label}</text>')
    parts.append(f'<text x="{left + inner_width // 2}" y="{height - 4}">{escaped(plot.x_label)}</text>')
    drawn = (_drawn(series, [*map(place, series.points)], inner_height) for series in plot.series if series.points)
    # An inner picture cuts off what lies outside it.
    parts.append(f'<svg x="{left}" y="{_TOP}" width="{inner_width}" height="{inner_height}">{"".join(drawn)}</svg>')
    return f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{escaped(plot.title)}">{"".join(parts)}</svg>'


def _drawn(series: Series, places: Sequence[Point], height: int) -> str:
    if series.shape == "ticks":
        ticks = [f"M{x} {height}v-7" for x in dict.fromkeys(round(x) for x, _ in places)]
        return _path(series, "ticks crowded" if len(places) > _CROWD // 4 else "ticks", ticks)
    if series.shape == "dots":
        return _dots(series, places, height)
    (x, y), rest = places[0], places[1:]
    moves = [f"H{x:.1f}V{y:.1f}" if series.shape == "steps" else f"L{x:.1f} {y:.1f}" for x, y in rest]
    return _path(series, "band" if series.shape == "band" else "line", [f"M{x:.1f} {y:.1f}", *moves])


def _dots(series: Series, places: Sequence[Point], height: int) -> str:
    """One dot for each spot that has any, so the picture's size is bounded however many nodes there are."""
    crowded = len(places) > _CROWD
    cell = 3 if crowded else 1
    inside = {(round(x / cell), round(y / cell)): (x, y) for x, y in places if 0 <= y <= height}
    digits = 0 if crowded else 1
    dots = [f"M{x:.{digits}f} {y:.{digits}f}h0" for x, y in inside.values()]
    beyond = dict.fromkeys((cell * round(x / cell), y < 0) for x, y in places if not 0 <= y <= height)
    arrows = [f"M{x} 0l4 7h-8z" if above else f"M{x} {height}l4-7h-8z" for x, above in beyond]
    return _path(series, "dots crowded" if crowded else "dots", dots) + _path(series, "beyond", arrows)


def _path(series: Series, shape: str, moves: Sequence[str]) -> str:
    return f'<path class="{series.style} {shape}" d="{"".join(moves)}"/>' if moves else ""


def legend(plots: Sequence[Plot]) -> str:
    marks = {"ticks": "M9 1v9", "dots": "M9 5.5h0", "line": "M1 5.5h16", "beyond": "M9 2l4 7h-8z"}
    entries: dict[str, tuple[str, str]] = {}
    for plot in plots:
        axis = Axis.around(*plot.y_range)
        for series in plot.series:
            if series.label and series.points:
                entries[series.label] = series.style, "line" if series.shape == "steps" else series.shape
        if any(not 0 <= axis.share(y) <= 1 for one in plot.series if one.shape == "dots" for _, y in one.points):
            entries["off the scale"] = "baseline", "beyond"
    items = (
        f'<li><svg viewBox="0 0 18 11" aria-hidden="true"><path class="{style} {shape}" d="{marks[shape]}"/></svg>'
        f"{escaped(label)}</li>"
        for label, (style, shape) in entries.items()
    )
    return f"<ul>{''.join(items)}</ul>"
