"""What the Literature and Ideation stages need of memory and of the services, and the parts of prompts they share."""

import asyncio
from collections.abc import Awaitable, Collection, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from autosci.engine.api.commands.literature import Discovery, Ingested, Ingestion
from autosci.engine.llm import Section
from autosci.engine.memory.recall.views import View
from autosci.engine.research.work import Work
from autosci.store.records import Publication
from autosci.store.records.memory import Entity, Provenance, Write, Written

T = TypeVar("T")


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


def briefing(work: Work) -> list[Section]:
    """The question, the human's notes and the review's concerns."""
    concerns = [
        f"{each.id} ({'major' if each.major else 'minor'}): {each.text}"
        + (f" What would answer it: {each.remedy}" if each.remedy else "")
        for each in work.concerns
    ]
    return [
        Section("The study's question", work.study.question, 100, fenced=True),
        Section("The researcher's notes, which you should follow", listed(work.visit.notes), 98),
        Section("A review's concerns, which you must answer", listed(concerns), 97, fenced=True),
    ]


def listed(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def unanswered(work: Work, answers: dict[str, str]) -> str | None:
    missing = [each.id for each in work.concerns if not answers.get(each.id, "").strip()]
    return f'"answers" lacks {", ".join(missing)}' if missing else None


def write_of(work: Work, key: str, **content: Any) -> Write:
    """It is made once, however often the stage is tried."""
    study = work.study
    origin = Provenance(by="research", ref=study.id, model=study.settings.model_for("research"))
    key = f"study {study.id} {study.created_at.isoformat()} visit {work.visit.number} {key}"
    return Write(origin=origin, project=study.project, key=key, **content)


async def warn_if_held(work: Work, what: str, written: Written) -> None:
    if not written.is_stored:
        await work.warn(f"The Trust Guard keeps {what} out of memory, as {written.id}: {'; '.join(written.reasons)}")


async def warn_of_all(work: Work, warnings: Iterable[str]) -> None:
    for warning in warnings:
        await work.warn(warning)


async def together(jobs: Sequence[Awaitable[T]]) -> list[T]:
    """A failure is raised once all have ended, so that the replies which are being paid for get stored."""
    results: list[T] = []
    for outcome in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results
