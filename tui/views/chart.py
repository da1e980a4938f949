"""Plots, drawn in characters."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

from autosci.tui.views.lines import Line, Span, fit, spread

Point = tuple[float, float]

_BRAILLE = 0x2800
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))
_BLOCKS = " ▁▂▃▄▅▆▇█"
_HUGE = 1e300  # so that a difference of two values stays finite
_TINY = 1e-280  # and its inverse too


class Chart:
    """What is drawn later lies on top. A point beyond the range is pinned to the edge."""

    def __init__(self, width: int, height: int, xs: Point, ys: Point) -> None:
        self._x0, self._x1 = xs[0], max(xs[1], xs[0] + 1)
        low, high = (0.0 if math.isnan(y) else min(max(y, -_HUGE), _HUGE) for y in ys)
        margin = 0.0 if high - low > _TINY else abs(low) * 0.05 if abs(low) > _TINY else 1.0
        self._y0, self._y1 = low - margin, high + margin
        self._rows = max(1, height - 1)
        ticks = {0, (self._rows - 1) // 2, self._rows - 1} if self._rows >= 7 else {0, self._rows - 1}
        step = (self._y1 - self._y0) / max(1, self._rows - 1)
        self._labels = dict(
            zip(sorted(ticks), _distinct([self._y1 - row * step for row in sorted(ticks)]), strict=True)
        )
        self._margin = max(map(len, self._labels.values()))
        self._columns = max(2, width - self._margin - 2)
        self._cells: dict[tuple[int, int], Span] = {}

    def points(self, points: Iterable[Point], glyph: str, role: str) -> None:
        x0, y0, y1, last = self._x0, self._y0, self._y1, self._rows - 1
        across, down = (self._columns - 1) / (self._x1 - x0), last / (y1 - y0)
        # Thousands of points fall into the same cells, so this loop is kept small.
        cells = {
            (int((x - x0) * across + 0.5), -1 if y > y1 else last + 1 if y < y0 else int((y1 - y) * down + 0.5))
            for x, y in points
            if y == y  # not NaN
        }
        for column, row in sorted(cells, key=lambda cell: 0 <= cell[1] <= last):
            beyond = "▲" if row < 0 else "▼" if row > last else None
            self._cells[column, min(max(row, 0), last)] = (beyond, "dim") if beyond else (glyph, role)

    def line(self, points: Sequence[Point], role: str) -> None:
        dots = [self._dot(point) for point in points if not math.isnan(point[1])]
        for (x0, y0), (x1, y1) in pairwise([*dots[:1], *dots]):
            steps = max(abs(x1 - x0), abs(y1 - y0), 1)
            for step in range(steps + 1):
                self._set(round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps), role)

    def lines(self, legend: Line) -> list[Line]:
        rows: list[Line] = []
        for row in range(self._rows):
            line: Line = [(self._labels.get(row, "").rjust(self._margin), "dim"), (" │", "border")]
            for column in range(self._columns):
                glyph, role = self._cells.get((column, row), (" ", line[-1][1]))
                line[-1:] = [(line[-1][0] + glyph, role)] if role == line[-1][1] else [line[-1], (glyph, role)]
            rows.append(line)
        start: Line = [(" " * (self._margin + 2) + f"{self._x0:,.0f}   ", "dim"), *legend]
        return [*rows, spread(start, [(f"{self._x1:,.0f}", "dim")], self._margin + 2 + self._columns)]

    def _dot(self, point: Point) -> tuple[int, int]:
        x = (point[0] - self._x0) / (self._x1 - self._x0)
        y = (self._y1 - min(max(point[1], self._y0), self._y1)) / (self._y1 - self._y0)
        return round(min(max(x, 0), 1) * (self._columns - 1) * 2), round(y * (self._rows - 1) * 4 + 1.5)

    def _set(self, x: int, y: int, role: str) -> None:
        cell = (x // 2, y // 4)
        glyph, owner = self._cells.get(cell, (" ", ""))
        dots = ord(glyph) - _BRAILLE if owner == role and _BRAILLE <= ord(glyph) <= _BRAILLE + 0xFF else 0
        self._cells[cell] = (chr(_BRAILLE + (dots | _DOTS[y % 4][x % 2])), role)


def _distinct(values: list[float]) -> list[str]:
    """With as few digits as tell them apart."""
    for digits in range(3, 10):
        labels = [
            f"{value:,.0f}" if 1000 <= abs(value) < 1e6 and digits == 3 else f"{value:.{digits}g}" for value in values
        ]
        if len(set(labels)) == len(labels):
            break
    return labels


def without_outliers(values: Sequence[float], keep: Sequence[float]) -> Point:
    """A range for `values` that holds all of `keep`. One diverged result must not flatten all the others."""
    ordered = sorted(values[:: math.ceil(len(values) / 1000)])
    lower, upper = min(ordered[len(ordered) // 4], *keep), max(ordered[(len(ordered) - 1) * 3 // 4], *keep)
    reach = (upper - lower) * 0.75 or math.inf
    inside = [*keep, *(value for value in ordered if lower - reach <= value <= upper + reach)]
    return min(inside), max(inside)


def area(percentages: Sequence[float | None], width: int, height: int, role: str) -> list[Line]:
    """The latest samples, one to a column, on a scale from 0 to 100."""
    eighths = [None if value is None else max(1, round(value / 100 * height * 8)) for value in percentages[-width:]]
    rows = ["".join(_BLOCKS[min(8, max(0, (e or 0) - 8 * level))] for e in eighths) for level in range(height)]
    past: Line = [("▁" * (width - len(eighths)), "border")]
    return [
        fit([*(past if level == 0 else [(" " * (width - len(eighths)), "")]), (rows[level], role)], width)
        for level in reversed(range(height))
    ]
