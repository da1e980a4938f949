"""The figures of one table and of its columns."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autosci.engine.api.commands.datasets import Column, ColumnType, Frequent, Table, Value
from autosci.engine.datasets.tables.source import Database
from autosci.engine.datasets.tables.staging import Staged, aggregated, distinct_hashes, is_declared_integer
from autosci.engine.datasets.words import is_identifier
from autosci.engine.text import one_line, storable

_EXACT_ROWS, _SAMPLED_ROWS, _SAMPLED_CELLS = 200_000, 50_000, 4_000_000
FEW_VALUES, _FREQUENT, _BINS = 50, 12, 10
_FENCE = 3.0
_FIRST_ROWS, _MOST_KEYS = 3, 4


@dataclass
class Measured:
    staged: Staged
    table: Table
    sample: list[NDArray[np.float64]] = field(default_factory=list)
    """Of each column, for the same rows. Text is hashed, and NaN stands for a missing value."""
    infinite: dict[int, int] = field(default_factory=dict)

    def place(self, name: str | None) -> int | None:
        return next((place for place, column in enumerate(self.table.columns) if column.name == name), None)


def measure(database: Database, staged: Staged, path: str, show_rows: bool) -> Measured:
    source, relation, places = staged.source, staged.relation, range(len(staged.spellings))
    [rows] = aggregated(database, relation, ["count(*)"])
    sample = _sample(database, staged, rows)
    fences = [_fences(sample[p]) if staged.spellings[p].kind == "number" else None for p in places]
    facts = _asked(database, relation, [_questions(staged, p, rows <= _EXACT_ROWS, fences[p]) for p in places])
    if rows > _EXACT_ROWS:
        _count_keys(database, staged, rows, sample, facts)
    # An estimate of the distinct values can be well off.
    few = [p for p in places if 0 < facts[p]["distinct"] <= FEW_VALUES * (1 if rows <= _EXACT_ROWS else 4)]
    for place, counts in zip(few, aggregated(database, relation, [_tally(staged, p) for p in few]), strict=True):
        facts[place] |= {"distinct": len(counts), "counts": counts if len(counts) <= FEW_VALUES else {}}
    columns = [_column(staged, place, rows, facts[place], sample[place]) for place in places]
    content = "hash(digest)" if source.format == "images" else staged.identity(places)
    content = f"hash({content}, digest)" if source.has_digest else content
    has_key = any(column.is_key for column in columns) and source.format != "images"
    distinct = rows if has_key else distinct_hashes(database, f"SELECT {content} FROM {relation}", rows)
    first = f"SELECT {', '.join(staged.cell(p) for p in places)} FROM {relation} LIMIT {_FIRST_ROWS}"
    first_rows = database.execute(first).fetchall() if show_rows else []
    table = Table(
        path=storable(path),
        part=source.part and storable(source.part),
        format=source.format,
        rows=rows,
        columns=columns,
        duplicates=rows - distinct,
        estimated=len(sample[0]) < rows,
        reading=[*source.notes, *staged.notes],
        names_may_be_data=source.names_may_be_data,
        first_rows=[[one_line(cell or "", 60) for cell in row] for row in first_rows],
    )
    return Measured(staged, table, sample, {p: facts[p]["infinite"] for p in places if facts[p].get("infinite")})


def _sample(database: Database, staged: Staged, rows: int) -> list[NDArray[np.float64]]:
    as_number = {"text": "CASE WHEN {0} NOTNULL THEN hash({0}) >> 12 END", "time": "epoch({0})"}
    terms = [as_number.get(one.kind, "{0}").format(f"v{place}") for place, one in enumerate(staged.spellings)]
    select = ", ".join(f"coalesce(({term})::DOUBLE, 'nan') AS s{place}" for place, term in enumerate(terms))
    step = max(1, math.ceil(rows / min(_SAMPLED_ROWS, _SAMPLED_CELLS // len(terms))))
    found = database.execute(f"SELECT {select} FROM {staged.relation} WHERE hash(rowid) % {step} = 0").fetchnumpy()
    return [np.asarray(values, dtype=np.float64) for values in found.values()]


def _finite(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values[np.abs(values) < 1e150]


def _fences(values: NDArray[np.float64]) -> tuple[float, float] | None:
    """Tukey's far fences. Where most values are the same there are none."""
    if len(np.unique(values := _finite(values))) < 5:
        return None
    low, high = map(float, np.quantile(values, [0.25, 0.75]))
    return (low - _FENCE * (high - low), high + _FENCE * (high - low)) if high > low else None


