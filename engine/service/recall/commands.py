"""The handlers of search, pages and embedding."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from autosci.engine.api.commands import Command
from autosci.engine.api.commands import recall as api
from autosci.engine.errors import UsageError
from autosci.engine.memory.recall.documents import group_named, group_of
from autosci.engine.memory.recall.ranking import hit_of
from autosci.engine.service.engine import Engine
from autosci.engine.service.memory.graph import EVERYTHING
from autosci.engine.service.models import settings_for
from autosci.engine.service.recall.exporting import export_wiki
from autosci.engine.service.recall.importing import import_wiki
from autosci.engine.text import one_line
from autosci.store import memory, recall
from autosci.store.database import Store
from autosci.store.records import Entity, Record, Scope
from autosci.store.records.memory import KINDS

_LINKS, _VERSIONS = 200, 50
_WIKILINK = re.compile(r"\[\[([^\[\]|#\n]{1,300})")


async def search(engine: Engine, command: api.SearchMemory) -> api.MemoryHits:
    asking = command.asking
    settings = (await settings_for(engine, asking)).memory
    scope = Scope(project=asking.project, everything=command.everything, archived=command.archived)
    found = await engine.recall.search(command.text, scope, command.kinds, command.limit, settings, asking.environment)
    return api.MemoryHits(hits=found.hits, warnings=found.warnings)


async def show(engine: Engine, command: api.ShowPage) -> api.MemoryPage:
    present = await engine.memory.require(await engine.store(lambda store: _meant(store, command.id)))
    entity: Entity | None = present
    if (number := command.version) not in (None, present.version):
        entity = await engine.store(lambda store: memory.version(store, present.id, number or 0))
    if entity is None:
        raise UsageError(f"{present.id} has no version {number}. Its latest is {present.version}.")
    near = await engine.memory.neighbours(present.id, EVERYTHING.but(archived=present.archived), limit=_LINKS + 1)
    near = sorted(near, key=lambda one: (not one.outgoing, one.relation.type, one.entity.title))
    links = [api.Link(relation=one.relation, other=hit_of(one.entity, "")) for one in near[:_LINKS]]
    named = [*filter(None, [present.merged_into]), *await asyncio.to_thread(_WIKILINK.findall, entity.text)][:_LINKS]
    linked = {present.id, *(one.entity.id for one in near)}
    ids = {id for name in named for id in _ids_for(name)} - linked
    mentioned = await engine.store(lambda store: memory.entities(store, ids))
    links += [api.Link(relation=None, other=hit_of(one, "")) for one in mentioned.values() if not group_of(one).blocked]
    earlier = await engine.store(lambda store: recall.earlier_versions(store, present.id, _VERSIONS - 1))
    versions = [one.but(summary="", sections={}, fields={}, extra={}) for one in (present, *earlier)]
    return api.MemoryPage(entity=entity, links=links, more_links=len(near) > _LINKS, versions=versions)


async def embed(engine: Engine, command: api.EmbedMemory) -> AsyncIterator[api.Embedded]:
    asking, recall = command.asking, engine.recall
    embedder = await recall.meaning.embedder((await settings_for(engine, asking)).memory, asking.environment)
    if embedder is None:
        raise UsageError("No embedding model is set. Give --embedding-model, or set embedding_model under [memory].")
    index, scope = await recall.indexing.current(), Scope(project=asking.project, everything=command.everything)
    among = await asyncio.to_thread(index.where, lambda name: group_named(name).is_seen_by(scope))
    async for done, left in recall.meaning.fill(embedder, index, among):
        yield api.Embedded(model=embedder.model, done=done, left=left)


def _meant(store: Store, name: str) -> str:
    """A slug will do, if only one kind has it."""
    if len(found := sorted(memory.entities(store, _ids_for(name)))) > 1:
        raise UsageError(f'"{one_line(name, 120)}" may be {" or ".join(found)}.')
    return found[0] if found else name


def _ids_for(name: str) -> list[str]:
    return [name] if "/" in name else [f"{folder}/{name}" for folder in KINDS]


RECALL_HANDLERS: dict[type[Command[Any]], Callable[[Engine, Any], Awaitable[Record]]] = {
    api.SearchMemory: search,
    api.ShowPage: show,
    api.ExportWiki: export_wiki,
}
RECALL_STREAMS: dict[type[Command[Any]], Callable[[Engine, Any], AsyncIterator[Record]]] = {
    api.EmbedMemory: embed,
    api.ImportWiki: import_wiki,
}
