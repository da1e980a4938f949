"""`client.memory`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from autosci.engine.api.asking import Asking, absolute
from autosci.engine.api.client.channel import FilePath, Subject
from autosci.engine.api.commands import R
from autosci.engine.api.commands.literature import Discover, Discovery, Ingest, Ingestion
from autosci.engine.api.commands.memory import (
    AddEntity,
    Dream,
    Dreamt,
    EditEntity,
    LinkEntities,
    ListQuarantine,
    RestoreMemory,
    Reviewed,
    ReviewMemory,
    SettleWrite,
    ShowEntityVersions,
    ShowWrite,
    WriteMemory,
    WriteReport,
)
from autosci.engine.api.commands.recall import (
    Embedded,
    EmbedMemory,
    ExportWiki,
    ImportWiki,
    MemoryHits,
    MemoryPage,
    SearchMemory,
    ShowPage,
    WikiReport,
)
from autosci.store.records import Entity, Write, Written
from autosci.store.records.memory import Kind, Tier


class Memory(Subject):
    """Long-term knowledge. `project` is by default the one that the working folder lies in, and `everything` adds
    all others. `options` are `project` and settings, such as `judge_model`.
    """

    def search(
        self,
        text: str = "",
        *,
        kinds: Sequence[Kind] = (),
        limit: int = 10,
        project: FilePath | None = None,
        everything: bool = False,
        archived: bool = False,
        **settings: Any,
    ) -> MemoryHits:
        """Best first, or with no text the latest. `settings` may hold `embedding_model` and `embedding_api_base`."""
        options = {"kinds": list(kinds), "limit": limit, "everything": everything, "archived": archived}
        return self._channel.send(SearchMemory(text=text, asking=_asking(project, settings), **options))

    def show(self, id: str, version: int | None = None) -> MemoryPage:
        """A page with its links and versions."""
        return self._channel.send(ShowPage(id=id, version=version))

    def history(self, id: str) -> list[Entity]:
        """Oldest first."""
        return self._channel.send(ShowEntityVersions(id=id)).versions

    def add(
        self,
        kind: Kind,
        title: str,
        text: str = "",
        *,
        fields: Mapping[str, Any] | None = None,
        aliases: Sequence[str] = (),
        tier: Tier | None = None,
        evidence: str = "",
        **options: Any,
    ) -> Written:
        """If a long-term entity has that title or alias, this is added to it. `evidence` supports the text."""
        given = {"fields": fields or {}, "aliases": aliases, "tier": tier, "evidence": evidence}
        return self._channel.send(AddEntity(kind=kind, title=title, text=text, **given, asking=Asking.here(**options)))

    def edit(
        self,
        id: str,
        *,
        title: str | None = None,
        text: str | None = None,
        fields: Mapping[str, Any] | None = None,
        aliases: Sequence[str] = (),
        state: str | None = None,
        tier: Tier | None = None,
        archived: bool | None = None,
        version: int | None = None,
        evidence: str = "",
        **options: Any,
    ) -> Written:
        """A field of None is removed. With `version`, it is refused if the entity has moved on from that."""
        words = {"title": title, "text": text, "fields": fields or {}, "aliases": aliases, "evidence": evidence}
        standing = {"state": state, "tier": tier, "archived": archived, "version": version}
        return self._channel.send(EditEntity(id=id, **words, **standing, asking=Asking.here(**options)))

    def link(
        self, source: str, type: str, target: str, evidence: str = "", *, remove: bool = False, **options: Any
    ) -> Written:
        """Relates two entities, or removes the relation."""
        relation = {"source": source, "type": type, "target": target, "evidence": evidence}
        return self._channel.send(LinkEntities(**relation, remove=remove, asking=Asking.here(**options)))

    def write(self, write: Write, **options: Any) -> Written:
        """Several entities and relations as one unit. A fault of form sends it to quarantine."""
        return self._channel.send(WriteMemory(write=write, asking=Asking.here(**options)))

    def restore(self, what: str, version: int | None = None) -> Written:
        """Brings an entity back from the archive or to a version, or undoes a write ("w3") or a patch ("p2")."""
        return self._channel.send(RestoreMemory(what=what, version=version))

    def quarantine(self) -> list[Written]:
        """The writes that the Trust Guard has blocked."""
        return self._channel.send(ListQuarantine()).writes

    def show_write(self, write: str) -> WriteReport:
        """A write, such as "w3", with its text."""
        return self._channel.send(ShowWrite(write=write))

    def release(self, write: str) -> Written:
        """Lets a blocked write into memory."""
        return self._channel.send(SettleWrite(write=write, release=True))

    def discard(self, write: str) -> Written:
        """Drops a blocked write."""
        return self._channel.send(SettleWrite(write=write, release=False))

    def review(self, limit: int = 50, **options: Any) -> Reviewed:
        """Has the reviewer see the oldest unreviewed writes."""
        return self._channel.send(ReviewMemory(limit=limit, asking=Asking.here(**options)))

    def dream(self, **options: Any) -> Dreamt:
        """Proposes patches that age, merge, shorten and link entities."""
        return self._channel.send(Dream(asking=Asking.here(**options)))

    def discover(
        self,
        query: str,
        *,
        limit: int = 20,
        expand: bool = True,
        follow: int = 3,
        project: FilePath | None = None,
        progress: Callable[[Discovery], object] = lambda _: None,
        **settings: Any,
    ) -> Discovery:
        """Searches the services, and stores nothing. `follow` is how many papers' citations are followed."""
        asking = Asking.here(project, **settings)
        with self._channel.stream(
            Discover(asking=asking, query=query, limit=limit, expand=expand, follow=follow)
        ) as replies:
            for discovery in replies:
                if discovery.step:
                    progress(discovery)
        return discovery

    def ingest(
        self,
        sources: FilePath | Sequence[FilePath],
        *,
        private: bool = False,
        project: FilePath | None = None,
        progress: Callable[[Ingestion], object] = lambda _: None,
        **settings: Any,
    ) -> Ingestion:
        """Reads files, folders, arXiv ids, DOIs and addresses into memory. `private` keeps them in the project."""
        given = [sources] if isinstance(sources, str | os.PathLike) else sources
        named = [absolute(source) if _is_path(source) else str(source) for source in given]
        with self._channel.stream(
            Ingest(asking=Asking.here(project, **settings), sources=named, private=private)
        ) as replies:
            for ingestion in replies:
                if ingestion.step:
                    progress(ingestion)
        return ingestion

    def embed(
        self,
        *,
        project: FilePath | None = None,
        everything: bool = False,
        progress: Callable[[Embedded], object] = lambda _: None,
        **settings: Any,
    ) -> Embedded:
        """Embeds the pages that have no vectors yet."""
        return _last(
            self._channel.stream(EmbedMemory(asking=_asking(project, settings), everything=everything)), progress
        )

    def export_wiki(self, folder: FilePath, *, project: FilePath | None = None, everything: bool = False) -> WikiReport:
        """Writes a Markdown wiki, which Obsidian opens."""
        return self._channel.send(
            ExportWiki(folder=absolute(folder), project=Asking.here(project).project, everything=everything)
        )

    def import_wiki(
        self,
        folder: FilePath,
        *,
        project: FilePath | None = None,
        progress: Callable[[WikiReport], object] = lambda _: None,
        **settings: Any,
    ) -> WikiReport:
        """`settings` choose the reviewer, as `judge_model` does."""
        command = ImportWiki(folder=absolute(folder), asking=Asking.here(project, **settings))
        return _last(self._channel.stream(command), progress)


def _asking(project: FilePath | None, settings: dict[str, Any]) -> Asking:
    return Asking.here(project, memory=settings) if settings else Asking.here(project)


def _last(replies: Iterable[R], on_each: Callable[[R], object]) -> R:
    for reply in replies:
        on_each(reply)
    return reply


def _is_path(source: FilePath) -> bool:
    return not isinstance(source, str) or os.path.lexists(os.path.expanduser(source))  # noqa: PTH111
