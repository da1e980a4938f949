"""A proposed change to something that the system works by, such as a skill. Only a human applies one."""

from datetime import datetime
from typing import Literal

from pydantic import Field, computed_field

from autosci.store.records.base import Record, now

PatchStatus = Literal["waiting", "approved", "rejected", "stale", "replaced", "rolled_back"]
PatchOrigin = Literal["code", "model", "rollback"]


class Target(Record):
    kind: str = "skill"
    name: str
    project: str | None = None
    """None: for every project."""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class Evidence(Record):
    """It holds its own words, so that it can be read after its run is deleted."""

    text: str
    signal: int | str | None = None
    run: str | None = None
    node: int | None = None
    at: datetime = Field(default_factory=now)
    """When it happened. What happened before a rejection is no new evidence after it."""


class Trial(Record):
    method: str
    """`replay` or `compare`."""
    verdict: Literal["better", "worse", "cannot_tell", "not_tried"] | None = None
    """None while it is under way."""
    summary: str = ""
    details: list[str] = []
    cases: int = 0
    comparison: str | None = None
    at: datetime = Field(default_factory=now)
    """When it began. With the method, this tells one trial from another."""


class Proposed(Record):
    """What is submitted. The engine works out the diff."""

    target: Target
    base_version: str
    text: str
    """All of the target, as it would be."""
    rationale: str
    evidence: list[Evidence]
    pattern: str
    """Names what recurs, and stays the same however the patch is worded."""
    title: str = ""
    """One line. By default, the start of the rationale."""
    origin: PatchOrigin = "code"
    model: str | None = None
    run: str | None = None
    """The run during or after which it was raised."""
    restores: str | None = None
    """Of a proposal to roll back: the version whose text it has."""
    marks: list[str] = []
    trials: list[Trial] = []


class Edit(Record):
    """What the user applied in place of what was proposed."""

    text: str
    diff: str
    """Against the same base."""


class Patch(Proposed):
    id: str
    status: PatchStatus = "waiting"
    diff: str
    digest: str
    """Of the target, the base and the diff. An approval names it."""
    base_digest: str
    reason: str = ""
    """The user's for a rejection, and otherwise why it no longer waits."""
    edit: Edit | None = None
    version: str | None = None
    """The one that its approval made."""
    replaces: list[str] = []
    created_at: datetime = Field(default_factory=now)
    closed_at: datetime | None = None
    """When it got its present status, unless it waits."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def skill(self) -> str | None:
        return self.target.name if self.target.kind == "skill" else None

    @property
    def final_text(self) -> str:
        return self.edit.text if self.edit else self.text

    @property
    def runs(self) -> set[str]:
        """Those that raised it, or that it cites."""
        return {run for run in (self.run, *(piece.run for piece in self.evidence)) if run}
