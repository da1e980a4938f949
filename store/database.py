"""The DuckDB file. One process opens it, and one thread at a time uses each connection to it."""

import copy
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import duckdb

from autosci.store.migrations import StoreError, bundled_migrations, migrate
from autosci.store.records import (
    Curves,
    Event,
    Execution,
    History,
    InboxItem,
    ModelCall,
    Node,
    Note,
    Record,
    Run,
    Setup,
    Snapshot,
    Source,
    Verdict,
)

R = TypeVar("R", bound=Record)

_RECENT_EVENTS = 300
_RUNNING = "SELECT record FROM executions WHERE run = ? AND (record ->> 'outcome') IS NULL ORDER BY id"
_TABLES_OF_A_RUN = """
    SELECT table_name FROM duckdb_columns() JOIN duckdb_tables() USING (table_oid, table_name) WHERE column_name = 'run'
"""
_HALF_IMPORTED = "SELECT run FROM setups EXCEPT SELECT run FROM runs"
_CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": 1}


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


class Store:
    def __init__(self, path: Path) -> None:
        try:
            self._connection = duckdb.connect(str(path), config=_CONFIG)
            try:
                migrate(self._connection, path, bundled_migrations())
                for run in self._column(_HALF_IMPORTED):
                    self.delete(run)
            except BaseException:
                self._connection.close()
                raise
        except (duckdb.Error, StoreError, OSError) as error:
            raise StoreError(f"Cannot open the store {path}, and it was left as it is: {error}") from error

    def close(self) -> None:
        self._connection.close()

    def reader(self) -> Self:
        """A read-only connection to the store as it is now, for long reads on another thread. Close it after use."""
        reader = copy.copy(self)
        reader._connection = self._connection.cursor()
        reader._connection.execute("BEGIN TRANSACTION READ ONLY")
        reader._column("SELECT count(*) FROM counters")  # the first read fixes the moment
        return reader

    def interrupt(self) -> None:
        """May be called from any thread."""
        with suppress(duckdb.Error):
            self._connection.interrupt()

    def new_run_id(self) -> str:
        """An id that no run has had."""
        with self._transaction():
            self._connection.execute("UPDATE counters SET value = value + 1 WHERE name = 'run'")
            return f"r{self._column('SELECT value FROM counters WHERE name = ?', 'run')[0]}"

    def commit(self, event: Event, attachments: Attachments) -> None:
        """Stores an event and every record that it changes, all or nothing."""
        run, number, execute = event.run.id, event.number, self._connection.execute
        with self._transaction():
            execute("INSERT INTO events VALUES (?, ?, ?)", [run, number, event.model_dump_json()])
            execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", [run, number, event.run.model_dump_json()])
            self._put("nodes", run, [(node.id, node) for node in event.nodes])
            self._put("sources", run, [(source.node, source) for source in event.sources])
            self._put("inbox", run, [(item.id, item) for item in event.inbox])
            for execution in event.executions:
                row = [run, execution.id, execution.node, execution.model_dump_json()]
                execute("INSERT OR REPLACE INTO executions VALUES (?, ?, ?, ?)", row)
            self._append("verdicts", event, [(verdict.node, verdict) for verdict in event.verdicts])
            self._append("notes", event, [(None, note) for note in event.notes])
            self._append("calls", event, [(call.node, call) for call in attachments.calls])
            if attachments.setup:
                execute("INSERT INTO setups VALUES (?, ?)", [run, attachments.setup.model_dump_json()])
            for execution_id, curves in attachments.curves.items():
                execute("INSERT INTO curves VALUES (?, ?, ?)", [run, execution_id, json.dumps(curves)])
            for content in attachments.blobs:
                execute("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", [run, digest_of(content), content])
            for node, lines in attachments.changed_lines.items():
                execute("INSERT OR REPLACE INTO diffs VALUES (?, ?, ?)", [run, node, lines])

    def delete(self, run: str) -> None:
        with self._transaction():
            for table in self._column(_TABLES_OF_A_RUN):
                self._connection.execute(f"DELETE FROM {table} WHERE run = ?", [run])

    def runs(self) -> list[Run]:
        return sorted(self._records(Run, "SELECT record FROM runs"), key=lambda run: run.created_at)

    def run(self, run: str) -> Run | None:
        found = self._records(Run, "SELECT record FROM runs WHERE run = ?", run)
        return found[0] if found else None

    def open_inbox(self) -> list[InboxItem]:
        return self._records(InboxItem, "SELECT record FROM inbox WHERE (record ->> 'closed_at') IS NULL ORDER BY id")

    def search(self, words: Sequence[str], limit: int) -> list[tuple[str, Node, str]]:
        """Run, node and changed lines. `words` are in lower case, without hyphens and underscores."""
        matches = " + ".join("contains(text, ?)::INTEGER" for _ in words)
        query = f"""
            SELECT run, record, lines, {matches} AS matches FROM (
                SELECT nodes.*, coalesce(lines, '') AS lines,
                    replace(replace(lower(concat(record ->> 'hypothesis', ' ', lines)), '-', ''), '_', '') AS text
                FROM nodes LEFT JOIN diffs ON diffs.run = nodes.run AND diffs.node = nodes.id
            ) WHERE matches > 0 ORDER BY matches DESC, record ->> 'created_at' DESC LIMIT ?
        """
        rows = self._connection.execute(query, [*words, limit]).fetchall()
        return [(run, Node.model_validate_json(record), lines) for run, record, lines, _ in rows]

    def setup(self, run: str) -> Setup:
        return self._records(Setup, "SELECT record FROM setups WHERE run = ?", run)[0]

    def snapshot(self, run: str, nodes: list[Node] | None = None) -> Snapshot:
        """A caller that holds the run's `nodes` already spares reading them."""
        number = self.last_event(run)
        return Snapshot(
            event=number,
            run=self._records(Run, "SELECT record FROM runs WHERE run = ?", run)[0],
            setup=self.setup(run),
            nodes=nodes or self._records(Node, "SELECT record FROM nodes WHERE run = ? ORDER BY id", run),
            inbox=self._records(InboxItem, "SELECT record FROM inbox WHERE run = ? ORDER BY id", run),
            running=self._records(Execution, _RUNNING, run),
            recent=[event for event in self.events(run, after=number - _RECENT_EVENTS) if event.text],
        )

    def history(self, run: str) -> History:
        in_order = "WHERE run = ? ORDER BY event, position"
        return History(
            **dict(self.snapshot(run)),
            sources=self._records(Source, "SELECT record FROM sources WHERE run = ? ORDER BY id", run),
            executions=self._records(Execution, "SELECT record FROM executions WHERE run = ? ORDER BY id", run),
            verdicts=self._records(Verdict, f"SELECT record FROM verdicts {in_order}", run),
            notes=self._records(Note, f"SELECT record FROM notes {in_order}", run),
        )

    def last_event(self, run: str) -> int:
        return int(self._column("SELECT event FROM runs WHERE run = ?", run)[0])

    def events(self, run: str, after: int, limit: int = 500) -> list[Event]:
        query = "SELECT record FROM events WHERE run = ? AND number BETWEEN ? AND ? ORDER BY number"
        first = max(after, 0) + 1
        return self._records(Event, query, run, first, first + limit - 1)

    def node(self, run: str, node: int) -> Node | None:
        found = self._records(Node, "SELECT record FROM nodes WHERE run = ? AND id = ?", run, node)
        return found[0] if found else None

    def source(self, run: str, node: int) -> Source | None:
        found = self._records(Source, "SELECT record FROM sources WHERE run = ? AND id = ?", run, node)
        return found[0] if found else None

    def executions(self, run: str, node: int) -> list[Execution]:
        query = "SELECT record FROM executions WHERE run = ? AND node = ? ORDER BY id"
        return self._records(Execution, query, run, node)

    def verdicts(self, run: str, node: int) -> list[Verdict]:
        query = "SELECT record FROM verdicts WHERE run = ? AND node = ? ORDER BY event, position"
        return self._records(Verdict, query, run, node)

    def calls(self, run: str, node: int) -> list[ModelCall]:
        query = "SELECT record FROM calls WHERE run = ? AND node = ? ORDER BY event, position"
        return self._records(ModelCall, query, run, node)

    def curves(self, run: str, execution: int) -> Curves:
        found = self._column("SELECT record FROM curves WHERE run = ? AND execution = ?", run, execution)
        stored = json.loads(found[0]) if found else {}
        return {name: [(step, value) for step, value in points] for name, points in stored.items()}

    def files(self, run: str, digests: Mapping[str, str | None]) -> dict[str, bytes | None]:
        """The content for each path's digest; None stays None."""
        query = "SELECT content FROM blobs WHERE run = ? AND digest = ?"
        return {path: self._column(query, run, digest)[0] if digest else None for path, digest in digests.items()}

    def rows(self, query: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
        """For the other modules of this package. Use up the rows before the next query."""
        result = self._connection.execute(query, parameters)
        while page := result.fetchmany(256):
            yield from page

    def write(self, statement: str, *parameters: object) -> None:
        """For the other modules of this package."""
        with self._transaction():
            self._connection.execute(statement, parameters)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            self._connection.begin()
            yield
            self._connection.commit()
        except BaseException as error:
            with suppress(duckdb.Error):  # a failed commit has rolled back already
                self._connection.rollback()
            if isinstance(error, duckdb.Error):
                raise StoreError(f"Cannot write to the store: {error}") from error
            raise

    def _put(self, table: str, run: str, rows: Sequence[tuple[int, Record]]) -> None:
        if rows:
            ids, records = [key for key, _ in rows], [record.model_dump_json() for _, record in rows]
            query = f"INSERT OR REPLACE INTO {table} SELECT ?, unnest(?), unnest(?)"
            self._connection.execute(query, [run, ids, records])

    def _append(self, table: str, event: Event, rows: Sequence[tuple[int | None, Record]]) -> None:
        for position, (node, record) in enumerate(rows):
            row = [event.run.id, event.number, position, node, record.model_dump_json()]
            self._connection.execute(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?)", row)

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self._connection.execute(query, parameters).fetchall()]

    def _records(self, kind: type[R], query: str, *parameters: object) -> list[R]:
        return [kind.model_validate_json(text) for text in self._column(query, *parameters)]
