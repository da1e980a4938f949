"""Whatever waits for a human."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from autosci.store.records.base import Record, now

InboxKind = Literal["approval", "judgement"]


class InboxItem(Record):
    id: int
    run: str
    node: int | None
    kind: InboxKind
    title: str
    detail: str = ""
    opened_at: datetime = Field(default_factory=now)
    closed_at: datetime | None = None


class Note(Record):
    """A human's words for the proposer."""

    text: str
    at: datetime = Field(default_factory=now)
