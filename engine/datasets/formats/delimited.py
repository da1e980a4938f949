"""CSV, TSV and their kin. The sniffers of `csv` and DuckDB know nothing of totals, units and merged headers."""

import csv
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

from autosci.engine.datasets.files.unpacking import as_utf8, is_binary, start_of
from autosci.engine.datasets.grid.footers import footers_in
from autosci.engine.datasets.grid.layout import HEAD, Row, find_layout, grid_source, head_of, stripped
from autosci.engine.datasets.limits import LONGEST_ROW, MB, Unreadable
from autosci.engine.datasets.tables.source import Reader, Source, csv_query, fresh_name, literal, plain_link
from autosci.engine.datasets.words import looks_typed
from autosci.engine.text import counted

_NAMES = {"\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas", " ": "spaces"}
_NONE = "\x1f"
_COMMA_NUMBER = re.compile(r"\s*(-?\d+(,\d+)?)?\s*")
_TAIL = 1 << 16


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    has_sep_line: bool = False
    quoting: bool = True
    strict: bool = True

    def rows(self, lines: Iterator[str]) -> Iterator[Row]:
        if self.delimiter == " ":
            lines = (line.strip().removeprefix("# ").replace("\t", " ") + "\n" for line in lines)
        quote = '"' if self.quoting else None
        rows = csv.reader(lines, delimiter=self.delimiter, quotechar=quote, skipinitialspace=True, strict=self.strict)
        for number, row in enumerate(rows):
            yield [] if self.has_sep_line and not number else row


def read_delimited(reader: Reader, file: Path, must_convince: bool) -> Iterator[Source]:
    """With `must_convince`, the name does not say that it is a table, and prose gives none."""
    csv.field_size_limit(LONGEST_ROW)
    if must_convince:
        start = start_of(file, _TAIL)
        if is_binary(start) or not (reader.hints.delimiter or _is_table(start.replace(b"\0", b"").decode("latin-1"))):
            return
    notes: list[str] = []
    file = as_utf8(file, reader.hints.encoding, notes)
    with _opened(file) as text:
        first = list(islice(_lines(text), HEAD))
    if "".join(first[:3]).lstrip().lower().startswith(("<!doctype", "<html", "<?xml")):
        raise Unreadable("it is HTML or XML, as a failed download often is, and not a table")
    if first and first[0].startswith("version https://git-lfs"):
        raise Unreadable("it is a Git LFS pointer. Fetch the data with `git lfs pull`")
    stated = re.fullmatch(r'"?sep=([^"\r\n])"?[,;\s]*', first[0]) if first else None
    dialect = _Dialect(reader.hints.delimiter or (stated[1] if stated else _delimiter(first)), bool(stated))
    if dialect.delimiter not in (",", _NONE):
        notes.append(f"Cells are separated by {_NAMES.get(dialect.delimiter, repr(dialect.delimiter))}.")

    def finished(source: Source) -> Source:
        return replace(source, notes=[*notes, *source.notes], prefers_comma=dialect.delimiter in (";", _NONE))

    def careful() -> Source:
        return finished(_carefully(file, dialect, reader.hints.header_row))

    is_large = file.stat().st_size > reader.small
    quick = _quickly(file, dialect, first, reader.hints.header_row) if is_large else None
    yield replace(finished(quick), careful=careful) if quick else careful()


def _opened(file: Path) -> TextIO:
    return file.open(encoding="utf-8-sig", newline="")


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(LONGEST_ROW):
        if len(line) == LONGEST_ROW:
            raise Unreadable(f"it has a line of over {LONGEST_ROW // MB} MB, which is the limit")
        yield "" if line.rstrip() == "\x1a" else line.removeprefix("\ufeff")


def _format(dialect: _Dialect) -> str:
    return "tsv" if dialect.delimiter == "\t" else "csv"


def _carefully(file: Path, dialect: _Dialect, header_row: int | None) -> Source:
    try:
        with _opened(file) as text:
            source = grid_source(dialect.rows(_lines(text)), _format(dialect), header_row)
    except csv.Error as error:
        if not dialect.strict or not dialect.quoting:
            raise Unreadable(f"it has a cell of over {LONGEST_ROW // MB} MB, which is the limit") from None
        # A quote that is never closed would swallow the rows after it.
        is_literal = dialect.delimiter == "\t" or "expected after" not in str(error)
        return _carefully(file, replace(dialect, quoting=not is_literal, strict=False), header_row)
    if not dialect.quoting:
        source.notes.append("Its quotes do not pair up, so they were read as ordinary characters.")
    return source


