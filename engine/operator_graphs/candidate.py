"""A reply that might become a graph's result."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from autosci.engine.llm import Reply
from autosci.engine.llm.replying import Tested

_MIDDLING = 5


@dataclass(eq=False)
class Candidate:
    step: str
    order: int
    reply: Reply
    parent: "Candidate | None" = None
    score: int | None = None
    """Its parent's, until it is reviewed itself."""
    is_reviewed: bool = False
    issues: tuple[str, ...] = ()
    tested: Tested | None = None

    @property
    def has_failed(self) -> bool:
        return self.tested is not None and self.tested.result == "failed"

    @property
    def rank(self) -> tuple[bool, int, int, bool, int]:
        """Among equals a revision beats what it revised, and an earlier step a later one."""
        score = _MIDDLING if self.score is None else self.score
        has_passed = bool(self.tested and self.tested.result == "passed")
        return not self.has_failed, score, len(self.lineage), has_passed, -self.order

    @property
    def lineage(self) -> list[str]:
        return [self.step, *(self.parent.lineage if self.parent else [])]


def likeness(one: Reply, other: Reply) -> float:
    """The share of their pairs of words and signs that they have in common."""
    first, second = (Counter(pairwise(["", *re.findall(r"\w+|\S", reply.text)])) for reply in (one, other))
    return 2 * (first & second).total() / (first.total() + second.total() or 1)
