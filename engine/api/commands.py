"""What a client can ask. A key, a subcommand and a Python call all send one of these.

On the socket, a request is one line of JSON, `{"command": NAME, "arguments": {...}, "token": TOKEN}`. Each
line of the answer is `{"reply": ...}` or `{"error": TEXT, "exit_status": N}`, and `{}` ends an answer without an error.
That, and `GetStatus`, `StopEngine`, `HandOver` and `TakeOver`, never change: they serve across an upgrade.
"""

from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import ConfigDict, Field, ValidationError

from autosci.engine.api.drafting import Drafted
from autosci.engine.api.onboarding import Initialised, Smoke, Survey
from autosci.engine.api.replies import (
    Applied,
    CheckedOut,
    Cleanup,
    Document,
    EngineStatus,
    EventPage,
    Exported,
    HeldRuns,
    Hits,
    MachineReport,
    NodeFiles,
    NodeReport,
    Overview,
    QueryResult,
    Receipt,
    RerunReport,
    RunList,
    RunReport,
    Views,
)
from autosci.engine.api.wandb import WandbRuns
from autosci.engine.errors import UsageError
from autosci.store.records import Event, LessonReport, Record, Run, Seconds, Snapshot

R = TypeVar("R", bound=Record)


class Command(Record, Generic[R]):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    reply: ClassVar[type[Record]]

    def __init__(self, **arguments: Any) -> None:
        try:
            super().__init__(**arguments)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


class WithEnvironment(Record):
    environment: dict[str, str] = Field(repr=False)
    """The caller's. The engine holds it in memory only."""


class GetStatus(Command[EngineStatus]):
    reply = EngineStatus


class StopEngine(Command[EngineStatus]):
    reply = EngineStatus


class HandOver(Command[HeldRuns]):
    """Stops the engine, and gives what the next one needs to go on with its runs."""

    reply = HeldRuns


class CollectGarbage(Command[Cleanup]):
    reply = Cleanup
    run: str | None = None
    dry_run: bool = False
    older_than: str | float = "30d"


class ListWandbRuns(Command[WandbRuns]):
    reply = WandbRuns
    run: str
    node: int | None = None


class GetMachine(Command[MachineReport]):
    reply = MachineReport


class ListRuns(Command[RunList]):
    reply = RunList


class StartRun(Command[RunReport], WithEnvironment):
    reply = RunReport
    path: str
    name: str | None = None
    settings: dict[str, Any] = {}
    lessons_from: str | None = None


class SurveyProject(Command[Survey], WithEnvironment):
    reply = Survey
    path: str
    settings: dict[str, Any] = {}


class SmokeTest(Command[Smoke], WithEnvironment):
    """Answered again and again until it has ended. It is stopped if its client leaves."""

    reply = Smoke
    path: str
    settings: dict[str, Any] = {}
    limit: Seconds


class WriteSettings(Command[Initialised], WithEnvironment):
    reply = Initialised
    path: str
    settings: dict[str, Any] = {}
    force: bool = False


class DraftProject(Command[Drafted], WithEnvironment):
    """Answered again and again until the project is written."""

    reply = Drafted
    path: str
    data: str
    settings: dict[str, Any] = {}
    search: str | None = None
    show_rows: bool = False


class StartFrom(Command[RunReport], WithEnvironment):
    """Starts a run whose baseline is a node, by default the best."""

    reply = RunReport
    run: str
    node: int | None = None
    name: str | None = None
    settings: dict[str, Any] = {}
    lessons_from: str | None = None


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


class FindRun(Command[Run]):
    reply = Run
    run: str


class ShowRun(Command[RunReport]):
    reply = RunReport
    run: str


class ShowNode(Command[NodeReport]):
    reply = NodeReport
    run: str
    node: int


class ShowLesson(Command[LessonReport]):
    reply = LessonReport
    run: str
    lesson: int
    at_event: int | None = None
    """As it was then, for a replay."""


class GetSnapshot(Command[Snapshot]):
    reply = Snapshot
    run: str


class Follow(Command[Event]):
    """Answered by one line for each event."""

    reply = Event
    run: str
    after: int = 0
    forever: bool = False
    """Otherwise the answer ends once the run is no longer live."""


class FollowRuns(Command[Overview]):
    """Answered without end."""

    reply = Overview


class GetOverview(Command[Overview]):
    reply = Overview


class GetEvents(Command[EventPage]):
    reply = EventPage
    run: str
    after: int = 0


class GetFiles(Command[NodeFiles]):
    reply = NodeFiles
    run: str
    node: int


class Search(Command[Hits]):
    reply = Hits
    text: str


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


class Steer(Command[Receipt]):
    reply = Receipt
    run: str


class Pause(Steer):
    now: bool = False


class Resume(Steer, WithEnvironment):
    settings: dict[str, Any] = {}
    """As for `Adjust`."""
    holdout_again: bool = False


class TakeOver(Steer, WithEnvironment):
    """Resumes a run that was handed over."""

    paused: bool = False


class Stop(Steer):
    pass


class AddNote(Steer):
    text: str


class ChangeLesson(Steer):
    verb: Literal["add", "edit", "pin", "unpin", "reject"]
    lesson: int | None = None
    text: str = ""
    evidence: list[int] = []


class Adjust(Steer):
    settings: dict[str, Any]


class ChangeCards(Steer):
    """A card is named by its index, as in nvidia-smi, or by its UUID. With no change, the receipt lists them."""

    give_back: list[str] = []
    add: list[str] = []
    now: bool = False


class Label(Steer):
    """A field that is None stays as it is."""

    name: str | None = None
    tags: list[str] | None = None
    comment: str | None = None
    archived: bool | None = None


class Delete(Steer):
    pass


class Answer(Steer):
    item: int
    choice: str
    reason: str = ""


class Pin(Steer):
    node: int | None


class Keep(Steer):
    node: int
    keep: bool = True


class Rewrite(Steer):
    """Replaces files in a proposal that has not run."""

    node: int
    files: dict[str, str | None]
    hypothesis: str = ""


class Write(Steer):
    """A new node, by hand."""

    parent: int
    files: dict[str, str | None]
    hypothesis: str


class Approve(Steer):
    node: int


class Veto(Steer):
    node: int
    reason: str = ""


class Prune(Steer):
    node: int


class Restore(Steer):
    node: int


class Overrule(Steer):
    node: int
    trust: bool
    reason: str = ""
