"""Puts documents into memory, each on the page that its work has already, if there is one."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from autosci.engine.api.commands.literature import Ingested
from autosci.engine.errors import UsageError
from autosci.engine.literature import pages
from autosci.engine.literature.files.document import Document
from autosci.engine.literature.identifiers import Identifier, arxiv_id
from autosci.engine.literature.pages import FULL_TEXT, digest
from autosci.engine.llm.models import Models
from autosci.engine.memory.quotes import SourceText
from autosci.engine.memory.schema import id_for, short_digest
from autosci.store import literature, memory
from autosci.store.database import Store
from autosci.store.records.memory import Entity, Neighbour, Provenance, Relation, Scope, Write, Written
from autosci.store.threaded import ThreadedStore

_BATCH = 200


class Graph(Protocol):
    """The engine's `memory`."""

    store: ThreadedStore

    async def write(self, write: Write, models: Models | None = None, refuse: bool = False) -> Written: ...

    async def write_many(self, writes: Sequence[Write]) -> list[Written]: ...

    async def neighbours(
        self, id: str, scope: Scope, types: Collection[str] = (), limit: int = 200
    ) -> list[Neighbour]: ...

    async def shares(self, project: str | None) -> bool: ...

    async def why_kept(self, path: Path, project: str | None) -> str | None: ...


@dataclass(frozen=True)
class _Change:
    place: str
    old: Entity | None
    new: Entity


