"""Best-so-far curves. Position 0 of one is its value after the first execution."""

import math
from collections.abc import Sequence

from autosci.engine.stats.samples import deviation, mean


def held(curve: Sequence[float], length: int) -> list[float]:
    """Cut to this length, or kept at its last value until then."""
    return [*curve[:length], *[curve[-1]] * (length - len(curve))]


def area(curve: Sequence[float]) -> float:
    """Divided by the length, so that it is in the metric's units."""
    return mean(curve)


def first_reaching(scores: Sequence[float], target: float) -> int | None:
    """Counted in executions. Higher scores are better."""
    return next((count for count, score in enumerate(scores, 1) if score >= target), None)


def evenly(length: int, most: int) -> list[int]:
    """Up to `most` counts of executions, with the first and the last."""
    steps = max(min(length, most) - 1, 1)
    return sorted({1 + round(step * (length - 1) / steps) for step in range(steps + 1)})


def split_spread(finals: Sequence[float], errors: Sequence[float]) -> tuple[float, float, float]:
    """The deviation of the final values: in all, from run to run, and from their own standard errors."""
    total = deviation(finals)
    evaluation = min(root_mean_square(errors), total)
    return total, total * math.sqrt(1 - (evaluation / total) ** 2) if total else 0.0, evaluation


def root_mean_square(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))
