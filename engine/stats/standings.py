"""The plain data that the referee reads and returns. Scores are floats, and higher is better."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

BASELINE = 0
SCREEN = 0
"""The draw on which every node is first run. Repeats use 1, 2, ..., and a draw is the same seed for every node."""

Outcome = Literal["open", "won", "not_distinguished"]
Scores = Mapping[int, float | None]
"""By draw. None where that execution failed."""


@dataclass(frozen=True)
class Rules:
    confidence: float = 0.95
    min_gain: float = 0.0
    deterministic: bool = False
    """Declared by the project."""
    waits_for_screens: bool = False
    """Repeats are dear, and few candidates have been seen: nothing is repeated unless the run is closing."""
    measures_noise: bool = False
    """For its own sake, even if no decision needs it."""
    earlier: tuple[float, ...] = ()
    """The baseline's scores in earlier runs. They help to choose challengers, and enter no test."""


@dataclass(frozen=True)
class Challenge:
    node: int
    against: int
    outcome: Outcome
    pairs: int = 0


@dataclass(frozen=True)
class Repeat:
    node: int
    draw: int


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float
    exact: bool
    """Neither side has ever varied."""


class Standings(Protocol):
    @property
    def best(self) -> int: ...

    @property
    def closing(self) -> bool:
        """No further candidate will be screened, unless the run gets more budget."""

    @property
    def challenges(self) -> Sequence[Challenge]:
        """Every record that `next_move` has returned, in order."""

    def leaders(self) -> Iterable[int]:
        """The nodes that may be the best, `best` among them, best screen first. Only the first few are read."""

    def is_eligible(self, node: int) -> bool: ...

    def scores(self, node: int) -> Scores: ...


def usable(scores: Scores) -> dict[int, float]:
    return {draw: score for draw, score in scores.items() if score is not None and math.isfinite(score)}
