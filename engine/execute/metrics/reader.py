"""Reads metrics from a log while it grows."""

import re
from collections.abc import Iterable

from autosci.engine.execute.metrics.columns import ColumnReader
from autosci.engine.execute.metrics.echoes import EchoFilter
from autosci.engine.execute.metrics.lines import LineSplitter
from autosci.engine.execute.metrics.names import Namer
from autosci.engine.execute.metrics.pairs import PairScanner
from autosci.engine.execute.metrics.tally import Tally
from autosci.store.records import Metric

_PROGRESS_BAR = re.compile(r"%\||it/s|s/it|━━|\[=*+>?\.++\]")


class LogReader(Tally):
    """Takes a log in chunks of any size."""

    def __init__(self, metric: Metric) -> None:
        super().__init__(metric)
        namer = Namer(metric.name)
        self._lines = LineSplitter()
        self._echoes = EchoFilter()
        self._pairs = PairScanner(metric.name, namer)
        self._columns = ColumnReader(namer)

    def feed(self, chunk: bytes) -> None:
        self._read(self._lines.feed(chunk))

    def finish(self) -> None:
        """The log has ended: reads its last line, if that had no end."""
        self._read(self._lines.finish())
        super().finish()

    def _read(self, lines: Iterable[str]) -> None:
        for line in lines:
            if self._echoes.is_echo(line):
                continue
            self._alarms.notice_phase(line)
            if readings := self._columns.row(line) or self._pairs.scan(line):
                self._echoes.saw_values()
                self.record(readings, in_bar=_PROGRESS_BAR.search(line) is not None)
            else:
                self._columns.consider_header(line)
