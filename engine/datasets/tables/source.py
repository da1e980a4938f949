"""A table as a file holds it, before any cell is interpreted, and the database that it is read into."""

import csv
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import duckdb

from autosci.engine.api.commands.datasets import Hints
from autosci.engine.datasets.limits import LONGEST_ROW, MB, check_width
from autosci.engine.datasets.words import tidy
from autosci.engine.text import storable

Database = duckdb.DuckDBPyConnection

SMALL = 8 * MB
"""Up to this size, a file is read the careful way at once, and its table is kept in memory."""

_LONGEST_NAME = 500
_MOST_THREADS = 4
_SERIAL = count()


@dataclass
class Source:
    names: list[str]
    query: str
    """Its columns are c0, c1 and so on. They hold text, but for those in `declared`."""
    format: str
    size: int
    part: str | None = None
    declared: dict[int, str] = field(default_factory=dict)
    """DuckDB's types, where the file states them."""
    notes: list[str] = field(default_factory=list)
    units: dict[int, str] = field(default_factory=dict)
    damage: str | None = None
    """What was left out of rows that do not fit."""
    names_may_be_data: bool = False
    has_digest: bool = False
    """A further column, `digest`, stands for each row's content."""
    prefers_comma: bool = False
    careful: Callable[[], "Source"] | None = None
    """A slower way to read it, should the query fail."""
    faults: list[tuple[str, str, list[str]]] = field(default_factory=list)
    """Kind, text and examples of what the reader itself found wrong."""


@dataclass(frozen=True)
class Reader:
    """What the readers of all formats work with. Their files go into the working folder."""

    database: Database
    hints: Hints = field(default_factory=Hints)
    small: int = SMALL


def connect(file: str = ":memory:") -> Database:
    """It spills into the working folder, so a table need not fit into memory."""
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "memory_limit": "600MB",
        "temp_directory": "spill",
        "threads": min(_MOST_THREADS, os.cpu_count() or 1),
    }
    database = duckdb.connect(file, config=config)
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar_print = false; SET enable_progress_bar = true")
    # These would take the slow ways of reading a cell out of their CASE, and work them out for every row.
    database.execute("SET disabled_optimizers = 'in_clause,common_subexpressions'")
    return database


def fresh_name(suffix: str = "") -> str:
    return f"t{next(_SERIAL)}{suffix}"


def plain_link(file: Path, suffix: str) -> str:
    """DuckDB would take * and [ in a path for a pattern. No name of the user's ever stands in a query."""
    Path(name := fresh_name(suffix)).symlink_to(file.absolute())
    return name


def literal(text: str) -> str:
    return "('" + text.replace("'", "''").replace("\x00", "' || chr(0) || '") + "')"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def distinct_names(names: Sequence[str]) -> list[str]:
    """One that is empty gets its number, and one that is repeated a suffix."""
    check_width(len(names))
    taken: dict[str, None] = {}
    for place, given in enumerate(names, start=1):
        name = base = " ".join(tidy(storable(given[:_LONGEST_NAME])).split()) or f"column_{place}"
        repeats = count(2)
        while name in taken:
            name = f"{base}_{next(repeats)}"
        taken[name] = None
    return list(taken)


def csv_query(file: str, width: int, delimiter: str = ",", more: str = "header = false") -> str:
    columns = ", ".join(f"'c{place}': 'VARCHAR'" for place in range(width))
    return (
        f"SELECT * FROM read_csv('{file}', auto_detect = false, columns = {{{columns}}}, delim = {literal(delimiter)}, "
        f"""quote = '"', escape = '"', comment = '', max_line_size = {LONGEST_ROW + MB}, """
        f"buffer_size = {LONGEST_ROW + 2 * MB}, compression = 'none', hive_partitioning = false, {more})"
    )


def write_rows(rows: Iterable[Sequence[object]]) -> tuple[str, int]:
    """Writes rows as plain CSV, and returns a query for them and their size. Rows may grow longer as they go."""
    name, widths = fresh_name(".csv"), set()
    with Path(name).open("w", encoding="utf-8", errors="replace", newline="") as output:
        writer = csv.writer(output, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for row in rows:
            widths.add(len(row))
            writer.writerow(row)
    more = "header = false, new_line = '\\n'" + ", null_padding = true, parallel = false" * (len(widths) > 1)
    return csv_query(name, max(widths), more=more) if widths else "", Path(name).stat().st_size


def no_rows(width: int) -> str:
    return f"SELECT {', '.join(f'NULL::VARCHAR AS c{place}' for place in range(width))} WHERE false"
