"""What the user, the task or the outside world has said about a skill, and what recurs in that."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from autosci.store.records.base import Record, now

SignalSource = Literal["user", "task", "outside"]
SignalKind = Literal[
    "veto", "overruled", "note", "edited", "failure", "bad_edit", "suspect", "repair", "costly", "paper", "review"
]
SignalWeight = Literal["low", "medium", "high"]


class Signal(Record):
    id: str
    """Like `r3.7.veto` where it follows from a run, so that deriving it again gives no second one. Otherwise `s4`."""
    source: SignalSource
    kind: SignalKind
    weight: SignalWeight
    skill: str
    project: str | None = None
    text: str
    detail: str = ""
    """What the node set out to do, or where an outside text is from."""
    run: str | None = None
    node: int | None = None
    family: str = ""
    """Only signals of one family can be alike. One without a family joins no pattern."""
    wording: str = ""
    """Where it is set, the words must be alike too."""
    at: datetime = Field(default_factory=now)


class Pattern(Record):
    """Like signals on one target, of enough weight."""

    key: str
    skill: str
    project: str | None
    signals: list[Signal]
    """Oldest first."""
    patch: str | None = None
    """The latest that was made from it."""

    @property
    def chief(self) -> Signal:
        """The latest of those that say what recurs. A repair only says what helped."""
        return next((one for one in reversed(self.signals) if one.kind != "repair"), self.signals[-1])


class SignalReport(Record):
    signals: list[Signal]
    """Oldest first."""
    patterns: list[Pattern]
