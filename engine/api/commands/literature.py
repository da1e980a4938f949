"""The commands that find and read literature."""

from typing import Annotated, Literal

from pydantic import Field

from autosci.engine.api.asking import Asking
from autosci.engine.api.commands import Command
from autosci.store.records import Publication, Record, Spend


class Found(Record):
    publication: Publication
    score: float
    """From 0 to 1, and comparable only within one search."""
    via: list[str]
    """The searches and citations that led to it."""


class Discovery(Record):
    step: str = ""
    """What is under way. Empty in the last reply."""
    queries: list[str] = []
    found: list[Found] = []
    answered: list[str] = []
    """The services that did."""
    warnings: list[str] = []
    spend: Spend = Field(default_factory=Spend)


class Ingested(Record):
    source: str
    status: Literal["added", "updated", "unchanged", "quarantined", "skipped"]
    reason: str = ""
    """Why it was skipped, or is in quarantine."""
    id: str = ""
    """Of its page in memory."""
    publication: Publication | None = None
    characters: int = 0
    """Of its full text."""
    notes: int = 0
    links: int = 0
    """Like `notes`, those that this command stored."""
    warnings: list[str] = []


class Ingestion(Record):
    step: str = ""
    """What is under way. Empty in the last reply."""
    done: int = 0
    total: int = 0
    items: list[Ingested] = []
    warnings: list[str] = []
    spend: Spend = Field(default_factory=Spend)


class Discover(Command[Discovery]):
    reply = Discovery
    asking: Asking
    query: str
    limit: Annotated[int, Field(ge=1, le=1000)] = 20
    expand: bool = True
    follow: Annotated[int, Field(ge=0, le=20)] = 3


class Ingest(Command[Ingestion]):
    reply = Ingestion
    asking: Asking
    sources: Annotated[list[str], Field(min_length=1)]
    """Ids, addresses and absolute paths."""
    private: bool = False
