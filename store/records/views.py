"""Records that are read together."""

from autosci.store.records.base import Record
from autosci.store.records.event import Event
from autosci.store.records.execution import Execution
from autosci.store.records.inbox import InboxItem, Note
from autosci.store.records.node import Node, Source
from autosci.store.records.run import Run, Setup
from autosci.store.records.verdict import Verdict


class Snapshot(Record):
    """A run as of one event. The events after `event` keep it current."""

    event: int
    run: Run
    setup: Setup
    nodes: list[Node]
    inbox: list[InboxItem]
    running: list[Execution] = []
    recent: list[Event] = []


class Hit(Record):
    """A node that a search found."""

    run: str
    node: Node
    line: str = ""
    """A changed line that matches."""


class History(Snapshot):
    """All that the engine needs to carry on with a run."""

    sources: list[Source] = []
    executions: list[Execution] = []
    verdicts: list[Verdict] = []
    notes: list[Note] = []
