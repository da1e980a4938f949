"""How each version of a skill has done. It is counted when it is asked for, so an experiment pays nothing for it."""

from typing import NamedTuple

from autosci.store.database import Store

# An imported run's versions are those of another machine.
_COUNTED_RUNS = """
    SELECT run, concat_ws(' ', record ->> 'project', record ->> '$.settings.run', record ->> '$.settings.model',
        record ->> '$.settings.agent_command', record ->> '$.settings.proposer') AS setting
    FROM runs WHERE (record ->> 'comparison') IS NULL AND (record ->> 'imported') IS DISTINCT FROM 'true'
"""
_PROPOSALS = f"""
    WITH counted AS ({_COUNTED_RUNS}),
    baselines AS (SELECT run, record ->> 'fingerprint' AS baseline FROM sources WHERE id = 0),
    credited AS (
        SELECT run, floor(2 * log2(id))::INTEGER AS stage, record ->> 'status' AS status,
            (record ->> 'confirmed') = 'true' AS won,
            unnest(map_entries(from_json(record -> '$.skills', '"MAP(VARCHAR, VARCHAR)"'))) AS skill
        FROM nodes WHERE id > 0
    )
    SELECT skill.key, skill.value, run, setting, baseline, stage, count(*), count(*) FILTER (status != 'rejected'),
        count(*) FILTER (status IN ('trusted', 'suspect', 'failed', 'dropped')), count(*) FILTER (status = 'failed'),
        count(*) FILTER (won)
    FROM credited JOIN counted USING (run) JOIN baselines USING (run) GROUP BY ALL
"""
_CALLS = f"""
    SELECT field[1], field[2], run, count(*), sum(field[3]::BIGINT + field[4]::BIGINT),
        CASE WHEN count(field[5]) = count(*) THEN sum(field[5]::DOUBLE) END
    FROM (
        SELECT run, record ->> ['$.skill', '$.skill_version', '$.input_tokens', '$.output_tokens', '$.usd'] AS field
        FROM calls WHERE run IN (SELECT run FROM ({_COUNTED_RUNS}))
    ) GROUP BY ALL
"""


class Proposals(NamedTuple):
    """Those of one version, in one stage of one run."""

    skill: str
    version: str
    run: str
    setting: str
    """The same for runs with one project, command and proposer."""
    baseline: str
    stage: int
    """Two for each doubling of the node's number."""
    proposals: int
    valid: int
    ended: int
    failed: int
    wins: int


class Calls(NamedTuple):
    """Those of one version, in one run."""

    skill: str
    version: str
    run: str
    calls: int
    tokens: int
    usd: float | None


def proposals(reader: Store) -> list[Proposals]:
    return [Proposals(*row) for row in reader.rows(_PROPOSALS)]


def calls(reader: Store) -> list[Calls]:
    return [Calls(*row) for row in reader.rows(_CALLS)]
