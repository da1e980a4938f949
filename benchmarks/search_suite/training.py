"""Real training that takes a few milliseconds: 40 steps of a network with one hidden layer, on the digits."""

from collections.abc import Callable, Mapping
from functools import cache
from statistics import fmean

import numpy as np

from autosci.sample_projects.digits import task as digits

_STEPS, _CLASSES = 40, 10
_TRUTH_SEEDS = range(2**40, 2**40 + 8)  # no execution gets one of these
_DIVERGED = 10.0
_ACTIVATIONS = {
    "relu": (lambda x: np.maximum(x, 0), lambda x, y: x > 0),
    "tanh": (np.tanh, lambda x, y: 1 - y * y),
    "abs": (np.abs, lambda x, y: np.sign(x)),
}
_IMAGES, _LABELS = digits.training_set()
_MEAN = _IMAGES.mean(axis=0)
_TRAINING = np.hstack([_IMAGES - _MEAN, np.ones((len(_IMAGES), 1))])
_VALIDATION = np.hstack([digits.validation_images() - _MEAN, np.ones((len(digits.validation_images()), 1))])
_ONE_HOT = np.eye(_CLASSES)[_LABELS]

Train = Callable[[Mapping, int], float | None]


def mean_of(train: Train) -> Callable[[Mapping], float]:
    """The true loss, as nearly as eight fresh seeds tell it. A seed that diverges counts as guessing."""

    @cache
    def mean(items: tuple) -> float:
        return fmean(train(dict(items), seed) or np.log(_CLASSES) for seed in _TRUTH_SEEDS)

    return lambda values: mean(tuple(sorted(values.items())))


def with_sgd(values: Mapping, seed: int) -> float | None:
    velocities = [0.0, 0.0]

    def update(layer: int, weights: np.ndarray, gradient: np.ndarray, step: int) -> np.ndarray:
        velocities[layer] = values["MOMENTUM"] * velocities[layer] + gradient + values["WEIGHT_DECAY"] * weights
        return values["LR"] * velocities[layer]

    return _train(values, seed, update)


def with_adam(values: Mapping, seed: int) -> float | None:
    means, squares, beta1, beta2 = [0.0, 0.0], [0.0, 0.0], values["BETA1"], values["BETA2"]

    def update(layer: int, weights: np.ndarray, gradient: np.ndarray, step: int) -> np.ndarray:
        means[layer] = beta1 * means[layer] + (1 - beta1) * gradient
        squares[layer] = beta2 * squares[layer] + (1 - beta2) * gradient * gradient
        rate = values["LR"] * min(1.0, (1 - step / _STEPS) / max(values["COOLDOWN_FRACTION"], 1e-9))
        rate *= (1 - beta2 ** (step + 1)) ** 0.5 / (1 - beta1 ** (step + 1))
        return rate * means[layer] / (np.sqrt(squares[layer]) + 1e-8)

    return _train(values, seed, update)


@np.errstate(all="ignore")
def _train(values: Mapping, seed: int, update: Callable) -> float | None:
    chance, width, size = np.random.default_rng(seed), values.get("HIDDEN_SIZE", 24), values.get("BATCH_SIZE", 32)
    dropout, smoothing = values.get("DROPOUT", 0.0), values.get("LABEL_SMOOTHING", 0.0)
    activate, slope = _ACTIVATIONS[values.get("ACTIVATION", "relu")]
    batches = chance.integers(len(_TRAINING), size=(_STEPS, size))
    images, targets = _TRAINING[batches], _ONE_HOT[batches] * (1 - smoothing) + smoothing / _CLASSES
    if noise := values.get("AUG_NOISE"):
        images += noise * 12**0.5 * (chance.random(images.shape) - 0.5)
    masks = (chance.random((_STEPS, size, width)) >= dropout) / (1 - dropout) if dropout else np.ones(_STEPS)
    first = values.get("INIT_SCALE", 1.0) * chance.normal(0, (2 / 64) ** 0.5, (_TRAINING.shape[1], width))
    second = chance.normal(0, width**-0.5, (width, _CLASSES))
    for step in range(_STEPS):
        sums = images[step] @ first
        active = activate(sums)
        hidden = active * masks[step]
        error = (_softmax(hidden @ second) - targets[step]) / size
        back = (error @ second.T) * masks[step] * slope(sums, active)
        second -= update(1, second, hidden.T @ error, step)
        first -= update(0, first, images[step].T @ back, step)
    loss, _ = digits.score(_softmax(activate(_VALIDATION @ first) @ second))
    return round(loss, 6) if loss < _DIVERGED else None


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
