"""Whether a knob explains scores that the other knobs and the code cannot.

In a search, relatives resemble each other in every knob, so one that does nothing still goes with good or bad scores.
The scores are therefore modelled as a Gaussian process: a curve for each knob, a surface over all of them, a level for
each version of the code, and noise. A knob counts by how much likelier the scores are with it than without. A
likelihood does not depend on how the search chose its points.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autosci.engine.lessons.regions import is_ordered
from autosci.store.records import KnobValue

Floats = NDArray[np.float64]

_STEPS, _REFIT_STEPS = 6, 4
_LENGTH = 0.5
_LEAST_WEIGHT, _LEAST_NOISE = 1e-3, 3e-3
_SHARED = 3
"""The last weights are those of the surface, the code and the noise."""


@dataclass(frozen=True)
class Fit:
    weights: Floats
    precision: Floats
    """The inverse covariance, with the mean taken out."""
    likelihood: float


class Kinship:
    def __init__(
        self, columns: Sequence[Sequence[KnobValue | None]], codes: Sequence[int], scores: Sequence[float]
    ) -> None:
        """A column holds one knob's value for each node, or None where the node lacks that knob."""
        distances = np.stack([_distances(column) for column in columns])
        reach = distances * (np.sqrt(3) / _LENGTH)
        self._size = size = len(scores)
        self._squares = (distances**2).reshape(len(columns), -1)
        same_code = np.equal.outer(codes, codes).astype(float)
        parts = [*(1 + reach) * np.exp(-reach), same_code, same_code, np.eye(size)]
        self._parts = np.stack(parts).reshape(len(parts), -1)
        self._scores = _tamed(np.array(scores))
        self._whole = self._fit(np.full(len(parts), 1 / len(parts)), _STEPS)

    def without(self, column: int) -> tuple[float, Fit]:
        """The log of how much likelier the scores are with this knob, and the model that lacks it."""
        weights = self._whole.weights + self._whole.weights[column] / len(self._parts)
        weights[column] = 0
        fit = self._fit(weights, _REFIT_STEPS)
        return self._whole.likelihood - fit.likelihood, fit

    def shortfalls(self, fit: Fit, groups: Sequence[Sequence[bool]]) -> list[float]:
        """By how many standard errors each group of nodes scores worse than that model expects."""
        members = np.array(groups, dtype=float)
        pull = fit.precision @ self._scores
        spread = ((members @ fit.precision) * members).sum(axis=1) * (self._scores @ pull) / (self._size - 1)
        return [float(z) for z in -(members @ pull) / np.sqrt(np.maximum(spread, 1e-12))]

    def _fit(self, weights: Floats, steps: int) -> Fit:
        """MacKay's fixed point for the weights, on the restricted likelihood."""
        size, scores, is_used = self._size, self._scores, weights > 0
        floors = np.where(is_used, _LEAST_WEIGHT, 0.0)
        floors[-1] = _LEAST_NOISE
        for step in range(steps + 1):
            weights = np.maximum(weights / weights.sum(), floors)
            shares = weights[:-_SHARED] / max(weights[:-_SHARED].sum(), 1e-12)
            self._parts[-_SHARED] = np.exp(-np.sqrt(shares @ self._squares) / _LENGTH)
            covariance = (weights @ self._parts).reshape(size, size)
            inverse = np.linalg.inv(covariance)
            sums = inverse.sum(axis=0)
            precision = inverse - np.outer(sums, sums) / sums.sum()
            pull = precision @ scores
            scale = float(scores @ pull) / (size - 1)
            if step < steps:
                explained = self._parts @ np.outer(pull, pull).ravel() / scale
                expected = self._parts @ precision.ravel()
                weights = weights * np.clip((explained + 1e-6) / (np.abs(expected) + 1e-6), 0.1, 10)
        volume = np.linalg.slogdet(covariance)[1] + np.log(sums.sum())
        return Fit(weights, precision, -0.5 * float(volume + (size - 1) * np.log(scale)))


def _tamed(scores: Floats) -> Floats:
    """Linear near the best and logarithmic far from it, so that one divergence does not outweigh all else."""
    scores = scores / np.abs(scores).max()
    gaps = scores.max() - scores
    tamed = -np.log(gaps + 2 * np.median(gaps[gaps > 0]))
    return np.asarray((tamed - tamed.mean()) / tamed.std())


def _distances(column: Sequence[KnobValue | None]) -> Floats:
    """From 0 to 1. Numbers lie halfway between their rank and their size, since a search crowds around its best."""
    present = [value for value in column if value is not None]
    if not is_ordered(present):
        labels = [present.index(value) if value is not None else -1 for value in column]
        return np.not_equal.outer(labels, labels).astype(float)
    numbers, index = np.unique(np.array([present[0] if v is None else v for v in column], float), return_inverse=True)
    sizes = np.log(numbers) if numbers[0] > 0 and numbers[-1] > 10 * numbers[0] else numbers
    places = (np.linspace(0, 1, len(sizes)) + (sizes - sizes[0]) / (sizes[-1] - sizes[0] or 1))[index] / 2
    lacks = np.array([value is None for value in column])
    return np.where(np.not_equal.outer(lacks, lacks), 1.0, np.abs(np.subtract.outer(places, places)))
