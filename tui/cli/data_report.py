"""A data report for a terminal. Every name and value becomes a `Text`, and so is never read as markup."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from autosci.engine.api.commands.datasets import Column, DataReport, Finding, Link, Table, Value
from autosci.engine.api.text import counted, one_line, size

_TABLES, _COLUMNS, _FINDINGS, _SKIPPED = 12, 40, 30, 10
_BARS = "▁▂▃▄▅▆▇█"
_LEVELS = {"problem": "bold red", "warning": "yellow", "note": "dim"}
_WIDE = 96


def rendered(report: DataReport, width: int, everything: bool = False, is_ascii: bool = False) -> Group:
    return Group(*_Page(width, everything, is_ascii).parts(report))


def _text(text: str, style: str = "", limit: int = 1000) -> Text:
    return Text(one_line(text, limit), style)


def _figure(value: Value | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return one_line(str(value), 24)


def _rows(rows: Sequence[Sequence[Text]]) -> Padding:
    grid = Grid.grid(padding=(0, 2))
    for place in range(len(rows[0])):
        grid.add_column(no_wrap=place < len(rows[0]) - 1, overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return Padding(grid, (0, 0, 0, 2), expand=False)


class _Page:
    def __init__(self, width: int, everything: bool, is_ascii: bool) -> None:
        self._everything, self._has_shapes = everything, width >= _WIDE and not is_ascii
        self._dot = ", " if is_ascii else " · "

    def parts(self, report: DataReport) -> Iterator[RenderableType]:
        facts = [
            counted(report.files, "file"),
            size(report.size) if report.size > 999 else counted(report.size, "byte"),
        ]
        facts += [counted(len(report.tables), "table"), counted(sum(table.rows for table in report.tables), "row")]
        yield Text.assemble(_text(report.path, "bold"), "  ", (self._dot.join(facts), "dim"))
        if report.summary:
            yield _text(f"A model's reading: {report.summary}", "italic")
        for table in report.tables[: None if self._everything else _TABLES]:
            yield Text()
            yield from self._table(table)
        yield from self._more(len(report.tables) - _TABLES, "table")
        if report.links:
            yield from (Text(), Text("Links", "bold"), _rows([[self._link(link)] for link in report.links]))
        if report.tables:
            yield from (Text(), Text("Findings", "bold"))
            findings = [
                self._finding(one, report) for one in report.findings[: None if self._everything else _FINDINGS]
            ]
            yield _rows(findings or [[Text("Nothing stands out.", "green")]])
            yield from self._more(len(report.findings) - _FINDINGS, "finding")
        if report.skipped or report.other_files:
            lines = [
                [Text.assemble(_text(one.path, "cyan"), ": ", _text(one.reason))]
                for one in report.skipped[: None if self._everything else _SKIPPED]
            ]
            others = ", ".join(f"{count:,} {suffix}" for suffix, count in report.other_files.items())
            lines += [[_text(f"No table in: {others}", "dim")]] * bool(others)
            yield from (Text(), Text("Not read", "bold"), _rows(lines))
            yield from self._more(len(report.skipped) - _SKIPPED, "file")
        if report.cleaned:
            yield from (Text(), Text("Cleaned copy", "bold"), _rows([[_text(file)] for file in report.cleaned]))

    def _more(self, count: int, noun: str) -> Iterator[Text]:
        if count > 0 and not self._everything:
            yield Text(f"  and {counted(count, f'more {noun}')}, which --all prints", "dim")

    def _table(self, table: Table) -> Iterator[RenderableType]:
        rows = counted(table.rows, "image" if table.format == "images" else "row")
        facts = [table.format, rows, counted(len(table.columns), "column")]
        yield Text.assemble(_text(table.name, "bold cyan"), "  ", (self._dot.join(facts), "dim"))
        if table.meaning:
            yield _rows([[_text(table.meaning, "italic")]])
        grid = Grid(box=None, padding=(0, 0, 0, 2), header_style="dim")
        for title in ("column", "type", "missing", "distinct", *[""] * self._has_shapes, "values"):
            is_count = title in ("missing", "distinct")
            grid.add_column(title, justify="right" if is_count else "left", no_wrap=title != "values", overflow="fold")
        half, count = _COLUMNS // 2, len(table.columns)
        for place, column in enumerate(table.columns):
            if self._everything or not half <= place < count - half:
                grid.add_row(*self._column(column, table))
        yield grid
        yield from self._more(count - _COLUMNS, "column")
        if table.reading:
            yield _rows(
                [[Text("" if n else "read as", "dim"), _text(one, "dim")] for n, one in enumerate(table.reading)]
            )

    def _column(self, column: Column, table: Table) -> Iterator[Text]:
        is_label, share = column.name == table.target, column.missing / max(1, table.rows)
        yield _text(column.name, "bold" if is_label else "", 28)
        yield Text.assemble(column.type, (" label" if is_label else "", "magenta"))
        gaps = f"{column.missing:,} ({share:.0%})" if share >= 0.005 else f"{column.missing:,}"
        yield Text(gaps, "yellow" if share >= 0.2 else "" if share else "dim")
        is_rough = table.estimated and table.rows > 200_000 and column.distinct > 200
        distinct = f"~{float(f'{column.distinct:.2g}'):,.0f}" if is_rough else f"{column.distinct:,}"
        yield Text("all" if column.is_key else distinct)
        if self._has_shapes:
            most = max(column.histogram, default=0)
            bars = (_BARS[round((len(_BARS) - 1) * count / most)] if count else " " for count in column.histogram)
            yield Text("".join(bars), "blue")
        values = Text(self._values(column, table.rows))
        yield Text.assemble(values, "\n", _text(column.meaning, "italic dim")) if column.meaning else values

    def _values(self, column: Column, rows: int) -> str:
        if column.minimum is not None and column.distinct > 2:
            span = f"{_figure(column.minimum)} to {_figure(column.maximum)}" + (
                f" {column.unit}" if column.unit else ""
            )
            median = column.median
            if median is None or column.is_key:
                return span
            return (
                f"{span}, median {_figure(int(median) if column.type == 'integer' and median.is_integer() else median)}"
            )
        shown = column.frequent[:3]
        values = [_figure(one.value) + f" {one.count / rows:.0%}" * (not column.is_key) for one in shown]
        return self._dot.join([*values, *["..."] * (0 < len(shown) < column.distinct)])

    def _link(self, link: Link) -> Text:
        to = f"{link.to_column} of {link.to}" if link.kind == "key" else f"files in {link.to}/"
        counts = f"  {link.matched:,} of {counted(link.matched + link.unmatched, 'value')} found"
        ends = _text(f"{link.column} of {link.table}", "cyan"), " refers to ", _text(to, "cyan")
        return Text.assemble(*ends, (counts, "yellow" if link.unmatched else "dim"))

    def _finding(self, finding: Finding, report: DataReport) -> list[Text]:
        line = Text.assemble(_text(finding.table, "cyan"), ": ") if len(report.tables) > 1 else Text()
        line.append(_text(finding.text))
        if finding.examples:
            line.append(" ").append(_text(f"({', '.join(finding.examples)})", "dim"))
        return [Text("model" if finding.kind == "model" else finding.level, _LEVELS[finding.level]), line]
