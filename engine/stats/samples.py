"""Summaries of a few scores. Nothing here squares a score, so that any magnitude will do."""

import math
from collections.abc import Collection
from itertools import pairwise

_FLOAT_ERROR = 1e-13


def mean(values: Collection[float]) -> float:
    count = len(values)
    return sum([value / count for value in values])


def deviation(values: Collection[float]) -> float:
    centre = mean(values)
    return math.hypot(*[value - centre for value in values]) / math.sqrt(max(len(values) - 1, 1))


def standardised(values: Collection[float]) -> list[float]:
    """They must vary."""
    centre, spread = mean(values), deviation(values)
    return [(value - centre) / spread for value in values]


def tolerance(values: Collection[float]) -> float:
    """A difference no larger than this comes from floating-point arithmetic."""
    return _FLOAT_ERROR * max(map(abs, values))


def varies(values: Collection[float]) -> bool:
    return len(values) > 1 and max(values) - min(values) > tolerance(values)


def smallest_step(values: Collection[float]) -> float:
    """A metric that gave these values moves in steps no larger than this. Zero where they are all alike."""
    least = tolerance(values)
    return min([high - low for low, high in pairwise(sorted(values)) if high - low > least], default=0.0)
