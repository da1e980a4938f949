"""The commands that change memory."""

from typing import Annotated

from pydantic import Field, JsonValue

from autosci.engine.api.asking import Asking
from autosci.engine.api.commands import Command
from autosci.store.records import Entity, Patch, Record, Write, Written
from autosci.store.records.memory import Kind, Tier


class EntityVersions(Record):
    versions: list[Entity]


class WriteList(Record):
    writes: list[Written]


class WriteReport(Record):
    written: Written
    text: str
    """What it says, for as long as it waits for a reviewer or the user."""


class Reviewed(Record):
    writes: list[Written]
    left: int
    problem: str | None = None
    """Why it stopped early."""


class Dreamt(Record):
    patches: list[Patch]
    notes: list[str] = []


class _Wording(Command[Written]):
    reply = Written
    asking: Asking
    text: str | None = None
    fields: dict[str, JsonValue] = {}
    aliases: list[str] = []
    state: str | None = None
    tier: Tier | None = None
    evidence: str = ""


class AddEntity(_Wording):
    kind: Kind
    title: str


class EditEntity(_Wording):
    id: str
    title: str | None = None
    archived: bool | None = None
    version: int | None = None


class LinkEntities(Command[Written]):
    reply = Written
    asking: Asking
    source: str
    type: str
    target: str
    evidence: str = ""
    remove: bool = False


class WriteMemory(Command[Written]):
    reply = Written
    asking: Asking
    write: Write


class ShowEntityVersions(Command[EntityVersions]):
    reply = EntityVersions
    id: str


class RestoreMemory(Command[Written]):
    reply = Written
    what: str
    version: int | None = None


class ListQuarantine(Command[WriteList]):
    reply = WriteList


class ShowWrite(Command[WriteReport]):
    reply = WriteReport
    write: str


class SettleWrite(Command[Written]):
    reply = Written
    write: str
    release: bool


class ReviewMemory(Command[Reviewed]):
    reply = Reviewed
    asking: Asking
    limit: Annotated[int, Field(ge=1)] = 50


class Dream(Command[Dreamt]):
    reply = Dreamt
    asking: Asking
