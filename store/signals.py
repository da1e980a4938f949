"""The stored signals, and the reads behind them. A row's topic is its run, and its position is its time."""

from collections.abc import Collection, Sequence

from duckdb import DuckDBPyConnection

from autosci.store.counters import MARKS, SET_MARK
from autosci.store.database import Store
from autosci.store.records import Node, Source, Spend
from autosci.store.records.signal import Signal

_MARK = "signals of "


def save(store: Store, signals: Sequence[Signal], withdrawn: Collection[str] = ()) -> None:
    """All or nothing."""

    def replace(connection: DuckDBPyConnection) -> None:
        ids = [signal.id for signal in signals]
        connection.execute("DELETE FROM signals WHERE id IN (SELECT unnest(?))", [[*ids, *withdrawn]])
        if signals:
            runs, records = [one.run or "" for one in signals], [one.model_dump_json() for one in signals]
            times = [round(signal.at.timestamp() * 1e6) for signal in signals]
            insert = "INSERT INTO signals SELECT unnest(?), unnest(?), unnest(?), unnest(?)"
            connection.execute(insert, [ids, runs, times, records])

    if signals or withdrawn:
        store.transact(replace)


def of_run(store: Store, run: str) -> list[Signal]:
    """Those from outside have the run ""."""
    return _parsed(store.select("SELECT record FROM signals WHERE topic = ?", run))


def with_ids(store: Store, ids: Sequence[str]) -> list[Signal]:
    return _parsed(store.select("SELECT record FROM signals WHERE id IN (SELECT unnest(?))", ids)) if ids else []


def latest(store: Store, most: int, project: str | None = None) -> list[Signal]:
    """Oldest first. With a project: its own, and those that are for every project."""
    query = """
        SELECT record FROM signals WHERE coalesce((record ->> 'project') = ?, true)
        ORDER BY position DESC, id DESC LIMIT ?
    """
    return _parsed(store.select(query, project, most))[::-1]


def marks(store: Store) -> dict[str, int]:
    """For each run, the event up to which its signals are stored and Forge has seen them."""
    return dict(store.select(MARKS, _MARK))


def set_mark(store: Store, run: str, event: int) -> None:
    store.write(SET_MARK, _MARK + run, event)


def keep_only(store: Store, runs: Collection[str]) -> None:
    """Removes the signals of runs that were deleted."""
    signalled = {run for (run,) in store.select("SELECT DISTINCT topic FROM signals WHERE topic != ''")}
    for run in (signalled | marks(store).keys()) - {*runs}:
        store.write("DELETE FROM signals WHERE topic = ?", run)
        store.write("DELETE FROM counters WHERE name = ?", _MARK + run)


def asked_again(reader: Store, run: str, nodes: Sequence[int] | None = None) -> dict[int, str]:
    """What the proposer of a node was told the first time that its edit could not be used."""
    query = """
        SELECT node, arg_min(record ->> '$.messages[#-1].content', event) FROM calls
        WHERE run = ? AND node IS NOT NULL AND (? OR node IN (SELECT unnest(?::BIGINT[])))
            AND (record ->> 'role') = 'propose' AND json_array_length(record, '$.messages') > 2
        GROUP BY node
    """
    return dict(reader.rows(query, run, nodes is None, nodes or []))


def proposals(reader: Store, run: str, most: int, also: Sequence[int] = ()) -> list[tuple[Node, Source]]:
    """The latest, and some others. Oldest first."""
    query = """
        SELECT nodes.record, sources.record FROM nodes JOIN sources ON sources.run = nodes.run AND sources.id = nodes.id
        WHERE nodes.run = ? ORDER BY list_contains(?::BIGINT[], nodes.id) DESC, nodes.id DESC LIMIT ?
    """
    rows = list(reader.rows(query, run, list(also), most + len(also)))
    found = [(Node.model_validate_json(node), Source.model_validate_json(source)) for node, source in rows]
    return sorted(found, key=lambda pair: pair[0].id)


def spent_on(reader: Store, run: str, versions: Sequence[str], after: int) -> tuple[int, Spend]:
    """The calls of these versions of a skill since an event, and their cost."""
    query = """
        SELECT (record ->> 'input_tokens')::BIGINT + (record ->> 'output_tokens')::BIGINT, (record ->> 'usd')::DOUBLE
        FROM calls WHERE run = ? AND event > ? AND (record ->> 'skill_version') IN (SELECT unnest(?))
    """
    costs = [Spend(tokens=tokens, usd=usd) for tokens, usd in reader.rows(query, run, after, list(versions))]
    return len(costs), sum(costs, Spend())


def _parsed(rows: Sequence[Sequence[str]]) -> list[Signal]:
    return [Signal.model_validate_json(row[0]) for row in rows]
