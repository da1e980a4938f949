"""Judgements of a node. They are only ever appended."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from autosci.store.records.base import Record, now

Judge = Literal["preflight", "checks", "model", "repeats", "gate", "human"]
Decision = Literal["trusted", "suspect", "failed", "rejected", "undecided", "approved", "vetoed", "restored"]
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


class Comparison(Record):
    """How a node fared against the best of that time, on fresh seeds."""

    against: int
    outcome: Literal["open", "won", "not_distinguished"]
    pairs: int = 0


class Verdict(Record):
    node: int
    judge: Judge
    decision: Decision
    reason: str | None = None
    checks: list[Check] = []
    concerns: list[Concern] = []
    confidence: float | None = None
    next_action: NextAction | None = None
    comparison: Comparison | None = None
    model: str | None = None
    at: datetime = Field(default_factory=now)
