"""The plots of a comparison. Markdown gets them in characters, which any reader of it can show."""

import bisect
import string
from collections.abc import Sequence

from autosci.engine.results.report.blocks import Block, Code, Paragraph, Plot, Plots, Point, Series, Style
from autosci.engine.text import counted, one_line
from autosci.store.records import Analysis, ArmSummary, Plan

_STYLES: Sequence[Style] = ("arm-0", "arm-1", "arm-2", "arm-3", "arm-4", "arm-5")
_COLUMNS, _ROWS = 64, 15


def plots_of(plan: Plan, analysis: Analysis) -> list[Plots]:
    if not analysis.arms:
        return []
    arms = [(arm, _STYLES[position % len(_STYLES)]) for position, arm in enumerate(analysis.arms)]
    name, way = one_line(plan.metric.name, 60), "lower" if plan.metric.direction == "minimize" else "higher"
    bands = [Series("", style, "band", _outline(arm)) for arm, style in arms]
    lines = [Series(arm.name, s, "line", [*zip(arm.band.executions, arm.band.mean, strict=True)]) for arm, s in arms]
    curves = Plot(f"Best {name} so far, {way} is better", "executions, with repeats", [*bands, *lines], analysis.range)
    caption = f"The mean of {counted(analysis.runs, 'run')}, and its {plan.confidence * 100:g}% interval at each point."
    dots = [Series(arm.name, style, "dots", [*enumerate(arm.values["final"], 1)]) for arm, style in arms]
    finals = [value for arm in analysis.arms for value in arm.values["final"]]
    each_run = Plot(f"Final best {name} of each run", "replicate", dots, (min(finals), max(finals)))
    shared = "Dots above one another share a seed." if plan.common_seeds else "Each run has a seed of its own."
    found = [Plots([curves], caption), Plots([each_run], shared)]
    if plan.solved_at is not None:
        steps = [Series(arm.name, style, "steps", _solved(arm, analysis.horizon)) for arm, style in arms]
        solved = Plot("Percent of runs solved", "executions, with repeats", steps, (0, 100))
        found.append(Plots([solved], f"A run is solved once its best {name} reaches {plan.solved_at:g}."))
    return found


def _outline(arm: ArmSummary) -> list[Point]:
    """Along the top, and back along the bottom."""
    band = arm.band
    return [*zip(band.executions, band.high, strict=True), *reversed([*zip(band.executions, band.low, strict=True)])]


def _solved(arm: ArmSummary, horizon: int) -> list[Point]:
    times = sorted(time for time in arm.hitting.times if time) if arm.hitting else []
    return [(moment, 100 * bisect.bisect(times, moment) / arm.runs) for moment in sorted({0, *times, horizon})]


def in_characters(plots: Plots) -> list[Block]:
    [plot] = plots.plots
    (low, high), last = plot.y_range, max(x for series in plot.series for x, _ in series.points)
    cells = [[" "] * _COLUMNS for _ in range(_ROWS if high > low else 1)]
    xs = [last * column / (_COLUMNS - 1) for column in range(_COLUMNS)]

    def row_of(y: float) -> int:
        return round((high - min(max(y, low), high)) / (high - low) * (_ROWS - 1)) if high > low else 0

    for band in (series.points for series in plot.series if series.shape == "band"):
        top, bottom = band[: len(band) // 2], band[len(band) // 2 :][::-1]
        for column, x in enumerate(xs):
            for row in range(row_of(_at(top, x)), row_of(_at(bottom, x)) + 1):
                cells[row][column] = "."
    named = [*zip(string.ascii_letters.swapcase(), (series for series in plot.series if series.label), strict=False)]
    for letter, series in named:
        dots = [(round(x / last * (_COLUMNS - 1)), y) for x, y in series.points]
        for column, y in dots if series.shape == "dots" else enumerate(_at(series.points, x) for x in xs):
            cells[row_of(y)][column] = letter if cells[row_of(y)][column] in (" ", ".", letter) else "*"
    labels = {0: f"{high:.5g}", len(cells) - 1: f"{low:.5g}"}
    margin = max(map(len, labels.values()))
    lines = [f"{labels.get(row, ''):>{margin}} |{''.join(cells[row])}".rstrip() for row in range(len(cells))]
    axis = [f"{'':{margin}} +{'-' * _COLUMNS}", f"{'':{margin}}  0{plot.x_label:^{_COLUMNS - 7}}{last:>6,.0f}"]
    legend = ", ".join([*(f"{letter} {series.label}" for letter, series in named), "* several"])
    return [Code("\n".join([plot.title, *lines, *axis, legend]), "text"), Paragraph(plots.caption, aside=True)]


def _at(points: Sequence[Point], x: float) -> float:
    return points[max(bisect.bisect(points, x, key=lambda point: point[0]) - 1, 0)][1]
