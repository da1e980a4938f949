"""Functions of seven knobs whose truth is known, on which to count true and false lessons."""

import asyncio
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from search_suite.simulated import Simulation
from search_suite.tasks import Ranges, Task, Values

from autosci.store.records import Lesson

RANGES: Ranges = {
    "LR": (0.001, {"min": 1e-5, "max": 1.0, "log": True}),
    "MOMENTUM": (0.5, {"min": 0.0, "max": 0.95}),
    "BATCH_SIZE": (64, {"min": 8, "max": 1024, "log": True}),
    "DROPOUT": (0.3, {"min": 0.0, "max": 0.8}),
    "WEIGHT_DECAY": (0.0001, {"min": 1e-6, "max": 0.1, "log": True}),
    "WIDTH": (128, {"min": 16, "max": 1024, "log": True}),
    "ACTIVATION": ("relu", {"choices": ["relu", "gelu", "tanh"]}),
}
_START = {name: value for name, (value, _) in RANGES.items()}


@dataclass(frozen=True)
class Case:
    name: str
    loss: Callable[[Values], float]
    acting: tuple[str, ...] = ()
    """The knobs on which the loss depends."""
    noise: float = 0.03
    crashes: Callable[[Values, int], bool] = lambda *_: False
    crashing: tuple[str, ...] = ()

    def run(self, seed: int, experiments: int, lessons: Sequence[Lesson] = ()) -> "Watched":
        # A task's noise is a share of the way from the start to `least`.
        task = Task(RANGES, self.loss, least=self.loss(_START) - 1, noise=self.noise, crashes=self.crashes)
        simulation = Watched(task, {"seed": seed, "budget": {"experiments": experiments}})
        simulation.tree.run = simulation.tree.run.but(lessons=list(lessons))
        asyncio.run(simulation.run())
        return simulation

    def is_false(self, lesson: Lesson) -> bool:
        """It claims an effect of a knob that has none."""
        causes = self.acting if lesson.effect == "hurts" else self.crashing
        return lesson.region is not None and lesson.region.knob not in causes


class Watched(Simulation):
    """Remembers the lessons of every moment."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self.history: list[tuple[int, Lesson]] = []
        """With the number of experiments so far."""

    def established(self) -> list[tuple[int, Lesson]]:
        return [(moment, lesson) for moment, lesson in self.history if lesson.status == "established"]

    async def run(self) -> None:
        await super().run()
        await self.learning.finish(is_finished=True)

    def _commit(self, run: dict | None = None, **records: object) -> None:
        super()._commit(run, **records)
        self.history += [(self.tree.run.experiments, lesson) for lesson in (run or {}).get("lessons", ())]


def _decades(values: Values, name: str, best: float) -> float:
    return math.log10(values[name] / best)


def _bowl(values: Values) -> float:
    return 0.3 * _decades(values, "LR", 0.02) ** 2 + 2 * (values["DROPOUT"] - 0.1) ** 2


def _ridge(values: Values) -> float:
    """Only the effective rate counts, and too high a one diverges."""
    rate = _decades(values, "LR", 0.05) - math.log10(1 - values["MOMENTUM"])
    return 0.3 * abs(rate) + min(math.exp(4 * (rate - 0.7)), 50) + 0.2 * abs(_decades(values, "WIDTH", 400))


def _rugged(values: Values) -> float:
    rate, dropout = _decades(values, "LR", 0.02), values["DROPOUT"]
    return 0.1 * rate**2 + 0.2 * math.sin(5 * rate + 6 * dropout) + dropout + 0.4 * (values["ACTIVATION"] == "tanh")


def _hungry(values: Values) -> float:
    return _bowl(values) - 0.4 * _decades(values, "BATCH_SIZE", 64)


def _at_random(values: Values, seed: int) -> bool:
    return values != _START and random.Random(f"{seed} {sorted(values.items())}").random() < 0.2


BOWL = Case("bowl", _bowl, ("LR", "DROPOUT"))
MEMORY = Case(
    "crash above a batch size",
    _hungry,
    ("LR", "DROPOUT", "BATCH_SIZE"),
    crashes=lambda values, _: values["BATCH_SIZE"] > 150,
    crashing=("BATCH_SIZE",),
)
NOTHING = Case("nothing acts", lambda _: 1.0)
CASES = [
    NOTHING,
    Case("nothing acts, 1 in 5 crashes", lambda _: 1.0, crashes=_at_random),
    BOWL,
    Case("bowl, no noise", _bowl, BOWL.acting, noise=0.0),
    Case("bowl, five times the noise", _bowl, BOWL.acting, noise=0.15),
    Case("ridge with a cliff", _ridge, ("LR", "MOMENTUM", "WIDTH")),
    Case("rugged", _rugged, ("LR", "DROPOUT", "ACTIVATION")),
    MEMORY,
    Case(
        "crash above batch times width",
        _hungry,
        MEMORY.acting,
        crashes=lambda values, _: values["BATCH_SIZE"] * values["WIDTH"] > 20_000,
        crashing=("BATCH_SIZE", "WIDTH"),
    ),
]
