"""What the Writing and Rebuttal stages need from the engine."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from autosci.store.records import Deliverable, Record, Spend, Stage
from autosci.store.records.evidence import Dossier
from autosci.store.records.manuscript import Manuscript, WritingBrief
from autosci.store.records.memory import Entity, Relation


class Cost(Record):
    spend: Spend = Spend()
    experiments: int = 0
    seconds: float = 0.0


class Advice(Record):
    text: str = ""
    entities: list[str] = []


class PaperTools(Protocol):
    async def dossier(self, brief: WritingBrief) -> Dossier: ...

    async def history(self) -> Sequence[Deliverable]:
        """Every deliverable, also those that were replaced or given up, since a paper owns up to all that was tried."""

    async def costs(self) -> dict[Stage, Cost]:
        """Of the latest visit to each stage that used anything."""

    async def advice(self, query: str) -> Advice:
        """What memory has kept from reviews."""

    async def put_out(self, version: int, manuscript: Manuscript, beside: Mapping[str, str]) -> str:
        """Typesets it, adds the texts `beside` it by their file names, and returns its folder."""

    async def remember(
        self, page: Entity, links: Sequence[Relation], source: str, moves: Mapping[str, str]
    ) -> str | None:
        """Returns the page's id, unless the Guard has blocked it. `moves` has new states for other pages."""

    async def signal(self, text: str, skill: str) -> None:
        """Tells Forge of a reviewer's point."""
