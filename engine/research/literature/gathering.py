"""Brings a study's papers into memory: its seeds, and what searches for its question or a review's concerns find."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest

from autosci.engine.api.commands.literature import Discovery, Ingested, Ingestion
from autosci.engine.errors import UsageError
from autosci.engine.literature.identifiers import identifier_in
from autosci.engine.literature.merging import is_same_work
from autosci.engine.literature.words import keywords
from autosci.engine.llm import ReplyError, Section
from autosci.engine.llm.models import ask_for
from autosci.engine.research.briefing import bullets, question_section, wishes_sections
from autosci.engine.research.library import Library
from autosci.engine.research.work import Work
from autosci.engine.text import one_line
from autosci.store.records import Publication, Record
from autosci.store.records.survey import Survey

_MOST_QUERIES, _MOST_TITLES = 4, 30


@dataclass
class Gathered:
    seeds: list[Ingested] = field(default_factory=list)
    found: list[Ingested] = field(default_factory=list)
    queries: list[str] = field(default_factory=list)
    """Those that a service answered."""


class _Queries(Record):
    queries: list[str]


async def gather(work: Work, library: Library, earlier: Survey | None) -> Gathered:
    research, gathered = work.study.settings.research, Gathered()
    if not (earlier and work.concerns):
        for seed in research.papers:
            gathered.seeds += await _ingested(work, library, seed)
    if research.discover:
        known = [item.publication for item in gathered.seeds if item.publication] + (earlier.papers if earlier else [])
        for paper in await _discovered(work, library, known, gathered.queries):
            gathered.found += await _ingested(work, library, paper)
    whole = {item.id: item for item in (*gathered.seeds, *gathered.found) if item.characters}
    for item in list(whole.values())[: research.read]:
        doing = f"reading {one_line(item.publication.title if item.publication else item.source, 80)}"
        bare = item.but(warnings=[])
        await _tell(work, await work.step(f"notes on {item.id}", Ingestion, partial(library.take_notes, bare), doing))
    return gathered


async def search(work: Work, library: Library, query: str, limit: int, follow: int = 0) -> Discovery:
    """Services that are down give warnings."""
    query = one_line(query, 200)
    if not keywords(query):
        return Discovery()
    looking = partial(library.search, query, limit, follow)
    found: Discovery = await work.step(f"search {query}", Discovery, looking, f"searching for {query}")
    await work.warn(*found.warnings)
    return found.but(found=[each for each in found.found if not each.publication.retracted])


async def _ingested(work: Work, library: Library, source: str | Publication) -> list[Ingested]:
    name = source if isinstance(source, str) else f"{source.title} {next(iter(source.ids), '')}"

    async def ingest() -> Ingestion:
        if (
            isinstance(source, str)
            and not identifier_in(source)
            and not await asyncio.to_thread(os.path.exists, source)
        ):
            raise UsageError(
                f"papers: {one_line(source)} does not exist, and is no arXiv id, DOI, pmid:NUMBER or address. Put it "
                f"back, or name the seeds again: `autosci-tui research resume {work.study.id} --paper ...`."
            )
        try:
            return await library.ingest(source)
        except UsageError as error:
            return Ingestion(warnings=[f"A seed was left out: {error}"])

    done: Ingestion = await work.step(f"ingest {name}", Ingestion, ingest, f"ingesting {one_line(name, 80)}")
    await _tell(work, done)
    return [item for item in done.items if item.id]


async def _tell(work: Work, done: Ingestion) -> None:
    left_out = [f"{item.source} was left out: {item.reason}" for item in done.items if not item.id]
    remarks = [f"{item.source}: {warning}" for item in done.items for warning in item.warnings]
    more = [f"{len(remarks) - 3} more such warnings were left out."] if len(remarks) > 4 else remarks[3:]
    await work.warn(*done.warnings, *left_out[:20], *remarks[:3], *more)


async def _discovered(
    work: Work, library: Library, known: Sequence[Publication], answered: list[str]
) -> list[Publication]:
    """The queries take turns, so that each concern gets its best papers."""
    most, lists = work.study.settings.research.discover, []
    for query in await work.step("queries", list[str], partial(_queries, work, known), "planning the searches"):
        found = await search(work, library, query, most + min(len(known), _MOST_TITLES), follow=1)
        if not found.answered:
            await work.warn("No service answered a search, so the survey may lack recent work.")
            break
        answered.append(query)
        lists.append([each.publication for each in found.found])

    def new_ones() -> list[Publication]:
        chosen: list[Publication] = []
        for paper in (paper for rank in zip_longest(*lists) for paper in rank if paper):
            if len(chosen) < most and not any(is_same_work(paper, other) for other in (*known, *chosen)):
                chosen.append(paper)
        return chosen

    return await asyncio.to_thread(new_ones)


async def _queries(work: Work, known: Sequence[Publication]) -> list[str]:
    def usable(reply: _Queries) -> list[str]:
        return list(dict.fromkeys(one_line(query, 200) for query in reply.queries if keywords(query)))[:_MOST_QUERIES]

    titles = bullets(one_line(paper.title, 200) for paper in known[:_MOST_TITLES])
    sections = [
        question_section(work),
        *wishes_sections(work),
        Section("Papers that the study has", titles, 50, fenced=True),
    ]
    try:
        reply = await ask_for(
            work, "summarise", "survey_search", sections, _Queries, lambda r: None if usable(r) else "it has no query"
        )
    except ReplyError as error:
        await work.warn(f"The searches were planned without the model. {error}")
        reply = _Queries(queries=[each.remedy or each.text for each in work.concerns] or [work.study.question])
    return usable(reply)
