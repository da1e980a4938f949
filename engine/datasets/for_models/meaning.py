"""Asks a model what the tables and columns mean."""

from autosci.engine.api.commands.datasets import DataReport, Finding, Table, in_order
from autosci.engine.datasets.for_models.summary import summary_of
from autosci.engine.llm import Section
from autosci.engine.llm.models import Models, ask_for
from autosci.engine.text import one_line
from autosci.store.records import Record

_LONGEST_DESCRIPTION = 14_000
_MOST_CONCERNS = 5


class _Table(Record):
    name: str
    meaning: str = ""
    columns: dict[str, str | None] = {}


class _Concern(Record):
    table: str
    column: str | None = None
    text: str


class _Meanings(Record):
    summary: str
    tables: list[_Table] = []
    concerns: list[_Concern] = []


async def with_meanings(models: Models, report: DataReport, notes: str, goal: str, show_rows: bool) -> DataReport:
    """What it says of a table or a column that does not exist is dropped."""
    description = summary_of(report, show_rows=show_rows, limit=_LONGEST_DESCRIPTION)
    sections = [
        Section("The researcher's goal", goal, 90, part="goal"),
        Section("The data", description, 80, fenced=True),
        Section("Its own notes", notes, 40, fenced=True, part="data_notes"),
    ]
    # By the names as the prompt shows them.
    tables = {one_line(table.name, 200): table for table in report.tables}

    def objection(answer: _Meanings) -> str | None:
        is_lost = answer.tables and not any(table.name in tables for table in answer.tables)
        return f"a table's name must be one of: {', '.join(list(tables)[:20])}" if is_lost else None

    answer = await ask_for(models, "summarise", "data_meaning", sections, _Meanings, objection)
    said = {table.name: table for table in answer.tables}
    concerns = [
        Finding(kind="model", level="note", table=table.name, column=concern.column, text=one_line(concern.text, 300))
        for concern in answer.concerns[:_MOST_CONCERNS]
        if (table := tables.get(concern.table)) and concern.column in (None, *(one.name for one in table.columns))
    ]
    return report.but(
        summary=one_line(answer.summary, 800) or None,
        tables=[_explained(table, said.get(one_line(table.name, 200))) for table in report.tables],
        findings=in_order([*concerns, *report.findings]),
    )


def _explained(table: Table, said: _Table | None) -> Table:
    if not said:
        return table
    columns = [
        column.but(meaning=one_line(said.columns.get(one_line(column.name, 100)) or "", 200) or None)
        for column in table.columns
    ]
    return table.but(meaning=one_line(said.meaning, 300) or None, columns=columns)
