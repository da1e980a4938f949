"""Keeps the stored signals in step with the runs' records."""

import asyncio
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from autosci.engine.cycle.state.tree import Tree
from autosci.engine.errors import UsageError
from autosci.engine.forge import deriving
from autosci.engine.service.aside import read_aside
from autosci.engine.service.engine import Engine
from autosci.engine.skills.checking import check_name
from autosci.engine.text import one_line
from autosci.store import signals as stored
from autosci.store import standalone
from autosci.store.database import Store
from autosci.store.records import Event
from autosci.store.records.signal import Signal, SignalKind, SignalWeight

_LATEST = 1000
"""How far back Forge looks in a project."""

_LONGEST_OUTSIDE = 4000


@dataclass
class _Due:
    nodes: set[int] = field(default_factory=set)
    asked_again: set[int] = field(default_factory=set)
    notes: int = 0
    everything: bool = False


class Signals:
    """What is due is held in memory only. After a kill, the run's mark shows that all of it must be read again."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._due: defaultdict[str, _Due] = defaultdict(_Due)
        self._asked: Counter[tuple[str, int]] = Counter()
        """Requests for each proposal that is being written."""
        self._turn = asyncio.Lock()
        self.changed: set[str] = set()
        """The runs whose signals Forge has yet to see."""

    def is_due(self, run: str) -> bool:
        return run in self._due

    def observe(self, event: Event) -> bool:
        """Whether the event may bear on a signal."""
        run, nodes = event.run.id, deriving.nodes_of_interest(event)
        if event.kind == "model_called":
            self._asked.update((run, node.id) for node in event.nodes if node.status == "proposing")
        is_written = event.kind in ("node_proposed", "node_rejected")
        if is_written and event.node and self._asked.pop((run, event.node), 0) > 1:
            self._due[run].asked_again.add(event.node)
            nodes.append(event.node)
        if nodes or event.notes:
            self._due[run].nodes.update(nodes)
            self._due[run].notes += len(event.notes)
        return bool(nodes or event.notes)

    def read_again(self, run: str) -> None:
        self._due[run].everything = True

    async def catch_up(self, run: str | None = None) -> None:
        """For one run, or for all."""
        async with self._turn:
            for number in [number for number in self._due if run in (None, number)]:
                due = self._due.pop(number)
                try:
                    if number in self._engine.runs:
                        await self._derive(number, due)
                except BaseException:
                    self.read_again(number)
                    raise

    async def latest(self, project: str | None) -> list[Signal]:
        found = await self._engine.store(partial(stored.latest, most=_LATEST, project=project))
        return [signal for signal in found if signal.run is None or signal.run in self._engine.runs]

    async def add(
        self, kind: SignalKind, text: str, skill: str, project: str | None, weight: SignalWeight, origin: str = ""
    ) -> Signal:
        """One from outside. The same text for the same target counts once."""
        check_name(skill)
        if not (text := one_line(unicodedata.normalize("NFC", text), _LONGEST_OUTSIDE)):
            raise UsageError("A signal needs some text.")
        async with self._turn:
            outside = await self._engine.store(partial(stored.of_run, run=""))
            if old := next((o for o in outside if (o.text, o.skill, o.project) == (text, skill, project)), None):
                return old
            signal = Signal(
                id=f"s{await self._engine.store(partial(standalone.next_number, counter='signal'))}",
                source="outside",
                kind=kind,
                weight=weight,
                skill=skill,
                project=project,
                text=text,
                detail=one_line(origin),
                family="outside",
                wording=one_line(text, deriving.LONGEST_TEXT),
            )
            await self._engine.store(lambda store: stored.save(store, [signal]))
        return signal

    async def _derive(self, run: str, due: _Due) -> None:
        engine, ledger = self._engine, self._engine.ledgers.get(run)
        phrase = engine.library.skills(engine.runs[run].project)["propose"].phrases["again"]
        if due.everything or ledger is None or ledger.failure:
            new = await read_aside(engine, partial(_all_of, run, phrase))
            old = await engine.store(partial(stored.of_run, run=run))
        else:
            ids = [one for node in due.nodes for one in deriving.ids_of(run, node)]
            old = await engine.store(partial(stored.with_ids, ids=ids))
            problems = {one.node: one.text for one in old if one.kind == "bad_edit" and one.node}
            if due.asked_again:
                said = await read_aside(engine, lambda store, _: stored.asked_again(store, run, [*due.asked_again]))
                problems |= {node: deriving.problem_in(message, phrase) for node, message in said.items()}
            # The tree may be ahead of the events that were told.
            notes = range(len(ledger.tree.notes))[-due.notes - 8 :] if due.notes else ()
            new = _signals(ledger.tree, due.nodes, notes, problems)
        known = {signal.id: signal for signal in old}
        fresh, withdrawn = [one for one in new if known.get(one.id) != one], known.keys() - {one.id for one in new}
        if fresh or withdrawn:
            await engine.store(lambda store: stored.save(store, fresh, withdrawn))
            self.changed.add(run)


def _all_of(run: str, phrase: str, reader: Store, _: threading.Event) -> list[Signal]:
    tree = Tree(reader.history(run))
    problems = {node: deriving.problem_in(said, phrase) for node, said in stored.asked_again(reader, run).items()}
    return _signals(tree, tree.nodes, range(len(tree.notes)), problems)


def _signals(tree: Tree, nodes: Iterable[int], notes: Sequence[int], problems: Mapping[int, str]) -> list[Signal]:
    found = [one for node in nodes for one in deriving.signals_of_node(tree, node, problems.get(node, ""))]
    return found + [one for position in notes for one in deriving.signals_of_note(tree, position)]
