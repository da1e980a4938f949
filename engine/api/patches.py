"""The commands on patches, and the client's methods that send them."""

from abc import ABC, abstractmethod

from autosci.engine.api.commands import Command, R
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


class PatchMethods(ABC):
    """Of `Client`. `patch` is an id, such as "p1"."""

    @abstractmethod
    def send(self, command: Command[R], *, start_engine: bool = True) -> R: ...

    def patches(self, status: PatchStatus | None = None) -> list[Patch]:
        """Oldest first."""
        return self.send(ListPatches(status=status)).patches

    def patch(self, patch: str) -> Patch:
        return self.send(ShowPatch(patch=patch))

    def approve_patch(self, patch: str, *, digest: str | None = None, text: str | None = None) -> Patch:
        """`digest` is that of the diff which you read. `text` is your edit of the patch's `text`, to apply instead."""
        return self.send(ApprovePatch(patch=patch, digest=digest, text=text))

    def reject_patch(self, patch: str, reason: str = "") -> Patch:
        """It does not come back without new evidence."""
        return self.send(RejectPatch(patch=patch, reason=reason))
