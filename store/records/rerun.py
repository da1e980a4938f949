"""A node that is run again at the user's wish, outside of the search."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from autosci.store.records.base import Record, now
from autosci.store.records.execution import Execution

Match = Literal["exact", "within_noise", "differs", "unknown"]


class Rerun(Record):
    id: int
    """Counts up from 1 within its node."""
    node: int
    seed: int
    globs: list[str] = []
    """Of its artifacts."""
    state: Literal["waiting", "running", "interrupted", "cancelled", "ended"] = "waiting"
    started_at: datetime = Field(default_factory=now)
    progress: str = ""
    """Why it waits or broke off, or else its latest value."""
    executions: tuple[Execution, ...] = ()
    """Its tries. All but the last were cut off."""
    log: str | None = None
    expected: float | None = None
    """The node's result with this seed, or else its mean."""
    tolerance: float | None = None
    """How far from that the noise may take a result."""
    match: Match | None = None
    """`unknown` is for another value where the noise has not been measured."""
    finding: str = ""
    """The match, in words."""
    differences: list[str] = []
    """Between its environment and the original's."""

    @property
    def execution(self) -> Execution | None:
        return self.executions[-1] if self.executions else None

    @property
    def is_under_way(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def summary(self) -> str:
        return self.finding or ": ".join(filter(None, [self.state, self.progress]))
