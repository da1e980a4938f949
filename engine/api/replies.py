"""What the engine answers."""

from autosci.store.records import (
    Curves,
    Execution,
    InboxItem,
    Knob,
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


class RunList(Record):
    runs: list[Run]


class RunReport(Run):
    """A run with its nodes: what `show --json` prints."""

    nodes: list[Node]
    inbox: list[InboxItem] = []
    knobs: list[Knob] = []
    suggestions: list[Suggestion] = []
    lessons: list[Record] = []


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


class Applied(Record):
    run: str
    node: int
    project: str
    files: list[str]
    message: str
    branch: str | None = None
    patch: str | None = None