class Shelf:
    def __init__(self, graph: Graph, models: Models | None, project: str | None, private: bool) -> None:
        self.graph, self._models, self._private = graph, models, private
        self.scope = Scope(project=project)
        self._audience = (project,) if private else ()
        self._places: dict[str, list[str]] | None = None

    def write_of(self, place: str, model: str | None = None, **content: Any) -> Write:
        origin = Provenance(by="ingest", ref=place, model=model)
        return Write(origin=origin, project=self.scope.project, private=self._private, **content)

    async def write(self, write: Write, refuse: bool = False) -> Written:
        return await self.graph.write(write, self._models, refuse)

    async def page(self, id: str) -> Entity:
        return (await self.graph.store(lambda store: memory.entities(store, [id])))[id]

    async def was_written(self, key: str) -> bool:
        return bool(await self.graph.store(lambda store: memory.writes_by_key(store, [key])))

    async def whole_paper(self, name: Identifier) -> Entity | None:
        """One that need not be fetched again. An arXiv id with a version asks for that version."""
        if name.scheme not in ("arxiv", "doi", "pmid") or (
            name.scheme == "arxiv" and arxiv_id(name.value) != name.value
        ):
            return None
        probe = Entity(id="papers/probe", title="", fields={name.scheme: name.value})
        known = await self.graph.store(lambda store: _named(store, memory.names_of(probe), []))
        place = f"{name.scheme}:{name.value}"
        whole = (page for page in known.values() if FULL_TEXT in page.sections and place in pages.places_of(page))
        return next((page for page in whole if self._is_ours(page)), None)

    async def put(self, place: str, document: Document) -> Ingested:
        """Through the reviewer, if there is one."""
        for _ in range(2):  # the page may be changed during the review
            [change] = await self._plan([(place, document)])
            if change.new == change.old:
                return outcome(place, change.new, "unchanged")
            write = self._write(change, document).but(
                based_on={change.old.id: change.old.version} if change.old else {},
                relations=await self._outdated(change),
            )
            try:
                return self._outcome(change, await self.write(write, refuse=True))
            except UsageError as error:
                reason = str(error).rstrip(".")
        return Ingested(source=place, status="skipped", reason=reason)

    async def put_many(self, documents: Sequence[tuple[str, Document]], tell: Callable[[str], None]) -> list[Ingested]:
        """A bibliography's entries, which are only copied. They are checked for form, and marked unreviewed."""
        outcomes = []
        for start in range(0, len(documents), _BATCH):
            tell(f"entry {start + 1:,} of {len(documents):,}")
            changes = await self._plan(documents[start : start + _BATCH])
            writes = [self._write(change) for change in changes if change.new != change.old]
            results = iter(await self.graph.write_many(writes))
            outcomes += [
                outcome(c.place, c.new, "unchanged") if c.new == c.old else self._outcome(c, next(results))
                for c in changes
            ]
        return outcomes

    async def _plan(self, documents: Sequence[tuple[str, Document]]) -> list[_Change]:
        if self._places is None:
            self._places = await self.graph.store(lambda store: literature.places(store, self.scope.but(archived=True)))
        places = self._places

        def probes() -> list[_Probe]:
            return [_Probe(place, pages.fit_to_store(document), self._audience) for place, document in documents]

        wanted = await asyncio.to_thread(probes)
        names = [name for probe in wanted for name in probe.names]
        ids = [id for probe in wanted for id in (*probe.free_ids, *places.get(probe.place, ()))]
        known = await self.graph.store(lambda store: _named(store, names, ids))
        return await asyncio.to_thread(self._changes, wanted, known)

    def _changes(self, probes: Sequence["_Probe"], known: dict[str, Entity]) -> list[_Change]:
        changes, names = [], {id: set(memory.names_of(page)) for id, page in known.items()}
        for probe in probes:
            place, document = probe.place, probe.document
            ours = [page for page in known.values() if self._is_ours(page)]
            near = [page for page in ours if place in pages.places_of(page)]
            near += [page for page in ours if names[page.id] & probe.names]
            old = next((page for page in near if pages.is_page_of(page, document, place)), None)
            if old and (heir := known.get(old.merged_into or "")) and self._is_ours(heir):
                old = heir
            blank = Entity(id=next((id for id in probe.free_ids if id not in known), probe.free_ids[-1]), title="")
            origin = str(old.extra.get("text_from", "")) if old else ""
            new = pages.with_document(old or blank, document, place, origin[:1] == "/" and not Path(origin).exists())
            new = new if old else new.but(tier="project" if self._private else "shared", project=self.scope.project)
            known[new.id], names[new.id] = new, set(memory.names_of(new))
            changes.append(_Change(place, old, new))
        return changes

    def _is_ours(self, page: Entity) -> bool:
        """A private file must not enrich a shared page."""
        return page.audience == self._audience and page.trust != "block"

    def _write(self, change: _Change, document: Document | None = None) -> Write:
        new = change.new
        said = pages.publication_of(new).model_dump_json(exclude_defaults=True)
        return self.write_of(
            change.place,
            entities=[new],
            source=f"The record from {change.place}: {said}\n\n{new.sections.get(FULL_TEXT, '')}" if document else "",
            why="read again" if change.old else "read",
            key=f"ingest {digest(new.id, new.version, pages.places_of(new))}",
        )

    async def _outdated(self, change: _Change) -> list[Relation]:
        """Links whose quotes were in the old text, and are not in the new."""
        old, new = (page.sections.get(FULL_TEXT, "") if page else "" for page in (change.old, change.new))
        if not old or old == new:
            return []
        links = [each.relation for each in await self.graph.neighbours(change.new.id, self.scope, limit=2000)]
        before, after = SourceText(old), SourceText(new)

        def gone() -> list[Relation]:
            return [link for link in links if link.quote and before.holds(link.quote) and not after.holds(link.quote)]

        reason = "The source no longer says so."
        return [link.but(archived=True, quote="", evidence=reason) for link in await asyncio.to_thread(gone)]

    def _outcome(self, change: _Change, written: Written) -> Ingested:
        if not written.is_stored:
            reason = f"{written.id} is {written.status}: {'; '.join(written.reasons)}"
            return outcome(change.place, change.new, "quarantined").but(id="", reason=reason)
        page = change.new.but(id=written.ids.get(change.new.id, change.new.id))
        assert self._places is not None
        self._places.setdefault(change.place, []).append(page.id)
        return outcome(change.place, page, "updated" if change.old else "added").but(
            warnings=written.reasons if written.verdict == "warn" else []
        )


class _Probe:
    """What to look for in memory, for one document."""

    def __init__(self, place: str, document: Document, audience: tuple[str | None, ...]) -> None:
        self.place, self.document = place, document
        id = id_for("paper", document.publication.title)
        page = pages.with_document(Entity(id=id, title=""), document.but(text=""), place)
        self.names = set(memory.names_of(page))
        owner = f"{place} {audience}"
        self.free_ids = [id, f"{id}-{short_digest(owner)}", f"{id}-{digest(owner, document)}"]


def outcome(place: str, page: Entity, status: Any) -> Ingested:
    text = page.sections.get(FULL_TEXT, "")
    return Ingested(
        source=place, status=status, id=page.id, publication=pages.publication_of(page), characters=len(text)
    )


def _named(store: Store, names: Collection[str], ids: Collection[str]) -> dict[str, Entity]:
    """With the pages that they were merged into."""
    found = memory.entities(store, {*ids, *(id for named in memory.named(store, names).values() for id in named)})
    return found | memory.entities(store, {page.merged_into for page in found.values() if page.merged_into})
