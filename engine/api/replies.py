"""What the engine answers."""

from typing import Any

from autosci.store.records import (
    Curves,
    Event,
    Execution,
    Hit,
    InboxItem,
    Knob,
    Machine,
    ModelCall,
    Node,
    Record,
    Run,
    Source,
    Suggestion,
    Verdict,
)


class EngineStatus(Record):
    running: bool
    home: str
    pid: int | None = None
    version: str | None = None
    live_runs: list[str] = []
    stopped: bool = False
    """This call has just stopped it."""


class RunList(Record):
    runs: list[Run]


class Overview(Record):
    """The runs that have changed since the last overview, or all of them in the first."""

    runs: list[Run]
    deleted: list[str] = []
    inbox: list[InboxItem]
    """All open items of all runs."""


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
    knobs: list[Knob] = []
    suggestions: list[Suggestion] = []
    seeds: list[str] = []
    """Where the engine sets a seed."""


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


class Receipt(Record):
    """For a command that steers."""

    run: Run
    message: str
    warnings: list[str] = []
    node: int | None = None
    """The node that was made or changed, where the engine chose it."""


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