def _quickly(file: Path, dialect: _Dialect, first: list[str], header_row: int | None) -> Source | None:
    """Leaves the rows to DuckDB, if the start and the end of the file are regular."""
    delimiter = dialect.delimiter
    if delimiter in (" ", _NONE) or not delimiter.isascii() or any(f'{delimiter} "' in line for line in first):
        return None
    try:
        with _opened(file) as text:
            head = head_of(map(stripped, dialect.rows(_lines(text))), header_row)
        layout = find_layout(head, header_row)
        with file.open("rb") as content:
            content.seek(max(0, file.stat().st_size - _TAIL))
            ending = content.read().splitlines(keepends=True)[-HEAD:]
        lines = (line.decode(errors="replace") for line in ending)
        tail = list(map(stripped, _Dialect(delimiter, strict=False).rows(lines)))
    except csv.Error:
        return None
    widths = {len(row) for row in head[layout.start :] if row}
    if len(widths) != 1 or not any(map(any, tail)) or (width := widths.pop()) <= layout.places[-1]:
        return None
    cut = 0
    if left_out := footers_in(tail, layout.places, layout.typed):
        if len(tail) != len(ending):  # cells span lines, so it is not clear where the data end
            return None
        cut = sum(map(len, ending[[number for number, row in enumerate(tail) if any(row)][-left_out] :]))
        layout.notes.append(f"Left out at the end: {counted(left_out, 'row')} of totals or footnotes.")
    if layout.start > 1 or cut:
        with _opened(file) as text, Path(name := fresh_name()).open("w", encoding="utf-8", newline="") as output:
            list(islice(dialect.rows(_lines(text)), layout.start))
            shutil.copyfileobj(text, output, MB)
        os.truncate(name, Path(name).stat().st_size - cut)
    else:
        name = plain_link(file, "")
    rows = csv_query(name, width, delimiter, f"header = {layout.start == 1 and not cut}")
    is_kept = f"coalesce({', '.join(f'c{place}' for place in layout.places)}) IS NOT NULL"
    if layout.header and len(layout.header) == width:
        cells = [(place, cell) for place, cell in enumerate(layout.header) if cell][:3]
        is_kept += f" AND ({' OR '.join(f'c{place} IS DISTINCT FROM {literal(cell)}' for place, cell in cells)})"
    if unused := [f"c{place}" for place in range(width) if place not in layout.places]:
        is_kept += f" AND CASE WHEN coalesce({', '.join(unused)}) IS NULL THEN true ELSE error('an unnamed cell') END"
    columns = ", ".join(f"raw.c{place} AS c{index}" for index, place in enumerate(layout.places))
    query = f"SELECT {columns} FROM ({rows} WHERE {is_kept}) raw"
    return layout.source(query, _format(dialect), file.stat().st_size)


def _delimiter(lines: list[str]) -> str:
    lines = [line for line in lines if line.strip()]
    lines = lines[: max(5, MB // max(map(len, lines), default=1))]
    if len(lines) > 1 and "," not in lines[0] and all(map(_COMMA_NUMBER.fullmatch, lines[1:])):
        return _NONE  # one column, with decimal commas
    shapes = {delimiter: _shape(lines, delimiter) for delimiter in "\t;|,"}
    best = max(shapes, key=lambda delimiter: shapes[delimiter][0])
    rows = sum(not line.startswith("#") for line in lines if not line.count('"') % 2)
    if 3 * shapes[best][0] >= rows and shapes[best][0] and (best in lines[0] or 2 * shapes[best][0] > rows):
        return best if best in lines[0] or not _is_one_column(lines, best) else _NONE
    if shapes[best][0] and best in lines[0]:
        return best
    return " " if _is_spaced(lines) else best if shapes[best][1] > 2 and shapes[best][0] > 1 else _NONE


def _is_one_column(lines: list[str], delimiter: str) -> bool:
    """Sentences below a header, where some have a comma."""
    widths = Counter(line.count(delimiter) for line in lines[1:])
    is_prose = all(line.count(delimiter) == line.count(f"{delimiter} ") for line in lines)
    return " " not in lines[0].strip() and is_prose and len(widths) > 1


def _shape(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows have the width that holds most cells, and that width."""
    try:
        widths = Counter(len(row) for row in _Dialect(delimiter, strict=False).rows(iter(lines)) if len(row) > 1)
    except csv.Error:
        return 0, 1
    return max(((count, width) for width, count in widths.items()), key=lambda s: s[0] * s[1], default=(0, 1))


def _is_spaced(lines: list[str]) -> bool:
    rows = [line.split() for line in lines if not line.startswith("#")]
    if (
        len(rows) < 3
        or len(rows[0]) < 2
        or len(set(map(len, rows[1:]))) > 1
        or len(rows[1]) - len(rows[0]) not in (0, 1)
    ):
        return False
    return any(all(looks_typed(row[place]) for row in rows[1:]) for place in range(len(rows[1])))


def _is_table(start: str) -> bool:
    lines = [line for line in start.split("\n")[:-1] if line.strip() and not line.startswith("#")]
    if len(lines) < 2 or (delimiter := _delimiter(lines)) == _NONE:
        return len(lines) > 2 and all(looks_typed(line.strip()) for line in lines[1:])
    has_values = any(looks_typed(cell.strip()) for line in lines[1:] for cell in line.split(delimiter))
    return delimiter == " " or (_shape(lines, delimiter)[0] >= 0.9 * len(lines) and (delimiter == "\t" or has_values))
