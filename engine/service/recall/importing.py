"""`memory import`: a child process reads the wiki, and each page goes through the Guard."""

import asyncio
import hashlib
from asyncio.subprocess import DEVNULL, PIPE
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from autosci.engine.api.commands.recall import ImportWiki, Skipped, WikiReport
from autosci.engine.children import end_child, start_child
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.llm.models import Models
from autosci.engine.memory import form
from autosci.engine.memory.planning import link_says_the_same, says_the_same
from autosci.engine.memory.schema import LIFECYCLES
from autosci.engine.service.engine import Engine
from autosci.engine.service.models import models_for
from autosci.engine.text import one_line
from autosci.store import memory, recall
from autosci.store.database import Store
from autosci.store.records import Provenance, Relation, Write, Written

if TYPE_CHECKING:
    from autosci.engine.memory.wiki.page import Page
    from autosci.engine.memory.wiki.reading import Item

_AT_ONCE, _BYTES_AT_ONCE, _REVIEWED_AT_ONCE = 500, 8 << 20, 4
_VERSIONS_COMPARED = 50
_OLDER = "it is an earlier version of what memory has"


async def import_wiki(engine: Engine, command: ImportWiki) -> AsyncIterator[WikiReport]:
    from autosci.engine.memory.wiki.reading import Item, root_of

    root = await asyncio.to_thread(root_of, Path(command.folder))
    project = command.asking.project
    if why := await engine.memory.why_kept(root, project):
        raise UsageError(f"{root}: {why}.")
    async with models_for(engine, command.asking) as models:
        if models.has("judge"):
            await models.check()
        work = _Import(engine, root, project, await engine.memory.shares(project), models)
        child = await start_child(
            "autosci.engine.memory.wiki.reading", str(root), stdin=DEVNULL, stderr=PIPE, limit=_BYTES_AT_ONCE * 8
        )
        assert child.stdout and child.stderr
        try:
            while lines := await _some_lines(child.stdout, 5 * _REVIEWED_AT_ONCE if models.has("judge") else _AT_ONCE):
                await work.take(await asyncio.to_thread(list, map(Item.model_validate_json, lines)))
                yield work.report
            last_words = (await child.stderr.read()).decode(errors="replace").strip().rpartition("\n")[2]
            if await child.wait():
                raise AutosciError(f"The wiki could not be read to its end. {one_line(last_words)}")
        finally:
            await end_child(child)
    await engine.recall.indexing.current()
    yield work.report.but(skipped=work.skipped, quarantined=work.quarantined)


async def _some_lines(stream: asyncio.StreamReader, most: int) -> list[bytes]:
    lines, size = list[bytes](), 0
    while len(lines) < most and size < _BYTES_AT_ONCE and (line := await stream.readline()).endswith(b"\n"):
        lines.append(line)
        size += len(line)
    return lines


