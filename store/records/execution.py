"""One start of the project's command."""

from datetime import datetime
from typing import Literal

from autosci.store.records.base import Record

Purpose = Literal["screen", "confirm", "holdout"]
Outcome = Literal["ok", "crashed", "timeout", "stalled", "diverged", "no_metric", "cancelled", "lost"]

Curves = dict[str, list[tuple[int, float]]]
"""For each name in a log, pairs of (how many values came before, value). Long curves are thinned."""


class Handle(Record):
    """All that a back end needs to find an execution again after a restart."""

    backend: str
    key: str


class Execution(Record):
    id: int
    node: int
    purpose: Purpose
    seed: int
    handle: Handle
    started_at: datetime
    timeout: float | None = None
    gpus: list[str] = []
    interpreter: str | None = None

    outcome: Outcome | None = None
    """None while it runs."""
    cause: str | None = None
    seconds: float = 0.0
    metric: float | None = None
    """Set only where the outcome is `ok`."""
    metrics: dict[str, float] = {}
    logged_metric: float | None = None
    """What the log said, where the result file overrode it."""
    touched: list[str] = []
    """Files of the project that the execution changed in its workspace."""

    @property
    def conclusive(self) -> bool:
        """It ended in a way that says something about the node, and was not merely interrupted."""
        return self.outcome not in (None, "cancelled", "lost")
