"""Splits the labelled examples into those to train on, to score the search on, and to score once at the end."""

import csv
import hashlib
import shutil
from pathlib import Path

import duckdb

from autosci.engine.api.commands.from_data import Split, Task
from autosci.engine.datasets.files.walking import Walk
from autosci.engine.datasets.words import MISSING
from autosci.engine.errors import UsageError
from autosci.engine.onboard.from_data.tables import POSITION, load, quoted
from autosci.engine.text import counted

ROW_ID = "row_id"
REGRESSION = ("rmse", "mae", "r2")

_TRAIN, _VALIDATION = 0.7, 0.15
_FEWEST_SCORED, _MOST_CLASSES = 5, 1000
_MOSTLY_DISTINCT = 0.8
_MAY_BE_CLASSES = ("none", "nil", "missing", "undefined", "-", "--", "---", ".")


class BadTask(UsageError):
    """The data cannot be split for this task. Another task may do."""


def split(database: duckdb.DuckDBPyConnection, folder: Path, task: Task, seed: int, out: Path) -> Split:
    """Writes `split/` and `sealed/` under `out`."""
    for name in ("split", "sealed"):
        shutil.rmtree(out / name, ignore_errors=True)
        (out / name).mkdir(parents=True)
    source = folder / task.source
    columns = load(database, _listed(source, seed, out) if source.is_dir() else source)
    target = "label" if source.is_dir() else task.target or ""
    features = [name for name in columns if name not in (target, *task.drop) and name.lower() != ROW_ID]
    if not features:
        raise BadTask(f"no column is left to predict {target} from")
    left_out = _keep_labelled(database, target, task.metric in REGRESSION)
    classes = [] if task.metric in REGRESSION else _classes(database, target, task)
    _assign(database, task, target, features, seed)
    sizes = dict(database.execute("SELECT part, count(*) FROM parts GROUP BY part").fetchall())
    if min(sizes.get(part, 0) for part in ("train", "validation", "holdout")) < _FEWEST_SCORED:
        units = f"values of {unit}" if (unit := task.time_by or task.group_by) else "labelled rows"
        raise BadTask(f"there are too few {units} to leave {_FEWEST_SCORED} rows each for validation and the holdout")
    _write(database, target, features, out)
    return Split(**sizes, left_out=left_out, features=features, target=target, classes=classes)


def _listed(folder: Path, seed: int, out: Path) -> Path:
    """A table of the files in a folder of classes. They are copied in no order and under names that tell nothing."""

    def name_of(file: Path) -> str:
        with file.open("rb") as content:  # by content, so that a duplicate is one example
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        return hashlib.sha256(f"{seed} {digest}".encode()).hexdigest()[:20] + file.suffix.lower()

    files = {name_of(folder / file.name): folder / file.name for file in Walk().add(folder).files if "/" in file.name}
    (out / "split/files").mkdir()
    with (table := Path("files.csv").absolute()).open("w", newline="", encoding="utf-8", errors="replace") as output:
        writer = csv.writer(output)
        writer.writerow(["file", "label"])
        for name, file in sorted(files.items()):
            shutil.copyfile(file, out / "split/files" / name)
            writer.writerow([f"split/files/{name}", file.relative_to(folder).parts[0]])
    return table


def _keep_labelled(database: duckdb.DuckDBPyConnection, target: str, is_number: bool) -> int:
    value = quoted(target)
    missing = [word for word in MISSING if is_number or word not in _MAY_BE_CLASSES]
    is_missing = f"({value} IS NULL OR list_contains(?, lower({value})))"
    if is_number:
        is_finite = f"coalesce(isfinite(try_cast({value} AS DOUBLE)), false)"
        query = f"SELECT count(*) FROM source WHERE NOT {is_missing} AND NOT {is_finite}"
        if others := database.execute(query, [missing]).fetchall()[0][0]:
            raise BadTask(f"{target} holds {counted(others, 'value')} that cannot be read as a plain number")
    return int(database.execute(f"DELETE FROM source WHERE {is_missing}", [missing]).fetchall()[0][0])


