"""A Gaussian process that learns how much each knob matters, and how noisy the results are.

Its kernel is a Matérn 5/2, plus a parabola in each knob. The parabolas carry what is learned of one knob over to
places where the others differ, which is most of what a few dozen results can teach. It is written out in NumPy,
since scikit-learn or BoTorch would cost the engine far more memory.
"""

import numpy as np
from numpy.typing import NDArray

from autosci.engine.propose.knobs.tuning.space import Floats

# The mean and the deviation of the prior of each logarithm.
_RELEVANCE = (1.5, 2.0)
_SIGNAL = (0.0, 1.0)
_NOISE = (-5.0, 3.0)
_PARABOLAS = (-1.0, 2.0)
_LEAST_NOISE = 1e-6
_DILUTION = 0.5
"""The more knobs there are, the less each is expected to matter."""
_BEND = 3.0
"""Of a parabola, against its slope."""


class GaussianProcess:
    """`owners` says which knob each column belongs to. Rows are measured from the point of interest."""

    def __init__(self, rows: Floats, targets: Floats, owners: NDArray[np.intp], steps: int) -> None:
        self._owners, self._count = owners, int(owners.max()) + 1
        self._rows, self._targets = rows, targets
        logs = self._fitted(steps)
        self.relevance = np.exp(logs[: self._count])
        """Of each knob: one over the square of the distance in which it makes a difference."""
        self._signal, self.noise, self._parabolas = np.exp(logs[self._count :])
        self._solve()

    def mean(self, rows: Floats) -> Floats:
        return self._kernel(rows, self._rows) @ self._weights

    def predict(self, rows: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation at each row."""
        near = self._kernel(rows, self._rows)
        own = self._signal + 1 + self._parabolas * (_curves(self._scaled(rows), rows) ** 2).sum(axis=1)
        variance = own - ((near @ self._inverse) * near).sum(axis=1)
        return near @ self._weights, np.sqrt(np.maximum(variance, 1e-12))

    def expect(self, rows: Floats) -> None:
        """Takes it that these rows will turn out as predicted, so that there is nothing more to learn at them."""
        self._targets = np.concatenate([self._targets, self.mean(rows)])
        self._rows = np.vstack([self._rows, rows])
        self._solve()

    def _solve(self) -> None:
        noise = (self.noise + _LEAST_NOISE) * np.eye(len(self._rows))
        self._inverse = np.linalg.inv(self._kernel(self._rows, self._rows) + noise)
        self._weights = self._inverse @ self._targets

    def _scaled(self, rows: Floats) -> Floats:
        return rows * np.sqrt(self.relevance)[self._owners]

    def _kernel(self, left: Floats, right: Floats) -> Floats:
        ours, theirs = self._scaled(left), self._scaled(right)
        smooth, _ = _matern(ours, theirs)
        curves = _curves(ours, left) @ _curves(theirs, right).T
        return np.asarray(self._signal * smooth + self._parabolas * curves + 1)

    def _fitted(self, steps: int) -> Floats:
        """Climbs the posterior by the signs of its slopes (Rprop), which needs no line search."""
        relevance = (_RELEVANCE[0] - _DILUTION * np.log(self._count), _RELEVANCE[1])
        centres, widths = np.array([*[relevance] * self._count, _SIGNAL, _NOISE, _PARABOLAS]).T
        logs, strides, before = centres.copy(), np.full(len(centres), 0.6), np.zeros(len(centres))
        for _ in range(steps):
            signs = np.sign(self._slopes(logs) - (logs - centres) / widths**2)
            strides *= np.where(signs * before < 0, 0.5, np.where(signs * before > 0, 1.2, 1.0))
            logs, before = np.clip(logs + signs * strides, -14.0, 6.0), signs
        return np.asarray(logs)

    def _slopes(self, logs: Floats) -> Floats:
        """Of the log likelihood, by each logarithm."""
        rows, (signal, noise, parabolas) = self._rows, np.exp(logs[self._count :])
        scaled = rows * np.exp(logs[: self._count] / 2)[self._owners]
        (smooth, falloff), curves = _matern(scaled, scaled), _curves(scaled, rows)
        kernel = signal * smooth + parabolas * curves @ curves.T + 1
        kernel.flat[:: len(rows) + 1] += noise + _LEAST_NOISE
        inverse = np.linalg.inv(kernel)
        weights = inverse @ self._targets
        surprise = (np.outer(weights, weights) - inverse) / 2
        pull = signal * surprise * falloff
        by_column = 2 * (pull.sum(axis=1) @ scaled**2 - ((pull @ scaled) * scaled).sum(axis=0))
        by_curve = parabolas * ((surprise @ curves) * curves).sum(axis=0)
        by_knob = np.bincount(self._owners, by_column + by_curve.reshape(2, -1).sum(axis=0))
        return np.array([*by_knob, signal * (surprise * smooth).sum(), noise * surprise.trace(), by_curve.sum()])


def _matern(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The correlations, and their slopes by the squared distance."""
    squares = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T
    reach = np.sqrt(5 * np.maximum(squares, 0.0))
    decay = np.exp(-reach)
    near = (1 + reach) * decay
    return near + reach * reach * decay / 3, -5 / 6 * near


def _curves(scaled: Floats, rows: Floats) -> Floats:
    return np.hstack([scaled, _BEND * scaled * rows])
