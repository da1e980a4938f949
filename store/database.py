"""The store: commits, and the reads of records. One process opens it, and one thread at a time uses a `Store`.

A commit is one row of the journal, on the disk before it returns (`journal.py`). Every few megabytes, `tidy` moves
the journal into the tables and makes a checkpoint (`file.py`). The reads here write nothing: they lay the backlog
over the tables, and the rows that each experiment asks for come from a small cache. So the cost of an experiment does
not grow with the history, and reading works on a full disk.
"""

import copy
import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import duckdb
from duckdb import DuckDBPyConnection
from pydantic_core import from_json

from autosci.store import journal
from autosci.store.cache import RowCache
from autosci.store.counters import count
from autosci.store.errors import DiskFull, StoreError
from autosci.store.file import DatabaseFile
from autosci.store.journal import TABLES, Attachments, Backlog, Entry, Row, digest_of, entry_of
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

__all__ = ["Attachments", "Store", "digest_of"]

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_RECENT_EVENTS = 300
_LARGEST_KEY = 2**63 - 1
_BETWEEN_CHECKPOINTS = 4 << 20
_CACHE = 6 << 20
_CACHED = ("setups", "sources", "blobs", "curves")
_HALF_IMPORTED = "SELECT run FROM setups EXCEPT SELECT run FROM runs EXCEPT SELECT run FROM journal"

log = logging.getLogger(__name__)


