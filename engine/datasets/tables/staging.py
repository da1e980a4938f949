"""Reads a source once, into a table of typed values that all later questions are put to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from autosci.engine.datasets.tables.source import Database, Reader, Source, fresh_name
from autosci.engine.datasets.tables.spelling import (
    MOSTLY,
    Kind,
    Sample,
    Spelling,
    habits_of,
    is_missing,
    spelling_of,
    text_sql,
)
from autosci.engine.datasets.words import missing_words, tidy
from autosci.engine.text import first_few

_SAMPLED_ROWS, _SAMPLED_CELLS, _FEWEST_SAMPLED = 2_000, 100_000, 50
_BATCH, _WIDE = 200, 500
_HASHES_AT_ONCE = 12_000_000
_NAMED = 4
_INTEGER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|DECIMAL\(\d+, ?0\)")


@dataclass
class Staged:
    """`relation` has `rowid`, each value as v0, v1 and so on, and as u0, u1 the cells that could not be read."""

    source: Source
    relation: str
    spellings: list[Spelling]
    notes: list[str] = field(default_factory=list)
    nearly_numbers: list[int] = field(default_factory=list)
    """Columns of text in which most values are numbers."""

    def may_fail(self, place: int) -> bool:
        return place not in self.source.declared and self.spellings[place].kind != "text"

    def value(self, place: int) -> str:
        """As text that is the same for equal values, whatever the file's format."""
        if self.spellings[place].kind != "number":
            return f"v{place}::VARCHAR"
        is_whole = f"v{place} = round(v{place}) AND abs(v{place}::DOUBLE) < 1e37"
        return f"CASE WHEN {is_whole} THEN v{place}::HUGEINT::VARCHAR ELSE v{place}::VARCHAR END"

    def cell(self, place: int) -> str:
        return f"coalesce({self.value(place)}, u{place})" if self.may_fail(place) else self.value(place)

    def identity(self, places: Iterable[int]) -> str:
        columns = [f"{prefix}{place}" for place in places for prefix in ("vu" if self.may_fail(place) else "v")]
        return f"hash({', '.join(columns)})"


def aggregated(database: Database, relation: str, terms: Sequence[str]) -> list[Any]:
    """A few at a time, so that a wide table needs little memory."""
    values: list[Any] = []
    for start in range(0, len(terms), _BATCH):
        values += database.execute(f"SELECT {', '.join(terms[start : start + _BATCH])} FROM {relation}").fetchall()[0]
    return values


def distinct_hashes(database: Database, query: str, rows: int) -> int:
    """Of the query's one column. Sorting them takes a fraction of the memory of DuckDB's `count(DISTINCT)`."""
    parts, total = rows // _HASHES_AT_ONCE + 1, 0
    for part in range(parts):
        hashes = np.asarray(
            database.execute(f"SELECT h FROM ({query}) q(h) WHERE h % {parts} = {part}").fetchnumpy()["h"]
        )
        hashes.sort()
        total += int(np.count_nonzero(hashes[1:] != hashes[:-1])) + bool(len(hashes))
    return total


def stage(reader: Reader, source: Source) -> Staged:
    if len(source.names) > _WIDE:  # DuckDB holds a block for each column
        reader.database.execute("SET memory_limit = '2500MB'")
    try:
        return _stage(reader, source)
    except duckdb.Error:
        if not source.careful:
            raise
        return _stage(reader, replace(source.careful(), part=source.part))


