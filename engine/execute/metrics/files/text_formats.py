"""JSON, JSON Lines, and CSV with any of the usual delimiters."""

import codecs
import csv
import json
import re
from collections.abc import Iterator
from typing import Any

from autosci.engine.execute.metrics.files.rows import Flattener, Row, Unreadable, numeral_in

LARGEST_DOCUMENT = 16 << 20
_LONGEST_LINE = 4 << 20
_LINES_BEFORE_HEADER = 20
_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d+,\d+(?:[eE][-+]?\d+)?\s*%?")


def parse_json(content: bytes | str) -> Any:
    try:
        return json.loads(content, parse_int=float)  # given bytes, it allows for a BOM
    except json.JSONDecodeError as error:
        raise Unreadable(f"is not valid JSON ({error.msg}: line {error.lineno}, column {error.colno})") from None
    except UnicodeDecodeError:
        raise Unreadable("is not UTF-8 text") from None
    except RecursionError:
        raise Unreadable("is nested too deeply") from None


class _Lines:
    """A bad line is passed over if a good one follows. At the end it would hide the last value, so it is an error."""

    def __init__(self) -> None:
        self._unfinished = b""
        self._number = 0
        self._flaw: str | None = None
        self._flattener = Flattener()

    def feed(self, chunk: bytes) -> Iterator[Row]:
        lines = (self._unfinished + chunk).splitlines(keepends=True)
        self._unfinished = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
        for line in lines:
            yield from self._take(line)
        if len(self._unfinished) > _LONGEST_LINE:
            raise Unreadable("has a line of over 4 MB")

    def finish(self) -> Iterator[Row]:
        line, self._unfinished = self._unfinished, b""
        yield from self._take(line)
        if self._flaw:
            raise Unreadable(self._flaw)

    def _take(self, line: bytes) -> Iterator[Row]:
        self._number += 1
        text = line.removeprefix(codecs.BOM_UTF8).decode(errors="replace").rstrip("\r\n")
        if text.strip() and not text.startswith("#") and (record := self._record(text)) is not None:
            self._flaw = None
            yield from self._flattener.rows(record)

    def _record(self, line: str) -> Any:
        raise NotImplementedError


class JsonLines(_Lines):
    def _record(self, line: str) -> Any:
        try:
            return parse_json(line)
        except Unreadable:
            self._flaw = f"is cut off or damaged: line {self._number} is not valid JSON"
            return None


class Table(_Lines):
    def __init__(self) -> None:
        super().__init__()
        self._columns: list[str] = []
        self._delimiter = ","
        self._has_rows = False
        self._open_quote = ""

    def _record(self, line: str) -> dict[str, str] | None:
        line, self._open_quote = self._open_quote + line, ""
        if line.count('"') % 2 and re.search(r'(?:^|[,;\t])"', line) and len(line) < csv.field_size_limit():
            self._open_quote, self._flaw = f"{line} ", f"is cut off: a quote is still open at line {self._number}"
            return None
        cells = self._cells(line, self._delimiter)
        if not self._has_rows and self._take_header(line):
            return None
        if not any(cells) or cells == self._columns:  # a script that appends may repeat the header
            self._flaw = None
            return None
        if len(cells) < len(self._columns) or any(cells[len(self._columns) :]):
            counts = f"{len(cells)} cells under a header of {len(self._columns)}"
            self._flaw = f"is cut off or damaged: line {self._number} has {counts}"
            self._flaw = self._flaw if self._columns else "has no header that names its columns"
            return None
        self._has_rows = True
        if self._delimiter != ",":
            cells = [cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in cells]
        return {column: cell for column, cell in zip(self._columns, cells, strict=False) if column and cell}

    def _take_header(self, line: str) -> bool:
        """It is the last line without numbers before the first row, so that a title does no harm."""
        delimiter = max("\t;,|", key=line.count) if re.search("[\t;,|]", line) else ","
        cells = self._cells(line, delimiter)
        while cells and not cells[-1]:
            cells.pop()
        numbers = sum(bool(numeral_in(cell) or _DECIMAL_COMMA.fullmatch(cell)) for cell in cells)
        is_wider = len(cells) > len(self._columns) and numbers < len(cells) / 2
        if self._number > _LINES_BEFORE_HEADER or not (is_wider or (not numbers and len(cells) == len(self._columns))):
            return False
        self._columns, self._delimiter = cells, delimiter
        return True

    def _cells(self, line: str, delimiter: str) -> list[str]:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if '"' in line else None
        except csv.Error as error:
            raise Unreadable(f"is not valid CSV at line {self._number}: {error}") from None
        return [cell.strip() for cell in cells or line.split(delimiter)]
