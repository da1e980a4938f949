"""Links a stored paper to the rest of memory: by the titles that it cites, and by what a model reads in it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

from autosci.engine.api.commands.literature import Ingested
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.literature.cache import Cache
from autosci.engine.literature.extraction import KIND_BY_RELATION, PART, Extract, TooLong, extract, parts_of
from autosci.engine.literature.mentions import Titles
from autosci.engine.literature.pages import FULL_TEXT, NOTES, digest, publication_of
from autosci.engine.literature.shelf import Shelf
from autosci.engine.literature.web import Web
from autosci.engine.literature.words import folded
from autosci.engine.llm import ReplyError
from autosci.engine.llm.models import Models
from autosci.engine.memory.schema import id_for
from autosci.engine.text import counted, one_line
from autosci.store import literature
from autosci.store.records.memory import Entity, Relation, Written

_SHORTEST_READ = 200
_MOST_NAMES, _MOST_PEOPLE = 80, 12
_ORDER = ("problem", "method", "result", "limitation")


class Reader:
    def __init__(self, web: Web, shelf: Shelf, models: Models | None) -> None:
        self._web, self._shelf = web, shelf
        self._models = models if models and models.has("research") else None
        self._replies = Cache(web.folder / "cache")  # so that what was paid for survives an interruption
        self._titles: Titles | None = None
        self._fitting = PART

    async def read(self, item: Ingested, tell: Callable[[str], None]) -> Ingested:
        page = await self._shelf.page(item.id)
        text = page.sections.get(FULL_TEXT) or page.summary
        if self._titles is None:
            titles = await self._shelf.graph.store(lambda store: literature.titles(store, self._shelf.scope))
            self._titles = await asyncio.to_thread(Titles, titles)
        named = await asyncio.to_thread(self._titles.named_in, text)
        own = folded(page.title)  # nor does it cite a paper whose title is a part of its own
        named = {id: title for id, title in named.items() if not id.startswith("papers/") or folded(title) not in own}
        item = await self._cite(item, text, named)
        if self._models and len(text) >= _SHORTEST_READ:
            try:
                item = await self._with_model(item, page, text, dict(list(named.items())[:_MOST_NAMES]), tell)
            except (ReplyError, UsageError) as error:
                item = item.but(warnings=[*item.warnings, f"no notes were stored: {error}"])
            except AutosciError as error:
                self._models = None
                self._web.warn(
                    f"The model stopped reading: {str(error).rstrip('.')}. Ingest again to go on from there."
                )
        return item.but(status="updated") if item.status == "unchanged" and (item.notes or item.links) else item

    async def _cite(self, item: Ingested, text: str, named: Mapping[str, str]) -> Ingested:
        cited = {id: title for id, title in named.items() if id.startswith("papers/")}
        if not cited:
            return item
        links = [Relation(source=item.id, type="cites", target=id, quote=title) for id, title in cited.items()]
        key = f"cites {digest(item.id, text, sorted(cited))}"
        if await self._shelf.was_written(key):
            return item
        write = self._shelf.write_of(item.source, relations=links, source=text, why="cited in the text", key=key)
        return _counting(item, await self._shelf.write(write))

    async def _with_model(
        self, item: Ingested, page: Entity, text: str, named: Mapping[str, str], tell: Callable[[str], None]
    ) -> Ingested:
        parts, most = parts_of(text), self._web.settings.most_parts
        if len(parts) > most:
            warning = f"the model reads only {most} of its {len(parts)} parts; literature.most_parts raises that"
            item, parts = item.but(warnings=[*item.warnings, warning]), parts[:most]
        key = f"read {digest(page.id, parts)}"
        # Notes that the Guard holds, or that the user has discarded, are not paid for twice.
        if page.extra.get("read") == key or await self._shelf.was_written(f"{key} {page.version}"):
            return item
        extracts: list[Extract] = []
        seen: set[tuple[str, str, str]] = set()
        for number, part in enumerate(parts):
            tell(f"part {number + 1} of {len(parts)}")
            found = await self._extracts(page.title, part, number == 0, named)
            extracts += found
            people = _people(page, found[0].claims.authors) if number == 0 else []
            merges, links = _graph_of(page.id, found, people, named)
            if links := [link for link in links if link.key[:3] not in seen]:
                seen |= {link.key[:3] for link in links}
                authors = f"By {'; '.join(people)}\n\n" if people else ""
                write = self._shelf.write_of(
                    item.source,
                    found[0].model,
                    merges=merges,
                    relations=links,
                    source=f"{page.title}\n{authors}{part}",
                    why="read by a model",
                    key=f"links {digest(page.id, page.version, part)}",
                )
                if not await self._shelf.was_written(write.key):
                    item = _counting(item, await self._shelf.write(write))
        if dropped := sum(each.dropped for each in extracts):
            warning = f"left out {counted(dropped, 'claim')} that the model could not trace to the text"
            item = item.but(warnings=[*item.warnings, warning])
        self._titles = None  # the next paper may name the new pages
        return await self._note(item, text, extracts, key)

    async def _extracts(self, title: str, part: str, is_first: bool, named: Mapping[str, str]) -> list[Extract]:
        """Of the part, or of its halves if it is too long for the model."""
        assert self._models
        request = f"read {digest(title, part, self._shelf.scope.project)}"
        cached = await asyncio.to_thread(self._replies.get, request)
        if cached and cached.body:
            return [Extract.model_validate_json(cached.body)]
        if not cached and len(part) <= self._fitting:
            try:
                found = await extract(self._models, title, part, is_first, named)
            except TooLong:
                self._fitting = len(part) * 3 // 4
            else:
                await asyncio.to_thread(self._replies.put, request, found.model_dump_json().encode())
                return [found]
        await asyncio.to_thread(self._replies.put, request, b"")
        return [
            each
            for number, half in enumerate(parts_of(part, len(part) * 2 // 3))
            for each in await self._extracts(title, half, is_first and not number, named)
        ]

    async def _note(self, item: Ingested, text: str, extracts: Sequence[Extract], key: str) -> Ingested:
        notes = {folded(note.quote): note for each in extracts for note in each.claims.notes}
        lines = [
            f'- **{note.about.capitalize()}.** {one_line(note.text, 600)} ("{one_line(note.quote, 600)}")'
            for note in sorted(notes.values(), key=lambda note: _ORDER.index(note.about))
        ]
        page = await self._shelf.page(item.id)
        others = {heading: body for heading, body in page.sections.items() if heading != NOTES}
        authors = {"authors": list(extracts[0].claims.authors)} if extracts[0].claims.authors else {}
        new = page.but(
            sections=({NOTES: "\n".join(lines)} if lines else {}) | others,
            fields=authors | page.fields,
            extra=page.extra | {"read": key},
        )
        record = publication_of(page).model_dump_json(exclude_defaults=True)
        write = self._shelf.write_of(
            item.source,
            extracts[0].model,
            entities=[new],
            source=f"The stored record: {record}\n\n{text}",
            why="read by a model",
            key=f"{key} {page.version}",
            based_on={page.id: page.version},
        )
        written = await self._shelf.write(write, refuse=True)
        stored = {"notes": len(lines), "publication": publication_of(new)} if written.is_stored else {}
        return _counting(item, written).but(**stored)


def _counting(item: Ingested, written: Written) -> Ingested:
    said = {"block": f"{written.id} waits in quarantine", "warn": "the Guard warns"}.get(written.verdict)
    if written.verdict == "unreviewed" and any("failed" in reason for reason in written.reasons):
        said = f"{written.id} is unreviewed"
    warnings = [f"{said}: {one_line('; '.join(written.reasons), 400)}"] if said and written.id else []
    return item.but(links=item.links + written.relations, warnings=[*item.warnings, *warnings])


def _people(page: Entity, read: Sequence[str]) -> list[str]:
    """Of a long list, the first ones and the last."""
    work = publication_of(page)
    names = [name for name in work.authors or read if name not in work.group_authors]
    turned = [" ".join(reversed(name.split(", ", 1))) for name in names]
    return list(dict.fromkeys(turned[: _MOST_PEOPLE - 1] + turned[-1:]))


def _graph_of(
    paper: str, extracts: Sequence[Extract], people: Sequence[str], named: Mapping[str, str]
) -> tuple[list[Entity], list[Relation]]:
    entities = {id_for("people", name): Entity(id=id_for("people", name), title=name) for name in people}
    links = [Relation(source=id, type="authored", target=paper) for id in entities]
    papers = {folded(title): id for id, title in named.items() if id.startswith("papers/")}
    for claims in (each.claims for each in extracts):
        concepts = {}
        for mention in claims.mentions:
            kind, name = KIND_BY_RELATION[mention.relation], one_line(mention.name, 200)
            id = papers.get(folded(mention.name)) if kind == "paper" else id_for(kind, name)
            if id is None:
                continue
            said = one_line(mention.description, 500)
            if kind != "paper":
                entities.setdefault(id, Entity(id=id, title=name, summary=said))
            if kind == "concept":
                concepts[folded(mention.name)] = id
            why = said if kind == "paper" else ""
            links.append(Relation(source=paper, type=mention.relation, target=id, evidence=why, quote=mention.quote))
        for link in claims.links:
            ends = concepts[folded(link.source)], concepts[folded(link.target)]
            links.append(Relation(source=ends[0], type=link.relation, target=ends[1], quote=link.quote))
    return list(entities.values()), links
