"""The search policy: a pure function from what the tree holds to the next target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autosci.store.records import BASELINE, Operation

EXPLORATION = 0.35
FIRST_DRAFTS = 2
DRAFT_EVERY = 12


@dataclass(frozen=True)
class Arm:
    """A trusted node that may be a parent."""

    node: int
    children: int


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
    arms: Sequence[Arm]
    """Best first."""
    failures: Sequence[Failure]
    """Latest first."""
    improvements: int
    """How many nodes so far have had the operation `improve`."""


@dataclass(frozen=True)
class Target:
    parent: int
    operation: Operation
    focus: str
    why: str
    donor: int | None = None


def choose(frontier: Frontier, focuses: Sequence[str], debug_depth: int) -> Target:
    for failure in frontier.failures:
        if failure.depth < debug_depth:
            why = f"node {failure.node} failed; repair {failure.depth + 1} of at most {debug_depth}"
            return Target(failure.node, "debug", "", why)
    if frontier.next_node <= FIRST_DRAFTS or not frontier.arms:
        return Target(BASELINE, "draft", "", "the search opens with independent drafts")
    if frontier.next_node % DRAFT_EVERY == 0:
        return Target(BASELINE, "draft", "", f"every {DRAFT_EVERY}th node starts afresh from the baseline")

    def worth(rank: int) -> tuple[float, float]:
        # By rank, so that neither the metric's scale nor one outlier matters.
        untried = math.sqrt(math.log(frontier.next_node) / (1 + frontier.arms[rank].children))
        return 1 / (1 + rank), EXPLORATION * untried

    rank = max(range(len(frontier.arms)), key=lambda rank: sum(worth(rank)))
    arm, (value, bonus) = frontier.arms[rank], worth(rank)
    why = (
        f"node {arm.node} has the highest upper confidence bound: {value:.2f} for rank {rank + 1}, "
        f"plus {bonus:.2f} for having {arm.children} {'child' if arm.children == 1 else 'children'}"
    )
    return Target(arm.node, "improve", focuses[frontier.improvements % len(focuses)], why)
