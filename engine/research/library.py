"""What the Literature and Ideation stages need of memory and of the services, and how any stage writes to memory."""

from collections.abc import Collection
from typing import Any, Protocol

from autosci.engine.api.commands.literature import Discovery, Ingested, Ingestion
from autosci.engine.memory.recall.views import View
from autosci.engine.research.work import Work
from autosci.store.records import Publication
from autosci.store.records.memory import Entity, Provenance, Write, Written


class Library(Protocol):
    """All of it can change between two tries, so call it inside a step."""

    async def search(self, query: str, limit: int, follow: int) -> Discovery:
        """For papers only."""

    async def ingest(self, source: str | Publication) -> Ingestion:
        """Without a model."""

    async def take_notes(self, item: Ingested) -> Ingestion: ...

    async def view(self, skill: str, query: str, known: Collection[str] = ()) -> View:
        """`known` holds titles that the prompt has already."""

    async def page(self, id: str) -> Entity | None: ...

    async def write(self, write: Write, reviewed: bool = True) -> Written: ...


def write_of(work: Work, key: str, origin: Provenance | None = None, **content: Any) -> Write:
    """It is made once, however often the stage is tried. Without an `origin`, the study's model wrote it."""
    study = work.study
    origin = origin or Provenance(by="research", ref=study.id, model=study.settings.model_for("research"))
    key = f"study {study.id} {study.created_at.isoformat()} visit {work.visit.number} {key}"
    return Write(origin=origin, project=study.project, private=not study.settings.memory.share, key=key, **content)


async def warn_if_held(work: Work, what: str, written: Written) -> None:
    if not written.is_stored:
        await work.warn(f"The Trust Guard keeps {what} out of memory, as {written.id}: {'; '.join(written.reasons)}")
