"""The exam: the data, its split and the score. Proposals may not change this file."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]

SIDE = 8
CLASSES = 10
_BRIGHTEST = 16
_LEAST_PROBABILITY = 1e-12

_table = np.loadtxt(Path(__file__).with_name("digits.csv"), delimiter=",", skiprows=1, dtype=np.int64)
_images: Floats = _table[:, :-1] / _BRIGHTEST
_labels: Labels = _table[:, -1]
_held_out: NDArray[np.bool_] = np.arange(len(_table)) % 3 == 0


def training_set() -> tuple[Floats, Labels]:
    """1,198 images, each a row of 8 x 8 pixels between 0 and 1, and their digits."""
    return _images[~_held_out], _labels[~_held_out]


def validation_images() -> Floats:
    """The other 599 images."""
    return _images[_held_out]


def score(probabilities: Floats) -> tuple[float, float]:
    """The cross-entropy and the accuracy of ten probabilities for each validation image."""
    labels = _labels[_held_out]
    if probabilities.shape != (len(labels), CLASSES):
        raise ValueError(f"expected probabilities of shape {(len(labels), CLASSES)}, not {probabilities.shape}")
    if not np.isfinite(probabilities).all():
        return float("nan"), float("nan")
    if (probabilities < 0).any() or not np.allclose(probabilities.sum(axis=1), 1, atol=1e-4):
        raise ValueError("each row of probabilities must be non-negative and sum to 1")
    of_true_digit = probabilities[np.arange(len(labels)), labels]
    loss = -np.log(np.maximum(of_true_digit, _LEAST_PROBABILITY)).mean()
    return float(loss), float((probabilities.argmax(axis=1) == labels).mean())