class _Import:
    def __init__(self, engine: Engine, root: Path, project: str | None, shares: bool, models: Models) -> None:
        self._engine, self._root, self._project, self._shares, self._models = engine, root, project, shares, models
        self.report = WikiReport(folder=str(root))
        self.skipped: list[Skipped] = []
        self.quarantined: list[Skipped] = []
        self._stored_as: dict[str, str] = {}

    async def take(self, items: Sequence["Item"]) -> None:
        self.skipped += [Skipped(file=item.file, reason=item.problem) for item in items if item.problem]
        if pages := [item.page for item in items if item.page]:
            await self._take_pages(pages)
        if edges := [(item.file, item.relation) for item in items if item.relation]:
            await self._take_edges(edges)

    async def _take_pages(self, pages: list["Page"]) -> None:
        writes = await asyncio.to_thread(lambda: [self._write_of(page) for page in pages])
        news = await self._engine.store(partial(_news, pages=pages, keys=[write.key for write in writes]))
        due = []
        for page, write, (stored_as, standing) in zip(pages, writes, news, strict=True):
            self._stored_as |= {page.entity.id: stored_as} if stored_as else {}
            if standing == "new":
                due.append((page.file, write))
            elif standing == "same":
                self.report = self.report.but(unchanged=self.report.unchanged + 1)
            else:
                self.skipped.append(Skipped(file=page.file, reason=standing))
        for written in await self._write(due):
            self._stored_as |= written.ids
            name = "pages" if written.versions else "unchanged"
            self.report = self.report.but(**{name: getattr(self.report, name) + 1})

    def _write_of(self, page: "Page") -> Write:
        """Another tool's page adds to what memory has on its subject. One of ours is the whole entity."""
        entity = page.entity
        keeps_its_owner = page.is_ours and (self._shares or entity.tier != "shared")
        project = entity.project if keeps_its_owner else self._project
        adds = not page.is_ours and entity.kind not in LIFECYCLES
        content = entity.model_dump_json(exclude={"created_at", "updated_at"})
        return Write(
            entities=[] if adds else [entity],
            merges=[entity] if adds else [],
            source=f"{entity.title}\n\n{entity.text}\n\n{entity.fields | entity.extra}" if self._is_reviewed else "",
            origin=Provenance(by="import", ref=str(self._root / page.file)),
            why="imported from a wiki",
            project=project,
            run=entity.run,
            key=_key(project, content),
        )

    async def _take_edges(self, edges: list[tuple[str, Relation]]) -> None:
        def placed(id: str) -> str:
            return self._stored_as.get(id, id)

        ids = {placed(end) for _, relation in edges for end in (relation.source, relation.target)}
        ends = await self._engine.store(partial(memory.entities, ids=ids))
        present = {r.key: r for r in await self._engine.store(partial(memory.relations_from, ids=ids))}
        groups: defaultdict[tuple[str | None, str | None, bool, str], list[Relation]] = defaultdict(list)
        for file, given in edges:
            relation = given.but(source=placed(given.source), target=placed(given.target))
            pair = ends.get(relation.source), ends.get(relation.target)
            if problem := next(form.of_relation(relation, *pair, "import"), None):
                self.skipped.append(Skipped(file=file, reason=problem))
            elif not (
                (old := present.get(relation.key)) and (old.at > relation.at or link_says_the_same(old, relation))
            ):
                # The writer must be able to see both ends.
                narrowest = max((end.audience for end in pair if end), key=len)
                project, run = (*narrowest, None, None)[:2]
                owner = project or relation.project or (relation.owner if self._shares else None) or self._project
                groups[owner, run, relation.project is not None, relation.source].append(relation)
        due = [
            (f"the links of {source}", self._write_of_links(relations, project, run, private))
            for (project, run, private, source), relations in groups.items()
        ]
        earlier = await self._engine.store(partial(memory.writes_by_key, keys=[write.key for _, write in due]))
        made = sum(one.relations for one in await self._write([each for each in due if each[1].key not in earlier]))
        self.report = self.report.but(relations=self.report.relations + made)

    def _write_of_links(self, relations: list[Relation], project: str | None, run: str | None, private: bool) -> Write:
        said = "\n".join(f"{r}: {r.evidence} {r.quote}" for r in relations)
        return Write(
            relations=relations,
            source=said if self._is_reviewed else "",
            origin=Provenance(by="import", ref=str(self._root)),
            why="imported from a wiki",
            project=project,
            run=run,
            private=private,
            key=_key(project, f"{said} {private} {[(r.archived, r.confidence) for r in relations]}"),
        )

    @property
    def _is_reviewed(self) -> bool:
        return self._models.has("judge")

    async def _write(self, due: list[tuple[str, Write]]) -> list[Written]:
        """Those that were stored."""
        graph, turn = self._engine.memory, asyncio.Semaphore(_REVIEWED_AT_ONCE)

        async def reviewed(write: Write) -> Written:
            async with turn:
                return await graph.write(write, self._models if await graph.may_show(write, self._project) else None)

        writes = [write for _, write in due]
        results = await (asyncio.gather(*map(reviewed, writes)) if self._is_reviewed else graph.write_many(writes))
        for (file, _), written in zip(due, results, strict=True):
            if not written.is_stored:
                self.quarantined.append(Skipped(file=file, reason=f"{written.id}: {'; '.join(written.reasons)}"))
        return [written for written in results if written.is_stored]


def _news(store: Store, pages: Sequence["Page"], keys: Sequence[str]) -> list[tuple[str | None, str]]:
    """For each page, its id in memory if it has one, and "new", "same" or why it is not taken."""
    stored, earlier = memory.entities(store, [page.entity.id for page in pages]), memory.writes_by_key(store, keys)

    def standing(page: "Page", key: str) -> tuple[str | None, str]:
        entity, present, written = page.entity, stored.get(page.entity.id), earlier.get(key)
        if present and says_the_same(present, entity):
            return entity.id, "same"
        versions = recall.earlier_versions(store, entity.id, _VERSIONS_COMPARED) if present and page.is_ours else []
        if any(says_the_same(one, entity) for one in versions):
            return entity.id, _OLDER
        if written and not written.is_stored:
            return None, f"it was imported before, as {written.id}, which is {written.status}"
        return (written.ids.get(entity.id), "same") if written else (None, "new")

    return [standing(page, key) for page, key in zip(pages, keys, strict=True)]


def _key(project: str | None, content: str) -> str:
    return "wiki:" + hashlib.sha256(f"{project}\n{content}".encode(errors="replace")).hexdigest()[:32]
