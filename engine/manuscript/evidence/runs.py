"""One run as a paper sees it: the nodes worth a mention, each with its results and its gain over the baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from autosci.engine.cycle.state.files import files_of
from autosci.engine.cycle.state.reused import testable
from autosci.engine.cycle.state.standing import metrics_of, screen_of
from autosci.engine.errors import UsageError
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.source_text import decode
from autosci.engine.results.report.facts import Facts, Side, read_facts
from autosci.engine.stats.evidence import interval
from autosci.engine.stats.samples import mean
from autosci.engine.stats.standings import SCREEN
from autosci.engine.text import one_line, printable
from autosci.store.database import Store
from autosci.store.records import BASELINE, Execution, Gain, Node, Run
from autosci.store.records.evidence import Measured, NodeRef
from autosci.store.records.manuscript import ReportedArm, ReportedRun, RunPurpose

_MOST_STEPS, _MOST_REPEATED, _MOST_OTHERS, _MOST_DOUBTED = 8, 6, 8, 4
_SOURCE = 6000


@dataclass(frozen=True)
class Entry:
    side: Side
    diff: str
    """Against its parent, or an arm's against its base."""
    gain: Gain | None
    """Over the baseline. Only a trusted node has one."""
    pairs: int
    """The fresh seeds behind the gain."""
    behind_gain: list[Measured]
    unfinished: str = ""
    """For an arm without a result on each of its seeds. Those on which it happened to finish would flatter it."""

    @property
    def node(self) -> Node:
        return self.side.node

    @property
    def change(self) -> str:
        return one_line(self.node.hypothesis).replace(" -> ", " → ")

    @property
    def is_usable(self) -> bool:
        return self.node.status == "trusted" and self.node.metric is not None and not self.unfinished

    @property
    def status(self) -> str:
        return self.unfinished or self.node.status

    @property
    def is_win(self) -> bool:
        shown = self.gain is not None and self.gain.low > 0 and self.gain.evidence != "single-seed"
        return shown and self.node.confirmed and not self.node.pruned


@dataclass(frozen=True)
class RunEvidence:
    facts: Facts
    label: str
    purpose: RunPurpose
    entries: dict[int, Entry]
    source: str
    """The start of the baseline's editable files."""
    arms: dict[int, ReportedArm]
    """By node. Empty for a search."""
    decimals: int | None

    @property
    def run(self) -> Run:
        return self.facts.run

    @property
    def metric(self) -> str:
        return one_line(self.run.settings.metric.name, 60)

    @property
    def metrics(self) -> list[str]:
        return [self.metric, *(one_line(name, 60) for entry in self.entries.values() for name in entry.node.metrics)]

    @property
    def reported(self) -> dict[int, Entry]:
        """A planned run screens the baseline even where that is none of its arms."""
        return {node: entry for node, entry in self.entries.items() if node in self.arms or not self.arms}

    def name_of(self, node: int) -> str:
        if node == BASELINE:
            return "the baseline"
        return f"the arm “{one_line(self.arms[node].name, 60)}”" if node in self.arms else f"node {node}"

    def measured(self, node: int) -> Measured:
        return Measured(run=self.run.id, node=node, executions=[e.id for e in self.entries[node].side.results])

    def shown(self, value: float) -> str:
        if self.decimals is None or abs(value) >= 1e9 or 0 < abs(value) < 0.5 * 10**-self.decimals:
            return with_minus(f"{value:.{2 if self.decimals and abs(value) < 1 else 5}g}")
        return with_minus(f"{value:,.{self.decimals}f}")


def _decimals(run: Run) -> int | None:
    """All values of the metric have the same: enough to show the gain and the noise."""
    size = max(abs(run.baseline_metric or 0), abs(run.best_metric or 0))
    if not 1e-4 <= size < 1e9:
        return None
    small = [run.gain.value if run.gain else 0, run.noise.deviation if run.noise else 0]
    least = 3 - math.floor(math.log10(size))
    wanted = [1 - math.floor(math.log10(abs(value))) for value in small if 0 < abs(value) < math.inf]
    return max(0, min(least + 3, max([least, *wanted])))


def arm_at(ref: NodeRef | None, runs: Sequence[RunEvidence]) -> ReportedArm | None:
    return next((run.arms.get(ref.node) for run in runs if ref and run.run.id == ref.run), None)


def with_minus(number: str) -> str:
    return "−" + number[1:] if number.startswith("-") else number


def read_run(store: Store, asked: ReportedRun, named: Sequence[int]) -> RunEvidence:
    if (run := store.run(asked.run)) is None:
        raise UsageError(f"There is no run {one_line(asked.run, 40)} to write about.")
    facts = read_facts(store, run)
    if missing := [node for node in named if not 0 <= node < len(facts.nodes)]:
        raise UsageError(f"A contrast names node {missing[0]} of {run.id}, which has no such node.")
    arms, entries = {arm.node: arm for arm in asked.arms or _arms_of(facts)}, {}
    for number in sorted({*_worth_a_mention(facts), *named, *arms}):
        node = facts.nodes[number]
        side = Side(node, store.executions(run.id, number), {})
        diff = ""
        if node.parent is not None and node.has_started:
            base = (number in arms and arms[number].base) or NodeRef(run=run.id, node=node.parent)
            diff = readable_diff(files_of(store, base.run, base.node), files_of(store, run.id, number))
        unfinished = _unfinished(side, run.repeats or ())
        is_unpaired = unfinished or (arms and (BASELINE not in arms or _unfinished(facts.baseline, run.repeats or ())))
        gain = (None, 0, []) if is_unpaired else _gain(facts, side)
        entries[number] = Entry(_on_shared_seeds(side) if arms else side, diff, *gain, unfinished)
    files = files_of(store, run.id, BASELINE).items()
    source = printable("\n".join(f"# {name}\n{decode(content[:_SOURCE])}" for name, content in files)[:_SOURCE])
    label = one_line(asked.label or run.name, 60)
    return RunEvidence(facts, label, asked.purpose, entries, source, arms, _decimals(run))


