"""A numbered change of state. Replaying a run's events rebuilds the run."""

from datetime import datetime

from pydantic import Field

from autosci.store.records.base import Record, now
from autosci.store.records.execution import Execution
from autosci.store.records.inbox import InboxItem, Note
from autosci.store.records.node import Node, Source
from autosci.store.records.run import Run
from autosci.store.records.verdict import Verdict


class Event(Record):
    """What happened, and the new value of each record that it changed."""

    number: int
    """Counts up from 1 within a run."""
    kind: str
    text: str = ""
    """One line for a feed; empty where the event is of no interest to a reader."""
    node: int | None = None
    by_human: bool = False
    at: datetime = Field(default_factory=now)

    run: Run
    nodes: list[Node] = []
    sources: list[Source] = []
    executions: list[Execution] = []
    verdicts: list[Verdict] = []
    inbox: list[InboxItem] = []
    notes: list[Note] = []