def _questions(staged: Staged, place: int, is_exact: bool, fences: tuple[float, float] | None) -> dict[str, str]:
    value, kind = f"v{place}", staged.spellings[place].kind
    distinct = f"count(DISTINCT {value})" if is_exact else f"approx_count_distinct({value})"
    asked = {"known": f"count({value})", "distinct": distinct}
    if staged.may_fail(place):
        asked["unreadable"] = f"count(u{place})"
    if kind == "time":
        asked |= {"minimum": f"min({value})::VARCHAR", "maximum": f"max({value})::VARCHAR"}
        asked["is_whole"] = f"bool_and({value} = {value}::DATE)"
    if kind == "number":
        number = f"{value}::DOUBLE"
        finite = f"CASE WHEN abs({number}) < 1e150 THEN {number} END"  # a square must not overflow
        asked |= {name: f"{name[:3]}(CASE WHEN isfinite({number}) THEN {value} END)" for name in ("minimum", "maximum")}
        asked |= {"mean": f"avg({finite})", "deviation": f"stddev_samp({finite})"}
        asked |= {"is_whole": f"bool_and({number} = floor({number}))", "infinite": f"count_if(isinf({number}))"}
        if fences:
            asked["outliers"] = f"count_if({finite} NOT BETWEEN '{fences[0]!r}'::DOUBLE AND '{fences[1]!r}'::DOUBLE)"
    return asked


def _asked(database: Database, relation: str, questions: list[dict[str, str]]) -> list[dict[str, Any]]:
    answers = iter(aggregated(database, relation, [term for asked in questions for term in asked.values()]))
    return [{name: next(answers) for name in asked} for asked in questions]


def _tally(staged: Staged, place: int) -> str:
    return f"histogram(v{place}{'::VARCHAR' if staged.spellings[place].kind == 'time' else ''})"


def _count_keys(
    database: Database, staged: Staged, rows: int, sample: list[NDArray[np.float64]], facts: list[dict[str, Any]]
) -> None:
    """Exactly, for the few columns that may be keys. An estimate never passes for one."""
    likely = []
    for place, known in enumerate(facts):
        known["distinct"] = min(known["distinct"], known["known"], rows - 1)
        is_countable = staged.spellings[place].kind == "text" or known.get("is_whole")
        if known["known"] == rows and is_countable and len(np.unique(sample[place])) >= 0.99 * len(sample[place]):
            likely.append(place)
    for place in sorted(likely, key=lambda place: not is_identifier(staged.source.names[place]))[:_MOST_KEYS]:
        facts[place]["distinct"] = distinct_hashes(database, f"SELECT hash(v{place}) FROM {staged.relation}", rows)


def _type(staged: Staged, place: int, facts: dict[str, Any]) -> ColumnType:
    kind, declared = staged.spellings[place].kind, staged.source.declared.get(place)
    if kind == "number":
        is_whole = facts["is_whole"] and not facts["infinite"]
        is_whole = is_whole and max(abs(facts["minimum"]), abs(facts["maximum"])) < 1e38
        return "integer" if (is_declared_integer(declared) if declared else is_whole) else "number"
    if kind == "time":
        is_date = declared == "DATE" if staged.source.format == "parquet" else facts["is_whole"]
        return "date" if is_date else "datetime"
    return kind


def _column(staged: Staged, place: int, rows: int, facts: dict[str, Any], sample: NDArray[np.float64]) -> Column:
    kind, unreadable = _type(staged, place, facts), facts.get("unreadable", 0)

    def shown(value: Any) -> Value:
        if isinstance(value, str):
            return value[:10] if kind == "date" else value[:200]
        if kind == "boolean" or not math.isfinite(value):
            return value if kind == "boolean" else str(value)
        return int(value) if kind == "integer" else float(value)

    counts = sorted(facts.get("counts", {}).items(), key=lambda pair: (-pair[1], pair[0]))
    values = _finite(sample) if kind not in ("text", "boolean") else sample[:0]
    name = staged.source.names[place]
    is_key = rows > 1 and facts["distinct"] == rows and kind in ("integer", "text")
    return Column(
        name=name,
        type=kind,
        missing=rows - facts["known"] - unreadable,
        distinct=facts["distinct"],
        unreadable=unreadable,
        outliers=0 if is_identifier(name) else facts.get("outliers") or 0,
        is_key=is_key,
        unit=staged.spellings[place].unit or staged.source.units.get(place),
        **{bound: shown(facts[bound]) for bound in ("minimum", "maximum") if facts.get(bound) is not None},
        **{figure: float(f"{facts[figure]:.10g}") for figure in ("mean", "deviation") if facts.get(figure) is not None},
        median=float(np.median(values)) if len(values) and kind in ("integer", "number") else None,
        histogram=_histogram(values),
        frequent=[Frequent(value=shown(value), count=count) for value, count in counts[:_FREQUENT]],
    )


def _histogram(values: NDArray[np.float64]) -> list[int]:
    if not len(values) or not (span := float(np.ptp(values))):
        return []
    bins = np.minimum(((values - values.min()) / span * _BINS).astype(int), _BINS - 1)
    return [int(count) for count in np.bincount(bins, minlength=_BINS)]
