"""Follows one file, which may be added to, replaced or written anew at any time."""

import os
from collections.abc import Iterable
from pathlib import Path

from autosci.engine import text
from autosci.engine.execute.metrics.files.finding import opened
from autosci.engine.execute.metrics.files.formats import HEAD, LARGEST, Format, decoder_for, format_of
from autosci.engine.execute.metrics.files.rows import Decoder, Flattener, Keys, Row, Unreadable
from autosci.engine.execute.metrics.files.staleness import Earlier, checksum_of
from autosci.engine.execute.metrics.files.text_formats import parse_json
from autosci.engine.execute.metrics.names import LONGEST_NAME, Name, Namer
from autosci.engine.execute.metrics.pairs import Reading
from autosci.engine.execute.metrics.tally import Tally
from autosci.store.records import Metric

_CHUNK = 1 << 18
_MOST_NAMES_KEPT = 4096


class FollowedFile:
    def __init__(self, root: Path, path: str, metric: Metric, earlier: Earlier | None) -> None:
        self.path = path
        self.format: Format | None = None
        self.tally = Tally(metric)
        self.only_row: list[Reading] | None = []
        """None once there are several."""
        self.problem: str | None = None
        self.modified = 0
        self._root, self._metric, self._earlier = root, metric, earlier
        self._namer = Namer(metric.name)
        self._names: dict[Keys, Name] = {}
        self._decoder: Decoder | None = None
        self._seen: tuple[int, int, int] | None = None
        self._offset = self._checksum = self._old_bytes = 0

    def is_behind(self, status: os.stat_result) -> bool:
        has_more = self._decoder is not None and self._offset < status.st_size
        return has_more or self._seen != _stamp(status)

    def read(self) -> bool:
        """One chunk, or a whole JSON document. Tells whether there is more. Blocks."""
        try:
            with opened(self._root, self.path) as descriptor:
                return self._read(descriptor, os.fstat(descriptor))
        except Unreadable as error:
            self.problem, self._decoder = f"{self.path} {error}", None
            return False

    def finish(self) -> None:
        try:
            self._record(self._decoder.finish() if self._decoder else ())
        except Unreadable as error:
            self.problem = f"{self.path} {error}"

    def _read(self, descriptor: int, status: os.stat_result) -> bool:
        size, seen, self._seen, self.modified = status.st_size, self._seen, _stamp(status), status.st_mtime_ns
        if seen != self._seen:
            has_grown = self._decoder and seen and seen[0] == status.st_ino and size > seen[1]
            if not (has_grown and checksum_of(descriptor, self._offset) == self._checksum):
                self._start_again(descriptor, size)
        if not self._decoder:
            return False
        self._check_size(size)
        is_old = self._offset < self._old_bytes  # but a header in it is needed
        chunk = os.pread(descriptor, min(_CHUNK, (self._old_bytes if is_old else size) - self._offset), self._offset)
        self._offset += len(chunk)
        self._checksum = checksum_of(descriptor, self._offset)
        rows = list(self._decoder.feed(chunk))
        if not is_old:
            self._record(rows)
        elif self._offset == self._old_bytes and self.format in ("CSV", "JSON Lines"):
            list(self._decoder.feed(b"\n"))  # its last line is old too, even if that had no end
        return bool(chunk) and self._offset < size

    def _start_again(self, descriptor: int, size: int) -> None:
        """Where this fails, as in the midst of a write, the values from before stay on show."""
        self.format = format_of(self.path, os.pread(descriptor, HEAD, 0))
        if not size or not self.format:
            raise Unreadable("is not JSON, JSON Lines, CSV, TensorBoard events or a wandb run" if size else "is empty")
        self._check_size(size)
        was_added_to = self._earlier is not None and self._earlier.was_added_to(descriptor, size)
        rows = self._document(descriptor, size, was_added_to)
        self.tally, self.only_row, self.problem = Tally(self._metric), [], None
        self._decoder = decoder_for(self.format, self.path) if rows is None else None
        self._offset, self._old_bytes = 0, self._earlier.size if self._earlier and was_added_to else 0
        self._record(rows or ())

    def _document(self, descriptor: int, size: int, was_added_to: bool) -> list[Row] | None:
        is_one_line = self.format == "JSON Lines" and size <= HEAD and not was_added_to
        if self.format != "JSON" and not (is_one_line and b"\n" not in os.pread(descriptor, size, 0).strip()):
            return None
        rows = list(Flattener().rows(parse_json(os.pread(descriptor, size, 0))))
        return self._earlier.without_old_values(rows) if self._earlier else rows

    def _check_size(self, size: int) -> None:
        if self.format and size > LARGEST[self.format]:
            raise Unreadable(f"is over {text.size(LARGEST[self.format])}, the most that is read of {self.format}")

    def _record(self, rows: Iterable[Row]) -> None:
        for row in rows:
            readings = [(self._names.get(keys) or self._name(keys), value, spelt) for keys, value, spelt in row]
            self.only_row = readings if self.only_row == [] else None
            self.tally.record(readings, in_file=True)

    def _name(self, keys: Keys) -> Name:
        if len(self._names) >= _MOST_NAMES_KEPT:
            self._names.clear()
        name = self._names[keys] = self._namer.nested([text.one_line(key, LONGEST_NAME) for key in keys])
        return name


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
