"""What write-back and Dream ask of the graph. Each answer is bounded, however large the graph is."""

from collections.abc import Mapping

from duckdb import DuckDBPyConnection

from autosci.store import memory
from autosci.store.counters import MARKS, SET_MARK
from autosci.store.database import Store
from autosci.store.records.memory import Entity, Scope

_MARK = "memory "
_EXPERIENCE = "(kind IN ('idea', 'experiment', 'manuscript', 'review') OR (kind = 'foundation' AND run IS NOT NULL))"


def marks(store: Store) -> dict[str, int]:
    """How far upkeep has come."""
    return dict(store.select(MARKS, _MARK))


def set_marks(store: Store, values: Mapping[str, int]) -> None:
    def replace(connection: DuckDBPyConnection) -> None:
        for name, value in values.items():
            connection.execute(SET_MARK, [_MARK + name, value])

    store.transact(replace)


def of_run(store: Store, run: str) -> list[Entity]:
    return _found(store, "SELECT id FROM memory_entities WHERE run = ?", run)


def sharing_projects(store: Store) -> list[str]:
    query = f"SELECT DISTINCT project FROM memory_entities WHERE tier = 'shared' AND project NOTNULL AND {_EXPERIENCE}"
    return [project for (project,) in store.select(query)]


def shared_by(store: Store, project: str) -> list[Entity]:
    """Its own work, as against what it read."""
    query = f"SELECT id FROM memory_entities WHERE tier = 'shared' AND project = ? AND {_EXPERIENCE} LIMIT 5000"
    return _found(store, query, project)


def changed_lines(reader: Store, run: str, node: int) -> str:
    return "".join(lines for (lines,) in reader.select("SELECT lines FROM diffs WHERE run = ? AND node = ?", run, node))


def latest(store: Store, scope: Scope, limit: int) -> list[Entity]:
    shown, parameters = memory.visible(scope)
    query = f"SELECT id FROM memory_entities WHERE {shown} ORDER BY updated_at DESC, id LIMIT ?"
    return _found(store, query, *parameters, limit)


def stale(store: Store, now: float, period: float, limit: int) -> list[tuple[Entity, float, float | None]]:
    """With the periods since it was changed or linked to, and its due weight: None for the archive. Oldest first."""
    query = f"""
        WITH old AS (
            SELECT id, kind, state, weight, updated_at, {_EXPERIENCE} AS is_experience FROM memory_entities
            WHERE NOT archived AND updated_at < $1 - $2 AND kind != 'paper'
        ), links AS (
            SELECT id, max(epoch((record ->> 'at')::TIMESTAMP)) AS linked FROM (
                SELECT source AS id, record FROM memory_relations WHERE NOT archived AND source IN (SELECT id FROM old)
                UNION ALL
                SELECT target, record FROM memory_relations WHERE NOT archived AND target IN (SELECT id FROM old)
            ) GROUP BY id
        )
        SELECT id, ($1 - greatest(updated_at, coalesce(linked, 0))) / $2 AS periods,
            CASE WHEN periods >= 3 AND (linked IS NULL OR state IN ('eliminated', 'abandoned')) THEN NULL
                WHEN is_experience OR linked IS NULL THEN pow(0.5, least(floor(greatest(periods, 0)), 3))
                ELSE 1 END AS due
        FROM old LEFT JOIN links USING (id)
        WHERE due IS NULL OR weight > due OR (weight < due AND linked > updated_at)
        ORDER BY periods DESC, id LIMIT $3
    """
    rows = store.select(query, now, period, limit)
    found = memory.entities(store, [id for id, *_ in rows])
    return [(found[id], periods, due) for id, periods, due in rows]


def namesakes(store: Store, limit: int) -> list[list[Entity]]:
    """Groups that the same readers see, with a name that differs at most in its spaces and a plural."""
    query = f"""
        SELECT DISTINCT list_sort(list(DISTINCT id))[:10] AS ids FROM memory_names JOIN memory_entities USING (id)
        WHERE NOT archived AND NOT {_EXPERIENCE}
        GROUP BY replace(regexp_replace(name, '([a-z]{{2}}[a-rt-z])s$', '\\1'), ' ', ''), tier,
            CASE WHEN tier != 'shared' THEN project END, CASE WHEN tier = 'run' THEN run END
        HAVING min(id) != max(id) ORDER BY ids LIMIT ?
    """
    groups = [ids for (ids,) in store.select(query, limit)]
    found = memory.entities(store, {id for ids in groups for id in ids})
    return [[found[id] for id in ids] for ids in groups]


def _found(store: Store, query: str, *parameters: object) -> list[Entity]:
    ids = [id for (id,) in store.select(query, *parameters)]
    found = memory.entities(store, ids)
    return [found[id] for id in ids]
