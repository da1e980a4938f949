"""Tests of one sample against another. All p-values are two-sided, and each sample has two values or more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median

from autosci.engine.stats.distributions import t_critical
from autosci.engine.stats.samples import deviation, mean, tolerance

RESAMPLES = 20_000
"""Up to this many rearrangements are all tried. Of more, this many are drawn."""
_CELLS_AT_ONCE = 1 << 20
_TIE = 1e-11


@dataclass(frozen=True)
class Student:
    """An estimate whose error follows Student's t. Under Jeffreys' prior, it is also the posterior."""

    value: float
    error: float
    freedom: float

    def above(self, bound: float = 0.0) -> float:
        """The posterior probability that the true value exceeds `bound`."""
        from scipy.special import stdtr

        if self.error == 0:
            return 0.5 if self.value == bound else float(self.value > bound)
        return float(stdtr(self.freedom, (self.value - bound) / self.error))

    @property
    def p(self) -> float:
        return 2 * Student(-abs(self.value), self.error, self.freedom).above()

    def interval(self, confidence: float) -> tuple[float, float]:
        margin = self.error * t_critical((1 - confidence) / 2, self.freedom)
        return self.value - margin, self.value + margin


def one_sample(values: Sequence[float]) -> Student:
    return Student(mean(values), deviation(values) / math.sqrt(len(values)), len(values) - 1)


def differences(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    """Those that come from floating-point arithmetic alone are zero."""
    return [a - b if abs(a - b) > tolerance((a, b)) else 0.0 for a, b in zip(ours, theirs, strict=True)]


def paired(ours: Sequence[float], theirs: Sequence[float]) -> Student:
    return one_sample(differences(ours, theirs))


def welch(ours: Sequence[float], theirs: Sequence[float]) -> Student:
    first, second = one_sample(ours), one_sample(theirs)
    [value], error = differences([first.value], [second.value]), math.hypot(first.error, second.error)
    if error == 0:
        return Student(value, 0.0, first.freedom + second.freedom)
    return Student(value, error, 1 / sum((part.error / error) ** 4 / part.freedom for part in (first, second)))


def paired_permutation_p(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Of the mean difference, when the two values of each pair may change places."""
    import numpy as np

    gaps = np.array([gap for gap in differences(ours, theirs) if gap])
    if not len(gaps):
        return 1.0
    gaps /= np.abs(gaps).max()
    seen = abs(gaps.sum()) - _TIE
    if 2 ** len(gaps) <= RESAMPLES:
        sums = np.zeros(1)
        for gap in gaps:
            sums = np.concatenate([sums + gap, sums - gap])
        return float(np.mean(np.abs(sums) >= seen))
    random, as_large = np.random.default_rng(0), 0
    for rows in _batches(len(gaps)):
        signs = random.integers(0, 2, (rows, len(gaps)), dtype=np.int8) * 2 - 1
        as_large += int(np.sum(np.abs(signs @ gaps) >= seen))
    return (as_large + 1) / (RESAMPLES + 1)


def permutation_p(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Of the difference of the means, when any value may belong to either sample."""
    import numpy as np

    count, both = len(ours), [*ours, *theirs]
    pooled = np.array(differences(both, [mean(both)] * len(both)))
    if not pooled.any():
        return 1.0
    pooled /= np.abs(pooled).max()
    pooled -= pooled.mean()
    seen = abs(pooled[:count].sum()) - _TIE
    if math.comb(len(pooled), count) <= RESAMPLES:
        return float(np.mean(np.abs(np.array(list(combinations(pooled, count))).sum(axis=1)) >= seen))
    random, as_large = np.random.default_rng(0), 0
    for rows in _batches(len(pooled)):
        shuffled = random.permuted(np.tile(pooled, (rows, 1)), axis=1)
        as_large += int(np.sum(np.abs(shuffled[:, :count].sum(axis=1)) >= seen))
    return (as_large + 1) / (RESAMPLES + 1)


def _batches(width: int) -> list[int]:
    rows = max(_CELLS_AT_ONCE // width, 1)
    return [min(rows, RESAMPLES - done) for done in range(0, RESAMPLES, rows)]


def variance_p(ours: Sequence[float], theirs: Sequence[float]) -> float | None:
    """Levene's test about the medians (Brown and Forsythe). Unlike the F-test, it does not need normal values."""
    if min(len(ours), len(theirs)) < 3:
        return None  # two values lie equally far from their median
    first, second = (
        [abs(gap) for gap in differences(values, [median(values)] * len(values))] for values in (ours, theirs)
    )
    freedom = len(first) + len(second) - 2
    pooled = math.hypot(*(deviation(part) * math.sqrt((len(part) - 1) / freedom) for part in (first, second)))
    [gap] = differences([mean(first)], [mean(second)])
    return Student(gap, pooled * math.sqrt(1 / len(first) + 1 / len(second)), freedom).p


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted, so that the chance of any false finding among them is that of one test."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[position]))
        adjusted[position] = highest
    return adjusted
