"""Reads the `results.tsv` of an autoresearch session, as an agent or a spreadsheet has saved it. It blocks."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.project.formats.recognised import decoded
from autosci.engine.text import one_line, storable

FILE_NAME = "results.tsv"

_LARGEST, _MOST_ROWS, _MOST_COLUMNS = 8_000_000, 10_000, 64
_USUAL_HEADER = ["commit", "val_bpb", "memory_gb", "status", "description"]
_STATUSES = {
    "keep": re.compile(r"keep|kept|baseline|best"),
    "crash": re.compile(r"crash|fail|error|oom|time[ _-]?out|diverge"),
    "discard": re.compile(r"discard|revert|reject"),
}
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_HEADER = re.compile(r'^[#" \ufeff]*commit\b.{0,300}\bstatus\b', re.IGNORECASE | re.MULTILINE)
_EXPECTED = f"Its first line should name the columns: {', '.join(_USUAL_HEADER)}"

_Cells = tuple[int, list[str]]
"""With the number of their line."""


@dataclass(frozen=True)
class Row:
    line: int
    commit: str
    status: str
    """`keep`, `discard` or `crash`, or else the file's own word."""
    description: str
    value: float | None
    others: dict[str, float]


@dataclass(frozen=True)
class Table:
    metric: str
    rows: Sequence[Row]


def is_table(file: Path) -> bool:
    """Anything else is taken for an exported run."""
    try:
        with file.open("rb") as opened:
            start = opened.read(400)
    except OSError:
        return False
    is_named_so = file.suffix.lower() in (".tsv", ".csv", ".tab")
    has_header = re.search(r"(?i)\bcommit\b.*\bstatus\b", decoded(start))
    return not start.startswith(b"PK") and bool(is_named_so or has_header)


def read_table(file: Path) -> Table:
    try:
        with file.open("rb") as opened:
            content = opened.read(_LARGEST + 1)
        if len(content) > _LARGEST:
            raise ValueError(f"it is larger than {_LARGEST // 10**6} MB")
        return _parse(decoded(content))
    except (OSError, ValueError) as error:
        problem = error.strerror if isinstance(error, OSError) else error
        raise UsageError(f"Cannot import {storable(str(file))}: {problem}.") from error


def _parse(text: str) -> Table:
    """Raises ValueError, with words for the user."""
    if "\0" in text:
        raise ValueError("it is not text. Save it as tab-separated text, in UTF-8")
    records = list(_records(text.replace("\r\n", "\n").replace("\r", "\n")))
    if not records:
        raise ValueError("it is empty")
    first = _names(records[0][1])
    has_header = "status" in first
    if not has_header and not (len(first) > 3 and _status_of(first[3]) in _STATUSES):
        raise ValueError(f"it has no column named status. {_EXPECTED}")
    header = first if has_header else _USUAL_HEADER
    # Sessions that were joined into one file each bring their header.
    body = [(line, cells) for line, cells in records if _names(cells) != header]
    if not body:
        raise ValueError("it has a header, and no experiment yet")
    if len(body) > _MOST_ROWS or len(header) > _MOST_COLUMNS:
        raise ValueError(f"it has more than {_MOST_ROWS:,} rows or {_MOST_COLUMNS} columns")
    metric = _metric_in(header)
    return Table(metric, [_row(line, cells, header, metric) for line, cells in body])


def _names(cells: Sequence[str]) -> list[str]:
    return [one_line(cell.lstrip("#\ufeff"), 60).lower().replace(" ", "_") for cell in cells]


def _metric_in(header: Sequence[str]) -> str:
    """In a fork for another task, it is the first number after the commit."""
    after_commit = header[header.index("commit") + 1 :] if "commit" in header else header
    names = [name for name in after_commit if name not in ("", "status", "description", "memory_gb")]
    if "val_bpb" not in header and not names:
        raise ValueError(f"it has no column with a metric. {_EXPECTED}")
    return "val_bpb" if "val_bpb" in header else names[0]


def _records(text: str) -> Iterator[_Cells]:
    text = re.sub(r'(?mi)^\ufeff?"?sep=.?"?$|^#(?!\s*commit\b).*|^```.*', "", text)
    if header := _HEADER.search(text, 0, 4000):  # a title may stand above it
        text = "\n" * text.count("\n", 0, header.start()) + text[header.start() :]
    first = next((line for line in text.split("\n") if line.strip()), "")
    delimiter = max("\t;,", key=first.count)
    if delimiter in first:
        records = _quoted(text, delimiter) or _line_by_line(text, delimiter)
    else:
        records = [(number, [line]) for number, line in enumerate(text.split("\n"), start=1)]
    width = 0
    for line, cells in records:
        while cells and not cells[-1].strip():
            cells.pop()
        if len(cells) == 1:  # `echo` has left \t as it is, or an editor has made spaces of the tabs
            cells = cells[0].split("\\t") if "\\t" in cells[0] else cells[0].split(None, width - 1 if width else -1)
        if width and len(cells) > width:  # the delimiter within a description
            cells = [*cells[: width - 1], delimiter.join(cells[width - 1 :])]
        if cells:
            width = width or max(len(cells), 0 if "status" in _names(cells) else len(_USUAL_HEADER))
            yield line, [cell.strip() for cell in cells]


def _quoted(text: str, delimiter: str) -> list[_Cells] | None:
    """As a spreadsheet quotes. None where a quote is only part of a description, and would swallow other rows."""
    reader, records, line = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True), [], 1
    try:
        for cells in reader:
            if any(cell.partition("\n")[2].count(delimiter) > 2 for cell in cells):
                return None
            records.append((line, cells))
            line = reader.line_num + 1
    except csv.Error:
        return None
    return records


def _line_by_line(text: str, delimiter: str) -> list[_Cells]:
    lines = enumerate(text.split("\n"), start=1)
    return [(number, (_quoted(line, delimiter) or [(0, line.split(delimiter))])[0][1]) for number, line in lines]


def _row(line: int, cells: Sequence[str], header: Sequence[str], metric: str) -> Row:
    named = dict(zip(header, cells, strict=False))
    if not named.get("status") or _number(named["status"]) is not None:
        raise ValueError(f"line {line} has no status (keep, discard or crash) in column {header.index('status') + 1}")
    status, stated = _status_of(named["status"]), named.get(metric, "")
    if status != "crash" and _number(stated) is None and re.search(r"\d[.,]\d", stated):
        raise ValueError(f'line {line} has "{one_line(stated, 40)}" for {metric}. Leave only the number there')
    words = ("", "commit", "status", "description", metric)
    numbers = {name: _number(cell) for name, cell in named.items() if name not in words}
    return Row(
        line=line,
        commit=one_line(named.get("commit", ""), 40),
        status=status,
        description=one_line(named.get("description", ""), 600),
        value=_number(stated),
        others={name: value for name, value in numbers.items() if value is not None},
    )


def _status_of(word: str) -> str:
    word = one_line(unicodedata.normalize("NFKC", word), 30).lower()
    return next((status for status, pattern in _STATUSES.items() if pattern.match(word)), word)


def _number(cell: str) -> float | None:
    """With a decimal point or a decimal comma, and perhaps the other for thousands."""
    cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").removeprefix("'")
    if "," in cell and "." in cell:
        cell = cell.replace(min(",.", key=cell.rfind), "")
    value = float(cell.replace(",", ".")) if len(cell) < 100 and _NUMBER.fullmatch(cell) else math.nan
    return value if math.isfinite(value) else None
