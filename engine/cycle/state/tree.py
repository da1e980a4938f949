"""A run in memory, with the indexes that keep each step's cost apart from the length of its history."""

import bisect
import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from autosci.engine.cycle.state.inbox import Inbox
from autosci.engine.cycle.state.pace import Pace
from autosci.engine.cycle.state.reused import believed, reuse_of, testable
from autosci.engine.cycle.state.shortcuts import Shortcuts
from autosci.engine.cycle.state.standing import Facts, metrics_of, screen_of, status_of
from autosci.engine.stats import referee
from autosci.engine.stats.noise import noise_floor
from autosci.engine.stats.standings import SCREEN, Challenge, Rules
from autosci.store.records import (
    BASELINE,
    UNSETTLED,
    Event,
    Execution,
    Gain,
    History,
    KnobValue,
    Node,
    Noise,
    Run,
    Settings,
    Source,
    Verdict,
    total_usage,
)

_NODES_FOR_NOISE = 24


class Slot(NamedTuple):
    """Where one thing at a time happens. Each repeat of a node has its own, and all its other steps share one."""

    node: int
    draw: int = SCREEN


def slot_of(execution: Execution) -> Slot:
    return Slot(execution.node, execution.draw)


def rules_of(settings: Settings) -> Rules:
    return Rules(settings.confidence, settings.min_gain, settings.deterministic)


