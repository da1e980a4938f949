"""`memory export`."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from autosci.engine.api.commands.recall import ExportWiki, Skipped, WikiReport
from autosci.engine.errors import AutosciError
from autosci.engine.service.engine import Engine
from autosci.engine.service.memory.graph import EVERYTHING
from autosci.engine.service.memory.writing_back import withdraw_unshared
from autosci.engine.service.recall.long_reads import read_much
from autosci.store import memory, recall
from autosci.store.database import Store
from autosci.store.records import Relation, Scope

_AT_ONCE = 1000
_turn = asyncio.Lock()


async def export_wiki(engine: Engine, command: ExportWiki) -> WikiReport:
    scope = EVERYTHING if command.everything else Scope(project=command.project)
    await engine.memory.settled()
    await withdraw_unshared(engine)
    async with _turn:  # two may have one folder
        try:
            return await read_much(engine.store, lambda reader: _export(reader, Path(command.folder), scope))
        except OSError as error:
            raise AutosciError(f"Cannot write the wiki in {command.folder}: {error.strerror}.") from error


def _export(reader: Store, folder: Path, scope: Scope) -> WikiReport:
    from autosci.engine.memory.wiki.writing import WikiWriter

    titles = recall.titles(reader, scope)
    writer, ids = WikiWriter(folder, titles, _relations(reader, scope)), list(titles)
    for start in range(0, len(ids), _AT_ONCE):
        writer.write_pages(memory.entities(reader, ids[start : start + _AT_ONCE]).values())
    writer.finish()
    hidden = 0 if scope.everything else len(recall.titles(reader, EVERYTHING)) - len(ids)
    return WikiReport(
        folder=str(folder),
        pages=sum(f"{id}.md" not in writer.left_alone for id in ids),
        relations=len(writer.relations),
        removed=writer.removed,
        hidden=hidden,
        skipped=[Skipped(file=file, reason=reason) for file, reason in sorted(writer.left_alone.items())],
    )


def _relations(reader: Store, scope: Scope) -> Iterator[Relation]:
    last = -1
    while rows := recall.relations(reader, scope, last, 10 * _AT_ONCE):
        last = rows[-1][0]
        yield from (relation for _, relation in rows if relation.trust != "block")
