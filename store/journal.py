"""A commit as rows, and the rows that are so far only in the journal.

A statement costs DuckDB nearly a millisecond however little it writes, and a commit touches up to a dozen tables.
So a commit is one row of the table `journal`, and the other tables catch up in bulk, in the transaction that empties
it. Until then the `Backlog` holds the same rows in memory, and reads lay them over those of the tables.
"""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from duckdb import DuckDBPyConnection, Statement
from pydantic_core import from_json, to_json

from autosci.store.errors import StoreError
from autosci.store.records import Curves, Event, ModelCall, Setup

Row = tuple[Any, ...]
"""The columns after `run`. The last is the content."""
Key = tuple[int | str, ...]


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    key_length: int
    """So many of the first columns tell a run's rows apart, and give their order."""
    is_replaced: bool = True


_IN_ORDER = Table(("event", "position", "node", "record"), 2, is_replaced=False)
TABLES = {
    "setups": Table(("record",), 0),
    "events": Table(("number", "record"), 1, is_replaced=False),
    "nodes": Table(("id", "record"), 1),
    "sources": Table(("id", "record"), 1),
    "inbox": Table(("id", "record"), 1),
    "executions": Table(("id", "node", "record"), 1),
    "verdicts": _IN_ORDER,
    "notes": _IN_ORDER,
    "calls": _IN_ORDER,
    "curves": Table(("execution", "record"), 1),
    "diffs": Table(("node", "lines"), 1),
    # One may be there twice. Looking for each new digest among all the old ones would cost ever more.
    "blobs": Table(("digest", "content"), 1, is_replaced=False),
    "runs": Table(("event", "record"), 0),
}


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Attachments:
    """Committed with an event, but too bulky to send to clients with it."""

    setup: Setup | None = None
    blobs: Iterable[bytes] = ()
    calls: Sequence[ModelCall] = ()
    changed_lines: Mapping[int, str] = field(default_factory=dict)
    curves: Mapping[int, Curves] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """One commit."""

    run: str
    event: int
    rows: Sequence[tuple[str, Row]]
    """Each with its table."""
    encoded: bytes


def entry_of(event: Event, attachments: Attachments) -> Entry:
    try:
        rows = list(_rows_of(event, attachments))
        # The journal would take what a table does not, and the tables could then never catch up.
        if any(isinstance(key, int) and abs(key) >= 2**63 for _, row in rows for key in row):
            raise ValueError("a number is too large")
        changes = [[table, *(_encoded_blob(row) if table == "blobs" else row)] for table, row in rows]
        return Entry(event.run.id, event.number, rows, to_json(changes))
    except ValueError as error:
        raise StoreError(f"Cannot store event {event.number} of {event.run.id}: {error}") from error


def _rows_of(event: Event, attachments: Attachments) -> Iterator[tuple[str, Row]]:
    number = event.number
    yield "events", (number, event.model_dump_json())
    for node in event.nodes:
        yield "nodes", (node.id, node.model_dump_json())
    for source in event.sources:
        yield "sources", (source.node, source.model_dump_json())
    for item in event.inbox:
        yield "inbox", (item.id, item.model_dump_json())
    for execution in event.executions:
        yield "executions", (execution.id, execution.node, execution.model_dump_json())
    for position, verdict in enumerate(event.verdicts):
        yield "verdicts", (number, position, verdict.node, verdict.model_dump_json())
    for position, note in enumerate(event.notes):
        yield "notes", (number, position, None, note.model_dump_json())
    for position, call in enumerate(attachments.calls):
        yield "calls", (number, position, call.node, call.model_dump_json())
    if attachments.setup:
        yield "setups", (attachments.setup.model_dump_json(),)
    for execution_id, curves in attachments.curves.items():
        yield "curves", (execution_id, to_json(curves).decode())
    for content in attachments.blobs:
        yield "blobs", (digest_of(content), content)
    for node_id, lines in attachments.changed_lines.items():
        yield "diffs", (node_id, lines)


def _encoded_blob(row: Row) -> Row:
    return row[0], base64.b64encode(row[1]).decode()


