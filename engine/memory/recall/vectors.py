"""The embeddings of one model, by the digest of a document's text. A byte for each dimension is precise enough."""

from collections.abc import Sequence

import numpy as np

from autosci.engine.memory.recall.index import Index
from autosci.engine.memory.recall.segment import Array

_BLOCK = 512
"""Rows that are turned into floats at once: few enough to stay in the CPU's cache."""


def packed(vectors: Array) -> bytes:
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    return bytes(np.round(vectors / largest * 127).astype(np.int8).tobytes())


class Vectors:
    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._rows, self._scales = np.zeros((0, dimensions), np.int8), np.zeros(0, np.float32)
        self._count = 0
        self._first_rows: dict[int, int] = {}
        self._aligned: tuple[Index, Array] | None = None

    def add(self, documents: Sequence[tuple[int, bytes]]) -> None:
        """Each digest, with the packed vectors of its passages."""
        rows = np.frombuffer(b"".join(data for _, data in documents), np.int8).reshape(-1, self.dimensions)
        start, end = self._count, self._count + len(rows)
        if end > len(self._rows):
            spare = end + end // 4 - len(self._rows)
            self._rows, self._scales = np.pad(self._rows, ((0, spare), (0, 0))), np.pad(self._scales, (0, spare))
        self._rows[start:end] = rows
        self._scales[start:end] = 1 / np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float32).clip(min=1))
        for digest, data in documents:
            self._first_rows[digest] = self._count
            self._count += len(data) // self.dimensions
        self._aligned = None

    def missing(self, index: Index, among: Array) -> Array:
        """The documents that have no vectors, latest first."""
        return np.flatnonzero(among & (self._first_rows_in(index) < 0))[::-1]

    def similarities(self, query: Array, index: Index, among: Array) -> Array:
        """The cosine of each passage, or 0 where it has no vector."""
        cosines = np.zeros(self._count + 1, np.float32)
        for start in range(0, self._count, _BLOCK):
            block = slice(start, min(start + _BLOCK, self._count))
            np.matmul(self._rows[block].astype(np.float32), query, out=cosines[block])
        cosines[:-1] *= self._scales[: self._count]
        first_rows = self._first_rows_in(index)
        rows = (first_rows - index.first_passages[:-1])[index.owners] + np.arange(len(index.owners))
        return cosines[np.where((among & (first_rows >= 0))[index.owners], rows, self._count)]

    def _first_rows_in(self, index: Index) -> Array:
        if self._aligned is None or self._aligned[0] is not index:
            rows = [self._first_rows.get(digest, -1) for digest in index.digests.tolist()]
            self._aligned = index, np.array(rows, np.intp)
        return self._aligned[1]
