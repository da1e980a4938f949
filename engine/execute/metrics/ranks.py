"""Tells which rank of a distributed job printed what."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from autosci.engine.execute.metrics.names import parts_of

_LABEL = re.compile(
    r"\[(?:(?:global|local)[ _])?(?:rank|default)[ :=_]{0,2}(\d{1,6})(?:/\d{1,6})?\](?P<colon>:)? ?", re.IGNORECASE
)
_MENTION = re.compile(
    r"""(?<![^\W\d])(?:(?:global|local)_)?rank["']?(?: ?[:=] ?| |)(\d{1,6})(?!\d|\.\d)""", re.IGNORECASE
)
_SRUN_LABEL = re.compile(r" {0,5}(\d{1,6}): ")
_LABELLING_SRUN = re.compile(r"\bsrun\b[^;&|]*\s(?:-u?lu?|--label)(?!\S)|\bSLURM_LABELIO=")


class Piece(NamedTuple):
    text: str
    rank: int | None
    is_certain: bool = True
    """`rank=8` may as well be a setting."""


class RankSplitter:
    def __init__(self, target: str, command: str) -> None:
        # Without srun, `1: loss 0.4` is far more likely to be an epoch.
        self._has_srun_labels = _LABELLING_SRUN.search(command) is not None
        self._heeds_mentions = "rank" not in parts_of(target)

    def split(self, line: str) -> list[Piece]:
        """Several pieces, where one rank's line ran into another's."""
        rank = None
        if self._has_srun_labels and (label := _SRUN_LABEL.match(line)):
            line, rank = line[label.end() :], int(label[1]) or None  # task 0 may be a launcher with ranks of its own
        if not ("ank" in line or "ANK" in line or "[default" in line):
            return [Piece(line, rank)] if line else []
        pieces: list[Piece] = []
        for piece in _by_labels(line, rank):
            pieces += _by_mentions(piece.text) if piece.rank is None and self._heeds_mentions else [piece]
        return [piece for piece in pieces if piece.text.strip()]


def _by_labels(line: str, rank: int | None) -> Iterator[Piece]:
    text, at = "", 0
    for label in _LABEL.finditer(line):
        text += line[at : label.start()]
        # A label within or after a line's text is that line's, unless it was printed right behind it.
        if label["colon"] or rank is not None or (label.end() < len(line) and not text.endswith(" ")):
            yield Piece(text, rank)
            text = ""
        rank, at = int(label[1]), label.end()
    yield Piece(text + line[at:], rank)


def _by_mentions(line: str) -> Iterator[Piece]:
    start, rank = 0, None
    for mention in _MENTION.finditer(line):
        if rank is not None or line[mention.start() - 1 : mention.start()].isdigit():
            yield Piece(line[start : mention.start()], rank, rank is None)
            start = mention.start()
        rank = int(mention[1])
        if line[mention.end() : mention.end() + 1].isalpha():  # it ended its line, and the next one follows
            yield Piece(line[start : mention.end()], rank, False)
            start, rank = mention.end(), None
    yield Piece(line[start:], rank, rank is None)
