"""Keeps the keyword index up with the graph. It works only when somebody searches."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from autosci.engine.memory.recall.documents import document_of
from autosci.engine.memory.recall.index import Index
from autosci.engine.memory.recall.segment import FORMAT, Segment, built
from autosci.engine.service.recall.long_reads import read_much
from autosci.store import recall
from autosci.store.database import Store
from autosci.store.errors import StoreError
from autosci.store.records.memory import Entity
from autosci.store.threaded import ThreadedStore

_AT_ONCE = 1000
_WORTH_SAVING = 500
"""Passages. Fewer are quicker to index again after a restart."""

log = logging.getLogger(__name__)


class Indexing:
    def __init__(self, store: ThreadedStore) -> None:
        self._store, self._turn = store, asyncio.Lock()
        self._index: Index | None = None
        self._saved: set[Segment] = set()
        self._unsaved = 0
        self._writes, self._writes_seen = 1, 0

    def fall_behind(self) -> None:
        self._writes += 1

    async def current(self) -> Index:
        """It holds every write that was stored before this call."""
        async with self._turn:
            self._index = self._index or await self._load()
            writes = self._writes
            while writes != self._writes_seen:
                through, entities = await self._store(
                    partial(recall.changes, after=self._index.through, limit=_AT_ONCE)
                )
                if through == self._index.through:
                    break
                self._index = await asyncio.to_thread(self._extended, self._index, entities, through)
            self._writes_seen = writes
            if self._unsaved >= _WORTH_SAVING:
                await self._save(self._index)
            return self._index

    def _extended(self, index: Index, entities: Sequence[Entity], through: int) -> Index:
        segment = built([document_of(entity) for entity in entities], through)
        self._unsaved += segment.size
        return index.with_segment(segment)

    async def _load(self) -> Index:
        def read(reader: Store) -> list[Segment]:
            stored, segments = recall.segments(reader, FORMAT), []
            while stored:
                segments.append(Segment.from_bytes(stored.pop()))
            return sorted(segments, key=lambda segment: segment.through)

        segments = await read_much(self._store, read) if await self._store(recall.has_changes) else []
        self._saved = set(segments)
        return await asyncio.to_thread(Index, segments)

    async def _save(self, index: Index) -> None:
        kept = [segment.through for segment in index.segments if segment in self._saved]
        new = await asyncio.to_thread(
            lambda: {s.through: s.to_bytes() for s in index.segments if s.through not in kept}
        )
        self._saved, self._unsaved = self._saved & set(index.segments), 0
        try:
            await self._store(lambda store: recall.save_segments(store, FORMAT, kept, new))
        except StoreError as error:  # a search must work on a full disk
            log.warning("the index of memory is not saved: %s", error)
        else:
            self._saved = set(index.segments)
