"""The commands that check a result or take it away."""

from pydantic import Field

from autosci.engine.api.commands.base import Command, WithEnvironment
from autosci.engine.api.replies import (
    Applied,
    CheckedOut,
    Document,
    Exported,
    QueryResult,
    Receipt,
    RerunReport,
    Views,
    WandbRuns,
)


class ShowRerun(Command[RerunReport]):
    reply = RerunReport
    run: str
    node: int


class RerunNode(ShowRerun, WithEnvironment):
    seed: int | None = Field(default=None, ge=0, lt=2**32)
    artifacts: list[str] = []


class CancelRerun(ShowRerun):
    pass


class Checkout(Command[CheckedOut]):
    reply = CheckedOut
    run: str
    node: int
    path: str
    force: bool = False
    hidden: bool = False


class Apply(Command[Applied], WithEnvironment):
    reply = Applied
    run: str
    node: int | None = None
    branch: str | None = None
    patch: bool = False
    merge: bool = False
    force: bool = False


class Report(Command[Document]):
    reply = Document
    run: str
    html: bool = False
    path: str | None = None
    """Absolute, like every path in a command."""
    overwrite: bool = False


class ExportCsv(Command[Document]):
    reply = Document
    run: str
    path: str | None = None
    overwrite: bool = False


class ExportRun(Command[Exported]):
    reply = Exported
    run: str
    path: str
    """A file, or a folder in which the file is named after the run."""
    overwrite: bool = False


class ImportRun(Command[Receipt]):
    reply = Receipt
    path: str
    name: str | None = None


class Query(Command[QueryResult]):
    """Answered by one line for each page of rows, and by at least one."""

    reply = QueryResult
    sql: str
    timeout: float | None = None
    max_rows: int | None = None


class ListViews(Command[Views]):
    reply = Views


class ListWandbRuns(Command[WandbRuns]):
    reply = WandbRuns
    run: str
    node: int | None = None
