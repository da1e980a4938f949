"""The process that runs one query, in the folder of copied tables.

It reads `{"sql", "timeout", "max_rows"}`, and prints lines of `{"columns", "rows"}`, then `{}` or `{"error"}`.
DuckDB's settings forbid files and extensions, and the kernel's limits hold even where those settings do not.
"""

import json
import math
import resource
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import duckdb

from autosci.store.sql.copies import file_of
from autosci.store.sql.limits import LARGEST_PAGE, LARGEST_RESULT, MEMORY, OUT_OF_MEMORY
from autosci.store.sql.views import VIEWS, View, views_named_in

_PAGE = 200_000
_LONGEST_ERROR = 2000
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_ONLY_READS = "Only a query that reads is allowed: SELECT, WITH, FROM, DESCRIBE, SUMMARIZE or EXPLAIN."
_CONFIG: dict[str, Any] = {
    "threads": 1,
    "memory_limit": f"{MEMORY}B",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
}


class _Refused(Exception):
    pass


def main() -> None:
    request = json.load(sys.stdin)
    _confine(request["timeout"])
    try:
        for line in _pages(request["sql"], request["max_rows"]):
            print(line)
        print("{}")
    except (_Refused, duckdb.Error, MemoryError, ValueError, OverflowError, RecursionError) as error:
        print(json.dumps({"error": _explained(error)}))


def _confine(timeout: float) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, timeout)  # ends this process, even if the engine is gone
    # DuckDB's own limit leaves out single values and the result.
    for kind, most in ((resource.RLIMIT_DATA, 2 * MEMORY), (resource.RLIMIT_FSIZE, 0), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(kind, (most, most))


def _pages(sql: str, max_rows: int) -> Iterator[str]:
    connection = _locked_connection(views_named_in(sql))
    statements = connection.extract_statements(sql)
    if len(statements) != 1:
        raise _Refused(f"Give exactly one statement, not {len(statements)}.")
    if statements[0].type == duckdb.StatementType.MULTI:
        raise _Refused(f"{_ONLY_READS} A PIVOT must list its values: ON name IN ('a', 'b').")
    if statements[0].type not in _READING:
        raise _Refused(_ONLY_READS)
    result = connection.execute(statements[0])
    columns = json.dumps(_distinct([column[0] for column in result.description]))
    page, size, count, total = list[str](), 0, 0, 0
    while rows := result.fetchmany(64):
        for row in rows:
            page.append(json.dumps(_plain(row)))
            size, count, total = size + len(page[-1]), count + 1, total + len(page[-1])
            if count > max_rows:
                raise _Refused(f"The result has more than {max_rows:,} rows. Add a LIMIT, or raise --max-rows.")
            if size + len(columns) > LARGEST_PAGE or total > LARGEST_RESULT:
                raise _Refused(
                    f"The result is too large: the limits are {LARGEST_RESULT // 10**6} MB in all, and "
                    f"{LARGEST_PAGE // 10**6} MB for a row. Select fewer columns, or shorten them with left()."
                )
            if size > _PAGE:
                yield _page(columns, page)
                page, size = [], 0
    yield _page(columns, page)


def _page(columns: str, rows: Sequence[str]) -> str:
    return f'{{"columns": {columns}, "rows": [{",".join(rows)}]}}'


def _locked_connection(copied: Sequence[View]) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(":memory:", config=_CONFIG)
    connection.execute("SET enable_progress_bar = false")
    connection.execute(f"SET allowed_paths = {[file_of(view) for view in copied]}")
    connection.execute("SET enable_external_access = false")
    for view in VIEWS:
        connection.execute(f"CREATE VIEW {view.name} AS {_over_copy(view) if view in copied else _stand_in(view)}")
    connection.execute("SET lock_configuration = true")
    connection.execute("BEGIN TRANSACTION READ ONLY")
    return connection


def _over_copy(view: View) -> str:
    columns = ", ".join(column.definition for column in view.columns)
    return f"WITH stored AS NOT MATERIALIZED (FROM read_parquet('{file_of(view)}')) SELECT {columns} {view.rows}"


def _stand_in(view: View) -> str:
    """It shows in the catalogue, and fails rather than pass for an empty view."""
    columns = ", ".join(f'NULL::{column.type} AS "{column.name}"' for column in view.columns)
    return f"SELECT {columns} WHERE error('Spell out the name {view.name} in the query')"


def _distinct(names: Sequence[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        free, number = name, 1
        while free in taken:
            free = f"{name}_{(number := number + 1)}"
        taken[free] = None
    return list(taken)


def _plain(value: object) -> object:
    """As a value of JSON."""
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else str(value)
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else float(value)
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes():
            return value.hex()
    return str(value)


def _explained(error: Exception) -> str:
    text = str(error)[:_LONGEST_ERROR]
    if isinstance(error, MemoryError | duckdb.OutOfMemoryException) or "bad_alloc" in text:
        return OUT_OF_MEMORY
    if isinstance(error, duckdb.PermissionException):
        return "A query can read only the views, and no files or extensions. `autosci-tui sql` lists the views."
    if isinstance(error, duckdb.CatalogException | duckdb.BinderException):
        return f"{text}\n`autosci-tui sql` lists the views and their columns."
    return text


if __name__ == "__main__":
    main()
