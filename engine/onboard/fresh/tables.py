"""Reads a user's table into DuckDB as text, so that no value is changed on its way into the split."""

import codecs
import csv
from collections import Counter
from itertools import islice
from pathlib import Path

import duckdb

from autosci.engine.errors import UsageError
from autosci.engine.text import one_line

MISSING = ["", "na", "n/a", "nan", "null", "none", "?", "#n/a", "-"]

_DELIMITED, _JSON = (".csv", ".tsv", ".csv.gz", ".tsv.gz"), (".json", ".jsonl", ".ndjson")
_SNIFFED_LINES = 50


def is_table(path: Path) -> bool:
    return path.name.lower().endswith((*_DELIMITED, *_JSON, ".parquet"))


def connect() -> duckdb.DuckDBPyConnection:
    """On disk in the working folder, so that a table need not fit into memory."""
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "memory_limit": "1GB",
    }
    return duckdb.connect("work.duckdb", config=config)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def load(database: duckdb.DuckDBPyConnection, file: Path, limit: int | None = None) -> list[str]:
    """As the table `source`. Returns its columns."""
    # By a plain name, since DuckDB would take * and [ in a path for a pattern.
    name = Path("table" + "".join(file.suffixes[-2:] if file.suffix == ".gz" else [file.suffix]).lower())
    name.unlink(missing_ok=True)
    name.symlink_to(file)
    try:
        reader, delimiter = _reader(name)
        rows = f"SELECT COLUMNS(*)::VARCHAR FROM {reader}" + (f" LIMIT {limit}" if limit else "")
        database.execute(f"CREATE OR REPLACE TABLE source AS {rows}")
    except (duckdb.Error, UnicodeError, csv.Error) as error:
        raise UsageError(
            f"{file} cannot be read as a table: {one_line(str(error).split('Possible')[0], 300)}"
        ) from None
    columns = [row[0] for row in database.execute("DESCRIBE source").fetchall()]
    database.execute(f"DELETE FROM source WHERE concat({', '.join(map(quoted, columns))}) = ''")
    if delimiter:
        is_total = f"rowid = (SELECT max(rowid) FROM source) AND list_contains(?, lower({quoted(columns[0])}))"
        database.execute(f"DELETE FROM source WHERE {is_total}", [["total", "totals", "grand total", "sum"]])
    if delimiter == ";":
        _read_decimal_commas(database, columns)
    return columns


def _reader(file: Path) -> tuple[str, str | None]:
    if file.suffix == ".parquet":
        return f"read_parquet('{file}')", None
    if file.suffix in _JSON:
        return f"read_json('{file}', maximum_depth = 1)", None
    if file.suffix == ".gz":
        return f"read_csv('{file}', all_varchar = true, header = true)", None
    delimiter = _tidied(file, Path("tidy.csv"))
    options = "delim = ',', quote = '\"', escape = '\"', skip = 0, comment = '', max_line_size = 64000000"
    return f"read_csv('tidy.csv', all_varchar = true, header = true, {options})", delimiter


def _tidied(file: Path, tidy: Path) -> str:
    """Writes it as plain CSV, without title rows and blank ones. Returns the delimiter that it had."""
    csv.field_size_limit(64_000_000)
    with file.open("rb") as raw:
        is_wide = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    try:
        return _rewritten(file, tidy, "utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        return _rewritten(file, tidy, "cp1252")


def _rewritten(file: Path, tidy: Path, encoding: str) -> str:
    with file.open(encoding=encoding, newline="") as lines, tidy.open("w", encoding="utf-8", newline="") as output:
        first = list(islice(lines, _SNIFFED_LINES))
        delimiter = max("\t;,|", key=lambda delimiter: _shape(first, delimiter)[0])
        width, columns, writer = _shape(first, delimiter)[1], 0, csv.writer(output)
        lines.seek(0)
        for row in (rows := csv.reader(lines, delimiter=delimiter, skipinitialspace=True)):
            filled = [place for place, cell in enumerate(row, start=1) if cell.strip()]
            if not filled or (not columns and (len(row) < width or (len(filled) == 1 and width > 2))):
                continue
            columns = columns or filled[-1]
            if filled[-1] > columns or len(row) < columns:
                raise csv.Error(f"line {rows.line_num} has {len(row)} values, and the header {columns}")
            writer.writerow([cell.strip() for cell in row[:columns]])
    return delimiter


def _shape(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many of the rows have the commonest width above one, and that width."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _read_decimal_commas(database: duckdb.DuckDBPyConnection, columns: list[str]) -> None:
    for column in map(quoted, columns):
        is_number = (
            f"regexp_full_match({column}, '[-+]?\\d+(,\\d+)?([eE][-+]?\\d+)?') OR list_contains(?, lower({column}))"
        )
        if database.execute(f"SELECT bool_and({is_number}) FROM source", [MISSING]).fetchall()[0][0]:
            database.execute(f"UPDATE source SET {column} = replace({column}, ',', '.')")
