"""What a run has learned: a generalisation, with the nodes that bear on it."""

from typing import Annotated, Literal, TypeVar

from pydantic import Field, model_validator

from autosci.store.records.base import Record
from autosci.store.records.knob import KnobValue
from autosci.store.records.units import Section

Effect = Literal["hurts", "helps", "fails", "fixes"]
Side = Literal["over", "under", "is"]

T = TypeVar("T")
Rare = Annotated[T | None, Field(exclude_if=lambda value: value is None)]
"""Left out of the JSON while it is None, because every event carries the lessons."""


class Lessons(Section):
    """The table `[lessons]`. `lessons = false` is short for `enabled = false`."""

    enabled: bool = True
    """With `false`, none is drawn and none is taken over."""
    ask_model: bool = True
    """The run's model draws lessons too, beside those that code draws."""
    carry_over: bool = True
    """Start with the lessons of the project's latest run."""

    @model_validator(mode="before")
    @classmethod
    def _from_switch(cls, value: object) -> object:
        return {"enabled": value} if isinstance(value, bool) else value


class Narrowing(Record):
    """The part of a knob's range that a proposal keeps to. A side that is None stays as it is."""

    min: int | float | None = None
    max: int | float | None = None
    choices: list[KnobValue] | None = None

    def allows(self, value: KnobValue) -> bool:
        if self.choices is not None and value not in self.choices:
            return False
        if isinstance(value, str | bool):
            return True
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)


class Region(Record):
    """Some of a knob's values."""

    knob: str
    side: Side
    value: KnobValue

    def holds(self, value: KnobValue) -> bool:
        if self.side == "is":
            return value == self.value
        if isinstance(value, str) or isinstance(self.value, str):
            return False
        return value > self.value if self.side == "over" else value < self.value

    @property
    def place(self) -> tuple[object, ...]:
        """What stays the same while its edge moves."""
        return self.knob, self.side, self.value if self.side == "is" else None

    def __str__(self) -> str:
        value = f"{self.value:.12g}" if isinstance(self.value, float) else self.value
        return f"{self.knob} {'=' if self.side == 'is' else self.side} {value}"


class Earlier(Record):
    """The evidence that a lesson brought along from another run."""

    run: str
    evidence: list[int] = []
    against: list[int] = []


class Lesson(Record):
    """Every event carries the run's lessons, so those of kind `lessons_*` are also the record of their versions."""

    text: str
    status: str
    """`tentative`, `established`, `retired`, or by the user `rejected`."""
    evidence: list[int] = []
    against: list[int] = []
    id: int = 0
    version: Annotated[int, Field(ge=1)] = 1
    """Counts the changes of its words, its status and its pin."""
    why: str = ""
    """What made this version."""
    author: Literal["statistics", "model", "user"] = "statistics"
    effect: Rare[Effect] = None
    region: Rare[Region] = None
    error: Rare[str] = None
    """A digest of the error that it is about."""
    rounds: int = 0
    """Extractions in a row that it has survived, while tentative."""
    pinned: bool = False
    edited: bool = False
    earlier: Rare[Earlier] = None

    @property
    def stands(self) -> bool:
        return self.status in ("tentative", "established")

    @property
    def standing(self) -> str:
        """Its status, in words."""
        return f"{self.status}, pinned" if self.pinned else self.status

    @property
    def is_users(self) -> bool:
        """The user wrote it, reworded it or pinned it."""
        return self.pinned or self.edited or self.author == "user"