class Tree:
    """It is also the referee's `Standings`."""

    def __init__(self, history: History) -> None:
        self.run, self.setup, self.notes = history.run, history.setup, list(history.notes)
        self.nodes: dict[int, Node] = {}
        self.children: defaultdict[int, list[int]] = defaultdict(list)
        self.sources: dict[int, Source] = {}
        self.fingerprints: dict[str, int] = {}
        self.verdicts: defaultdict[int, list[Verdict]] = defaultdict(list)
        self.running: dict[Slot, Execution] = {}
        self.unsettled: set[int] = set()
        self.ranking: list[tuple[float, int]] = []
        """The nodes that may be parents, best screen first. All screens share a seed, so they compare fairly."""
        self.inbox = Inbox(history.inbox)
        self.operations: Counter[str] = Counter()
        self.challenges: list[Challenge] = []
        self.pace, self.shortcuts = Pace(), Shortcuts(self.run.settings.metric)
        self.closing = False
        self.to_repeat: set[int] = set()
        self._repeated: deque[int] = deque(maxlen=_NODES_FOR_NOISE)
        self._tuned: set[str] = set()
        self._wins: list[Verdict] = []
        self._executions: defaultdict[int, dict[int, Execution]] = defaultdict(dict)
        self._execution_count = self._other_count = self._experiment_count = 0
        self._ranks: dict[int, tuple[float, int]] = {}
        self._doubted: dict[int, Node | None] = {}
        self._index(history.nodes, history.sources, history.executions, history.verdicts)
        self._derive(self.nodes)

    def apply(self, event: Event) -> Event:
        """Takes in an event's records, and returns it completed with all that follows from them."""
        before, self.run = self.run, event.run
        self.notes += event.notes
        touched = self._index(event.nodes, event.sources, event.executions, event.verdicts)
        if before.ended != self.run.ended:
            touched = set(self.nodes)
        elif before.settings is not self.run.settings:  # the gate may have changed
            touched |= self.unsettled
        changed = self._derive(touched) | {node.id for node in event.nodes}
        asking = (self.nodes[node] for node in sorted(touched | changed))
        inbox = [
            item for node in asking for item in self.inbox.revise(self.run, node, self.verdicts[node.id], event.at)
        ]
        self.run = self._summary()
        if self.run.best != before.best or any(execution.outcome for execution in event.executions):
            self.run = self.run.but(gain=self._gain(), noise=self._noise())
        if any(execution.node == BASELINE for execution in event.executions):
            self.run = self.run.but(reuse=reuse_of(self.executions(BASELINE)))
        if changed:
            self.run = self.shortcuts.summed_up(self.run, self.ranking, self.pace.seconds)
        return event.but(run=self.run, nodes=[self.nodes[node] for node in sorted(changed)], inbox=inbox)

    @property
    def promised(self) -> set[int]:
        """Candidates whose experiment has yet to start."""
        return {node for node in self.unsettled if node != BASELINE and not self.nodes[node].has_started}

    @property
    def owed(self) -> set[int]:
        """The promised, and those that wait for their next command, or for another try."""
        return {node for node in self.unsettled if self.nodes[node].status == "proposed"} | self.promised

    @property
    def next_execution(self) -> int:
        return self._execution_count + self._other_count + 1

    @property
    def best(self) -> int:
        return self.run.best

    @property
    def challenger(self) -> int | None:
        """The node that is being repeated against the best."""
        last = self.challenges[-1] if self.challenges else None
        return last.node if last and last.outcome == "open" else None

    @property
    def is_noiseless(self) -> bool:
        """By the project's word, or as measured."""
        return self.run.settings.deterministic or (self.run.noise is not None and not self.run.noise.deviation)

    def leaders(self) -> Iterable[int]:
        return (node for _, node in self.ranking)

    def scores(self, node: int) -> dict[int, float | None]:
        """By draw, with higher always better."""
        score = self.run.settings.metric.score
        return {e.draw: None if e.metric is None else score(e.metric) for e in testable(self.executions(node))}

    def executions(self, node: int) -> list[Execution]:
        return list(self._executions[node].values())

    def screen(self, node: int) -> Execution | None:
        return screen_of(self.executions(node))

    def is_eligible(self, node: int) -> bool:
        """Whether it may be a parent, or the best."""
        return node in self._ranks

    def has_tried(self, knobs: Mapping[str, KnobValue]) -> bool:
        """Whether the tuner has proposed these values. It may be called from any thread."""
        return repr(sorted(knobs.items())) in self._tuned

    def awaits_approval(self, node: int) -> bool:
        return node in self.inbox and self.inbox[node].kind == "approval"

    def can_be_parent(self, node: int) -> bool:
        """A failed node can, for a repair."""
        failed = self.nodes[node].status == "failed" and node != BASELINE
        return self.is_eligible(node) or (failed and not self.nodes[node].pruned and self._doubted[node] is None)

    def ancestors(self, node: int) -> Iterable[Node]:
        """Nearest first."""
        while (parent := self.nodes[node].parent) is not None:
            yield self.nodes[node := parent]

    def working_ancestor(self, node: int) -> Node:
        """The nearest that has not failed, or else the baseline. A repair is measured against it."""
        return next((above for above in self.ancestors(node) if above.status != "failed"), self.nodes[BASELINE])

    def _index(
        self,
        nodes: Sequence[Node],
        sources: Sequence[Source],
        executions: Sequence[Execution],
        verdicts: Sequence[Verdict],
    ) -> set[int]:
        for node in nodes:
            if node.id not in self.nodes and node.parent is not None:
                self.children[node.parent].append(node.id)
                self.operations[node.operation] += 1
            self.nodes[node.id] = node
        for source in sources:
            if replaced := self.sources.get(source.node):
                self.fingerprints.pop(replaced.fingerprint, None)
            self.sources[source.node] = source.slimmed()
            self.fingerprints.setdefault(source.fingerprint, source.node)
            if source.proposer == "tuner":
                self._tuned.add(repr(sorted(source.knobs.items())))
        for execution in executions:
            known = self._executions[execution.node]
            if execution.id not in known:
                self._execution_count += execution.is_start_of_run
                self._other_count += not execution.is_start_of_run
            self._experiment_count += not known and execution.node != BASELINE
            known[execution.id] = execution.slimmed()
            if execution.purpose == "confirm" and execution.node not in (BASELINE, *self._repeated):
                self._repeated.append(execution.node)
            if execution.outcome is None:
                self.running[slot_of(execution)] = execution
            else:
                self.running.pop(slot_of(execution), None)
                self.pace.observe(execution)
                self.shortcuts.take_execution(execution)
        for verdict in verdicts:
            self.verdicts[verdict.node].append(verdict.slimmed())
            if verdict.next_action == "repeat":
                self.to_repeat.add(verdict.node)
            if verdict.challenge:
                self.challenges.append(Challenge(verdict.node, **dict(verdict.challenge)))
                self._wins += [verdict] if verdict.challenge.outcome == "won" else []
        parts: list[Source | Execution | Verdict] = [*sources, *executions, *verdicts]
        return {node.id for node in nodes} | {part.node for part in parts}

    def _derive(self, touched: Iterable[int]) -> set[int]:
        """Works out these nodes again, and their descendants where that matters. Returns those that changed."""
        queued = set(touched)
        queue, changed = sorted(queued), set()
        while queue:  # parents first: a child's id is always higher
            old = self.nodes[heapq.heappop(queue)]
            passed_on = (old.pruned, self._doubted.get(old.id))
            node = self.nodes[old.id] = self._derived(old).slimmed()
            self._reindex(node)
            if node != old:
                changed.add(node.id)
            if passed_on != (node.pruned, self._doubted[node.id]):
                for child in set(self.children[node.id]) - queued:
                    queued.add(child)
                    heapq.heappush(queue, child)
        return changed

    def _derived(self, node: Node) -> Node:
        parent = None if node.parent is None else self.nodes[node.parent]
        executions, verdicts = self.executions(node.id), self.verdicts[node.id]
        facts = Facts(
            verdicts=verdicts,
            executions=executions,
            has_source=node.id in self.sources,
            pruned=node.cut or (parent is not None and parent.pruned),
            doubted_ancestor=self._doubted[parent.id] if parent else None,
            needs_model_review=parent is not None and self.run.settings.model_for("judge") is not None,
            run_ended=self.run.ended,
        )
        status, reason = status_of(facts)
        metrics = metrics_of(node.id, executions)
        won = any(verdict.challenge and verdict.challenge.outcome == "won" for verdict in verdicts)
        node = node.but(
            status=status,
            reason=reason,
            pruned=facts.pruned,
            metric=metrics.get(self.run.settings.metric.name),
            metrics=metrics,
            executions=(starts := sum(execution.is_start_of_run for execution in executions)),
            other_executions=len(executions) - starts,
            usage=total_usage(executions),
            confirmed=won and status == "trusted",
        )
        own_doubt = node if status in ("suspect", "vetoed") else None
        self._doubted[node.id] = None if status == "trusted" else facts.doubted_ancestor or own_doubt
        return node

    def _reindex(self, node: Node) -> None:
        (self.unsettled.add if node.status in UNSETTLED else self.unsettled.discard)(node.id)
        self.shortcuts.take_node(node, self.verdicts[node.id])
        if rank := self._ranks.pop(node.id, None):
            del self.ranking[bisect.bisect_left(self.ranking, rank)]
        screen = self.screen(node.id)
        if node.status == "trusted" and not node.pruned and screen and screen.metric is not None:
            self._ranks[node.id] = (-self.run.settings.metric.score(screen.metric), node.id)
            bisect.insort(self.ranking, self._ranks[node.id])

    def _gain(self) -> Gain | None:
        settings = self.run.settings
        if self.best == BASELINE or (found := referee.gain(self, rules_of(settings))) is None:
            return None
        gain = Gain(
            value=found.value, low=found.low, high=found.high, confidence=settings.confidence, evidence="replicated"
        )
        if not found.exact:
            return gain
        # Where no seed could be varied, equal results show only that the one seed was kept.
        return gain.but(evidence="deterministic" if settings.deterministic or self.setup.seeds else "single-seed")

    def _noise(self) -> Noise | None:
        repeated = (believed(self.executions(node)) for node in (BASELINE, *self._repeated))
        floor = noise_floor([e.metric for e in results if e.metric is not None] for results in repeated)
        return Noise(deviation=floor[0], executions=floor[1]) if floor else None

    def _summary(self) -> Run:
        best = self.run.best if self.run.unverified else self._best()
        screen = self.screen(best)
        return self.run.but(
            best=best,
            protection=screen.protection if screen else None,
            baseline_metric=self.nodes[BASELINE].metric,
            best_metric=self.nodes[best].metric,
            experiments=self._experiment_count,
            executions=self._execution_count,
            other_executions=self._other_count,
            wins=len(self._wins),
            asked=self.inbox.asked,
            waiting=len(self.inbox),
            pinned=self.run.pinned if self.run.pinned is None or self.can_be_parent(self.run.pinned) else None,
        )

    def _best(self) -> int:
        """Follows the chain of wins. Where a veto has broken the chain, the better mean decides."""
        best, score = self.nodes[BASELINE], self.run.settings.metric.score
        for win in self._wins:
            node = self.nodes[win.node]
            if win.challenge and self.is_eligible(node.id) and node.metric is not None:
                beat_it = win.challenge.against == best.id
                if beat_it or best.metric is None or score(node.metric) > score(best.metric):
                    best = node
        return best.id