class Writer:
    """Parsing and optimising its one statement each time would cost a quarter of a commit."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._cursor = connection.cursor()
        self._cursor.execute("PRAGMA disable_optimizer")
        self._statements: dict[int, Statement] = {}

    def append(self, entries: Sequence[Entry]) -> None:
        """One statement, and so one transaction."""
        count = len(entries)
        if count not in self._statements:
            text = f"INSERT INTO journal VALUES {', '.join(['(?, ?, ?)'] * count)}"
            [self._statements[count]] = self._cursor.extract_statements(text)
        values = [value for entry in entries for value in (entry.run, entry.event, entry.encoded)]
        self._cursor.execute(self._statements[count], values)


def stored_entries(connection: DuckDBPyConnection) -> Iterator[Entry]:
    for run, event, encoded in connection.execute("FROM journal ORDER BY rowid").fetchall():
        rows = [
            (table, (row[0], base64.b64decode(row[1])) if table == "blobs" else tuple(row))
            for table, *row in from_json(encoded)
        ]
        yield Entry(run, event, rows, encoded)


class Backlog:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._rows: defaultdict[tuple[str, str], dict[Key, Row]] = defaultdict(dict)
        self._latest_events: dict[str, Row] = {}
        for entry in entries:
            self.add(entry.run, entry.rows)

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, run: str, rows: Iterable[tuple[str, Row]]) -> None:
        for table, row in rows:
            self._rows[table, run][row[: TABLES[table].key_length]] = row
            if table == "events":
                self._latest_events[run] = row

    def rows(self, table: str, run: str) -> Mapping[Key, Row]:
        if table == "runs":
            self._derive_runs()
        return self._rows.get((table, run), {})

    def runs(self) -> list[str]:
        return [run for table, run in self._rows if table == "events"]

    def forget(self, run: str) -> None:
        self._latest_events.pop(run, None)
        for table in TABLES:
            self._rows.pop((table, run), None)

    def move_to_tables(self, connection: DuckDBPyConnection) -> None:
        """The caller provides the transaction, and drops this backlog once that is committed."""
        self._derive_runs()
        for (name, run), rows in self._rows.items():
            table = TABLES[name]
            if table.is_replaced and table.key_length:
                key, keys = table.columns[0], [key for (key,) in rows]
                # The bounds let DuckDB skip the older groups of rows.
                replaced = f"run = ? AND {key} BETWEEN ? AND ? AND {key} IN (SELECT unnest(?))"
                connection.execute(f"DELETE FROM {name} WHERE {replaced}", [run, min(keys), max(keys), keys])
            elif table.is_replaced:
                connection.execute(f"DELETE FROM {name} WHERE run = ?", [run])
            _insert(connection, name, run, rows.values())
        connection.execute("DELETE FROM journal")

    def lay_over_tables(self, connection: DuckDBPyConnection) -> None:
        """For this connection alone, and without a write to the disk: temporary views hide the tables."""
        self._derive_runs()
        [(database,)] = connection.execute("""SELECT replace(current_database(), '"', '""')""").fetchall()
        for name in {name for name, _ in self._rows}:
            table, stored, newer = TABLES[name], f'"{database}".main.{name}', f"newer_{name}"
            key = ", ".join(("run", *table.columns[: table.key_length]))
            connection.execute(f"CREATE TEMPORARY TABLE {newer} AS FROM {stored} LIMIT 0")
            for run in self.runs():
                _insert(connection, newer, run, self.rows(name, run).values())
            merged = f"FROM {stored} ANTI JOIN {newer} USING ({key}) UNION ALL FROM {newer}"
            connection.execute(f"CREATE TEMPORARY VIEW {name} AS {merged}")

    def _derive_runs(self) -> None:
        """A run's row is part of its latest event, so the journal need not hold it twice."""
        while self._latest_events:
            run, (number, event) = self._latest_events.popitem()
            self._rows["runs", run][()] = (number, to_json(from_json(event)["run"]).decode())


def _insert(connection: DuckDBPyConnection, table: str, run: str, rows: Iterable[Row]) -> None:
    appender = connection.appender(table)
    appender.append_rows((run, *row) for row in rows)
    appender.flush()
