"""What a run has learned: a generalisation, with the nodes that bear on it."""

from autosci.store.records.base import Record
from autosci.store.records.knob import KnobValue


class Narrowing(Record):
    """The part of a knob's range that a proposal keeps to. A side that is None stays as it is."""

    min: int | float | None = None
    max: int | float | None = None
    choices: list[KnobValue] | None = None


class Lesson(Record):
    text: str
    status: str
    evidence: list[int] = []
