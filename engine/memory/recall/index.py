"""The keyword index at one moment: BM25 over passages. A document in a later segment replaces its earlier self.

DuckDB's full-text index is a download, must be made again after each write, and counts what the searcher may not see.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from autosci.engine.memory.recall.segment import Array, Segment, merged, numbered
from autosci.engine.memory.recall.words import key_of

_K1, _B = 1.2, 0.75
_LARGEST_SEGMENT = 16_384
"""Passages. Beyond it a merge would take long, and save a search little."""


class Index:
    """Documents and passages are numbered across the segments. It never changes, so any thread may read it."""

    def __init__(self, segments: Sequence[Segment] = (), alive: Sequence[Array] | None = None) -> None:
        self.segments, self._alive = tuple(segments), list(alive or _latest(segments))
        self.through = segments[-1].through if segments else 0
        self._first_documents = np.cumsum([0, *(len(segment.ids) for segment in segments)])
        self._first_passages = np.cumsum([0, *(segment.size for segment in segments)])

    def with_segment(self, new: Segment) -> "Index":
        """Small segments merge as a binary counter carries, so each passage is rewritten only a few times."""
        parts = [
            (segment, alive & ~np.isin(segment.keys, new.keys))
            for segment, alive in zip(self.segments, self._alive, strict=True)
        ]
        parts = [part if 2 * part[1].sum() >= len(part[1]) else _whole(merged([part])) for part in parts]
        parts = [*(part for part in parts if part[0].size), _whole(new)]
        while len(parts) > 1:
            before, last = parts[-2][0].size, parts[-1][0].size
            if before > 2 * last or before + last > _LARGEST_SEGMENT:
                break
            parts[-2:] = [_whole(merged(parts[-2:]))]
        return Index([segment for segment, _ in parts], [alive for _, alive in parts])

    @cached_property
    def keys(self) -> Array:
        return _joined([segment.keys for segment in self.segments], np.int64)

    @cached_property
    def digests(self) -> Array:
        return _joined([segment.digests for segment in self.segments], np.int64)

    @cached_property
    def weights(self) -> Array:
        return _joined([segment.weights for segment in self.segments], np.float32)

    @cached_property
    def owners(self) -> Array:
        """Each passage's document."""
        return _joined([s.owners + first for s, first in zip(self.segments, self._first_documents, strict=False)])

    @cached_property
    def first_passages(self) -> Array:
        """Of each document, and then the number of passages."""
        return np.searchsorted(self.owners, np.arange(len(self.keys) + 1))

    def id_of(self, document: int) -> str:
        part = int(np.searchsorted(self._first_documents, document, side="right")) - 1
        return self.segments[part].ids[document - int(self._first_documents[part])]

    def numbers_of(self, ids: Sequence[str], among: Array) -> dict[str, int]:
        wanted = {key_of(one): one for one in ids}
        found = np.flatnonzero(np.isin(self.keys, np.array(list(wanted), np.int64)) & among)
        return {wanted[int(self.keys[number])]: number for number in found.tolist()}

    def where(self, allows: Callable[[str], bool]) -> Array:
        """A mask of the current documents whose group it allows."""
        names, groups, alive = self._groups
        mask: Array = np.array([allows(name) for name in names], bool)[groups] & alive
        return mask

    def scores(self, query: Mapping[int, float], among: Array) -> Array:
        """For each passage. The statistics too come only from `among`, so what is hidden has no effect at all."""
        counted = among[self.owners]
        scores, total = np.zeros(len(counted), np.float32), int(counted.sum())
        if not total:
            return scores
        damping = _K1 * (1 - _B + _B * self._lengths / max(1.0, float(self._lengths[counted].mean())))
        for weight, (passages, counts) in zip(query.values(), self._postings(list(query)), strict=True):
            holders = int(counted[passages].sum())
            rarity = float(np.log1p((total - holders + 0.5) / (holders + 0.5)))
            scores[passages] += weight * rarity * (_K1 + 1) * counts / (counts + damping[passages])
        scores[~counted] = 0
        return scores

    def peaks(self, scores: Array) -> Array:
        """For each document, the score of its best passage."""
        return np.maximum.reduceat(scores, self.first_passages[:-1]) if len(scores) else scores

    def of_document(self, scores: Array, document: int) -> Array:
        return scores[self.first_passages[document] : self.first_passages[document + 1]]

    @cached_property
    def _lengths(self) -> Array:
        return _joined([segment.lengths for segment in self.segments], np.float32)

    @cached_property
    def _groups(self) -> tuple[list[str], Array, Array]:
        names, numbers = numbered(name for segment in self.segments for name in segment.group_names)
        firsts = np.cumsum([0, *(len(segment.group_names) for segment in self.segments)])
        groups = [numbers[segment.groups + first] for segment, first in zip(self.segments, firsts, strict=False)]
        return names, _joined(groups), _joined(self._alive, bool)

    def _postings(self, terms: list[int]) -> list[tuple[Array, Array]]:
        wanted = np.array(terms, np.int64)
        found: list[tuple[list[Array], list[Array]]] = [([], []) for _ in terms]
        for segment, first in zip(self.segments, self._first_passages, strict=False):
            starts, ends = (segment.offsets[np.searchsorted(segment.terms, wanted, side)] for side in ("left", "right"))
            for (passages, counts), start, end in zip(found, starts.tolist(), ends.tolist(), strict=True):
                if start < end:
                    passages.append(segment.passages[start:end].astype(np.intp) + first)
                    counts.append(segment.counts[start:end])
        return [(_joined(passages), _joined(counts, np.float32)) for passages, counts in found]


def leaders(scores: Array, count: int) -> list[int]:
    """The places of the highest scores above 0, highest first, and among equals the latest."""
    found = np.flatnonzero(scores > 0)
    if len(found) > count:
        found = found[scores[found] >= np.partition(scores[found], -count)[-count]]
    return list(found[np.lexsort((-found, -scores[found]))][:count].tolist())


def _joined(arrays: Sequence[Array], kind: type = np.intp) -> Array:
    return np.concatenate(arrays, dtype=kind) if arrays else np.zeros(0, kind)


def _whole(segment: Segment) -> tuple[Segment, Array]:
    return segment, np.ones(len(segment.ids), bool)


def _latest(segments: Sequence[Segment]) -> list[Array]:
    if not segments:
        return []
    keys = np.concatenate([segment.keys for segment in segments])
    alive = np.zeros(len(keys), bool)
    alive[len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]] = True
    return np.split(alive, np.cumsum([len(segment.ids) for segment in segments])[:-1])
