"""The commands on patches."""

from autosci.engine.api.commands import Command
from autosci.store.records import Patch, PatchStatus, Record


class PatchList(Record):
    patches: list[Patch]


class ListPatches(Command[PatchList]):
    reply = PatchList
    status: PatchStatus | None = None


class ShowPatch(Command[Patch]):
    reply = Patch
    patch: str


class ApprovePatch(Command[Patch]):
    reply = Patch
    patch: str
    digest: str | None = None
    text: str | None = None


class RejectPatch(Command[Patch]):
    reply = Patch
    patch: str
    reason: str = ""
