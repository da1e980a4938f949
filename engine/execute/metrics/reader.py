"""Reads metrics from a log while it grows."""

import re
from collections import defaultdict
from collections.abc import Iterable

from autosci.engine.execute.metrics.columns import ColumnReader
from autosci.engine.execute.metrics.echoes import EchoFilter
from autosci.engine.execute.metrics.lines import LineSplitter
from autosci.engine.execute.metrics.names import Fit, Namer
from autosci.engine.execute.metrics.pairs import PairScanner, Reading
from autosci.engine.execute.metrics.ranks import Piece, RankSplitter
from autosci.engine.execute.metrics.tally import Tally
from autosci.store.records import Metric

_PROGRESS_BAR = re.compile(r"%\||it/s|s/it|━━|\[=*+>?\.++\]")
_MOST_RANKS = 1024
_LINES_AWAITING_RANK_ZERO = 500


class LogReader(Tally):
    """Takes a log in chunks of any size. Of a distributed job it reads rank 0, and what carries no rank."""

    def __init__(self, metric: Metric, command: str = "") -> None:
        super().__init__(metric)
        namer = Namer(metric.name)
        self._lines = LineSplitter()
        self._ranks = RankSplitter(metric.name, command)
        self._echoes: defaultdict[int, EchoFilter] = defaultdict(EchoFilter)
        self._pairs = PairScanner(metric.name, namer)
        self._columns = ColumnReader(namer)
        self._other: tuple[int, Tally] | None = None
        """The lowest other rank that has printed the metric."""
        self._has_rank_zero = False
        self._without_mentions: Tally | None = None
        """All but the lines with a `rank=1`, until a rank 0 shows that this is what they meant."""
        self._lines_awaited = 0

    def feed(self, chunk: bytes) -> None:
        self._read(self._lines.feed(chunk))

    def finish(self) -> None:
        """The log has ended: reads its last line, if that had no end."""
        self._read(self._lines.finish())
        if self._other and self._other[1].best_fit > self.best_fit and not self.alarm:
            self.become(self._other[1])  # in a pipeline, only the last rank knows the loss
        super().finish()

    def _read(self, lines: Iterable[str]) -> None:
        for piece in (piece for line in lines for piece in self._ranks.split(line)):
            echoes = self._echoes[(piece.rank or 0) % _MOST_RANKS if piece.is_certain else 0]
            if echoes.is_echo(piece.text):
                continue
            if piece.rank == 0 and not piece.is_certain:
                self._notice_rank_zero()
            if piece.rank and (piece.is_certain or self._has_rank_zero):
                self._read_other(piece.rank, piece.text)
                continue
            self._alarms.notice_phase(piece.text)
            if readings := self._columns.row(piece.text) or self._pairs.scan(piece.text):
                echoes.saw_values()
                self._take(piece, readings, in_bar=_PROGRESS_BAR.search(piece.text) is not None)
            else:
                self._columns.consider_header(piece.text)

    def _take(self, piece: Piece, readings: list[Reading], in_bar: bool) -> None:
        if piece.rank and not self._lines_awaited:
            self._without_mentions = self.copy()
        if self._without_mentions:
            self._lines_awaited += 1
            if self._lines_awaited > _LINES_AWAITING_RANK_ZERO:
                self._without_mentions = None
            elif not piece.rank:
                self._without_mentions.record(readings, in_bar)
        self.record(readings, in_bar)

    def _notice_rank_zero(self) -> None:
        self._has_rank_zero = True
        if self._without_mentions:
            self.become(self._without_mentions)
            self._without_mentions = None

    def _read_other(self, rank: int, line: str) -> None:
        if self.best_fit == Fit.EXACT or (self._other and rank > self._other[0]):
            return
        readings = self._pairs.scan(line)
        if (not self._other or rank < self._other[0]) and any(name.fit for name, *_ in readings):
            self._other = rank, Tally(self._metric)
        if self._other and rank == self._other[0]:
            self._other[1].record(readings, in_bar=_PROGRESS_BAR.search(line) is not None)
