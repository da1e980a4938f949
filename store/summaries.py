"""Reads over a whole run, for its report and its table of nodes."""

from dataclasses import dataclass

from autosci.store.database import Store
from autosci.store.records import Event, Execution, Node


@dataclass(frozen=True)
class ModelUse:
    model: str
    role: str
    calls: int
    errors: int
    input_tokens: int
    output_tokens: int
    usd: float | None


# A call that failed before it used any tokens has no cost, known or not.
_MODEL_USE = """
    SELECT c.model, c.role, count(*), count(c.error), coalesce(sum(c.input_tokens), 0),
        coalesce(sum(c.output_tokens), 0),
        CASE WHEN NOT bool_or(c.usd IS NULL AND (c.input_tokens > 0 OR c.output_tokens > 0)) THEN sum(c.usd) END
    FROM (
        SELECT from_json(record, '{"model": "VARCHAR", "role": "VARCHAR", "error": "VARCHAR",
            "input_tokens": "BIGINT", "output_tokens": "BIGINT", "usd": "DOUBLE"}') AS c
        FROM calls WHERE run = ?
    ) GROUP BY ALL ORDER BY count(*) DESC, 1, 2
"""
# The search for the text spares parsing all the other events.
_BY_HUMAN = """
    FROM events WHERE run = ?
    AND CASE WHEN contains(record, '"by_human":true') THEN (record ->> 'by_human') = 'true' END
"""


def nodes(store: Store, run: str) -> list[Node]:
    rows = store.rows("SELECT record FROM nodes WHERE run = ? ORDER BY id", run)
    return [Node.model_validate_json(record) for (record,) in rows]


def unsuccessful_executions(store: Store, run: str) -> list[Execution]:
    query = "SELECT record FROM executions WHERE run = ? AND (record ->> 'outcome') <> 'ok' ORDER BY id"
    return [Execution.model_validate_json(record) for (record,) in store.rows(query, run)]


def seconds_by_node(store: Store, run: str) -> dict[int, float]:
    query = "SELECT node, sum((record ->> 'seconds')::DOUBLE) FROM executions WHERE run = ? GROUP BY node"
    return {node: float(seconds) for node, seconds in store.rows(query, run)}


def model_use(store: Store, run: str) -> list[ModelUse]:
    return [ModelUse(*row) for row in store.rows(_MODEL_USE, run)]


def human_actions(store: Store, run: str) -> list[tuple[int, str]]:
    """The number and the kind of each event that a human caused, in order."""
    return [
        (number, kind)
        for number, kind in store.rows(f"SELECT number, record ->> 'kind' {_BY_HUMAN} ORDER BY number", run)
    ]


def events_numbered(store: Store, run: str, numbers: list[int]) -> list[Event]:
    return [event for number in numbers for event in store.events(run, after=number - 1, limit=1)]
