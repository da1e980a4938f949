"""What the results so far say of the knobs: a model of the score, and one of the crashes, around one point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from autosci.engine.propose.knobs.tuning.gaussian_process import GaussianProcess
from autosci.engine.propose.knobs.tuning.space import Floats, Space, Values

_WINDOW = 64
_MOST_PENDING = 16
_FITTING_STEPS, _CRASH_FITTING_STEPS = 12, 6
_CAUTION = 3.0
_EVEN_SHARE = 0.75


@dataclass(frozen=True)
class Observation:
    values: Values
    fate: Literal["scored", "pending", "crashed", "poor"]
    """`poor` ran, and has no score to believe."""
    score: float = 0.0
    """Higher is better."""


class Landscape:
    def __init__(self, space: Space, observations: Sequence[Observation], centre: Values) -> None:
        self._space = space
        self._origin = space.features(np.array([space.row(centre)]))
        rows = self._from_centre(np.array([space.row(observation.values) for observation in observations]))
        fates = np.array([observation.fate for observation in observations])
        scores = np.array([observation.score for observation in observations])
        distances = (rows**2).sum(axis=1)

        def nearest(*kinds: str, most: int = _WINDOW) -> list[int]:
            return [index for index in np.argsort(distances, kind="stable").tolist() if fates[index] in kinds][:most]

        ran = _thinned(nearest("scored", "poor", most=len(rows)))
        is_scored = fates[ran] == "scored"
        self._scores = GaussianProcess(rows[ran], _standardised(scores[ran], is_scored), space.owners, _FITTING_STEPS)
        self.noise = math.sqrt(self._scores.noise)
        self._record = float(self._scores.mean(rows[ran]).max()) if ran else 0.0
        self._crashes = None
        if crashed := nearest("crashed", most=_WINDOW // 3):
            known = [*crashed, *_thinned(ran, _WINDOW - len(crashed))]
            labels = np.where(fates[known] == "crashed", -1.0, 1.0)
            self._crashes = GaussianProcess(rows[known], labels, space.owners, _CRASH_FITTING_STEPS)
        pending = nearest("pending", most=_MOST_PENDING)
        if pending or crashed:
            self._scores.expect(rows[[*pending, *crashed]])
        if pending:
            self._record = max(self._record, float(self._scores.mean(rows[pending]).max()))

    def expected(self, rows: Floats) -> Floats:
        """The score at each row, on a scale of its own."""
        return self._scores.mean(self._from_centre(rows))

    def safety(self, rows: Floats) -> Floats:
        """The chance that each row runs to its end."""
        if self._crashes is None:
            return np.ones(len(rows))
        mean, deviation = self._crashes.predict(self._from_centre(rows))
        return np.exp(_log_share_below(mean / np.sqrt(deviation**2 + self._crashes.noise)))

    def promise(self, rows: Floats, daring: float = 1.0) -> Floats:
        """The logarithm of the gain on the record that each row can expect, with a crash as no gain."""
        mean, deviation = self._scores.predict(self._from_centre(rows))
        deviation = daring * deviation
        safety = np.log(np.maximum(self.safety(rows), 1e-12))
        return np.log(deviation) + _log_gain((mean - self._record) / deviation) + _CAUTION * safety

    def _from_centre(self, rows: Floats) -> Floats:
        return self._space.features(rows) - self._origin


def _thinned(nearest_first: list[int], most: int = _WINDOW) -> list[int]:
    """The nearest, and an even sample of the rest, without which distant places would look unexplored."""
    if len(nearest_first) <= most:
        return nearest_first
    near = most * 5 // 8
    far = np.linspace(near, len(nearest_first) - 1, most - near).round().astype(int)
    return [*nearest_first[:near], *(nearest_first[index] for index in far)]


def _standardised(scores: Floats, is_scored: NDArray[np.bool_]) -> Floats:
    """Even near the best score and logarithmic far below it, so that a run which blew up drowns nothing."""
    if not is_scored.any():
        return np.zeros(len(scores))
    halves = scores / 2  # their differences cannot overflow
    gaps = halves[is_scored].max() - halves
    gaps[~is_scored] = gaps[is_scored].max() or 1.0
    if not gaps.any():
        return np.zeros(len(scores))
    usual = np.quantile(gaps[gaps > 0], _EVEN_SHARE)
    warped = np.log(usual) - np.logaddexp(np.log(usual), np.log(np.maximum(gaps, 1e-300)))
    return np.asarray((warped - warped.mean()) / (warped.std() or 1.0))


def _log_share_below(z: Floats) -> Floats:
    """Of a normal distribution, to within a hundredth."""
    return np.asarray(-np.logaddexp(0.0, -1.702 * z))


def _log_gain(z: Floats) -> Floats:
    """The logarithm of E[max(z + N, 0)] for a standard normal N, by a fit that stays finite far below zero."""
    below = -np.abs(z)
    tail = -below * below / 2 - np.log(2.5066 * (1 - 1.25 * below + below * below))
    return np.asarray(np.where(z > 0, np.log(np.maximum(z, 1e-300) + np.exp(tail)), tail))
