"""Embeds queries, and the passages that have no vectors yet."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from autosci.engine.memory.recall.documents import document_of
from autosci.engine.memory.recall.embedder import UNRELATED, Embedder, EmbeddingFailed
from autosci.engine.memory.recall.index import Index
from autosci.engine.memory.recall.passages import spans
from autosci.engine.memory.recall.segment import Array
from autosci.engine.memory.recall.vectors import Vectors, packed
from autosci.engine.secrets import is_secret
from autosci.engine.service.recall.long_reads import read_much
from autosci.engine.text import counted
from autosci.store import memory, recall
from autosci.store.errors import StoreError
from autosci.store.records.recall import RecallSettings
from autosci.store.threaded import ThreadedStore

_BATCH = 64
_BEFORE_A_SEARCH = 512
"""Passages that a search embeds by itself."""
_LONGEST_QUERY = 2000
_MOST_EMBEDDERS = 4
_BEARS_ON_A_MODEL = ("HF_", "OPENAI_", "AZURE_", "AWS_", "VERTEX", "GOOGLE_", "OLLAMA_", "HTTP", "NO_PROXY", "SSL_")


@dataclass
class _Space:
    name: str
    vectors: Vectors
    unrelated: Array
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Meaning:
    def __init__(self, store: ThreadedStore, cache: Path) -> None:
        self._store, self._cache = store, cache
        self._embedders: dict[object, Embedder] = {}
        self._spaces: dict[tuple[str, str | None], _Space] = {}

    async def embedder(self, settings: RecallSettings, environment: Mapping[str, str]) -> Embedder | None:
        """Callers with the same keys share a process."""
        if not settings.embedding_model or settings.embedding_model == "none":
            return None
        own = ((n, v) for n, v in environment.items() if is_secret(n, v) or n.upper().startswith(_BEARS_ON_A_MODEL))
        key = settings.embedding_model, settings.embedding_api_base, frozenset(own)
        embedder = self._embedders.pop(key) if key in self._embedders else Embedder(*key[:2], environment, self._cache)
        self._embedders[key] = embedder
        if len(self._embedders) > _MOST_EMBEDDERS:
            await self._embedders.pop(next(iter(self._embedders))).close()
        return embedder

    async def closeness(
        self, embedder: Embedder, text: str, index: Index, among: Array, sendable: Array
    ) -> tuple[Array, list[str]]:
        """Of each passage, with any warning. Only the documents in `sendable` are sent to the model."""
        space, left = await self._space(embedder), 0
        async for _, left in self.fill(embedder, index, sendable, _BEFORE_A_SEARCH):  # noqa: B007
            pass
        [query] = await self._embed(embedder, space, [text[:_LONGEST_QUERY]])
        async with space.turn:
            cosines = await asyncio.to_thread(space.vectors.similarities, query, index, among)
        zero = min(0.95, max(0.0, float((space.unrelated @ query).mean())))
        advice = f"Only keywords find {counted(left, 'page')} so far. `autosci-tui memory embed` embeds them."
        return np.maximum(cosines - zero, 0) / (1 - zero), [advice] if left else []

    async def fill(
        self, embedder: Embedder, index: Index, among: Array, most: int | None = None
    ) -> AsyncIterator[tuple[int, int]]:
        """The latest first. Yields the number of documents that are done, and that are left."""
        space, done, passages = await self._space(embedder), 0, 0
        while True:
            async with space.turn:
                missing = await asyncio.to_thread(space.vectors.missing, index, among)
                goes_on = len(missing) > 0 and (most is None or passages < most)
                if goes_on:
                    sizes = np.cumsum(np.diff(index.first_passages)[missing[: 4 * _BATCH]])
                    batch = missing[: 1 + int(np.searchsorted(sizes[:-1], 4 * _BATCH))].tolist()
                    embedded = await self._embed_documents(embedder, space, index, batch)
            yield done, len(missing)
            if not goes_on or not embedded:
                return
            done, passages = done + len(batch), passages + embedded

    async def close(self) -> None:
        await asyncio.gather(*(embedder.close() for embedder in self._embedders.values()))

    async def _embed_documents(self, embedder: Embedder, space: _Space, index: Index, documents: list[int]) -> int:
        entities = await self._store(partial(memory.entities, ids=[index.id_of(one) for one in documents]))
        texts = await asyncio.to_thread(lambda: {d.digest: d for d in map(document_of, entities.values())})
        # One that has changed since the index was read may no longer be the caller's to see.
        cut = {
            digest: [f"{each.title[:200]}\n{each.text[start:end]}" for start, end in spans(each.text)]
            for digest in index.digests[documents].tolist()
            if (each := texts.get(digest))
        }
        if not (flat := [passage for passages in cut.values() for passage in passages]):
            return 0
        parts = [await self._embed(embedder, space, flat[at : at + _BATCH]) for at in range(0, len(flat), _BATCH)]
        each_ones = np.split(np.concatenate(parts), np.cumsum([len(passages) for passages in cut.values()])[:-1])
        rows = list(zip(cut, map(packed, each_ones), strict=True))
        await asyncio.to_thread(space.vectors.add, rows)
        with suppress(StoreError):  # a search must work on a full disk
            await self._store(lambda store: recall.save_vectors(store, space.name, rows))
        return len(flat)

    async def _embed(self, embedder: Embedder, space: _Space, texts: list[str]) -> Array:
        vectors = await embedder.embed(texts)
        if vectors.shape[1] != space.vectors.dimensions:
            self._spaces.pop(embedder.address, None)
            raise EmbeddingFailed(f"{embedder.model} now gives vectors of another length. Try again.")
        return vectors

    async def _space(self, embedder: Embedder) -> _Space:
        if embedder.address not in self._spaces:
            unrelated = await embedder.embed(UNRELATED)
            vectors = Vectors(unrelated.shape[1])
            name = f"{embedder.model} {vectors.dimensions}"
            await read_much(self._store, lambda reader: vectors.add(recall.vectors(reader, name)))
            self._spaces.setdefault(embedder.address, _Space(name, vectors, unrelated))
        return self._spaces[embedder.address]
