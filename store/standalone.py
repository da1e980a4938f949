"""Records that belong to no run, such as patches and studies. They skip the journal, and go straight to tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from duckdb import DuckDBPyConnection

from autosci.store.counters import count
from autosci.store.database import Store
from autosci.store.records import Record

R = TypeVar("R", bound=Record)

Table = Literal[
    "skill_versions",
    "skill_steps",
    "signals",
    "patches",
    "studies",
    "programmes",
    "study_deliverables",
    "study_steps",
    "study_calls",
    "kernel_suites",
    "graph_templates",
    "graph_traces",
    "graph_outputs",
]


@dataclass(frozen=True)
class Row:
    table: Table
    id: str
    record: Record | None
    """None deletes the row."""
    topic: str = ""
    """What `read` can select by."""


def next_number(
    store: Store, counter: Literal["signal", "patch", "study", "programme", "kernel_suite", "trace"]
) -> int:
    """One that has not been given before."""
    return store.transact(lambda connection: count(connection, counter))


def write(store: Store, rows: Sequence[Row]) -> None:
    """All or nothing. A row replaces the one with its id, and keeps that one's place in the order."""
    store.transact(lambda connection: replace_rows(connection, rows))


def replace_rows(connection: DuckDBPyConnection, rows: Sequence[Row]) -> None:
    """Within a transaction of the caller's."""
    for row in rows:
        old = connection.execute(f"DELETE FROM {row.table} WHERE id = ? RETURNING position", [row.id]).fetchall()
        if row.record is not None:
            position = old[0][0] if old else count(connection, "position")
            values = [row.id, row.topic, position, row.record.model_dump_json()]
            connection.execute(f"INSERT INTO {row.table} VALUES (?, ?, ?, ?)", values)


def read(store: Store, table: Table, kind: type[R], topic: str | None = None, latest: int | None = None) -> list[R]:
    """Oldest first. `latest` is the most to return."""
    query = f"SELECT record FROM {table} WHERE topic = coalesce(?, topic) ORDER BY position DESC LIMIT ?"
    return [kind.model_validate_json(record) for (record,) in reversed(store.select(query, topic, latest))]


def read_one(store: Store, table: Table, kind: type[R], id: str) -> R | None:
    rows = store.select(f"SELECT record FROM {table} WHERE id = ?", id)
    return kind.model_validate_json(rows[0][0]) if rows else None
