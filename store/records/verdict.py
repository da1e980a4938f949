"""Judgements of a node. They are only ever appended."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, AliasChoices, Field

from autosci.store.records.base import Record, now, shared
from autosci.store.records.execution import Protection

Judge = Literal["preflight", "checks", "model", "repeats", "gate", "human", "proxy", "curve", "import"]
Decision = Literal[
    "trusted",
    "suspect",
    "failed",
    "rejected",
    "undecided",
    "approved",
    "vetoed",
    "restored",
    "seen",
    "dropped",
    "promoted",
    "audited",
    "revived",
    "unverified",
]
NextAction = Literal["accept", "repeat", "debug", "ask_human"]


class Check(Record):
    name: str
    result: Literal["passed", "failed", "noted", "not_run"]
    detail: str = ""


class Concern(Record):
    text: str
    evidence: str = ""
    """The line of the diff or the log that it rests on."""


class Gain(Record):
    """A difference in the metric, positive when better."""

    value: float
    low: float
    high: float
    confidence: float
    evidence: Literal["replicated", "deterministic", "single-seed"]


class Noise(Record):
    """How much the metric varies from one seed to the next."""

    deviation: float
    executions: int


class Holdout(Record):
    """Scored once, at the end. A value is None where that failed."""

    node: int
    metric: float | None
    baseline_metric: float | None
    looks: int = 1
    again: bool = False
    """The human has asked for another look, should the run end with another best."""


class ChallengeResult(Record):
    """How a node fared against the best of that time, on fresh seeds."""

    against: int
    outcome: Literal["open", "won", "not_distinguished"]
    pairs: int = 0


class Verdict(Record):
    node: int
    judge: Judge
    decision: Decision
    reason: str | None = None
    checks: list[Annotated[Check, AfterValidator(shared)]] = []
    concerns: list[Concern] = []
    confidence: float | None = None
    next_action: NextAction | None = None
    notice: str | None = None
    """Unusual, and no ground for distrust: it goes to the inbox."""
    # A store of format 1 has the other key.
    challenge: Annotated[ChallengeResult | None, Field(validation_alias=AliasChoices("challenge", "comparison"))] = None
    protection: Annotated[Protection, AfterValidator(shared)] | None = None
    model: str | None = None
    at: datetime = Field(default_factory=now)
