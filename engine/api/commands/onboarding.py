"""What `init` learns of a project."""

from typing import Any, Literal

from autosci.store.records import Knob, ProjectFormat, Record, Settings, Suggestion

Direction = Literal["minimize", "maximize"]


class Candidate(Record):
    """A command that may train the model."""

    command: str
    reason: str
    gpus: int | None = None


class SeenMetric(Record):
    name: str
    direction: Direction | None = None
    """Guessed from the name."""
    value: float | None = None
    """None for a name that was only found in the code."""
    line: str = ""
    file: str | None = None
    """The glob for `[metric] file`, if it is not in the log."""


class Survey(Record):
    """The settings that were given, and proposals for the others."""

    project: str
    has_file: bool
    format: ProjectFormat | None = None
    """Of another tool. It settles the command and the metric, so nothing is asked and no smoke run is made."""
    recognised: list[str] = []
    """What follows from `format`, as lines to show."""
    commands: list[Candidate] = []
    """Best first."""
    run: str | None = None
    """None if none was given and none was found. All that follows is then empty."""
    edit: list[str] = []
    edit_reason: str = ""
    gpus: int | None = None
    metrics: list[SeenMetric] = []
    """The validation metrics that the code seems to report."""
    monitored: list[str] = []
    """The names by which the project picks its best checkpoint."""
    direction: Direction | None = None
    """Guessed from the name of the metric that was given."""
    knobs: list[Knob] = []
    lifted: dict[str, Any] = {}
    """`run` with placeholders for the flags that can be tuned, and the `knobs` for that. Empty if it has none."""
    suggestions: list[Suggestion] = []
    seeds: list[str] = []
    warnings: list[str] = []


class Smoke(Record):
    """How a smoke run stands. `stopped` is no failure: it had shown its metrics, or reached the limit."""

    state: Literal["waiting", "running", "finished", "stopped", "failed"]
    seconds: float = 0.0
    message: str = ""
    """What it waits for, its last line, or how it ended."""
    metrics: list[SeenMetric] = []
    """Best guess first."""
    has_metric: bool = False
    """It has shown the metric that was named, or without a name, a validation metric."""
    log: str = ""
    """The last lines, once it has ended."""
    warnings: list[str] = []

    @property
    def ended(self) -> bool:
        return self.state not in ("waiting", "running")


class Initialised(Record):
    file: str
    text: str
    settings: Settings
    survey: Survey
    smoke: Smoke | None = None
    next_command: str
    warnings: list[str] = []
