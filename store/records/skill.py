"""The versions of skills, the steps that put them in force, and how they have done."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from autosci.store.records.base import Record, now

SkillLayer = Literal["built-in", "user", "checkout", "project"]
"""A later one overrides an earlier."""
SkillCause = Literal["shipped", "edit", "patch", "merge", "rollback", "reset"]


class SkillVersion(Record):
    """One text of a skill. It never changes."""

    name: str
    version: str
    """`2` is built in. `2+user.1` is the user's first, made from built-in 2."""
    text: str
    """The whole file."""
    layer: SkillLayer
    """Where it first appeared."""
    project: str | None = None
    based_on: str
    """The built-in version that it was made from."""
    created_at: datetime = Field(default_factory=now)


class SkillStep(Record):
    """A change of what one layer holds."""

    number: int
    name: str
    layer: SkillLayer
    project: str | None = None
    version: str | None
    """None leaves it to the layer below."""
    before: str | None = None
    """The version that it displaced, in this layer or from one below."""
    cause: SkillCause
    note: str = ""
    is_written: bool = True
    """The layer's file has followed. Otherwise the next engine sees to that."""
    at: datetime = Field(default_factory=now)


class SkillUse(Record):
    """A version's record, over the runs that are kept. Replicates and imported runs do not count."""

    runs: int = 0
    proposals: int = 0
    valid: int = 0
    """Proposals whose edits applied and passed preflight."""
    ended: int = 0
    """Valid edits whose experiment has its verdict."""
    failed: int = 0
    wins: int = 0
    calls: int = 0
    tokens: int = 0
    usd: float | None = 0.0
    """None where a price is unknown."""


class SkillSummary(Record):
    """The version in force, for a project or for none."""

    name: str
    version: str
    layer: SkillLayer
    project: str | None = None
    purpose: str = ""
    file: str | None = None
    """None for a built-in one."""
    newer_built_in: str | None = None
    """Set where the built-in has moved on since this version was made."""
    refused: list[str] = []
    """Why a file is not used."""
    use: SkillUse = Field(default_factory=SkillUse)


class SkillEntry(SkillStep):
    """A step, as the history shows it."""

    gives: str
    """The version that the layer, or one below it, then gave."""
    in_force: bool = False
    diff: str = ""
    use: SkillUse = Field(default_factory=SkillUse)
    worse: str | None = None
    """How it does significantly worse than the version before it."""


class SkillReport(SkillSummary):
    text: str
    history: list[SkillEntry] = []
    """Oldest first."""
    built_in_diff: str = ""
    """What has changed in the built-in, if it has moved on."""
