"""`sql`."""

import json
import sys
from collections.abc import Sequence

from autosci.engine.api import UsageError
from autosci.engine.api.replies import QueryResult, View
from autosci.engine.api.text import counted, decoded, one_line
from autosci.tui.cli import plain
from autosci.tui.cli.documents import print_document
from autosci.tui.cli.invocation import Invocation

_WIDEST_CELL = 100


def sql(call: Invocation) -> int:
    given = call.arguments
    if given.csv and (given.json or given.query is None):
        raise UsageError("--csv needs a query, and cannot be combined with --json.")
    if given.query is None:
        views = call.client.views()
        call.answer_list(views, _listing(views))
        return 0
    query = _piped_query() if given.query == "-" else given.query
    result = call.client.sql(query, timeout=given.timeout, max_rows=given.max_rows)
    if given.json:
        call.answer_list(result.as_dicts(), "")
    elif given.csv:
        print_document(result.as_csv(), is_csv=True)
    else:
        call.say(_table(result))
    return 0


def _piped_query() -> str:
    try:
        return decoded(sys.stdin.buffer.read())
    except UnicodeDecodeError:
        raise UsageError("The query is not UTF-8. Save it as UTF-8.") from None


def _listing(views: Sequence[View]) -> str:
    return "\n\n".join(
        f"{view.name}: {view.meaning[0].lower()}{view.meaning[1:]}\n"
        + plain.table([[column.name, column.type.lower(), column.meaning] for column in view.columns], "  ")
        for view in views
    )


def _table(result: QueryResult) -> str:
    if result.columns == ["explain_key", "explain_value"]:  # a plan is a picture
        return "\n".join(str(plan) for _, plan in result.rows)
    rows = [[_cell(value) for value in row] for row in [result.columns, *result.rows]]
    for index, values in enumerate(zip(*result.rows, strict=True)):
        if all(value is None or type(value) in (int, float) for value in values):
            width = max(len(row[index]) for row in rows)
            for row in rows:
                row[index] = row[index].rjust(width)
    return f"{plain.table(rows)}\n({counted(len(result.rows), 'row')})"


def _cell(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.10g}"
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), _WIDEST_CELL)
