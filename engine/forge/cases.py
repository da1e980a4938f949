"""Reads the stored cases that a patch is made from and tried on. It blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autosci.engine.cycle.state.files import files_of
from autosci.engine.forge.ranges import Tried
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.source_text import Files
from autosci.store import signals as stored
from autosci.store.database import Store
from autosci.store.records import BASELINE, KnobValue, ModelCall, Run
from autosci.store.records.signal import Signal

_LATEST_PROPOSALS = 200
_MOST_TROUBLED, _MOST_GOOD = 6, 2
_LOOKED_AT = 20


@dataclass(frozen=True)
class Case:
    """A stored call that can be asked again."""

    run: Run
    node: int
    call: ModelCall
    parent: Files
    signal: Signal | None
    """None for one that went well."""
    trust: bool = True
    """For the judge: the right verdict."""


def tuned(reader: Store, runs: Sequence[Run], signals: Sequence[Signal]) -> tuple[list[Tried], dict[str, KnobValue]]:
    """The proposals behind the signals and those that ran well, and the baseline's values in the last run."""
    # An edited node holds the user's values, and no longer the tuner's.
    bad = {(signal.run, signal.node) for signal in signals if signal.kind not in ("repair", "edited")}
    tried: list[Tried] = []
    baseline: dict[str, KnobValue] = {}
    for run in runs:
        baseline |= {knob.name: knob.value for knob in reader.setup(run.id).knobs}
        cited = [node for of, node in bad if of == run.id and node is not None]
        found = stored.proposals(reader, run.id, _LATEST_PROPOSALS, [*cited, run.best])
        metrics = {BASELINE: run.baseline_metric} | {node.id: node.metric for node, _ in found}
        score = run.settings.metric.score
        for node, source in found:
            if node.id != BASELINE and source.knobs and (run.id, node.id) in bad:
                tried.append(Tried(run.id, node.id, source.knobs, "bad"))
            elif node.id != BASELINE and source.knobs and node.status in ("trusted", "dropped"):
                before = metrics.get(node.parent or BASELINE)
                before = run.baseline_metric if before is None else before
                is_good = node.metric is not None and before is not None and score(node.metric) > score(before)
                tried.append(Tried(run.id, node.id, source.knobs, "good" if is_good else "plain", node.id == run.best))
    return tried, baseline


def diffs_behind(reader: Store, signals: Sequence[Signal]) -> dict[str, str]:
    """By signal."""
    diffs = {}
    for signal in signals:
        run, number = signal.run, signal.node
        # What was stored of a node with a refused edit is the one that was accepted.
        if run and number and signal.kind != "bad_edit" and reader.source(run, number):
            diffs[signal.id] = readable_diff(_parent_files(reader, run, number), files_of(reader, run, number))
    return diffs


def calls_behind(reader: Store, skill: str, signals: Sequence[Signal], runs: Mapping[str, Run], own: Run) -> list[Case]:
    """The latest behind the signals, and then some of the run `own` that went well."""
    troubled: list[Case] = []
    for signal in reversed(signals[-_LOOKED_AT:]):
        run = runs.get(signal.run or "")
        if run and signal.node and signal.kind != "repair" and len(troubled) < _MOST_TROUBLED:
            troubled += _case(reader, skill, run, signal.node, signal)
    good: list[Case] = []
    cited = {signal.node for signal in signals if signal.run == own.id}
    for node, _ in reversed(stored.proposals(reader, own.id, _LOOKED_AT, [own.best])):
        if node.id in cited or node.id == BASELINE or len(good) == _MOST_GOOD:
            continue
        verdicts = reader.verdicts(own.id, node.id)
        if any(verdict.judge == "human" and verdict.decision in ("trusted", "suspect") for verdict in verdicts):
            continue
        if skill == "judge" and node.status in ("trusted", "suspect"):
            # One verdict of each kind where there are both, or a judge that trusts everything would look good.
            trust = node.status == "trusted"
            if any(one.judge == "model" and one.decision == node.status for one in verdicts):
                is_wanted = all(case.trust != trust for case in good)
                good += _case(reader, skill, own, node.id, None, trust) if is_wanted else []
        elif node.status == "trusted":
            good += _case(reader, skill, own, node.id, None)
    return [*troubled, *good]


def _case(reader: Store, skill: str, run: Run, node: int, signal: Signal | None, trust: bool = True) -> list[Case]:
    calls = [call for call in reader.calls(run.id, node) if call.skill == skill and call.error is None]
    first = next((call for call in calls if [one.role for one in call.messages] == ["system", "user"]), None)
    trust = signal.family == "ruled trusted" if signal else trust
    return [Case(run, node, first, _parent_files(reader, run.id, node), signal, trust)] if first else []


def _parent_files(reader: Store, run: str, number: int) -> Files:
    node = reader.node(run, number)
    return files_of(reader, run, (node and node.parent) or BASELINE)
