import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from autosci.engine.api import UsageError, commands
from support.engine import eventually, running_engine
from support.exports import eventful_run, synthetic_members, write_members
from support.projects import make_project

MANUAL = (Path(__file__).parents[2] / "docs" / "steering/results.md").read_text(encoding="utf-8")
REFERENCE = (Path(__file__).parents[2] / "docs" / "reference/sql.md").read_text(encoding="utf-8")
ENDLESS = "SELECT count(*) FROM range(1000000000000000) t(n) WHERE hash(n) = 1"


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    # A path that DuckDB could take for a pattern, or for the end of a string.
    with running_engine(tmp_path_factory.mktemp("home") / "it's [a]*") as client:
        yield client


@pytest.fixture
def run(engine, tmp_path):
    """r1, made by the first test that needs it."""
    return engine.show("r1" if engine.runs() else eventful_run(engine, tmp_path))


def query_processes(engine):
    children = psutil.Process(engine.engine_status().pid).children()
    return [child for child in children if _is_query(child)]


def _is_query(process):
    try:
        return "autosci.store.sql.worker" in process.cmdline()
    except psutil.Error:
        return False


def test_the_views_agree_with_the_api(engine, run):
    nodes = engine.sql(
        "SELECT id, parent, status, metric, confirmed, hypothesis FROM nodes WHERE run = 'r1' ORDER BY id"
    )
    assert nodes.rows == [[n.id, n.parent, n.status, n.metric, n.confirmed, n.hypothesis] for n in run.nodes]
    [row] = engine.sql("FROM runs WHERE id = 'r1'").as_dicts()
    assert (row["best"], row["gain"], row["metric_name"], row["tags"]) == (1, run.gain.value, "val_loss", [])
    assert type(run.created_at).fromisoformat(row["created_at"]) == run.created_at
    best = engine.node("r1", 1)
    curve = f"SELECT step, value FROM curves WHERE run = 'r1' AND execution = {best.executions[0].id}"
    points = engine.sql(f"{curve} AND name = 'val_loss' ORDER BY step").rows
    assert [tuple(point) for point in points] == best.curves["val_loss"]
    [won] = [verdict.challenge for verdict in best.verdicts if verdict.challenge and verdict.challenge.outcome == "won"]
    wins = engine.sql("SELECT against, pairs FROM verdicts WHERE run = 'r1' AND node = 1 AND challenge = 'won'")
    assert wins.rows == [[won.against, won.pairs]]


def test_every_view_has_the_documented_columns_and_types(engine, run):
    views = engine.views()
    described = " UNION ALL ".join(
        f"SELECT '{v.name}', column_name, column_type FROM (DESCRIBE {v.name})" for v in views
    )
    found = [
        (view, name, kind.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"))
        for view, name, kind in engine.sql(described).rows
    ]
    assert sorted(found) == sorted((view.name, c.name, c.type) for view in views for c in view.columns)
    for view in views:
        section = REFERENCE.partition(f"## {view.name}\n")[2].partition("\n#")[0]
        assert re.findall(r"^\| `(\w+)` \| (\S+) \|", section, re.MULTILINE) == [(c.name, c.type) for c in view.columns]


@pytest.mark.parametrize("query", re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL), ids=lambda query: query[3:30])
def test_the_examples_in_the_manual(engine, run, query):
    assert engine.sql(query).rows


def test_values_arrive_as_json_and_names_are_made_distinct(engine, run):
    result = engine.sql("SELECT 1.5 a, sum(2) a, DATE '2026-01-02' a, 'nan'::DOUBLE b, {'k': [1]} c, 'é;' d; -- end")
    assert result.as_dicts() == [{"a": 1.5, "a_2": 2, "a_3": "2026-01-02", "b": "nan", "c": {"k": [1]}, "d": "é;"}]


def test_a_query_changes_nothing_and_reaches_no_file(engine, run, tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    (folder / "private.csv").write_text("a\nprivate\n")
    refusals = {
        "DELETE FROM nodes": "Only a query that reads",
        "SET enable_external_access = true": "Only a query that reads",
        f"COPY nodes TO '{folder}/out.csv'": "Only a query that reads",
        f"ATTACH '{folder}/new.duckdb'": "Only a query that reads",
        "LOAD json": "Only a query that reads",
        "SELECT 1; DROP VIEW nodes": "exactly one statement",
        f"FROM '{folder}/private.csv'": "no files",
        f"FROM query('FROM glob(''{folder}/*'')')": "no files",
        f"EXPLAIN ANALYZE COPY nodes TO '{folder}/out.csv'": "no files",
        "EXPLAIN ANALYZE CREATE TABLE t AS SELECT 1": "read-only",
        "FROM query_table('no' || 'des')": "Spell out the name nodes",
        "FROM blobs": "lists the views",
    }
    for query, message in refusals.items():
        with pytest.raises(UsageError, match=message):
            engine.sql(query)
    assert [file.name for file in folder.iterdir()] == ["private.csv"]
    assert engine.show("r1") == run


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (ENDLESS, {"timeout": 0.5}, "time limit of 0.5s"),
        ("FROM range(1000000000000)", {"max_rows": 1000}, "more than 1,000 rows"),
        ("SELECT length(repeat('x', 3000000000 + n)) FROM range(2) t(n)", {"timeout": 200}, "memory"),
        ("SELECT repeat('x', 9000000)", {}, "too large"),
        ("SELECT 1", {"timeout": float("nan")}, "--timeout is above 0"),
        ("SELECT '\udcff'", {}, "UTF-8"),
        ("-- nothing", {}, "exactly one statement"),
    ],
)
def test_each_limit_has_its_message(engine, run, query, options, message):
    pid = engine.engine_status().pid
    with pytest.raises(UsageError, match=message):
        engine.sql(query, **options)
    assert engine.engine_status().pid == pid


def test_runs_go_on_beside_a_runaway_query_which_ends_with_its_client(engine, run, tmp_path):
    answer = engine.stream(commands.Query(sql=ENDLESS, timeout=3000))
    with ThreadPoolExecutor() as pool:
        pages = pool.submit(list, answer)
        try:
            eventually(lambda: query_processes(engine))
            assert engine.wait(engine.start(make_project(tmp_path / "p"), experiments=1).id).state == "finished"
            assert not pages.done()
        finally:
            answer.close()
    eventually(lambda: not query_processes(engine) and not list(engine.home.runs.glob(".*")))
    assert engine.sql("SELECT name FROM knobs WHERE value > 0").rows == [["LR"]]


def test_a_long_result_arrives_whole(engine, run, tmp_path):
    big = engine.import_run(write_members(tmp_path / "run", synthetic_members(3000))).run.id
    rows = engine.sql(
        f"SELECT id, repeat(hypothesis, 20) FROM nodes WHERE run = '{big}' ORDER BY id", max_rows=3000
    ).rows
    assert [row[0] for row in rows] == list(range(3000))
