"""Twelve tasks, two of each kind. One of a pair is for tuning the search, and the other for reporting on it.

A task's seed moves its optimum, so that nothing is gained by knowing where that lies.
"""

import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autosci.engine.propose.knobs import find_knobs
from autosci.engine.propose.knobs.tuning.axis import Axis
from autosci.store.records import Knob, KnobRange, KnobValue
from search_suite import training

Values = Mapping[str, KnobValue]
Ranges = dict[str, tuple[KnobValue, dict]]
"""By name: the value at the start, and the entry of `[knobs]`."""

EXECUTIONS = 100


@dataclass
class Task:
    ranges: Ranges
    loss: Callable[[Values], float]
    """The true one."""
    least: float = 0.0
    """For real training, a round figure just below the least that 500 steps of CMA-ES found for the true loss."""
    noise: float = 0.0
    """The deviation of one execution, as a share of the baseline's regret."""
    crashes: Callable[[Values, int], bool] = lambda values, seed: False
    train: Callable[[Values, int], float | None] | None = None
    """Where an execution is real, and brings its own noise and crashes."""

    @cached_property
    def start(self) -> Values:
        return {name: value for name, (value, _) in self.ranges.items()}

    @cached_property
    def script(self) -> str:
        return "".join(f"{name} = {value!r}\n" for name, value in self.start.items())

    @cached_property
    def knobs(self) -> list[Knob]:
        declared = {name: KnobRange(**entry) for name, (_, entry) in self.ranges.items()}
        return find_knobs({"train.py": self.script}, declared, "python train.py")[0]

    @cached_property
    def axes(self) -> list[Axis]:
        return [Axis(knob) for knob in self.knobs]

    @cached_property
    def _gap(self) -> float:
        return self.loss(self.start) - self.least

    def regret(self, values: Values) -> float:
        """1 at the start, and 0 at the optimum."""
        return (self.loss(values) - self.least) / self._gap

    def execute(self, values: Values, seed: int) -> float | None:
        """None for a crash. A third of the noise's variance belongs to the seed, and the rest to seed and values."""
        if self.train:
            return self.train(values, seed)
        if self.crashes(values, seed):
            return None
        luck = _normal(seed) + math.sqrt(2) * _normal(seed, sorted(values.items())) if self.noise else 0.0
        return round(self.loss(values) + self.noise * self._gap * luck / math.sqrt(3), 9)


def _uniform(*key: object) -> float:
    return (int.from_bytes(hashlib.sha256(repr(key).encode()).digest()[:6]) + 0.5) / 2**48


def _normal(*key: object) -> float:
    return math.sqrt(-2 * math.log(_uniform(1, key))) * math.cos(2 * math.pi * _uniform(2, key))


def _unit(starts: np.ndarray) -> Ranges:
    return {f"X{index}": (round(float(at), 3), {"min": 0.0, "max": 1.0}) for index, at in enumerate(starts)}


def _point(values: Values) -> np.ndarray:
    return np.array([values[f"X{index}"] for index in range(sum(name[0] == "X" for name in values))])


def _rotation(chance: np.random.Generator, size: int) -> np.ndarray:
    return np.linalg.qr(chance.standard_normal((size, size)))[0]


def _away(chance: np.random.Generator, size: int) -> np.ndarray:
    """An optimum that the middle of the ranges misses in each knob."""
    return 0.5 + chance.choice([-1, 1], size) * chance.uniform(0.08, 0.38, size)


def bowl(chance: np.random.Generator) -> Task:
    """A rotated quadratic in 6 knobs, 30 times steeper in one direction than in another."""
    best, turn, weights = _away(chance, 6), _rotation(chance, 6), np.geomspace(1, 30, 6)
    return Task(_unit(np.full(6, 0.5)), lambda values: float(weights @ (turn @ (_point(values) - best)) ** 2))


