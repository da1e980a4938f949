"""What a policy sees of the tree, and what it answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from autosci.store.records import BASELINE, UNSETTLED, Knob, KnobValue, Operation, PolicyName, Search, Status

MOST_BATCH = 61
"""The nodes of the largest batch that `[search]` allows. A frontier holds at least that many of the latest."""
FIRST_CHILDREN = 96
"""Of the leader's children, a frontier holds the ablations and combinations among this many."""
_SLIVER = 0.01


class Step(NamedTuple):
    """A node, as a policy sees it."""

    node: int
    parent: int | None
    operation: Operation = "improve"
    status: Status = "trusted"
    score: float | None = None
    """Of its screen, with higher always better. None unless it may be a parent, or was dropped."""
    children: int = 0
    focus: str = ""
    donor: int | None = None
    is_code: bool = False
    """Its change is not the tuner's."""
    knobs: Mapping[str, KnobValue] = {}

    @property
    def is_sound(self) -> bool:
        """It may be built on."""
        return self.status == "trusted" and self.score is not None


@dataclass(frozen=True)
class Failure:
    """A failed node that nothing has been built on."""

    node: int
    depth: int
    """How many repairs in a row led to it."""


@dataclass(frozen=True)
class Frontier:
    """A bounded view of the tree."""

    next_node: int
    leaders: Sequence[int]
    """The nodes that may be parents, best first."""
    steps: Mapping[int, Step]
    """The leaders, their nearest ancestors and the latest nodes."""
    failures: Sequence[Failure] = ()
    """Latest first."""
    operations: Mapping[str, int] = field(default_factory=dict)
    """How many nodes so far have had each."""
    noise: float = 0.0
    """The metric's deviation between seeds, once it is known."""
    knobs: Sequence[Knob] = ()
    """Those of the leader, each with the value that it had before the tuner turned it."""

    @property
    def leader(self) -> Step:
        return self.steps[self.leaders[0]]

    @cached_property
    def stale(self) -> int:
        """How many results have come since the last gain that was more than a sliver of all gains."""
        top, start = self.leader.score or 0.0, self.steps.get(BASELINE, self.leader).score or 0.0
        bar = top - _SLIVER * (top - start)
        alike = (node for node in self.leaders if (score := self.steps[node].score) is not None and score >= bar)
        return self.results_after(min(alike, default=self.leaders[0]))

    def results_after(self, node: int) -> int:
        under_way = sum(step.node > node and step.status in UNSETTLED for step in self.steps.values())
        return self.next_node - 1 - node - under_way

    def lineage(self, node: int) -> Iterator[Step]:
        """The node and its ancestors, nearest first, as far as they are in view."""
        step = self.steps.get(node)
        while step:
            yield step
            step = None if step.parent is None else self.steps.get(step.parent)


@dataclass(frozen=True)
class Rules:
    policy: PolicyName
    focuses: Sequence[str]
    dials: Search = field(default_factory=Search)
    debug_depth: int = 2
    seed: int = 0
    may_aim: bool = True
    """False where the user has named the focuses."""
    only_knobs: bool = False
    """The tuner makes all proposals. It learns from every result, whatever the parent."""


@dataclass(frozen=True)
class Target:
    parent: int
    operation: Operation
    focus: str
    why: str
    donor: int | None = None