class Store:
    def __init__(self, path: Path) -> None:
        self._file = DatabaseFile(path, self._open_journal)
        self.reserve = self._file.reserve
        self.is_behind = False
        """Commits wait for room, so whoever made them knows more than the store does."""
        self._backlog, self._cache = Backlog(), RowCache(_CACHE)
        self._cursor: DuckDBPyConnection | None = None
        """Only a reader has one."""
        self._readers: set[Store] = set()
        self._has_read_much = threading.Event()
        """So `tidy` trims DuckDB's memory, once no reader is open."""
        self._unsure: set[tuple[str, int]] = set()
        """The run and event of each commit whose write failed, and may be on the disk all the same."""
        self._checkpoint_at = _BETWEEN_CHECKPOINTS
        try:
            for (run,) in self._connection.execute(_HALF_IMPORTED).fetchall():
                with suppress(DiskFull):  # no command sees these rows, so they can wait for a later start
                    self.delete(run)
        except BaseException as error:
            self._file.close()
            if isinstance(error, duckdb.Error):
                raise self._file.unreadable(error) from error
            raise
        self._has_read_much.set()

    def close(self) -> None:
        if self._cursor:
            self._cursor.close()
            self._has_read_much.set()
            self._readers.discard(self)
            return
        if self._file.is_open and self._file.log_size:
            self._checkpoint()
        self._file.close()

    def reader(self) -> Self:
        """A read-only connection to the store as it is now, for long reads on another thread. Close it after use."""
        if not self.reserve.is_short:
            with suppress(StoreError):  # the reader then gets the backlog
                self._catch_up()
        reader, cursor = copy.copy(self), self._connection.cursor()
        reader._cursor, reader._backlog, reader._cache = cursor, Backlog(), RowCache(0)
        self._backlog.lay_over_tables(cursor)
        cursor.execute("BEGIN TRANSACTION READ ONLY")
        cursor.execute("SELECT count(*) FROM counters").fetchall()  # the first read fixes the moment
        self._readers.add(reader)
        return reader

    def interrupt(self) -> None:
        """Ends a reader's query. May be called from any thread."""
        with suppress(duckdb.Error):
            if self._cursor:
                self._cursor.interrupt()

    def new_run_id(self) -> str:
        """An id that no run has had."""
        return self._file.transact(lambda connection: f"r{count(connection, 'run')}")

    def commit(self, event: Event, attachments: Attachments) -> None:
        """Stores an event and every record that it changes, all or nothing."""
        self.append([entry_of(event, attachments)])
        self.tidy()

    def append(self, entries: Sequence[Entry]) -> None:
        """Stores several commits, all or nothing. After a failure it is safe to try the same ones again."""

        def attempt(_: DuckDBPyConnection) -> list[Entry]:
            if missing := [entry for entry in entries if not self._was_stored_after_all(entry)]:
                self._unsure.update((entry.run, entry.event) for entry in missing)
                self._journal.append(missing)
            return missing

        written = self._file.write(attempt, use_reserve=True)
        self._unsure.difference_update((entry.run, entry.event) for entry in entries)
        for entry in written:
            rows = [(t, row) for t, row in entry.rows if t != "blobs" or not self._cache.get((t, entry.run, row[0]))]
            self._backlog.add(entry.run, rows)
            for table, row in rows:
                if table in _CACHED:
                    self._cache.put((table, entry.run, *row[: TABLES[table].key_length]), row)

    def tidy(self) -> None:
        """Upkeep, where it is due. It never fails: what it would move is safe where it is."""
        if self._file.log_size > self._checkpoint_at:
            self._checkpoint()
            self._checkpoint_at = self._file.log_size + _BETWEEN_CHECKPOINTS
            self._has_read_much.set()
        if self._has_read_much.is_set() and not self._readers:
            self._has_read_much.clear()
            self._file.trim_memory()

    def delete(self, run: str) -> None:
        def delete_rows(connection: DuckDBPyConnection) -> None:
            for table in (*TABLES, "journal"):
                connection.execute(f"DELETE FROM {table} WHERE run = ?", [run])

        self._file.transact(delete_rows, use_reserve=True)
        self._backlog.forget(run)
        self._cache.clear()
        self._checkpoint_at = 0  # so that its blocks can be used again

    def runs(self) -> list[Run]:
        return sorted((run for number in self._run_ids() if (run := self.run(number))), key=lambda run: run.created_at)

    def run(self, run: str) -> Run | None:
        return _parsed(Run, self._row("runs", run))

    def open_inbox(self) -> list[InboxItem]:
        is_open = "(record ->> 'closed_at') IS NULL"
        asking = {run for (run,) in self._connection.execute(f"SELECT run FROM inbox WHERE {is_open}").fetchall()}
        items = [item for run in {*asking, *self._backlog.runs()} for item in self._records(InboxItem, "inbox", run)]
        return sorted((item for item in items if item.closed_at is None), key=lambda item: (item.id, item.run))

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
        rows = self.rows(query, *words, limit)
        return [(run, Node.model_validate_json(record), lines) for run, record, lines, _ in rows]

    def setup(self, run: str) -> Setup:
        return Setup.model_validate_json(self._required("setups", run)[-1])

    def snapshot(self, run: str, nodes: list[Node] | None = None) -> Snapshot:
        """A caller that holds the run's `nodes` already spares reading them."""
        number, record = self._required("runs", run)
        # The search for the text spares parsing all the others.
        unended = self._rows("executions", run, """contains(record, '"outcome":null')""")
        executions = (Execution.model_validate_json(row[-1]) for row in unended)
        self._has_read_much.set()
        return Snapshot(
            event=number,
            run=Run.model_validate_json(record),
            setup=self.setup(run),
            nodes=nodes if nodes and not self.is_behind else self._records(Node, "nodes", run),
            inbox=self._records(InboxItem, "inbox", run),
            running=[execution for execution in executions if execution.outcome is None],
            recent=[event for event in self.events(run, after=number - _RECENT_EVENTS) if event.text],
        )

    def history(self, run: str) -> History:
        return History(
            **dict(self.snapshot(run)),
            sources=self._slim_records(Source, "sources", run),
            executions=self._slim_records(Execution, "executions", run),
            verdicts=self._slim_records(Verdict, "verdicts", run),
            notes=self._records(Note, "notes", run),
        )

    def last_event(self, run: str) -> int:
        return int(self._required("runs", run)[0])

    def events(self, run: str, after: int, limit: int = 500) -> list[Event]:
        first = max(after, 0) + 1
        last = min(first + limit - 1, _LARGEST_KEY)
        rows = self._rows("events", run, "number BETWEEN ? AND ?", first, last) if first <= last else []
        return [Event.model_validate_json(record) for number, record in rows if first <= number <= last]

    def node(self, run: str, node: int) -> Node | None:
        """`node` may be any number that a user has typed."""
        return _parsed(Node, self._row("nodes", run, node)) if 0 <= node <= _LARGEST_KEY else None

    def source(self, run: str, node: int) -> Source | None:
        return _parsed(Source, self._row("sources", run, node))

    def sources(self, run: str) -> list[Source]:
        return self._records(Source, "sources", run)

    def executions(self, run: str, node: int) -> list[Execution]:
        return self._of_node(Execution, "executions", run, node)

    def verdicts(self, run: str, node: int) -> list[Verdict]:
        return self._of_node(Verdict, "verdicts", run, node)

    def calls(self, run: str, node: int) -> list[ModelCall]:
        return self._of_node(ModelCall, "calls", run, node)

    def curves(self, run: str, execution: int) -> Curves:
        row = self._row("curves", run, execution)
        return {name: list(map(tuple, points)) for name, points in from_json(row[-1]).items()} if row else {}

    def files(self, run: str, digests: Mapping[str, str | None]) -> dict[str, bytes | None]:
        """The content for each path's digest; None stays None."""
        return {path: self._required("blobs", run, digest)[-1] if digest else None for path, digest in digests.items()}

    # The next four run SQL, and are for the other modules of this package.

    def rows(self, query: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
        """Reads any table, with the commits that are still in the journal. On a reader, one query at a time."""
        if self._cursor is None:
            with closing(self.reader()) as reader:
                yield from reader.rows(query, *parameters)
            return
        result = self._cursor.execute(query, parameters)
        while page := result.fetchmany(256):
            yield from page

    def write(self, statement: str, *parameters: object) -> None:
        """One statement, on rows that no commit has written."""
        self._file.write(lambda connection: connection.execute(statement, parameters))
        self.tidy()

    def select(self, query: str, *parameters: object) -> list[Row]:
        """Reads tables that no commit writes: it does not see the journal."""
        return self._connection.execute(query, parameters).fetchall()

    def transact(self, work: Callable[[DuckDBPyConnection], T]) -> T:
        """Writes tables that no commit writes, all or nothing."""
        result = self._file.transact(work)
        self.tidy()
        return result

    @property
    def _connection(self) -> DuckDBPyConnection:
        return self._cursor or self._file.connection

    def _open_journal(self, connection: DuckDBPyConnection) -> None:
        self._journal = journal.Writer(connection)
        self._backlog = Backlog(journal.stored_entries(connection))
        self._cache.clear()

    def _was_stored_after_all(self, entry: Entry) -> bool:
        if (entry.run, entry.event) not in self._unsure:
            return False
        return (stored := self._row("runs", entry.run)) is not None and stored[0] >= entry.event

    def _catch_up(self) -> None:
        if self._backlog:
            self._file.transact(lambda connection: self._backlog.move_to_tables(connection))
            self._backlog = Backlog()

    def _checkpoint(self) -> None:
        try:
            if self._file.has_room_for_checkpoint():
                self._catch_up()
                self._file.checkpoint()
        except Exception as error:
            log.warning("a checkpoint is put off: %s", error)

    def _run_ids(self) -> Iterable[str]:
        stored = [run for (run,) in self._connection.execute("SELECT run FROM runs").fetchall()]
        return dict.fromkeys([*stored, *self._backlog.runs()])

    def _stored_rows(self, table: str, run: str, condition: str, *parameters: object) -> list[Row]:
        query = f"SELECT {', '.join(TABLES[table].columns)} FROM {table} WHERE run = ? AND {condition}"
        return self._connection.execute(query, [run, *parameters]).fetchall()

    def _rows(self, table: str, run: str, condition: str = "true", *parameters: object) -> list[Row]:
        """In order. `condition` only spares work: the backlog's rows come whether they meet it or not."""
        length = TABLES[table].key_length
        rows = {row[:length]: row for row in self._stored_rows(table, run, condition, *parameters)}
        rows.update(self._backlog.rows(table, run))
        return [rows[key] for key in sorted(rows)]

    def _row(self, table: str, run: str, *key: int | str) -> Row | None:
        # A file that was shut down may hold more than the backlog, until it is opened again.
        row = self._cache.get((table, run, *key)) or self._backlog.rows(table, run).get(key)
        if row and self._file.is_open:
            return row
        found = self._stored_rows(table, run, f"{TABLES[table].columns[0]} = ?" if key else "true", *key)
        row = self._backlog.rows(table, run).get(key) or next(iter(found), None)
        if row and table in _CACHED:
            self._cache.put((table, run, *key), row)
        return row

    def _required(self, table: str, run: str, *key: int | str) -> Row:
        if row := self._row(table, run, *key):
            return row
        raise StoreError(f"The store lacks a row of {table} for {run}. The run may have just been deleted.")

    def _records(self, kind: type[R], table: str, run: str) -> list[R]:
        return [kind.model_validate_json(row[-1]) for row in self._rows(table, run)]

    def _slim_records(self, kind: type[R], table: str, run: str) -> list[R]:
        """Each is slimmed as it is read, or the process would keep the memory that they all took at once."""
        return [kind.model_validate_json(row[-1]).slimmed() for row in self._rows(table, run)]

    def _of_node(self, kind: type[R], table: str, run: str, node: int) -> list[R]:
        rows = self._rows(table, run, "node = ?", node)
        return [kind.model_validate_json(record) for *_, owner, record in rows if owner == node]


def _parsed(kind: type[R], row: Row | None) -> R | None:
    return kind.model_validate_json(row[-1]) if row else None
