"""Turns a stream of bytes into plain lines. Where the chunks were cut never changes the lines."""

import re
from collections.abc import Iterator

from autosci.engine.text import printable

LONGEST_LINE = 16_384
_CUT_WINDOW = 256
_END_OF_VALUE = re.compile(rb"\d[,;]?[ \t]|\d[,;](?=\D)|\x08(?=[^\x08])")
_BACKSPACES = re.compile("(\x08+)")
_CURSOR_JUMP = re.compile(r"\x1b\[[\d;]*+[ABEFGH]")


class LineSplitter:
    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, chunk: bytes) -> Iterator[str]:
        *finished, rest = chunk.replace(b"\r", b"\n").split(b"\n")
        if finished:
            finished[0] = bytes(self._unfinished) + finished[0]
            self._unfinished.clear()
        for line in finished:
            if len(line) > LONGEST_LINE:
                yield from self._hold(line)
                yield from self.finish()
            elif line:
                yield from _frames(line)
        yield from self._hold(rest)

    def finish(self) -> list[str]:
        line = bytes(self._unfinished)
        self._unfinished.clear()
        return _frames(line) if line else []

    def _hold(self, part: bytes) -> Iterator[str]:
        """Adds to the unfinished line. An endless one is given out in pieces, cut between two values."""
        held = self._unfinished
        for start in range(0, len(part), LONGEST_LINE):
            held += part[start : start + LONGEST_LINE]
            while len(held) > LONGEST_LINE:
                boundary = _END_OF_VALUE.search(held, LONGEST_LINE - _CUT_WINDOW, LONGEST_LINE)
                cut = boundary.end() if boundary else LONGEST_LINE - _CUT_WINDOW
                piece = bytes(held[:cut])
                del held[:cut]
                yield from _frames(piece)


def _frames(line: bytes) -> list[str]:
    """What a terminal shows of the line. One that is redrawn from its start gives several frames."""
    text = line.decode(errors="replace")
    if text.isprintable():
        return [text]
    frames = []
    for part in _CURSOR_JUMP.split(text.replace("\xa0", " ")):
        first, *edits = _BACKSPACES.split(part)
        shown = printable(first)
        for backspaces, typed in zip(edits[::2], edits[1::2], strict=True):
            if len(backspaces) >= len(shown):
                frames.append(shown)
                shown = printable(typed)
            elif typed:  # a backspace only moves the cursor: what follows it erases
                shown = shown[: -len(backspaces)] + printable(typed)
        frames.append(shown)
    return [frame for frame in frames if frame]