def _classes(database: duckdb.DuckDBPyConnection, target: str, task: Task) -> list[str]:
    query = f"SELECT DISTINCT {quoted(target)} FROM source ORDER BY 1 LIMIT {_MOST_CLASSES + 1}"
    classes = [name for (name,) in database.execute(query).fetchall()]
    if not 1 < len(classes) <= _MOST_CLASSES or (task.metric == "roc_auc" and len(classes) != 2):
        count = f"over {_MOST_CLASSES}" if len(classes) > _MOST_CLASSES else len(classes)
        raise BadTask(f"{task.metric} cannot score {target}, whose number of classes is {count}")
    return classes


def _assign(database: duckdb.DuckDBPyConnection, task: Task, target: str, features: list[str], seed: int) -> None:
    """Makes `parts`. Rows of one unit stay together: those of a time, of a group, or else identical ones."""
    content = f"md5(to_json([{', '.join(map(quoted, features))}]))"
    stratum = "''" if task.metric in REGRESSION or task.time_by or task.group_by else "min(answer)"
    if task.time_by:
        time = quoted(task.time_by)
        unit = order = f"coalesce(try_cast({time} AS DOUBLE), epoch(try_cast({time} AS TIMESTAMP)))"
        if unknown := database.execute(f"SELECT count(*) FROM source WHERE {unit} IS NULL").fetchall()[0][0]:
            raise BadTask(
                f"{task.time_by} is no number or ISO date in {counted(unknown, 'row')}, so it cannot order them"
            )
    else:
        [(distinct,)] = database.execute(f"SELECT count(DISTINCT {content}) / count(*) FROM source").fetchall()
        own = content if distinct >= _MOSTLY_DISTINCT else f"{POSITION}::VARCHAR"
        unit = f"coalesce({quoted(task.group_by)}, {own})" if task.group_by else own
        order = f"md5('{seed} ' || {unit})"
    database.execute(f"""
        CREATE OR REPLACE TABLE parts AS
        WITH examples AS (
            SELECT {POSITION} AS position, {unit} AS unit, {order} AS place, {quoted(target)} AS answer FROM source
        ),
        units AS (SELECT unit, min(place) AS place, count(*) AS size, {stratum} AS stratum FROM examples GROUP BY unit),
        shares AS (
            SELECT unit, (sum(size) OVER (PARTITION BY stratum ORDER BY place, unit) - size / 2)
                / sum(size) OVER (PARTITION BY stratum) AS share FROM units
        )
        SELECT position, row_number() OVER (ORDER BY place, md5('{seed} ' || position)) AS number,
            CASE WHEN share < {_TRAIN} THEN 'train' WHEN share < {_TRAIN + _VALIDATION} THEN 'validation'
                ELSE 'holdout' END AS part
        FROM examples JOIN shares USING (unit)
    """)


def _write(database: duckdb.DuckDBPyConnection, target: str, features: list[str], out: Path) -> None:
    inputs, answer = ", ".join(f"source.{quoted(name)}" for name in features), f"source.{quoted(target)}"
    number = f"row_number() OVER (ORDER BY parts.number) AS {ROW_ID}"
    rows = f"FROM source JOIN parts ON source.{POSITION} = parts.position WHERE parts.part"
    # Numbered afresh: gaps in the numbers would tell of the classes, since each is split by itself.
    scored = f"(SELECT {number}, parts.part AS {quoted(ROW_ID + ' part')}, {inputs}, {answer} {rows} <> 'train')"
    queries = {
        "split/train.csv": f"SELECT {inputs}, {answer} {rows} = 'train' ORDER BY parts.number",
        "split/test.csv": f"SELECT {ROW_ID}, {inputs} FROM {scored} source ORDER BY 1",
        **{
            f"sealed/{part}.csv": f"SELECT {ROW_ID}, {answer} AS answer FROM {scored} source "
            f"WHERE {quoted(ROW_ID + ' part')} = '{part}' ORDER BY 1"
            for part in ("validation", "holdout")
        },
    }
    for name, query in queries.items():
        database.execute(f"COPY ({query}) TO 'written.csv' (HEADER)")
        shutil.move("written.csv", out / name)
