"""Functions of knobs whose truth is known, on which to count true and false lessons. Lower is better."""

import math
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from autosci.store.records import Knob, KnobValue

Values = Mapping[str, KnobValue]

KNOBS = [
    Knob(name=name, file="train.py", line=line, value=value, group=group, **space)
    for line, (name, value, group, space) in enumerate(
        [
            ("LR", 0.001, "optimiser", {"min": 1e-5, "max": 1.0, "log": True}),
            ("MOMENTUM", 0.5, "optimiser", {"min": 0.0, "max": 0.95}),
            ("BATCH", 64, "optimiser", {"min": 8, "max": 1024, "log": True}),
            ("DROPOUT", 0.3, "regularisation", {"min": 0.0, "max": 0.8}),
            ("DECAY", 0.0001, "regularisation", {"min": 1e-6, "max": 0.1, "log": True}),
            ("WIDTH", 128, "model", {"min": 16, "max": 1024, "log": True}),
            ("ACTIVATION", "relu", "model", {"choices": ["relu", "gelu", "tanh"]}),
        ],
        start=1,
    )
]
OUT_OF_MEMORY = "exit status 1: CUDA out of memory. Tried to allocate {} MiB"


@dataclass(frozen=True)
class Task:
    name: str
    loss: Callable[[Values], float]
    acting: tuple[str, ...] = ()
    """The knobs on which the loss depends."""
    noise: float = 0.03
    crashes: Callable[[Values, random.Random], bool] = lambda *_: False
    crashing: tuple[str, ...] = ()

    def result(self, values: Values, chance: random.Random) -> float | str:
        """The loss, or the cause of a crash."""
        if self.crashes(values, chance):
            return OUT_OF_MEMORY.format(chance.randrange(100, 900))
        return self.loss(values) + chance.gauss(0, self.noise)


def _decades(values: Values, name: str, best: float) -> float:
    return math.log10(float(values[name]) / best)


def _bowl(values: Values) -> float:
    return 0.3 * _decades(values, "LR", 0.02) ** 2 + 2 * (float(values["DROPOUT"]) - 0.1) ** 2


def _ridge(values: Values) -> float:
    """Only the effective rate counts, and too high a one diverges."""
    rate = _decades(values, "LR", 0.05) - math.log10(1 - float(values["MOMENTUM"]))
    return 0.3 * abs(rate) + min(math.exp(4 * (rate - 0.7)), 50) + 0.2 * abs(_decades(values, "WIDTH", 400))


def _rugged(values: Values) -> float:
    rate, dropout = _decades(values, "LR", 0.02), float(values["DROPOUT"])
    return 0.1 * rate**2 + 0.2 * math.sin(5 * rate + 6 * dropout) + dropout + 0.4 * (values["ACTIVATION"] == "tanh")


def _greedy_for_memory(values: Values) -> float:
    return _bowl(values) - 0.4 * _decades(values, "BATCH", 64)


TASKS = [
    Task("nothing acts", lambda _: 1.0),
    Task("nothing acts, 1 in 5 crashes", lambda _: 1.0, crashes=lambda _, chance: chance.random() < 0.2),
    Task("bowl", _bowl, ("LR", "DROPOUT")),
    Task("bowl, no noise", _bowl, ("LR", "DROPOUT"), noise=0.0),
    Task("bowl, much noise", _bowl, ("LR", "DROPOUT"), noise=0.15),
    Task("ridge with a cliff", _ridge, ("LR", "MOMENTUM", "WIDTH")),
    Task("rugged", _rugged, ("LR", "DROPOUT", "ACTIVATION")),
    Task(
        "memory ends at a batch size",
        _greedy_for_memory,
        ("LR", "DROPOUT", "BATCH"),
        crashes=lambda values, _: int(values["BATCH"]) > 150,
        crashing=("BATCH",),
    ),
    Task(
        "memory ends at batch times width",
        _greedy_for_memory,
        ("LR", "DROPOUT", "BATCH"),
        crashes=lambda values, _: int(values["BATCH"]) * int(values["WIDTH"]) > 20_000,
        crashing=("BATCH", "WIDTH"),
    ),
]
