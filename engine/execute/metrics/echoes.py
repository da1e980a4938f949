"""Recognises lines that quote code or report an error, whose numbers are not measurements."""

import re

_FRAME = re.compile(r'[ |]*+File "[^"]*+", line \d')
_WARNING = re.compile(r":\d++: \w*Warning: ")
_QUOTATION = re.compile(
    r"""
      [\w.]*(?:Error|Exception)(?<=\w{6}):\ ++(?![-+]?\.?\d)  # an exception's message
    | \++\ (?:\w+=\S*+$|echo\ |export\ |printf\ )  # a shell under `set -x`
    | >>>\ \w+\ =\ | -++>\ \d++\ \ *+[^\W\d]  # a prompt, or the marked line of a notebook's traceback
    | \s*+(?:def\ \w+\(|(?:el)?if\ .*:$|while\ .*:$|assert\ |raise\ |print\(|self\.\w+\ =\ )
    | \s++return\ [^\W\d]
    | \s++\d++\ \|\ .*;$  # a compiler's excerpt
    """,
    re.VERBOSE,
)
_WARNING_LINES = 5  # a warning's text may take a few lines before its source comes


class EchoFilter:
    def __init__(self) -> None:
        self._frame_indent: int | None = None
        self._warning_lines_left = 0
        self._in_box = False

    def is_echo(self, line: str) -> bool:
        if self._continues_traceback(line):
            return True
        if "Traceback (most recent call last)" in line:
            self._in_box = line.lstrip().startswith(("╭", "┌"))  # as Rich draws it
            return True
        if 'File "' in line and _FRAME.match(line):
            self._frame_indent = _indent(line)
            return True
        if "Warning: " in line and _WARNING.search(line):
            self._warning_lines_left = _WARNING_LINES
            return True
        if self._warning_lines_left:
            self._warning_lines_left -= 1
            if _indent(line) == 2 and ("=" in line or "(" in line):
                self._warning_lines_left = 0
                return True
        return _QUOTATION.match(line) is not None

    def saw_values(self) -> None:
        """Ordinary output has resumed, so the last warning came without its source."""
        self._warning_lines_left = 0

    def _continues_traceback(self, line: str) -> bool:
        if self._in_box:
            self._in_box = line.lstrip().startswith("│")
            return self._in_box
        if self._frame_indent is not None:
            if _indent(line) > self._frame_indent:
                return True
            self._frame_indent = None
        return False


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" |"))  # an exception group draws a bar down its left side
