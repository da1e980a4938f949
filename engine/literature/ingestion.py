"""Reads files, folders, ids and addresses into memory: first all texts, and then their links and notes."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from autosci.engine.api.commands.literature import Ingested, Ingestion
from autosci.engine.errors import UsageError
from autosci.engine.literature.fetching import fetch
from autosci.engine.literature.files.document import FORMATS, Parsed, Unreadable
from autosci.engine.literature.files.listing import files_in
from autosci.engine.literature.files.parser import Parser
from autosci.engine.literature.identifiers import Identifier, identifier_in
from autosci.engine.literature.reading import Reader
from autosci.engine.literature.shelf import Graph, Shelf, outcome
from autosci.engine.literature.web import Web
from autosci.engine.llm.models import Models
from autosci.engine.text import one_line, storable
from autosci.store.records import Publication


@dataclass(frozen=True)
class _File:
    path: Path
    folder: Path | None = None
    """The one that it was found in, if it was not named itself."""


Job = _File | Identifier | Publication


async def ingest(
    web: Web,
    graph: Graph,
    sources: Sequence[str | Publication],
    models: Models | None = None,
    *,
    project: str | None = None,
    private: bool = False,
    tell: Callable[[Ingestion], None] = lambda _: None,
) -> Ingestion:
    """A source is an absolute path, an id, an address, or a result of `discover`. One that fails is `skipped`."""
    if private and not project:
        raise UsageError("Only a project can keep something private. Run this in a project's folder, or name one.")
    shelf = Shelf(graph, models, project, private or not await graph.shares(project))
    jobs = list(dict.fromkeys(await asyncio.to_thread(_jobs, web, sources)))
    items: list[Ingested] = []
    texts: dict[str, int] = {}
    parts: set[str] = set()
    async with Parser() as parser:
        for done, job in enumerate(jobs):
            place = _place(job)
            tell(news := Ingestion(step=f"storing {one_line(place, 200)}", done=done, total=len(jobs)))
            if isinstance(job, _File) and job.folder and str(job.path) in parts:
                continue
            if isinstance(job, _File) and (why := await graph.why_kept(job.path.parent, project)):
                stored, is_text = [Ingested(source=place, status="skipped", reason=why)], False
            elif isinstance(job, Identifier) and (page := await shelf.whole_paper(job)):
                stored, is_text = [outcome(place, page, "unchanged")], True
            else:
                parsed = await _parsed(web, parser, job)
                parts.update(parsed.included)
                is_text = not any(document.publication.sources == ("bibtex",) for document in parsed.documents)
                stored = await _stored(shelf, place, parsed, is_text, partial(_tell_part, tell, news))
            if is_text and stored[0].id:
                texts.setdefault(stored[0].id, len(items))
            items += stored
    reader = Reader(web, shelf, models)
    for done, index in enumerate(texts.values()):
        news = Ingestion(step=f"reading {one_line(items[index].source, 200)}", done=done, total=len(texts))
        tell(news)
        items[index] = await reader.read(items[index], partial(_tell_part, tell, news))
    return Ingestion(done=len(jobs), total=len(jobs), items=items, warnings=list(web.warnings))


def _tell_part(tell: Callable[[Ingestion], None], news: Ingestion, part: str) -> None:
    tell(news.but(step=f"{news.step}, {part}"))


def _jobs(web: Web, sources: Sequence[str | Publication]) -> list[Job]:
    """A mistyped source stops all, before anything is stored."""
    jobs: list[Job] = []
    for source in sources:
        if isinstance(source, Publication):
            jobs.append(source)
        elif name := identifier_in(source):
            jobs.append(name)
        else:
            jobs += _files(web, Path(source))
    return jobs


def _files(web: Web, path: Path) -> list[_File]:
    shown = one_line(storable(str(path)))
    try:
        if path.is_absolute() and path.is_file():
            return [_File(path)]
        if not path.is_absolute() or not path.is_dir():
            raise Unreadable("there is no such file or folder, and it is no arXiv id, DOI, pmid:NUMBER or address")
        files, warnings = files_in(path)
        if not files:
            raise Unreadable(f"it has no file that ends in {', '.join(FORMATS)}")
    except (Unreadable, OSError) as problem:
        raise UsageError(f"{shown}: {problem.strerror if isinstance(problem, OSError) else problem}.") from None
    for warning in warnings:
        web.warn(warning)
    return [_File(file.resolve(), path) for file in files]


def _place(job: Job) -> str:
    if isinstance(job, _File):
        return storable(str(job.path))
    if isinstance(job, Publication):
        return next(iter(job.ids), job.title)
    if job.scheme == "url":
        scheme, _, rest = job.value.partition("://")
        host, slash, path = rest.partition("/")
        return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}".partition("#")[0]
    return f"{job.scheme}:{job.value}"


async def _parsed(web: Web, parser: Parser, job: Job) -> Parsed:
    if not isinstance(job, _File):
        return await fetch(web, parser, job)
    if kind := FORMATS.get(job.path.suffix.lower()):
        return await parser.parse(job.path, kind, job.folder)
    return Parsed(problem=f"its name does not end in {', '.join(FORMATS)}")


async def _stored(
    shelf: Shelf, place: str, parsed: Parsed, is_text: bool, tell: Callable[[str], None]
) -> list[Ingested]:
    if parsed.problem:
        return [Ingested(source=place, status="skipped", reason=parsed.problem)]
    if is_text:
        stored = [await shelf.put(place, parsed.documents[0])]
    else:
        uses, entries = Counter[str](), []
        for document in parsed.documents:
            uses[key := document.publication.bibtex_key] += 1
            entries.append((f"{place}#{key}" + (f"#{uses[key]}" if uses[key] > 1 else ""), document))
        stored = await shelf.put_many(entries, tell)
    return [stored[0].but(warnings=[*parsed.warnings, *stored[0].warnings]), *stored[1:]]
