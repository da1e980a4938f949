"""A log of any size, read by byte offset. Nothing is indexed, so it opens at once."""

import re
from collections.abc import Callable
from pathlib import Path

_LONGEST_LINE = 4096
_SEARCH_CHUNK = 1 << 22
# A carriage return ends a line too, or a progress bar would be one endless line.
_LINE = re.compile(rb"([^\r\n]{0,%d})(?:\r*\n|\r)?" % _LONGEST_LINE)


class LogFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def size(self) -> int:
        try:
            return self.path.stat().st_size
        except OSError:
            return 0

    def lines(self, offset: int, count: int) -> list[tuple[int, str]]:
        """Up to `count` lines from `offset`, each with its own offset."""
        found: list[tuple[int, str]] = []
        for match in _LINE.finditer(self._read(offset, (count + 1) * (_LONGEST_LINE + 2))):
            if len(found) == count or not match[0]:
                break
            found.append((offset + match.start(), match[1].decode(errors="replace")))
        return found

    def before(self, offset: int, count: int) -> int:
        """The start of the line that lies `count` lines before `offset`."""
        span = 1 << 14
        while True:
            start = max(0, offset - span)
            starts = [start + match.start() for match in _LINE.finditer(self._read(start, offset - start)) if match[0]]
            # The first of them may be the middle of a line.
            if len(starts) > count or start == 0:
                return starts[-count:][0] if starts and count else offset
            span *= 4

    def find(self, text: str, offset: int, backwards: bool, abandoned: Callable[[], bool]) -> int | None:
        """The start of the nearest line that holds `text`, from `offset`. ASCII letters match in either case."""
        needle, size = text.encode().lower(), self.size
        starts = (
            range(offset - _SEARCH_CHUNK, -_SEARCH_CHUNK, -_SEARCH_CHUNK)
            if backwards
            else range(offset, size, _SEARCH_CHUNK)
        )
        for start in starts:
            if abandoned():
                break
            first = max(0, start)
            chunk = self._read(first, start + _SEARCH_CHUNK + len(needle) - 1 - first).lower()
            if (position := chunk.rfind(needle) if backwards else chunk.find(needle)) >= 0:
                return self.before(first + position + 1, 1)
        return None

    def _read(self, offset: int, size: int) -> bytes:
        try:
            with self.path.open("rb") as file:
                file.seek(offset)
                return file.read(size)
        except OSError:
            return b""