def _stage(reader: Reader, source: Source) -> Staged:
    database, missing, width = reader.database, missing_words(reader.hints), len(source.names)
    rows = max(_FEWEST_SAMPLED, min(_SAMPLED_ROWS, _SAMPLED_CELLS // width))
    texts = [place for place in range(width) if source.declared.get(place, "VARCHAR") == "VARCHAR"]
    select = ", ".join(f"c{place}[:200]" for place in texts)
    head = database.execute(f"SELECT {select} FROM ({source.query}) LIMIT {rows}").fetchall() if texts else []
    absent, words, known = set(missing), set[str](), dict[int, list[str]]()
    for index, place in enumerate(texts):
        cells = [tidy(row[index]) for row in head if row[index]]
        words |= {cell for cell in cells if cell and cell.lower() in absent}
        if place not in source.declared:
            known[place] = [cell for cell in cells if cell.lower() not in absent]
    samples = {place: Sample(source.names[place], values) for place, values in known.items()}
    kinds: dict[int, Kind] = {place: sample.kind for place, sample in samples.items()}

    def spellings() -> list[Spelling]:
        habits = habits_of(list(samples.values()), reader.hints, source.prefers_comma)
        return [
            spelling_of(f"c{place}", samples[place], kinds[place], habits, missing)
            if place in samples
            else _declared(f"c{place}", source.declared[place], missing)
            for place in range(width)
        ]

    # The start of a file may not show all of its spellings. What could not be read joins the sample.
    staged = _materialise(reader, source, spellings(), None)
    for has_learnt in (False, True, True):
        doubtful = [place for place in samples if staged.may_fail(place) or not samples[place].total]
        terms = [
            f"count({prefix}{p})" if prefix == "v" or staged.may_fail(p) else "0" for p in doubtful for prefix in "vu"
        ]
        counts = aggregated(database, staged.relation, terms)
        failing = []
        for place, read, unread in zip(doubtful, counts[::2], counts[1::2], strict=True):
            failing += [place] * (unread > (1 - MOSTLY) * (read + unread) + 1e-9)
            if not has_learnt and (unread or (read and not samples[place].total)):
                column = f"{'u' if unread else 'v'}{place}"
                query = (
                    f"SELECT DISTINCT {column}[:200] FROM {staged.relation} WHERE {column} NOTNULL ORDER BY 1 LIMIT 500"
                )
                late = [tidy(value) for (value,) in database.execute(query).fetchall()]
                samples[place] = Sample(source.names[place], [*known[place], *late])
                kinds[place] = kinds[place] if unread else samples[place].kind
        if has_learnt or _sql(spellings()) == _sql(staged.spellings):
            kinds.update(dict.fromkeys(failing, "text"))
        if _sql(better := spellings()) == _sql(staged.spellings):
            break
        staged = _materialise(reader, source, better, staged)
    staged.nearly_numbers = [p for p, one in samples.items() if kinds[p] == "text" and 0.5 < one.numbers < 1]
    staged.notes = _notes(database, staged, sorted(words))
    return staged


def _sql(spellings: list[Spelling]) -> list[str]:
    return [spelling.sql for spelling in spellings]


def _declared(cell: str, kind: str, missing: Sequence[str]) -> Spelling:
    if _INTEGER.fullmatch(kind):
        return Spelling("number", cell if kind in ("BIGINT", "UBIGINT") else f"{cell}::DOUBLE")
    if kind in ("FLOAT", "DOUBLE") or re.fullmatch(r"DECIMAL\([\d, ]+\)", kind):
        return Spelling("number", f"nullif({cell}::DOUBLE, 'nan'::DOUBLE)")
    if kind == "BOOLEAN":
        return Spelling("boolean", cell)
    if re.fullmatch(r"DATE|TIMESTAMP[A-Z_ ]*", kind):
        return Spelling("time", f"CASE WHEN isfinite({cell}) THEN try_cast({cell} AS TIMESTAMP) END")
    if kind == "VARCHAR":
        return Spelling("text", text_sql(cell, missing))
    # Embedded images and long vectors count by their content, which need not be kept.
    text = f"md5({cell})" if kind == "BLOB" else f"{cell}::VARCHAR"
    return Spelling(
        "text", f"CASE WHEN strlen({text}) > 1000 THEN ({text})[:200] || '… ' || md5({text}) ELSE {text} END"
    )


def is_declared_integer(kind: str) -> bool:
    return bool(_INTEGER.fullmatch(kind))


def _materialise(reader: Reader, source: Source, spellings: list[Spelling], earlier: Staged | None) -> Staged:
    database, missing = reader.database, missing_words(reader.hints)
    staged = Staged(source, earlier.relation if earlier else fresh_name(), spellings)
    values = ", ".join(f"{spelling.sql} AS v{place}" for place, spelling in enumerate(spellings))
    kept = [f"v{place}" for place in range(len(spellings))] + ["digest"] * source.has_digest
    kept += [
        f"CASE WHEN v{p} NOTNULL OR c{p} ISNULL THEN NULL WHEN NOT {is_missing(f'c{p}', missing)} THEN c{p} END u{p}"
        for p in range(len(spellings))
        if staged.may_fail(p)
    ]
    query = f"SELECT {', '.join(kept)} FROM (SELECT *, {values} FROM ({source.query}))"
    if source.size <= reader.small:
        database.execute(f"CREATE OR REPLACE TABLE {staged.relation} AS {query}")
        return staged
    Path(file := f"{staged.relation}.parquet").unlink(missing_ok=True)
    group = max(2048, min(122_880, 1_500_000 // len(kept)))
    options = f"COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 2000, WRITE_BLOOM_FILTER false, ROW_GROUP_SIZE {group}"
    database.execute(f"COPY ({query}) TO '{file}' ({options})")
    database.execute(f"CREATE OR REPLACE VIEW {staged.relation} AS SELECT *, file_row_number AS rowid FROM '{file}'")
    return staged


def _notes(database: Database, staged: Staged, words: list[str]) -> list[str]:
    columns: dict[str, list[str]] = {}
    for place, spelling in enumerate(staged.spellings):
        doubt = spelling.doubt
        if doubt and spelling.kind == "time" and aggregated(database, staged.relation, [f"max(day(v{place}))"])[0] > 12:
            doubt = doubt.partition(",")[0]
        for note in filter(None, [*spelling.notes, doubt]):
            columns.setdefault(note, []).append(staged.source.names[place])
    notes = [f"{listed(names)}: {note[0].lower()}{note[1:]}." for note, names in columns.items()]
    return [*notes, *[f"Read as missing: {', '.join(words[:12])}. --not-missing keeps such a word."] * bool(words)]


def listed(names: Sequence[str]) -> str:
    return first_few(names, _NAMED)
