"""Tells what a command wrote from what was there before it. All of it blocks."""

import json
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path

from autosci.engine.execute.metrics.files.finding import Place, find, opened
from autosci.engine.execute.metrics.files.formats import HEAD, format_of
from autosci.engine.execute.metrics.files.rows import Flattener, Keys, Row, Unreadable
from autosci.engine.execute.metrics.files.text_formats import LARGEST_DOCUMENT, parse_json
from autosci.engine.sandbox.job_folder import read_record

NOTE = "metric-files.json"
_CLOCK_SKEW = 600 * 10**9  # between the nodes of a cluster


@dataclass(frozen=True)
class Earlier:
    """A file as it was before the command."""

    size: int
    modified: int
    checksum: int
    values: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """For JSON: how many values each name had, and their checksum."""

    def was_added_to(self, descriptor: int, size: int) -> bool:
        return size > self.size and checksum_of(descriptor, self.size) == self.checksum

    def without_old_values(self, rows: list[Row]) -> list[Row]:
        """For a script that loads its history, adds to it, and writes it back."""
        lengths = Counter(_label(keys) for row in rows for keys, *_ in row)
        starts = _summed(rows, {label: count for label, (count, _) in self.values.items()})
        old = {label: count for label, (count, crc) in self.values.items() if starts.get(label) == (count, crc)}
        if not any(lengths[label] > count for label, count in old.items()):
            return rows

        def is_new(keys: Keys) -> bool:
            label = _label(keys)
            old[label] = old.get(label, 0) - 1
            return old[label] < 0

        return [kept for row in rows if (kept := [value for value in row if is_new(value[0])])]


def note_stale_files(place: Place, glob: str | None, folder: Path) -> None:
    """Once the workspace is ready. It holds more than the base: a node's changes, or what `run` handed over."""
    if glob is None:
        return
    ours = [
        path for path, now in find(place.workspace, glob).files.items() if _stamp_in(place.base, path) != _stamp(now)
    ]
    files = {path: astuple(earlier) for path in ours if (earlier := _earlier(place.workspace, path))}
    os.utime(place.workspace)  # to read the clock of its disk
    (folder / NOTE).write_text(json.dumps({"began": place.workspace.stat().st_mtime_ns, "files": files}))


class Staleness:
    def __init__(self, place: Place, folder: Path | None) -> None:
        """`folder` is the one that `note_stale_files` was given."""
        note = read_record(str(folder / NOTE)) if folder else {}
        self._base, self._began = place.base, note.get("began", 0)
        self._noted = {path: Earlier(*noted) for path, noted in note.get("files", {}).items()}

    def is_stale(self, path: str, status: os.stat_result) -> bool:
        noted = self._noted.get(path)
        before = (noted.size, noted.modified) if noted else _stamp_in(self._base, path)
        # An old file that was moved, or copied with its times, is as stale as it was.
        return before == _stamp(status) or status.st_mtime_ns + _CLOCK_SKEW < self._began

    def earlier(self, path: str) -> Earlier | None:
        return self._noted.get(path) or (_earlier(self._base, path) if self._base else None)


def checksum_of(descriptor: int, size: int) -> int:
    """Of the first `size` bytes, by their two ends."""
    length = min(size, HEAD)
    return zlib.crc32(os.pread(descriptor, length, 0) + os.pread(descriptor, length, size - length))


def _earlier(root: Path, path: str) -> Earlier | None:
    with suppress(Unreadable), opened(root, path) as descriptor:
        size, modified = _stamp(os.fstat(descriptor))
        values = {}
        if size <= LARGEST_DOCUMENT and format_of(path, os.pread(descriptor, HEAD, 0)) in ("JSON", "JSON Lines"):
            with suppress(Unreadable):
                values = _summed(Flattener().rows(parse_json(os.pread(descriptor, size, 0))), None)
        return Earlier(size, modified, checksum_of(descriptor, size), values)
    return None


def _summed(rows: Iterable[Row], limits: Mapping[str, int] | None) -> dict[str, tuple[int, int]]:
    sums: dict[str, tuple[int, int]] = {}
    for keys, value, _ in (value for row in rows for value in row):
        count, crc = sums.get(label := _label(keys), (0, 0))
        if limits is None or count < limits.get(label, 0):
            sums[label] = count + 1, zlib.crc32(value.hex().encode(), crc)
    return sums


def _label(keys: Keys) -> str:
    return "\n".join(keys)


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _stamp_in(base: Path | None, path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        return _stamp((base / path).stat()) if base else None
    return None
