"""Chooses what the report plots, and over which range."""

from collections.abc import Sequence
from itertools import pairwise

from autosci.engine.results.report.blocks import Block, Plot, Plots, Point, Series
from autosci.engine.results.report.facts import Facts
from autosci.engine.text import one_line
from autosci.store.records import BASELINE, Curves

_MOST_CURVES = 4
_FEWEST_POINTS = 3
_OUTLYING = 1.0
"""How far a value may lie beyond the bulk, in lengths of the bulk, and still set the range."""


def results_plot(facts: Facts) -> list[Block]:
    run, last = facts.run, len(facts.nodes) - 1
    if run.baseline_metric is None or last == BASELINE:
        return []

    def points(status: str) -> list[Point]:
        return [(node.id, node.metric) for node in facts.nodes if node.status == status and node.metric is not None]

    steps, trusted, suspect = _best_so_far(facts, run.baseline_metric), points("trusted"), points("suspect")
    series = [
        Series("baseline", "baseline", "line", [(0, run.baseline_metric), (last, run.baseline_metric)]),
        Series("trusted", "trusted", "dots", trusted),
        Series("suspect", "suspect", "dots", suspect),
        Series("failed", "failed", "ticks", [(node.id, 0) for node in facts.nodes if node.status == "failed"]),
        Series("confirmed best so far", "best", "steps", [*steps, (last, steps[-1][1])]),
        Series("", "best", "dots", steps[1:]),
    ]
    metric = run.settings.metric
    # A suspect result must not flatten the others, unless it is all that there is to see.
    values = [y for _, y in (trusted if len(trusted) > 1 else [*trusted, *suspect])]
    leader = [max((y for _, y in trusted), key=metric.score)] if trusted else []
    title = f"{one_line(metric.name, 60)}, {'lower' if metric.direction == 'minimize' else 'higher'} is better"
    plot = Plot(title, "node", series, _range(values, [*(y for _, y in steps), *leader]))
    caption = "A dot is a node's result. The line moves only when repeats on fresh seeds confirm a win."
    return [Plots([plot], caption)]


def _best_so_far(facts: Facts, baseline: float) -> list[Point]:
    run, score = facts.run, facts.run.settings.metric.score
    steps: list[Point] = [(BASELINE, baseline)]
    if run.best == BASELINE or run.best_metric is None:
        return steps
    for node in facts.nodes[: run.best]:
        won = node.confirmed and not node.pruned
        if won and node.metric is not None and score(steps[-1][1]) < score(node.metric) <= score(run.best_metric):
            steps.append((node.id, node.metric))
    return [*steps, (run.best, run.best_metric)]


def curve_plots(facts: Facts) -> list[Block]:
    baseline, best, target = facts.baseline.curves, facts.best.curves if facts.best else {}, facts.run.settings.metric
    shown = best or baseline
    names = sorted(
        (name for name in shown if _is_worth_plotting(shown, name)),
        key=lambda name: (name != target.name, name not in baseline, "loss" not in name.lower()),
    )
    plots = []
    for name in names[:_MOST_CURVES]:
        series = [
            Series("baseline", "baseline", "line", baseline.get(name, [])),
            Series(f"node {facts.run.best}", "best", "line", best.get(name, [])),
        ]
        drawn = [one.points for one in series if one.points]
        # The first few values of a loss would squeeze all the rest into a line.
        settled = [y for points in drawn for _, y in points[len(points) // 12 :]]
        plots.append(Plot(one_line(name, 40), "times logged", series, (min(settled), max(settled))))
    whose = f"node {facts.run.best} over the baseline's, on the same seed" if best else "the baseline"
    return [Plots(plots, f"The training curves of {whose}. The steep start may be cut off.")] if plots else []


def _is_worth_plotting(curves: Curves, name: str) -> bool:
    """Not a constant, and not a counter of steps or epochs."""
    values = [value for _, value in curves[name]]
    counts_up = all(value.is_integer() for value in values) and all(a <= b for a, b in pairwise(values))
    return len(values) >= _FEWEST_POINTS and len(set(values)) > 1 and not counts_up


def _range(values: Sequence[float], always: Sequence[float]) -> tuple[float, float]:
    ordered = sorted(values)
    trim = len(ordered) // 8
    bulk = [*ordered[trim : len(ordered) - trim], *always]
    low, high = min(bulk), max(bulk)
    reach = _OUTLYING * (high - low)
    kept = [*bulk, *(value for value in ordered if low - reach <= value <= high + reach)]
    return min(kept), max(kept)
