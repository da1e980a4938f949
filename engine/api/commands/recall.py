"""The commands that read memory or carry it elsewhere."""

from typing import Annotated

from pydantic import Field

from autosci.engine.api.asking import Asking
from autosci.engine.api.commands import Command
from autosci.store.records import Entity, Record, Relation
from autosci.store.records.memory import Kind
from autosci.store.records.recall import MemoryHit


class MemoryHits(Record):
    hits: list[MemoryHit]
    warnings: list[str] = []


class Link(Record):
    relation: Relation | None
    """None where the page's text alone links to it."""
    other: MemoryHit


class MemoryPage(Record):
    entity: Entity
    links: list[Link]
    more_links: bool = False
    versions: list[Entity]
    """The latest 50, newest first, without their text."""


class Skipped(Record):
    file: str
    reason: str


class WikiReport(Record):
    folder: str
    pages: int = 0
    """That were written."""
    relations: int = 0
    unchanged: int = 0
    removed: int = 0
    hidden: int = 0
    """Entities that an export of everything would add."""
    quarantined: list[Skipped] = []
    skipped: list[Skipped] = []


class Embedded(Record):
    model: str
    done: int
    left: int


class SearchMemory(Command[MemoryHits]):
    reply = MemoryHits
    text: Annotated[str, Field(max_length=10_000)]
    asking: Asking
    kinds: list[Kind] = []
    limit: Annotated[int, Field(ge=1, le=500)] = 10
    everything: bool = False
    archived: bool = False


class ShowPage(Command[MemoryPage]):
    reply = MemoryPage
    id: str
    version: Annotated[int, Field(ge=1, lt=2**31)] | None = None


class EmbedMemory(Command[Embedded]):
    reply = Embedded
    asking: Asking
    everything: bool = False


class ExportWiki(Command[WikiReport]):
    reply = WikiReport
    folder: str
    project: str | None = None
    everything: bool = False


class ImportWiki(Command[WikiReport]):
    reply = WikiReport
    folder: str
    asking: Asking
