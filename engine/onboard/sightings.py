"""The metrics that a smoke run has shown so far, each with the line that it stood in. It blocks."""

import math
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from autosci.engine.api.commands.onboarding import SeenMetric
from autosci.engine.execute.metrics.files.survey import metrics_in_files
from autosci.engine.execute.metrics.lines import LineSplitter
from autosci.engine.execute.metrics.names import key_of
from autosci.engine.execute.metrics.reader import LogReader
from autosci.engine.execute.metrics.result_file import ResultFileError, read_result_file
from autosci.engine.execute.watch import RESULT_FILE
from autosci.engine.onboard.guessing import sighting
from autosci.engine.text import one_line
from autosci.store.records import Metric

_CHUNK = 1 << 18
_BETWEEN_SEARCHES, _SHARE_FOR_SEARCHES = 1.5, 0.2
_MOST_SHAPES, _LONGEST_SHAPE = 300, 400
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


class Sightings:
    def __init__(self, folder: Path, metric: Metric, command: str) -> None:
        self._folder, self._metric = folder, metric
        self._reader, self._splitter = LogReader(metric, command), LineSplitter()
        self._offset = 0
        self._lines: dict[str, str] = {}
        """The latest line of each shape, newest last. A log has few shapes, however long it is."""
        self._names: dict[str, list[str]] = {}
        self._in_files: dict[str, SeenMetric] = {}
        self._next_search = 0.0
        self.last_line = ""

    def read(self) -> bool:
        """Takes in more of the log, and says whether still more is waiting."""
        try:
            with (self._folder / "log").open("rb", buffering=0) as log:
                chunk = os.pread(log.fileno(), _CHUNK, self._offset)
        except FileNotFoundError:
            return False
        self._offset += len(chunk)
        self._reader.feed(chunk)
        for line in self._splitter.feed(chunk):
            self._keep(line)
        return len(chunk) == _CHUNK

    def search_files(self, workspace: Path, base: Path) -> None:
        """For metrics in what the script has written. It does nothing if it is called again too soon."""
        if (began := time.monotonic()) < self._next_search:
            return
        self._in_files = {}
        for file in metrics_in_files(workspace, base):
            for label, value in file.values.items():
                name = self._metric.name if key_of(label) == key_of(self._metric.name) else label
                self._in_files.setdefault(key_of(name), sighting(name, f"in {file.path}", value, file.glob))
        self._next_search = began + max(_BETWEEN_SEARCHES, (time.monotonic() - began) / _SHARE_FOR_SEARCHES)

    def finish(self) -> None:
        self._next_search = 0.0
        self._reader.finish()
        for line in self._splitter.finish():
            self._keep(line)

    def _keep(self, line: str) -> None:
        shape = _NUMBER.sub("0", line[-_LONGEST_SHAPE:])
        self._lines.pop(shape, None)
        self._lines[shape] = line
        self.last_line = line if line.strip() else self.last_line
        if len(self._lines) > _MOST_SHAPES:
            oldest = next(iter(self._lines))
            del self._lines[oldest]
            self._names.pop(oldest, None)

    def metrics(self) -> list[SeenMetric]:
        found = {
            name: sighting(name, self._line_of(name, value), value) for name, value in self._reader.metrics.items()
        }
        with suppress(ResultFileError):
            written = read_result_file(self._folder / RESULT_FILE, self._metric) or {}
            finite = {name: value for name, value in written.items() if math.isfinite(value)}
            found |= {name: sighting(name, "written to $AUTOSCI_RESULT", value) for name, value in finite.items()}
        known = set(map(key_of, found))
        return [*found.values(), *(metric for key, metric in self._in_files.items() if key not in known)]

    def _line_of(self, name: str, value: float) -> str:
        for shape, line in reversed(self._lines.items()):
            if name in self._names_in(shape):
                return _around(line, name)
        # A row of a table names nothing.
        rows = (line for line in reversed(self._lines.values()) if value in map(float, _NUMBER.findall(line)))
        return next(rows, "")

    def _names_in(self, shape: str) -> list[str]:
        if shape not in self._names:
            reader = LogReader(self._metric)
            reader.feed(f"{self._lines[shape]}\n".encode())
            self._names[shape] = list(reader.metrics)
        return self._names[shape]


def _around(line: str, name: str) -> str:
    """A long line is cut so that the name is near its start."""
    line = one_line(line, 20_000)
    start = line.rfind(name) - 20
    return f"…{line[start:]}" if start > 20 else line
