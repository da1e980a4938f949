"""A report in few words, for a prompt."""

import re
from collections.abc import Iterator, Sequence

from autosci.engine.api.commands.datasets import Column, DataReport, Finding, Table
from autosci.engine.text import counted, one_line

_FEWEST_TO_AVERAGE = 10
_LEAST_FAMILY = 8


def summary_of(report: DataReport, *, show_rows: bool = False, limit: int = 4000) -> str:
    """At most `limit` characters. Without `show_rows` it holds names, counts and rounded means, and no cell's value."""
    report = report if show_rows else _without_doubtful_names(report)
    findings = [
        f"- {one_line(one.table, 100)}: {one_line(one.text, 240)}"
        + (f" (such as {', '.join(one.examples)})" if show_rows and one.examples else "")
        + (f". Likewise {counted(alike, 'more column')}" if alike else "")
        for one, alike in _without_repeats([one for one in report.findings if one.level != "note"])
    ]
    links = [
        f"- {one_line(link.column, 100)} of {one_line(link.table, 100)} refers to "
        + one_line(f"{link.to_column} of {link.to}" if link.kind == "key" else f"files in {link.to}/", 200)
        for link in report.links
    ]
    unread = [one_line(skipped.path, 100) for skipped in report.skipped[:10]]
    others = [f"{count:,} {one_line(suffix, 20)}" for suffix, count in list(report.other_files.items())[:6]]
    start = _within([one_line(report.summary, 600)] if report.summary else [], limit // 6)
    end = [
        *_within(["Findings:", *findings] if findings else [], limit // 4),
        *_within(["Links:", *links] if links else [], limit // 8),
        *_within([f"Not read: {', '.join(unread)}"] if unread else [], limit // 12),
        *_within([f"Other files: {', '.join(others)}"] if others else [], limit // 12),
    ]
    room = limit - sum(len(line) + 1 for line in (*start, *end))
    for columns in (80, 40, 20, 10, 4, 0):
        tables = list(_tables(report, columns, show_rows))
        if sum(len(line) + 1 for line in tables) <= room:
            break
    return "\n".join([*start, *_within(tables, room), *end])


def _without_repeats(findings: Sequence[Finding]) -> Iterator[tuple[Finding, int]]:
    """The first of each kind for a family of columns, and the number of the others."""
    groups: dict[object, list[Finding]] = {}
    for place, one in enumerate(findings):
        groups.setdefault((one.table, one.kind, _family(one.column)) if one.column else place, []).append(one)
    for group in groups.values():
        yield from [(group[0], len(group) - 1)] if len(group) >= _LEAST_FAMILY else [(one, 0) for one in group]


def _family(column: str) -> str:
    """The same for `nm200` and `nm202`."""
    return re.sub(r"\d+(?:\.\d+)?", "#", column)


def _in_brief(table: Table) -> dict[int, int]:
    """The places of the columns to describe, each with the number of its family that it stands for."""
    families: dict[object, list[int]] = {}
    for place, column in enumerate(table.columns):
        is_ordinary = column.name != table.target and not table.names_may_be_data
        families.setdefault((_family(column.name), column.type) if is_ordinary else place, []).append(place)
    kept: dict[int, int] = {}
    for places in families.values():
        is_large = len(places) >= _LEAST_FAMILY
        kept |= {places[0]: len(places) - 2, places[-1]: 0} if is_large else dict.fromkeys(places, 0)
    return dict(sorted(kept.items()))


def _without_doubtful_names(report: DataReport) -> DataReport:
    """Numbers the columns of each table whose header may be its first row of data."""
    numbered = {
        table.name: {column.name: f"column_{place}" for place, column in enumerate(table.columns, start=1)}
        for table in report.tables
        if table.names_may_be_data
    }
    if not numbered:
        return report

    def named(table: str, column: str) -> str:
        return numbered.get(table, {}).get(column, column)

    def reworded(text: str, table: str) -> str:
        # A finding may also name a column of another table, such as the key that it refers to.
        names = {
            old: new for name, one in numbered.items() if name == table or name in text for old, new in one.items()
        }
        pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", lambda found: names[found[0]], text) if names else text

    tables = [
        table.but(
            columns=[column.but(name=named(table.name, column.name)) for column in table.columns],
            target=table.target and named(table.name, table.target),
            reading=["Its first row may be a header or data, so the columns are numbered here."],
        )
        if table.names_may_be_data
        else table
        for table in report.tables
    ]
    links = [
        link.but(column=named(link.table, link.column), to_column=link.to_column and named(link.to, link.to_column))
        for link in report.links
    ]
    findings = [one.but(text=reworded(one.text, one.table)) for one in report.findings]
    return report.but(tables=tables, links=links, findings=findings)


def _within(lines: list[str], room: int) -> list[str]:
    if sum(len(line) + 1 for line in lines) <= room:
        return lines
    kept = []
    for line in lines:
        if (room := room - len(line) - 1) < 2:
            break
        kept.append(line)
    return [*kept, "…"]


def _tables(report: DataReport, most_columns: int, show_rows: bool) -> Iterator[str]:
    described: dict[tuple[tuple[str, str], ...], str] = {}
    for table in sorted(report.tables, key=lambda table: (table.path.count("/"), -table.rows)):
        name, shape = one_line(table.name, 200), tuple((column.name, column.type) for column in table.columns)
        if shape in described:
            yield f"Table {name}: {counted(table.rows, 'row')}, with the columns of {described[shape]}"
        else:
            described[shape] = name
            yield from table_lines(table, most_columns, show_rows)


def table_lines(table: Table, most_columns: int, show_rows: bool) -> Iterator[str]:
    rows = counted(table.rows, "image" if table.format == "images" else "row")
    meaning = f". {one_line(table.meaning, 200)}" if table.meaning else ""
    yield f"Table {one_line(table.name, 200)}: {rows}, {counted(len(table.columns), 'column')}{meaning}"
    if not most_columns:
        return
    # A label usually stands first or last.
    kept, half = _in_brief(table), most_columns // 2
    places = [
        place
        for rank, place in enumerate(kept)
        if rank < half or rank >= len(kept) - half or table.columns[place].name == table.target
    ]
    # A note names the flag that overrules it, which is nothing to a model.
    notes = [note for note in table.reading if not note.startswith("Read as missing") or show_rows]
    yield from (f"  ({one_line(note.partition(' --')[0], 200)})" for note in notes[: most_columns // 4])
    for place in places:
        yield f"  {one_line(table.columns[place].name, 100)}: {_column(table.columns[place], table, show_rows)}"
        yield from [f"  and {kept[place]} more with such names and this type"] * bool(kept[place])
    if rest := len(table.columns) - sum(1 + kept[place] for place in places):
        yield f"  and {counted(rest, 'more column')}"
    for row in table.first_rows if show_rows else []:
        yield "  a row: " + " | ".join(row[place] for place in places)


def _column(column: Column, table: Table, show_rows: bool) -> str:
    facts = [column.type + (f" in {column.unit}" if column.unit else "")]
    facts.append("unique" if column.is_key else f"{column.distinct} distinct")
    if column.missing:
        facts.append(f"{column.missing} missing")
    if column.outliers:
        facts.append(counted(column.outliers, "outlier"))
    if column.mean is not None and column.deviation and column.distinct >= _FEWEST_TO_AVERAGE and not column.is_key:
        facts.append(f"mean {float(f'{column.mean:.2g}'):g}, sd {float(f'{column.deviation:.2g}'):g}")
    if show_rows and column.minimum is not None:
        facts.append(f"from {column.minimum} to {column.maximum}")
    if column.frequent and (column.name == table.target or (show_rows and column.type == "text")):
        shares = [
            f"{one_line(str(one.value), 40)} " * show_rows + f"{one.count / table.rows:.0%}"
            for one in column.frequent[:6]
        ]
        facts.append(f"shares {' / '.join(shares)}")
    return ", ".join(facts) + (f". {one_line(column.meaning, 160)}" if column.meaning else "")
