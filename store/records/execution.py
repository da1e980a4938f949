"""One start of the project's command."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator

from autosci.store.records.base import Record, shared

Purpose = Literal["screen", "confirm", "holdout", "rerun", "smoke", "proxy"]
Outcome = Literal[
    "ok",
    "crashed",
    "timeout",
    "stalled",
    "diverged",
    "no_metric",
    "over_limit",
    "check_failed",
    "cancelled",
    "lost",
    "interrupted",
    "disturbed",
    "hopeless",
]
Mechanism = Literal["bubblewrap", "landlock", "none"]
MetricSource = Literal["sealed", "shared-process", "self-reported"]

Curves = dict[str, list[tuple[int, float]]]
"""For each name in a log, pairs of (how many values came before, value). Long curves are thinned."""


class Handle(Record):
    """All that a back end needs to find an execution again after a restart."""

    backend: str
    key: str


IMPORTED = Handle(backend="imported", key="")
"""Leads to no process."""


class Protection(Record):
    """What stood between a candidate and its score."""

    sandbox: Mechanism
    metric: MetricSource

    def __str__(self) -> str:
        return f"{self.metric} metric, {'no' if self.sandbox == 'none' else self.sandbox} sandbox"


class Usage(Record):
    """Of an execution's cards. A field is None where the driver would not say."""

    utilisation: float | None = None
    """Percent: the mean over time and cards."""
    peak_memory: int | None = None
    """Bytes, on the fullest card."""
    joules: float | None = None


class Origin(Record):
    """Where a reused execution really ran."""

    run: str
    node: int
    execution: int


class Resumed(Record):
    """The checkpoint that an execution began with."""

    execution: int
    seconds: float
    """Of the work that it holds. They are part of the execution's own `seconds` once that has a result."""


class Execution(Record):
    id: int
    node: int
    purpose: Purpose
    seed: int
    draw: int = 0
    """The seed's index. Screens have draw 0, and a draw is the same seed for every node."""
    origin: Origin | None = None
    """Set where it was taken from an earlier run, and cost this one nothing."""
    resumed: Resumed | None = None
    """Its log and its curves then begin in the middle."""
    handle: Handle
    started_at: datetime
    timeout: float | None = None
    gpus: list[str] = []
    cores: list[int] = []
    """Those that it has to itself, for a timing metric."""
    interpreter: str | None = None
    protection: Annotated[Protection, AfterValidator(shared)] | None = None
    stage: str = "run"
    """What `handle` refers to: `run`, then `check-1` and so on, then `evaluate`."""

    outcome: Outcome | None = None
    """None while it runs."""
    cause: str | None = None
    seconds: float = 0.0
    """Of `run` alone."""
    longest_stage: float = 0.0
    total_seconds: float = 0.0
    """Of all stages that have ended."""
    disk: int | None = None
    """Bytes in its workspaces and log at its end. Measured for the baseline, and under a disk budget."""
    usage: Usage | None = None
    log_size: int = 0
    """Where the latest stage after `run` begins in the log."""
    metric: float | None = None
    """Set only where the outcome is `ok`, and never by a smoke command."""
    metrics: dict[str, float] = {}
    logged_metric: float | None = None
    """What the log said, where the result file or the evaluator overrode it."""
    resolution: float | None = None
    """The step of the last digit, where the metric was read from a log."""
    touched: list[str] = []
    """Files of the project that the execution changed in its workspace."""

    @property
    def conclusive(self) -> bool:
        """It ended in a way that says something about the node, and was not merely interrupted."""
        return self.outcome not in (None, "cancelled", "lost", "interrupted", "disturbed", "hopeless")

    @property
    def is_preliminary(self) -> bool:
        """Of a shorter command than `run`."""
        return self.purpose in ("smoke", "proxy")

    @property
    def is_start_of_run(self) -> bool:
        return not self.is_preliminary and self.origin is None

    @property
    def is_measurement(self) -> bool:
        """Its result counts for ranking or confirming its node."""
        return self.purpose in ("screen", "confirm")


def total_usage(executions: Sequence[Execution]) -> Usage | None:
    """Utilisation is weighted by the time that each ran."""
    used = [(execution.usage, execution.seconds) for execution in executions if execution.usage]
    if not used:
        return None
    loads = [(usage.utilisation, seconds) for usage, seconds in used if usage.utilisation is not None and seconds > 0]
    joules = [usage.joules for usage, _ in used if usage.joules is not None]
    time = sum(seconds for _, seconds in loads)
    return Usage(
        utilisation=round(sum(load * (seconds / time) for load, seconds in loads), 1) if loads else None,
        peak_memory=max((usage.peak_memory for usage, _ in used if usage.peak_memory is not None), default=None),
        joules=round(sum(joules), 1) if joules else None,
    )
