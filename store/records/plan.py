"""The plan of a comparison, and what one replicate of it came to."""

import hashlib
import json
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from autosci.store.records.base import Record
from autosci.store.records.metric import Metric
from autosci.store.records.node import Spend
from autosci.store.records.settings import Budget
from autosci.store.records.units import Section, Text

DEFAULT_RUNS = 10

Measure = Literal["final", "area", "confirmed", "hitting_time"]


class Arm(Section):
    name: Text
    settings: dict[str, Any] = {}
    """What it lays over the project's settings."""
    skills: Text | None = None
    """A folder of skill files that take the place of the built-in ones."""


class Design(Section):
    """The part of a plan that the user chooses."""

    arms: list[Arm]
    """The first is the control, against which each other is tested."""
    runs: Annotated[int, Field(ge=1, le=10_000)] = DEFAULT_RUNS
    """Replicates of each arm."""
    seed: Annotated[int, Field(ge=0)] = 0
    common_seeds: bool = True
    measure: Measure = "final"
    """The one that the verdict rests on."""
    min_effect: Annotated[float, Field(gt=0)] | None = None
    """The smallest difference in that measure that matters."""
    solved_at: float | None = None
    """A task is solved once the metric reaches this."""
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        names = [arm.name for arm in self.arms]
        if len(names) < 2:
            raise ValueError("a comparison needs two arms or more")
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f'two arms are called "{twice}"')
        if self.measure == "hitting_time" and self.solved_at is None:
            raise ValueError("the measure hitting_time needs solved_at, the metric at which a run is solved")
        return self


class Plan(Design):
    """All that is fixed before the first replicate starts."""

    metric: Metric
    budget: Budget = Field(default_factory=Budget)
    """Of each replicate, in every arm."""
    executions: Annotated[int, Field(ge=1)] | None = None
    """Where the budget is a number of executions, repeats included. What comes after them is not scored."""
    inputs: dict[str, str] = {}
    """The digest of each thing that was frozen with the plan."""

    @property
    def digest(self) -> str:
        # Without the defaults, so that a field which a later version adds does not change it.
        content = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]


class Result(Record):
    """Values are in the metric's own units. None may be the very draw that got its node selected."""

    curve: list[float] = []
    """The value of the best so far, after each execution, repeats included. Empty where nothing was measured."""
    confirmed: float | None = None
    """The value of the confirmed best, where that is not the end of the curve."""
    screened: float | None = None
    """The best single screen. It flatters whoever screens most, so it is shown and never tested."""
    noise: float | None = None
    """The standard deviation of one execution of the same code."""
    repeats: int = 0
    """Executions averaged into the end of the curve. 0 where the true value is known."""
    experiments: int = 0
    seconds: float = 0.0
    spend: Spend = Field(default_factory=Spend)
    failure: str | None = None
    """Why it ended before its budget did. It still counts, with what it had by then."""
    steered: bool = False
    """A human changed its course."""
    skills: dict[str, str] = {}
    """The version of each skill that it ran with."""


class Replicate(Record):
    arm: str
    index: int
    """Counts from 0 within its arm. With common seeds, those of one index share a seed."""
    seed: int
    run: str | None = None
    result: Result | None = None
    """None until it has ended."""
