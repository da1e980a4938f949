"""A run's rows in bulk: out of the store for an export, and into it for an import."""

import base64
import json
import secrets
from collections.abc import Iterator
from pathlib import Path

from autosci.store.database import Store, digest_of
from autosci.store.journal import TABLES
from autosci.store.records import Event

_EVENTS_AT_ONCE = 2000
_PART = 1_000_000
# Setups come first: one without a run is how the next start knows of an import that was cut off.
_COLUMNS = {name: table.columns for name, table in TABLES.items() if name != "runs"}


def event_lines(store: Store, run: str) -> Iterator[str]:
    yield from _by_event(
        store, run, "SELECT record FROM events WHERE run = ? AND number BETWEEN ? AND ? ORDER BY number"
    )


def call_lines(store: Store, run: str) -> Iterator[str]:
    query = """
        SELECT concat('{"event":', event, ',"call":', record, '}') FROM calls
        WHERE run = ? AND event BETWEEN ? AND ? ORDER BY event, position
    """
    yield from _by_event(store, run, query)


def curve_lines(store: Store, run: str) -> Iterator[str]:
    query = """SELECT concat('{"execution":', execution, ',"curves":', record, '}') FROM curves WHERE run = ?"""
    return (line for (line,) in store.rows(query, run))


def change_lines(store: Store, run: str) -> Iterator[str]:
    query = "SELECT json_object('node', node, 'lines', lines)::VARCHAR FROM diffs WHERE run = ?"
    return (line for (line,) in store.rows(query, run))


def blobs(store: Store, run: str) -> Iterator[tuple[str, bytes]]:
    """Each once."""
    seen = set()
    for digest, content in store.rows("SELECT digest, content FROM blobs WHERE run = ?", run):
        if digest not in seen:
            seen.add(digest)
            yield digest, content


def ids(store: Store, run: str) -> tuple[list[int], list[int]]:
    """Of its nodes, and of its executions."""
    nodes, executions = (
        [number for (number,) in store.rows(f"SELECT id FROM {table} WHERE run = ? ORDER BY id", run)]
        for table in ("nodes", "executions")
    )
    return nodes, executions


def _by_event(store: Store, run: str, query: str) -> Iterator[str]:
    """In pages, since a sort holds all of its rows in memory."""
    for first in range(1, store.last_event(run) + 1, _EVENTS_AT_ONCE):
        yield from (line for (line,) in store.rows(query, run, first, first + _EVENTS_AT_ONCE - 1))


class Staging:
    """Rows on their way in, as files that are each small enough to insert between two commits of a live run."""

    def __init__(self, folder: Path) -> None:
        self.placeholder = secrets.token_hex(16)
        """Stands for the run's id, which it gets only once all of it is known to be sound."""
        self._folder, self._parts = folder, 0
        self._rows: dict[str, list[str]] = {table: [] for table in _COLUMNS}
        self._sizes = dict.fromkeys(_COLUMNS, 0)

    def add(self, table: str, *values: int | str | None) -> None:
        row = json.dumps(dict(zip(_COLUMNS[table], values, strict=True)))
        self._rows[table].append(row)
        self._sizes[table] += len(row)
        if self._sizes[table] > _PART:
            self._flush(table)

    def add_event(self, event: Event) -> None:
        """With the rows that are only ever appended."""
        self.add("events", event.number, event.model_dump_json())
        for position, verdict in enumerate(event.verdicts):
            self.add("verdicts", event.number, position, verdict.node, verdict.model_dump_json())
        for position, note in enumerate(event.notes):
            self.add("notes", event.number, position, None, note.model_dump_json())

    def add_blob(self, content: bytes) -> None:
        self.add("blobs", digest_of(content), base64.b64encode(content).decode())

    def close(self) -> None:
        for table in _COLUMNS:
            self._flush(table)

    def _flush(self, table: str) -> None:
        if self._rows[table]:
            self._parts += 1
            (self._folder / f"{self._parts:09}.{table}").write_text(f"[{','.join(self._rows[table])}]")
            self._rows[table], self._sizes[table] = [], 0


def staged_parts(folder: Path) -> list[Path]:
    return [part for table in _COLUMNS for part in sorted(folder.glob(f"*.{table}"))]


def insert_part(store: Store, run: str, placeholder: str, part: Path) -> None:
    """No command sees these rows until an event of the run is committed."""
    table = part.suffix.removeprefix(".")
    shape = json.dumps([dict.fromkeys(_COLUMNS[table], "VARCHAR")])
    values = ", ".join("from_base64(r.content)" if name == "content" else f'r."{name}"' for name in _COLUMNS[table])
    statement = f"INSERT INTO {table} SELECT ?, {values} FROM (SELECT unnest(from_json(?, '{shape}')) AS r)"
    store.write(statement, run, part.read_text().replace(placeholder, run))
