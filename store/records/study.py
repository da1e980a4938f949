"""A study: one question, carried from the literature to a reviewed paper."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import Field

from autosci.store.records.base import Record, now
from autosci.store.records.call import OpenCall
from autosci.store.records.node import Spend
from autosci.store.records.settings import Budget, Settings

Stage = Literal["literature", "ideation", "experiment", "writing", "rebuttal"]
STAGES: tuple[Stage, ...] = get_args(Stage)

StudyState = Literal["queued", "running", "waiting", "paused", "interrupted", "stopped", "finished", "failed"]
"""`queued` waits for another study, and `waiting` for a human."""

StudyOutcome = Literal["accepted", "not_accepted", "unreviewed", "no_paper"]


class ReviewConcern(Record):
    """One point of a review, and the stage that can answer it."""

    id: str
    text: str
    stage: Stage
    major: bool = True
    remedy: str = ""
    """What would answer it."""


class Route(Record):
    """Where a study goes next, and why."""

    stage: Stage | None
    """None ends it."""
    cause: str = ""
    concerns: list[ReviewConcern] = []
    """All that are open, whichever stage answers them. They travel on to the rebuttal."""
    outcome: StudyOutcome | None = None


class Visit(Record):
    """One pass through a stage."""

    number: int
    stage: Stage
    cause: str = ""
    concerns: list[ReviewConcern] = []
    notes: list[str] = []
    """The human's, as they were when it began."""
    began_at: datetime = Field(default_factory=now)
    ended_at: datetime | None = None
    abandoned: bool = False
    """The study was restarted before this one ended."""


class Gate(Record):
    """A choice that a study waits for the human to make."""

    key: str
    title: str
    detail: str = ""
    choices: list[str]
    """The first is the one that it would take with the gates off."""
    deliverable: int | None = None
    opened_at: datetime = Field(default_factory=now)


class GateAnswer(Record):
    choice: str
    reason: str = ""
    by_human: bool = True


class StudyRun(Record):
    """A run that a study started, with what it had used when last seen, in case it is deleted."""

    run: str
    key: str
    label: str
    spend: Spend = Field(default_factory=Spend)
    experiments: int = 0
    halted: bool = False
    """It was stopped with its study, and goes on with it."""


class Study(Record):
    id: str
    name: str
    project: str
    """The folder that it was started on. It is its scope in memory, and may hold no code."""
    settings: Settings
    """Its models, `[research]`, and the one budget. The commands in it are not those of its runs."""
    flags: dict[str, object] = {}
    """The settings that were given at the start, for its runs."""
    state: StudyState = "running"
    stop_reason: str | None = None
    doing: str = ""
    held_up: str | None = None
    """Why a model does not answer just now."""
    visits: list[Visit] = []
    next: Route = Route(stage="literature")
    """The route that the visit under way follows, or else that the next one will."""
    last_stage: Stage | None = None
    """It stops after this one."""
    gate: Gate | None = None
    outcome: StudyOutcome | None = None
    notes: list[str] = []
    warnings: list[str] = []
    runs: list[StudyRun] = []
    deliverables: int = 0
    """How many there are."""
    revision: int = 0
    """Goes up whenever one is added or changed."""
    out: str | None = None
    """Where the user wants a copy of the paper."""
    paper: str | None = None
    """The folder of its paper's latest version."""
    paper_copy: str | None = None
    """Where that was copied to."""
    programme: str | None = None
    priority: int = 1
    after: list[str] = []
    """The studies whose results it waits for."""
    own_spend: Spend = Field(default_factory=Spend)
    """Without its runs'."""
    open_calls: list[OpenCall] = []
    seconds: float = 0.0
    """Spent running, up to `updated_at`."""
    stop_at: datetime | None = None
    created_at: datetime = Field(default_factory=now)
    updated_at: datetime = Field(default_factory=now)

    @property
    def question(self) -> str:
        return self.settings.research.question

    @property
    def live(self) -> bool:
        return self.state in ("queued", "running", "waiting", "paused")

    @property
    def visit(self) -> Visit | None:
        """The one under way."""
        return self.visits[-1] if self.visits and not self.visits[-1].ended_at else None

    @property
    def completed_visits(self) -> set[int]:
        """The numbers of those whose deliverables a later stage may use."""
        return {visit.number for visit in self.visits if visit.ended_at and not visit.abandoned}

    @property
    def spend(self) -> Spend:
        return sum((run.spend for run in self.runs), self.own_spend)

    @property
    def experiments(self) -> int:
        return sum(run.experiments for run in self.runs)

    def seconds_at(self, moment: datetime) -> float:
        running = (moment - self.updated_at).total_seconds() if self.state == "running" else 0.0
        return self.seconds + max(0.0, running)


class Programme(Record):
    """Related studies with one budget."""

    id: str
    name: str
    budget: Budget
    parallel: int = 1
    """How many of them may work at once."""
    created_at: datetime = Field(default_factory=now)
