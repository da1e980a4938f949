"""Reads tables that name their columns once and then print rows of numbers."""

import re

from autosci.engine.execute.metrics import vocabulary
from autosci.engine.execute.metrics.names import Fit, Name, Namer
from autosci.engine.execute.metrics.numerals import NUMBER, to_float
from autosci.engine.execute.metrics.pairs import WORD, Reading

_DELIMITER = re.compile(r"[|│┃║,;\t]")
_BORDER = re.compile(r"^[|│┃║]|[|│┃║]$")
_GAP = re.compile(r"  +")
_TITLE = re.compile(rf"{WORD}(?>(?: {WORD}){{0,2}})(?: ?\([^()]{{1,12}}\))?")
_VALUE = re.compile(rf"({NUMBER})%?")
_LONGEST_HEADER = 400
_LINES_BEFORE_FIRST_ROW = 3


class ColumnReader:
    """Follows only a table that has the target among its columns, since prose can pass for a header."""

    def __init__(self, namer: Namer) -> None:
        self._namer = namer
        self._hint = namer.target_key[:2]
        self._columns: list[Name] = []
        self._patience: int | None = None

    def row(self, line: str) -> list[Reading]:
        """The line's values, if it is a row of the current table."""
        if not self._columns:
            return []
        cells = _cells(line) if _DELIMITER.search(line) else line.split()
        if len(cells) == len(self._columns):
            values = [_VALUE.fullmatch(cell) for cell in cells]
            readings = [
                (name, to_float(value[1]), value[1]) for name, value in zip(self._columns, values, strict=True) if value
            ]
            words = sum(cell[:1].isalpha() and not value for cell, value in zip(cells, values, strict=True))
            # `epoch 3 loss 0.4` is no row, though a row may have one label.
            if readings and words <= 1 and not any("=" in cell or cell.endswith(":") for cell in cells):
                self._patience = None
                return readings
        if self._patience is not None:
            self._patience -= 1
            if not self._patience:
                self._columns = []
        return []

    def consider_header(self, line: str) -> None:
        if len(line) > _LONGEST_HEADER or self._hint not in line.lower():
            return
        spaced = [_GAP.split(line.strip()), line.split()]
        for titles in [_cells(line)] if _DELIMITER.search(line) else spaced:
            if len(titles) < 3 - any(title.lower() in vocabulary.COUNTERS for title in titles):
                continue
            if not all(_TITLE.fullmatch(title) and title.lower() not in vocabulary.PROSE for title in titles):
                continue
            columns = [self._namer.nested([title]) for title in titles]
            if any(column.fit == Fit.EXACT for column in columns):
                self._columns, self._patience = columns, _LINES_BEFORE_FIRST_ROW
                return


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _DELIMITER.split(_BORDER.sub("", line.strip(" ")))]