def valley(chance: np.random.Generator) -> Task:
    """Rosenbrock's curved valley in 4 knobs, with walls a tenth as steep."""
    best, signs = _away(chance, 4), chance.choice([-1, 1], 4)

    def loss(values: Values) -> float:
        x = 1 + 4 * signs * (_point(values) - best)
        return math.log1p(float((10 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()))

    return Task(_unit(np.full(4, 0.5)), loss)


def noisy_cone(chance: np.random.Generator) -> Task:
    """A cone in 5 knobs of unequal weight."""
    best, weights = _away(chance, 5), np.exp(chance.normal(0, 1, 5))
    return Task(_unit(np.full(5, 0.5)), lambda values: math.sqrt(weights @ (_point(values) - best) ** 2), noise=0.05)


def noisy_slopes(chance: np.random.Generator) -> Task:
    """Six coupled knobs, each with a gentle side and a steep one, and a choice of three."""
    best, weights, signs = _away(chance, 6), np.exp(chance.normal(0, 0.8, 6)), chance.choice([-1, 1], 6)
    costs = dict(zip("abc", chance.permutation([0.0, 0.3, 0.8]).tolist(), strict=True))

    def loss(values: Values) -> float:
        error = _point(values) - best
        x = 4 * signs * (error + 0.3 * np.roll(error, 1))
        return float(weights @ (np.exp(x) - 1 - x)) + costs[str(values["KIND"])]

    return Task({**_unit(np.full(6, 0.5)), "KIND": ("a", {"choices": list("abc")})}, loss, noise=0.08)


def two_basins(chance: np.random.Generator) -> Task:
    """Three knobs. The start lies in a wide, shallow basin, and the deep one is narrow and far."""
    deep = 0.5 + chance.choice([-1, 1], 3) * chance.uniform(0.2, 0.35, 3)
    shallow = 0.5 - 0.6 * (deep - 0.5)

    def loss(values: Values) -> float:
        x = _point(values)
        wide, narrow = math.exp(-((x - shallow) ** 2).sum() / 0.18), math.exp(-((x - deep) ** 2).sum() / 0.06)
        return 1 - max(0.7 * wide, narrow)

    return Task(_unit(np.full(3, 0.5)), loss, noise=0.01)


_DEPTHS = np.array([1.0, 1.2, 3.0, 3.2])
_WIDTHS = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann(chance: np.random.Generator) -> Task:
    """Hartmann's function of 6 knobs, from a start on the slope of one of its false optima."""
    start = np.clip(_CENTRES[chance.choice([0, 1, 3])] + chance.normal(0, 0.15, 6), 0.05, 0.95)
    order = chance.permutation(6)

    def loss(values: Values) -> float:
        x = _point(values)[np.argsort(order)]
        return -float(_DEPTHS @ np.exp(-(_WIDTHS * (x - _CENTRES) ** 2).sum(axis=1)))

    return Task(_unit(start[order]), loss, least=-3.32237, noise=0.005)


def cliff(chance: np.random.Generator) -> Task:
    """The best step size lies just short of the one that diverges, which momentum lowers. Five knobs."""
    edge, dropout, decay = chance.uniform(0.4, 2.0), chance.uniform(0.05, 0.45), 10 ** chance.uniform(-5, -2.5)
    momentum, costs = chance.uniform(0.6, 0.93), chance.permutation([0.0, 0.15, 0.4]).tolist()
    ranges: Ranges = {
        "LR": (0.005, {"min": 0.0005, "max": 5.0, "log": True}),
        "MOMENTUM": (0.8, {"min": 0.0, "max": 0.98}),
        "DROPOUT": (0.1, {"min": 0.0, "max": 0.6}),
        "WEIGHT_DECAY": (0.0001, {"min": 1e-6, "max": 0.1, "log": True}),
        "ACTIVATION": ("relu", {"choices": ["relu", "gelu", "tanh"]}),
    }

    def step(values: Values) -> float:
        return values["LR"] / (1 - values["MOMENTUM"]) / edge

    def loss(values: Values) -> float:
        rest = 3 * (values["DROPOUT"] - dropout) ** 2 + 0.02 * math.log(values["WEIGHT_DECAY"] / decay) ** 2
        rest += 2 * (values["MOMENTUM"] - momentum) ** 2 + costs[["relu", "gelu", "tanh"].index(values["ACTIVATION"])]
        return 0.3 * abs(math.log(step(values) / 0.8)) + rest

    return Task(ranges, loss, noise=0.01, crashes=lambda values, seed: step(values) > 1)


def memory(chance: np.random.Generator) -> Task:
    """Bigger is better until memory runs out, and one set of values in twenty crashes anywhere. Five knobs."""
    room, rate, dropout = 2 ** chance.uniform(15.5, 17), 10 ** chance.uniform(-3.6, -2.4), chance.uniform(0.05, 0.4)
    batches = [16, 32, 64, 128, 256]
    ranges: Ranges = {
        "HIDDEN_SIZE": (64, {"min": 32, "max": 1024, "log": True}),
        "DEPTH": (2, {"min": 1, "max": 12}),
        "BATCH_SIZE": (32, {"choices": batches}),
        "LR": (0.0002, {"min": 1e-5, "max": 0.1, "log": True}),
        "DROPOUT": (0.1, {"min": 0.0, "max": 0.6}),
    }

    def size_loss(width: int, depth: int, batch: int) -> float:
        return 8 / width**0.5 + 1 / depth**0.7 + 1.5 / batch**0.5

    def loss(values: Values) -> float:
        sizes = values["HIDDEN_SIZE"], values["DEPTH"], values["BATCH_SIZE"]
        miss = math.log(values["LR"] / rate / math.sqrt(values["BATCH_SIZE"] / 32))
        return size_loss(*sizes) + 0.05 * miss**2 + 2 * (values["DROPOUT"] - dropout) ** 2

    def crashes(values: Values, seed: int) -> bool:
        is_start = all(values[name] == start for name, (start, _) in ranges.items())
        is_unlucky = not is_start and _uniform(sorted(values.items())) < 0.05
        return is_unlucky or values["HIDDEN_SIZE"] * values["DEPTH"] * values["BATCH_SIZE"] > room

    fitting = [(min(1024, int(room / depth / batch)), depth, batch) for depth in range(1, 13) for batch in batches]
    least = min(size_loss(*sizes) for sizes in fitting if sizes[0] >= 32)
    return Task(ranges, loss, least, noise=0.01, crashes=crashes)


def branin(chance: np.random.Generator) -> Task:
    """Branin's function of 2 knobs, among 8 that do nothing."""
    active = chance.permutation(10)[:2]

    def loss(values: Values) -> float:
        x, y = 15 * _point(values)[active] - [5, 0]
        bend = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
        return bend**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10

    return Task(_unit(np.full(10, 0.5)), loss, least=0.397887, noise=0.01)


def needles(chance: np.random.Generator) -> Task:
    """A rotated well in 4 knobs that flattens far out, among 12 that do nothing."""
    active, best, turn = chance.permutation(16)[:4], _away(chance, 4), _rotation(chance, 4)

    def loss(values: Values) -> float:
        return math.log1p(float(np.geomspace(5, 50, 4) @ (turn @ (_point(values)[active] - best)) ** 2))

    return Task(_unit(np.full(16, 0.5)), loss, noise=0.02)


def digits_sgd(chance: np.random.Generator) -> Task:
    """Really trains a small network on the digits, with momentum. Six knobs."""
    ranges: Ranges = {
        "LR": (0.02, {"min": 0.002, "max": 3.0, "log": True}),
        "MOMENTUM": (0.8, {"min": 0.0, "max": 0.98}),
        "WEIGHT_DECAY": (0.001, {"min": 1e-5, "max": 0.1, "log": True}),
        "DROPOUT": (0.2, {"min": 0.0, "max": 0.6}),
        "HIDDEN_SIZE": (16, {"min": 8, "max": 48, "log": True}),
        "INIT_SCALE": (1.0, {"min": 0.1, "max": 5.0, "log": True}),
    }
    return Task(ranges, training.mean_of(training.with_sgd), least=0.14, train=training.with_sgd)


def digits_adam(chance: np.random.Generator) -> Task:
    """The same with Adam, a schedule, noise on the inputs and a choice of activation. Eight knobs."""
    ranges: Ranges = {
        "LR": (0.003, {"min": 0.0003, "max": 1.0, "log": True}),
        "BETA1": (0.9, {"min": 0.5, "max": 0.98}),
        "BETA2": (0.999, {"min": 0.9, "max": 0.9999}),
        "COOLDOWN_FRACTION": (0.1, {"min": 0.0, "max": 1.0}),
        "AUG_NOISE": (0.2, {"min": 0.0, "max": 0.6}),
        "LABEL_SMOOTHING": (0.1, {"min": 0.0, "max": 0.3}),
        "BATCH_SIZE": (16, {"choices": [8, 16, 32, 64]}),
        "ACTIVATION": ("tanh", {"choices": ["tanh", "relu", "abs"]}),
    }
    return Task(ranges, training.mean_of(training.with_adam), least=0.10, train=training.with_adam)


PAIRS = {
    "smooth": (bowl, valley),
    "noisy": (noisy_cone, noisy_slopes),
    "deceptive": (two_basins, hartmann),
    "crash-prone": (cliff, memory),
    "inert knobs": (branin, needles),
    "real training": (digits_sgd, digits_adam),
}
HALVES = {half: [pair[side].__name__ for pair in PAIRS.values()] for side, half in enumerate(("tuning", "reporting"))}
_MAKERS = {maker.__name__: maker for pair in PAIRS.values() for maker in pair}


def task_of(name: str, seed: int) -> Task:
    return _MAKERS[name](np.random.default_rng(seed))
