"""The constants of a project that the tuner may turn, and those that it leaves alone."""

from typing import Literal

from autosci.store.records.base import Record
from autosci.store.records.settings import KnobValue

KnobGroup = Literal["optimiser", "regularisation", "model", "other"]


class Knob(Record):
    """A constant with its search space: `choices`, or else `min` and `max`, which are ints for an integer."""

    name: str
    file: str
    line: int
    value: KnobValue
    group: KnobGroup
    min: int | float | None = None
    max: int | float | None = None
    log: bool = False
    choices: list[KnobValue] | None = None

    @property
    def space(self) -> str:
        if self.choices is not None:
            return "one of " + ", ".join(map(str, self.choices))
        return f"{self.min:g} to {self.max:g}" + (", log" if self.log else "")


class Suggestion(Record):
    """A constant that is tuned only if the user declares it."""

    name: str
    file: str
    line: int
    value: KnobValue
    reason: str