def _on_shared_seeds(side: Side) -> Side:
    """A baseline's mean has its screen in it, which no other arm's has."""
    fresh = replace(side, executions=[e for e in side.executions if e.purpose != "screen"])
    if not fresh.values:
        return side
    metrics = metrics_of(side.node.id, fresh.executions)
    return replace(fresh, node=side.node.but(metric=mean(fresh.values), metrics=metrics))


def _unfinished(side: Side, repeats: Sequence[int]) -> str:
    planned = repeats[side.node.id] if side.node.id < len(repeats) else 0
    done = sum(draw <= planned for draw in _fresh(side))
    return f"unfinished, with {done} of {planned} seeds" if side.node.status == "trusted" and done < planned else ""


def _arms_of(facts: Facts) -> list[ReportedArm]:
    """For a study's run that is written up by itself."""
    planned = [node for node, seeds in zip(facts.nodes, facts.run.repeats or (), strict=False) if seeds]
    return [
        ReportedArm(node=node.id, name=f"node {node.id}", label=node.hypothesis)
        if node.id != BASELINE
        else ReportedArm(node=BASELINE, name="baseline", label="The project as it is")
        for node in planned
    ]


def _worth_a_mention(facts: Facts) -> list[int]:
    path = [node.id for node in reversed(facts.path_to_best)]
    score = facts.run.settings.metric.score
    steps = [node for node in path if facts.nodes[node].confirmed][:_MOST_STEPS]
    steps += [node for node in path if node not in steps][: _MOST_STEPS - len(steps)]
    ranked = sorted(
        (node for node in facts.nodes if node.status == "trusted" and node.id not in (BASELINE, *steps)),
        key=lambda node: math.inf if node.metric is None else -score(node.metric),
    )
    repeated = [node.id for node in ranked if node.executions > 1][:_MOST_REPEATED]
    others = [node.id for node in ranked if node.id not in repeated]
    if len(others) > _MOST_OTHERS:  # what did harm is a result too
        others = [*others[: _MOST_OTHERS - 2], *others[-2:]]
    doubted = [
        node
        for statuses in (("suspect",), ("failed",), ("vetoed", "judging"))
        for node in [one.id for one in facts.nodes if one.status in statuses and one.has_started][:_MOST_DOUBTED]
    ]
    return [BASELINE, facts.run.best, *steps, *repeated, *others, *doubted]


def _gain(facts: Facts, side: Side) -> tuple[Gain | None, int, list[Measured]]:
    run, node, base = facts.run, side.node, facts.baseline
    if node.id == BASELINE or node.status != "trusted" or base.node.status != "trusted":
        return None, 0, []
    score, confidence = run.settings.metric.score, run.settings.confidence

    def behind(ours: Sequence[Execution], theirs: Sequence[Execution]) -> list[Measured]:
        sides = ((node.id, ours), (BASELINE, theirs))
        return [Measured(run=run.id, node=whose, executions=[e.id for e in used]) for whose, used in sides]

    ours, theirs = _fresh(side), _fresh(base)
    draws = sorted(ours.keys() & theirs.keys())
    paired = behind([ours[draw][0] for draw in draws], [theirs[draw][0] for draw in draws])
    if node.id == run.best and run.gain:
        is_paired = run.gain.evidence == "replicated"
        return run.gain, len(draws), paired if is_paired else behind(side.results, base.results)
    if ours and theirs and _never_varied(side) and _never_varied(base):
        value = score(side.values[0]) - score(base.values[0])
        gain = Gain(value=value, low=value, high=value, confidence=confidence, evidence="single-seed")
        is_exact = run.settings.deterministic or facts.setup.seeds
        return gain.but(evidence="deterministic") if is_exact else gain, len(draws), behind(side.results, base.results)
    if len(draws) > 1:
        found = interval([(score(ours[draw][1]), score(theirs[draw][1])) for draw in draws], confidence)
        gain = Gain(value=found.value, low=found.low, high=found.high, confidence=confidence, evidence="replicated")
        return gain, len(draws), paired
    first, second = screen_of(side.executions), screen_of(base.executions)
    if not first or not second or first.metric is None or second.metric is None:
        return None, 0, []
    value = score(first.metric) - score(second.metric)
    gain = Gain(value=value, low=value, high=value, confidence=confidence, evidence="single-seed")
    return gain, 0, behind([first], [second])


def _fresh(side: Side) -> dict[int, tuple[Execution, float]]:
    return {e.draw: (e, e.metric) for e in testable(side.executions) if e.metric is not None and e.draw != SCREEN}


def _never_varied(side: Side) -> bool:
    return len({e.metric for e in testable(side.executions) if e.metric is not None}) == 1
