"""Whatever waits for a human."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from autosci.store.records.base import Record, now

InboxKind = Literal["approval", "judgement", "notice"]


class InboxItem(Record):
    id: int
    run: str
    node: int | None
    kind: InboxKind
    title: str
    detail: str = ""
    choices: list[str] = []
    """The answers that close it."""
    due: datetime | None = None
    """When the first choice is taken by default."""
    opened_at: datetime = Field(default_factory=now)
    closed_at: datetime | None = None


class Note(Record):
    """A human's words for the proposer."""

    text: str
    from_file: bool = False
    """It is the text of NOTES.md, and replaces the earlier text of that file."""
    at: datetime = Field(default_factory=now)
