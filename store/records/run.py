"""A run: one search on one project."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from autosci.store.records.base import Record, now
from autosci.store.records.knob import Knob, Suggestion
from autosci.store.records.node import BASELINE, Spend
from autosci.store.records.settings import Settings
from autosci.store.records.verdict import Gain

State = Literal["running", "paused", "interrupted", "finished", "stopped", "failed"]


class Setup(Record):
    """What a run found in the project when it began."""

    editable: dict[str, str]
    """The digest of each editable file."""
    interpreter: str | None = None
    git_commit: str | None = None
    uncommitted: list[str] = []
    linked: list[str] = []
    """Files and folders that workspaces reach through a link, being too large to copy."""
    left_out: list[str] = []
    """Bulky output of earlier work, which workspaces do not get."""
    knobs: list[Knob] = []
    suggestions: list[Suggestion] = []


class Run(Record):
    id: str
    name: str
    project: str
    settings: Settings
    state: State = "running"
    stop_reason: str | None = None
    created_at: datetime = Field(default_factory=now)
    updated_at: datetime = Field(default_factory=now)
    seconds: float = 0.0
    """Time spent running, up to `updated_at`. Pauses and interruptions do not count."""
    applied: int | None = None
    """The node that was last put into the checkout."""
    spend: Spend = Field(default_factory=Spend)

    # The rest follows from the run's nodes.
    baseline: int = BASELINE
    best: int = BASELINE
    baseline_metric: float | None = None
    best_metric: float | None = None
    gain: Gain | None = None
    experiments: int = 0
    executions: int = 0
    waiting: int = 0
    """Open inbox items."""

    @property
    def live(self) -> bool:
        return self.state in ("running", "paused")

    @property
    def ended(self) -> bool:
        return self.state in ("finished", "stopped", "failed")

    def seconds_at(self, moment: datetime) -> float:
        running_since_update = (moment - self.updated_at).total_seconds() if self.state == "running" else 0.0
        return self.seconds + max(0.0, running_since_update)
