"""What is wrong within one table."""

from collections.abc import Iterator, Sequence

from autosci.engine.api.commands.datasets import Finding, Level
from autosci.engine.datasets.tables.measuring import Measured
from autosci.engine.datasets.tables.source import Database
from autosci.engine.datasets.tables.staging import distinct_hashes, listed
from autosci.engine.datasets.words import is_identifier
from autosci.engine.text import counted, one_line

_MUCH_MISSING = 0.2
_MOST_OF_A_KIND, _EXAMPLES = 10, 3
_PLACEHOLDERS = (-999, -9999, -99999, -99, 9999, 99999, 999999)


def finding(
    measured: Measured,
    kind: str,
    level: Level,
    text: str,
    column: str | None = None,
    count: int | None = None,
    examples: Sequence[object] = (),
) -> Finding:
    shown = [one_line(str(example), 80) for example in examples[:_EXAMPLES]]
    return Finding(
        kind=kind, level=level, table=measured.table.name, column=column, count=count, text=text, examples=shown
    )


def share(count: int, total: int) -> str:
    part = count / max(1, total)
    return "under 0.1%" if 0 < part < 0.001 else f"{part:.1%}".replace(".0%", "%")


def examples_of(database: Database, query: str) -> list[str]:
    return [
        value
        for (value,) in database.execute(f"SELECT DISTINCT * FROM ({query}) ORDER BY 1 LIMIT {_EXAMPLES}").fetchall()
    ]


def check(database: Database, measured: Measured) -> Iterator[Finding]:
    source, rows = measured.staged.source, measured.table.rows
    if source.damage:
        yield finding(measured, "malformed", "problem", f"{source.damage}. What does not fit was left out")
    for kind, text, examples in source.faults:
        yield finding(measured, kind, "problem", text, count=len(examples), examples=examples)
    if not rows:
        yield finding(measured, "empty", "warning", "it has a header and no rows")
        return
    yield from _duplicates(database, measured)
    yield from _gaps(measured)
    yield from _odd_values(database, measured)


def _duplicates(database: Database, measured: Measured) -> Iterator[Finding]:
    table, staged = measured.table, measured.staged
    if count := table.duplicates:
        what = counted(count, "duplicate image" if table.format == "images" else "duplicate row")
        is_natural = len(table.columns) < 3 and not staged.source.has_digest
        text = f"{what} ({share(count, table.rows)})"
        yield finding(measured, "duplicates", "note" if is_natural else "warning", text, count=count)
    first = table.columns[0]
    if not is_identifier(first.name) or staged.source.has_digest:
        return
    repeats = table.rows - first.missing - first.unreadable - first.distinct
    if first.is_key and len(table.columns) > 3 and any(2 * one.distinct > table.rows for one in table.columns[1:]):
        content = staged.identity(range(1, len(table.columns)))
        if count := table.rows - distinct_hashes(database, f"SELECT {content} FROM {staged.relation}", table.rows):
            text = f"{counted(count, 'row')} with the content of another, under a different {first.name}"
            yield finding(measured, "duplicates", "warning", text, count=count)
    elif table.duplicates < repeats <= 0.1 * table.rows and not table.estimated:
        text = f"{first.name} looks like a key, but has {counted(repeats, 'repeated value')}"
        yield finding(measured, "key", "warning", text, first.name, repeats)


def _gaps(measured: Measured) -> Iterator[Finding]:
    columns, rows = measured.table.columns, measured.table.rows
    if empty := [column.name for column in columns if column.missing == rows]:
        yield finding(measured, "missing", "warning", f"no values at all in {listed(empty)}", empty[0], rows)
    gappy = sorted((column for column in columns if 0 < column.missing < rows), key=lambda column: -column.missing)
    for column in gappy[:_MOST_OF_A_KIND]:
        level: Level = (
            "warning" if column.missing >= _MUCH_MISSING * rows or column.name == measured.table.target else "note"
        )
        text = f"{column.name} is missing in {counted(column.missing, 'row')} ({share(column.missing, rows)})"
        yield finding(measured, "missing", level, text, column.name, column.missing)
    constant = [column.name for column in columns if column.distinct == 1 and not column.missing + column.unreadable]
    if constant and rows > 2 and measured.table.format != "images":
        yield finding(measured, "constant", "note", f"the same value in every row of {listed(constant)}", constant[0])


def _odd_values(database: Database, measured: Measured) -> Iterator[Finding]:
    columns, staged = measured.table.columns, measured.staged
    for place in [place for place, column in enumerate(columns) if column.unreadable][:_MOST_OF_A_KIND]:
        column = columns[place]
        examples = examples_of(database, f"SELECT u{place}[:80] FROM {staged.relation} WHERE u{place} NOTNULL")
        text = f"{column.name} has {counted(column.unreadable, 'value')} that cannot be read as {column.type}"
        yield finding(measured, "unreadable", "problem", text, column.name, column.unreadable, examples)
    for place in staged.nearly_numbers[:_MOST_OF_A_KIND]:
        others = f"SELECT v{place}[:80] FROM {staged.relation} WHERE v{place} NOTNULL"
        others += f" AND try_cast(v{place} AS DOUBLE) ISNULL"
        text = f"{columns[place].name} mixes numbers with other text, and was read as text"
        yield finding(measured, "mixed", "warning", text, columns[place].name, examples=examples_of(database, others))
    for place, count in list(measured.infinite.items())[:_MOST_OF_A_KIND]:
        text = f"{columns[place].name} has {counted(count, 'infinite value')}"
        yield finding(measured, "infinite", "warning", text, columns[place].name, count)
    for column in sorted((one for one in columns if one.outliers), key=lambda one: -one.outliers)[:_MOST_OF_A_KIND]:
        assert isinstance(column.minimum, int | float) and isinstance(column.maximum, int | float)
        farthest = max(column.minimum, column.maximum, key=lambda value: abs(value - (column.median or 0)))
        text = (
            f"{column.name} has {counted(column.outliers, 'outlier')} ({share(column.outliers, measured.table.rows)})"
        )
        if is_placeholder := farthest in _PLACEHOLDERS:
            text += ". The farthest looks like a stand-in for a missing value, which --missing can name"
        yield finding(
            measured,
            "outliers",
            "warning" if is_placeholder else "note",
            text,
            column.name,
            column.outliers,
            [farthest],
        )
    for column in columns:
        forms: dict[str, list[str]] = {}
        for one in column.frequent if column.type == "text" and not column.is_key else []:
            forms.setdefault(str(one.value).casefold(), []).append(str(one.value))
        if alike := next((group for group in forms.values() if len(group) > 1 and len(group[0]) > 1), None):
            text = f"{column.name} has values that differ only in letter case"
            yield finding(measured, "spelling", "warning", text, column.name, examples=alike)
