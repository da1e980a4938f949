"""What the engine answers."""

from typing import Any, Literal

from pydantic import Field

from autosci.engine.text import counted
from autosci.store.records import (
    Artifacts,
    Curves,
    Event,
    Execution,
    Hit,
    InboxItem,
    Knob,
    Machine,
    ModelCall,
    Node,
    Patch,
    PatchItem,
    Record,
    Rerun,
    Run,
    Source,
    Study,
    Suggestion,
    Verdict,
    Written,
)


class EngineStatus(Record):
    """Clients of every version must be able to read it: only add fields, with defaults."""

    running: bool
    home: str
    pid: int | None = None
    version: str | None = None
    live_runs: list[str] = []
    live_studies: list[str] = []
    stopped: bool = False
    """This call has just stopped it."""
    host: str | None = None
    outdated: str | None = None
    """How its code differs from what is installed, if it does."""


class HeldRun(Record):
    run: str
    paused: bool = False
    environment: dict[str, str] = Field(repr=False)


class HeldRuns(Record):
    """What a stopping engine knows and the store does not. Like `EngineStatus`, it is for every version."""

    pid: int
    runs: list[HeldRun]
    studies: list[HeldRun] = []


class Restarted(EngineStatus):
    previous_version: str | None = None
    resumed: list[str] = []
    paused: list[str] = []
    """Live again, and paused as they were."""
    failed: dict[str, str] = {}
    """Why a run is still interrupted."""
    warnings: list[str] = []

    @property
    def message(self) -> str:
        lines = [f"The engine was {'restarted' if self.previous_version else 'started'}, and runs {self.version}."]
        lines += [f"Running again: {', '.join(self.resumed)}."] if self.resumed else []
        lines += [f"Still paused: {', '.join(self.paused)}."] if self.paused else []
        lines += [f"{run} is interrupted until you resume it: {why}" for run, why in self.failed.items()]
        return "\n".join(lines)


class OtherHost(Record):
    """The default state folder of another host."""

    host: str
    home: str
    runs: int
    running: bool

    @property
    def advice(self) -> str:
        import shlex

        runs = f"You have {counted(self.runs, 'run')} on {self.host}"
        if self.running:
            return f"{runs}, where the engine is running. Log in there to see what it does."
        return f"{runs}. Log in there, or set AUTOSCI_HOME={shlex.quote(self.home)} here."


Level = Literal["ok", "note", "warning", "failure"]


class Finding(Record):
    area: str
    level: Level
    """A `failure` would make a run fail."""
    text: str
    advice: str = ""


class Checkup(Record):
    ok: bool
    """Nothing that was found would make a run fail."""
    project: str | None = None
    findings: list[Finding]


Rubbish = Literal[
    "workspaces",
    "agent_copies",
    "leftovers",
    "checkpoints",
    "artifacts",
    "project_copy",
    "staging",
    "demo",
    "backup",
    "wandb",
]


class Reclaimed(Record):
    kind: Rubbish
    run: str | None = None
    path: str
    size: int
    """Bytes on the disk."""


class Cleanup(Record):
    dry_run: bool
    freed: int
    """Bytes. In a dry run, what would be freed."""
    items: list[Reclaimed]
    kept: list[str] = []
    """What was left alone, and why."""


class Sample(Record):
    name: str
    summary: str
    folder: str
    needs: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """Those of `needs` that are not installed."""
    install: str | None = None
    """The command that installs them."""


class RunList(Record):
    runs: list[Run]


class Overview(Record):
    """The runs that have changed since the last overview, or all of them in the first."""

    runs: list[Run]
    deleted: list[str] = []
    inbox: list[InboxItem]
    """All open items of all runs."""
    patches: list[Patch] | None = None
    """Those that wait. None where they are as in the last overview."""
    quarantine: list[Written] | None = None
    """The blocked writes to memory. Likewise."""
    studies: list[Study] = []
    """Those that have changed. The deleted ones are among `deleted`."""


class Hits(Record):
    hits: list[Hit]


class EventPage(Record):
    events: list[Event]


class NodeFiles(Record):
    files: dict[str, str]
    """All editable files, with LF line ends."""
    changed: list[str]
    """Those that differ from the parent's."""


class Occupant(Record):
    run: str
    node: int
    gpus: list[str]
    pids: list[int] = []
    """Its processes on those cards."""


class Load(Record):
    """Percentages, oldest first, two seconds apart."""

    busy: list[float | None]
    memory: list[float | None]


class MachineReport(Machine):
    occupants: list[Occupant] = []
    history: dict[str, Load] = {}
    """By a card's UUID, and under `cpu`."""


class RunReport(Run):
    """A run with its nodes: what `show --json` prints."""

    nodes: list[Node]
    inbox: list[InboxItem] = []
    patches: list[PatchItem] = []
    """Those that wait, and that it raised or is evidence for."""
    knobs: list[Knob] = []
    suggestions: list[Suggestion] = []
    seeds: list[str] = []
    """Where the engine sets a seed."""
    proposed: list[str] = []
    """In the answer to a start without autosci.toml: the settings that were not given, in words."""
    recognised: list[str] = []
    """In the answer to a start on another tool's project: what it was taken for, as lines to show."""


class NodeReport(Record):
    node: Node
    source: Source | None
    diff: str
    """Against the parent."""
    baseline_diff: str
    executions: list[Execution]
    verdicts: list[Verdict]
    calls: list[ModelCall]
    curves: Curves
    log: str | None
    """The path of the screen's log, or else of the agent's output."""
    artifacts: list[Artifacts] = []


class RerunReport(Rerun):
    run: str
    artifacts: Artifacts | None = None


class CheckedOut(Record):
    run: str
    node: int
    path: str
    files: int
    whole: bool
    """Otherwise it holds only the editable files."""
    linked: list[str]
    """Data in the project's own folder, to which it has links."""
    message: str


class Receipt(Record):
    """For a command that steers."""

    run: Run
    message: str
    warnings: list[str] = []
    node: int | None = None
    """The node that was made or changed, where the engine chose it."""
    lesson: int | None = None


class Applied(Record):
    run: str
    node: int
    project: str
    files: list[str]
    message: str
    branch: str | None = None
    patch: str | None = None


class Document(Record):
    """A report, or a table of nodes."""

    run: str
    format: str
    """`markdown`, `html` or `csv`."""
    text: str
    path: str | None = None
    """Where it was written, if a file was asked for."""


class Exported(Record):
    run: str
    path: str
    size: int
    """Bytes."""


class WandbRun(Record):
    node: int
    execution: int
    purpose: str
    path: str
    size: int
    """Bytes on the disk."""
    synced: bool
    error: str | None = None
    """Why it could not be synced just now."""


class WandbRuns(Record):
    run: str
    runs: list[WandbRun]
    interpreter: str | None = None
    """The one that ran the experiments."""


class QueryResult(Record):
    columns: list[str]
    """All different: a repeated name gets a number."""
    rows: list[list[Any]]
    """Values of JSON. Times are ISO 8601 texts."""

    def as_dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def as_csv(self) -> str:
        """Safe to open in a spreadsheet."""
        from autosci.engine.api.spreadsheet import csv_text

        return csv_text([self.columns, *self.rows])


class ViewColumn(Record):
    name: str
    type: str
    meaning: str


class View(Record):
    name: str
    meaning: str
    columns: list[ViewColumn]


class Views(Record):
    views: list[View]
