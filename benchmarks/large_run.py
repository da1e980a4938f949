"""Writes an invented search into the store, as the history of a real run."""

import gc
import tempfile
from contextlib import closing
from pathlib import Path

from invented_search import VERSIONS, InventedSearch

from autosci.engine.cycle.tree import Tree
from autosci.store.database import Attachments, Store
from autosci.store.records import Event
from autosci.store.transfer import Staging, insert_part, staged_parts

_STEPS_TO_AN_EVENT = 10_000
# A snapshot carries the last few hundred events, so these must be of the size that an engine writes.
_LAST_NODES = 200


def grow(database: Path, run: str, nodes: int) -> None:
    """No engine may be running."""
    gc.disable()  # this has a process to itself, and makes no cycles
    with closing(Store(database)) as store:
        tree = Tree(store.history(run))
        search, number, unwritten = InventedSearch(tree), store.last_event(run) + 1, list[Event]()
        store.commit(Event(number=number, kind="files_added", run=tree.run), Attachments(blobs=VERSIONS.values()))
        while (to_come := nodes - len(tree.nodes)) > 0:
            for step in search.next_node():
                unwritten.append(tree.apply(Event(number=number + 1, run=tree.run, **step)))
                if to_come <= _LAST_NODES or len(unwritten) == _STEPS_TO_AN_EVENT:
                    _write_as_one(store, unwritten)
                    number, unwritten = number + 1, []


def _write_as_one(store: Store, events: list[Event]) -> None:
    last = events[-1]
    if len(events) > 1:
        _insert_in_bulk(store, last, events)
        last = last.but(
            nodes=list({node.id: node for event in events for node in event.nodes}.values()),
            sources=[source for event in events for source in event.sources],
            executions=[],
            verdicts=[],
        )
    store.commit(last, Attachments())


def _insert_in_bulk(store: Store, last: Event, events: list[Event]) -> None:
    """As an import does. A commit inserts executions and verdicts one by one, which would take minutes."""
    with tempfile.TemporaryDirectory() as folder:
        staging = Staging(Path(folder))
        for execution in (execution for event in events for execution in event.executions):
            staging.add("executions", execution.id, execution.node, execution.model_dump_json())
        for position, verdict in enumerate(verdict for event in events for verdict in event.verdicts):
            staging.add("verdicts", last.number, position, verdict.node, verdict.model_dump_json())
        staging.close()
        for part in staged_parts(Path(folder)):
            insert_part(store, last.run.id, staging.placeholder, part)
