"""What lessons are drawn from, and what a look at that yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from autosci.store.records import KnobValue
from autosci.store.records.lesson import Effect, Region

EVERY = 5
"""Experiments from one extraction to the next."""
LATEST = 48
"""How far back an extraction looks, besides the leaders and the nodes that lessons cite."""
FEWEST_FOR = 3
LONGEST_TEXT = 200


@dataclass(frozen=True)
class Observation:
    """A node whose result is believed."""

    node: int
    outcome: Literal["scored", "dropped", "failed"]
    score: float | None = None
    """Of its screen, with higher always better. Only a scored node has one."""
    knobs: Mapping[str, KnobValue] = field(default_factory=dict)
    code: int = 0
    """The last node on the way here that changed more than knobs. It may be this one."""
    cause: str = ""
    reference: float | None = None
    """The score of the nearest ancestor that has one."""
    is_repair: bool = False
    """Its parent failed."""
    reference_knobs: Mapping[str, KnobValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Finding:
    """A claim that the observations support."""

    text: str
    effect: Effect
    evidence: Sequence[int]
    against: Sequence[int]
    strength: float
    """For ranking: 1 is what it takes to be established."""
    region: Region | None = None
    error: str | None = None
    lesson: int | None = None
    """The lesson that a model means by it."""
