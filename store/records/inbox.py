"""Whatever waits for a human."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from autosci.store.records.base import Record, now
from autosci.store.records.patch import Patch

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


class PatchItem(Record):
    """A waiting patch in brief, with the fields of an inbox item. It belongs to no run."""

    id: str
    run: None = None
    node: None = None
    kind: Literal["patch"] = "patch"
    title: str
    detail: str
    choices: list[str] = ["approve", "edit", "reject"]
    due: None = None
    opened_at: datetime
    closed_at: None = None

    @classmethod
    def of(cls, patch: Patch) -> Self:
        title = f"Patch {patch.id} to {patch.target} waits for you"
        return cls(id=patch.id, title=title, detail=patch.title, opened_at=patch.created_at)


class Note(Record):
    """A human's words for the proposer."""

    text: str
    from_file: bool = False
    """It is the text of NOTES.md, and replaces the earlier text of that file."""
    at: datetime = Field(default_factory=now)
