"""Reads a user's table into DuckDB as text, so that values reach the split as they were typed."""

from pathlib import Path

from autosci.engine.datasets import formats
from autosci.engine.datasets.files.kinds import kind_of
from autosci.engine.datasets.limits import Unreadable
from autosci.engine.datasets.survey import as_unreadable
from autosci.engine.datasets.tables import source
from autosci.engine.datasets.tables.source import Database, Reader, Source
from autosci.engine.datasets.tables.staging import stage
from autosci.engine.errors import UsageError

POSITION = '"row_id position"'
"""A column that numbers the rows. DuckDB's own `rowid` gives way to a user's column of that name."""


def is_table(name: str) -> bool:
    return kind_of(name) in ("delimited", "json", "parquet", "workbook")


def connect() -> Database:
    """On disk in the working folder, so that a table need not fit into memory."""
    return source.connect("work.duckdb")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def whole_source(database: Database, file: Path) -> Source:
    """The file's one table, with no cell left out."""
    first, *others = formats.sources(Reader(database), file, file.name)
    found = first.careful() if first.careful else first
    if others or found.damage:
        raise Unreadable(found.damage or "it holds several tables. Save the one to learn from by itself")
    return found


def load(database: Database, file: Path) -> list[str]:
    """As the table `source`. Returns the file's columns. Only numbers and dates that no program parses are respelt."""
    try:
        with as_unreadable():
            found = whole_source(database, file)
            cells = []
            for place, spelling in enumerate(stage(Reader(database), found).spellings):
                cell = f"raw.c{place}::VARCHAR"
                if spelling.is_unusual:
                    plain = f"regexp_replace(({spelling.sql})::VARCHAR, ' 00:00:00$', '')"
                    cell = f"coalesce({plain}, {cell})"
                cells.append(f"{cell} AS {quoted(found.names[place])}")
            cells.append(f"row_number() OVER () - 1 AS {POSITION}")
            database.execute(f"CREATE OR REPLACE TABLE source AS SELECT {', '.join(cells)} FROM ({found.query}) raw")
    except Unreadable as error:
        raise UsageError(f"{file} cannot be read as a table: {error}") from None
    return [row[0] for row in database.execute("DESCRIBE source").fetchall()[:-1]]
