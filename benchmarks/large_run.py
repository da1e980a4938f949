"""Writes an invented search into the store, as the history of a real run."""

import gc
import itertools
import tempfile
from contextlib import closing
from pathlib import Path

from invented_search import VERSIONS, InventedSearch, Step

from autosci.engine.cycle.tree import Tree
from autosci.store.database import Attachments, Store
from autosci.store.records import BASELINE, Event
from autosci.store.transfer import Staging, insert_part, staged_parts

_NODES_TO_AN_EVENT = 5000
# A snapshot carries the last few hundred events, so these must be of the size that an engine writes.
_LAST_NODES = 200


def grow(database: Path, run: str, nodes: int) -> None:
    """The run has only its baseline, and no engine is running. The engine's own tree works out each status."""
    gc.disable()  # this has a process to itself, and makes no cycles
    with closing(Store(database)) as store:
        tree, numbers = Tree(store.history(run)), itertools.count(store.last_event(run) + 1)
        search = InventedSearch(tree.executions(BASELINE)[0], tree.run.executions)
        early = range(1, nodes - _LAST_NODES)

        def event_of(step: Step) -> Event:
            return tree.apply(Event(number=next(numbers), run=tree.run, **step))

        store.commit(event_of({"kind": "files_added"}), Attachments(blobs=VERSIONS.values()))
        for start in range(0, len(early), _NODES_TO_AN_EVENT):
            steps = [step for node in early[start : start + _NODES_TO_AN_EVENT] for step in search.steps_of(node)]
            _commit_in_bulk(store, event_of(_merged(steps)))
        for node in range(early.stop, nodes):
            for step in search.steps_of(node):
                store.commit(event_of(step), Attachments())


def _merged(steps: list[Step]) -> Step:
    parts = ("nodes", "sources", "executions", "verdicts")
    return {"kind": "nodes_added"} | {part: [each for step in steps for each in step.get(part, [])] for part in parts}


def _commit_in_bulk(store: Store, event: Event) -> None:
    """As an import does. A plain commit inserts executions and verdicts one by one, which would take minutes."""
    with tempfile.TemporaryDirectory() as folder:
        staging = Staging(Path(folder))
        for execution in event.executions:
            staging.add("executions", execution.id, execution.node, execution.model_dump_json())
        for position, verdict in enumerate(event.verdicts):
            staging.add("verdicts", event.number, position, verdict.node, verdict.model_dump_json())
        staging.close()
        for part in staged_parts(Path(folder)):
            insert_part(store, event.run.id, staging.placeholder, part)
    store.commit(event.but(executions=[], verdicts=[]), Attachments())
