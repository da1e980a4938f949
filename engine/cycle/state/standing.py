"""A node's status and metric, worked out from its executions and verdicts. Nothing sets them directly."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from autosci.engine.cycle.state.reused import believed, was_selected
from autosci.store.records import BASELINE, Execution, Node, Status, Verdict

ENDED_FIRST = "the run ended before it finished"
RESTORED = "it was restored, and runs at full length once the run is resumed"


@dataclass(frozen=True)
class Facts:
    verdicts: Sequence[Verdict]
    executions: Sequence[Execution]
    has_source: bool
    pruned: bool
    doubted_ancestor: Node | None
    """A suspect or vetoed node whose change this one contains."""
    needs_model_review: bool
    run_ended: bool


def status_of(facts: Facts) -> tuple[Status, str | None]:
    if veto := standing_veto(facts.verdicts):
        return "vetoed", veto.reason
    verdicts = in_force(facts.verdicts)
    for status in ("rejected", "failed", "suspect", "unverified"):
        if against := next((verdict for verdict in verdicts if verdict.decision == status), None):
            return status, against.reason
    ancestor = facts.doubted_ancestor
    inherited = f"built on node {ancestor.id}, which is {ancestor.status}" if ancestor else None
    if screen_of(facts.executions) is None:
        return _status_before_result(facts, inherited)
    trusting = {verdict.judge for verdict in verdicts if verdict.decision == "trusted"}
    if "human" in trusting:
        return "trusted", None
    if inherited:
        return "suspect", inherited
    if "checks" in trusting and ("model" in trusting or not facts.needs_model_review):
        return "trusted", None
    if doubt := open_review(verdicts):
        return "judging", doubt.reason
    return (
        "judging",
        "the run ended before it was judged" if facts.run_ended else "its result is being judged",
    )


def _status_before_result(facts: Facts, inherited: str | None) -> tuple[Status, str]:
    if drop := standing_drop(facts.verdicts):
        return "dropped", drop.reason or ""
    if facts.pruned:
        return "vetoed", "pruned before it finished"
    if inherited:
        return "vetoed", inherited
    if facts.run_ended:
        is_restored = any(verdict.decision == "revived" for verdict in facts.verdicts)
        return ("dropped", RESTORED) if is_restored else ("vetoed", ENDED_FIRST)
    if not facts.has_source:
        return "proposing", "the change is being written"
    if running := next((execution for execution in facts.executions if execution.outcome is None), None):
        return "running", f"its {f'{running.purpose} command' if running.is_preliminary else 'experiment'} is running"
    return "proposed", "waiting to run"


def standing_veto(verdicts: Sequence[Verdict]) -> Verdict | None:
    last = next((verdict for verdict in reversed(verdicts) if verdict.decision in ("vetoed", "restored")), None)
    return last if last and last.decision == "vetoed" else None


def standing_drop(verdicts: Sequence[Verdict]) -> Verdict | None:
    last = next((verdict for verdict in reversed(verdicts) if verdict.decision in ("dropped", "revived")), None)
    return last if last and last.decision == "dropped" else None


def in_force(verdicts: Sequence[Verdict]) -> Sequence[Verdict]:
    """A human's ruling sets aside all that came before it."""
    rulings = [
        position
        for position, verdict in enumerate(verdicts)
        if verdict.judge == "human" and verdict.decision in ("trusted", "suspect")
    ]
    return verdicts[rulings[-1] :] if rulings else verdicts


def open_review(verdicts: Sequence[Verdict]) -> Verdict | None:
    """The model's last word, if that left the matter open."""
    last = next((verdict for verdict in reversed(verdicts) if verdict.judge == "model"), None)
    return last if last and last.decision == "undecided" else None


def screen_of(executions: Sequence[Execution]) -> Execution | None:
    """What a node is judged on: its first full result, or the shorter command on which it failed."""
    return next((e for e in executions if e.conclusive and (e.purpose == "screen" or fails_node(e))), None)


def fails_node(ended: Execution) -> bool:
    """Of a shorter command. A candidate's proxy that is only slow, or too short for a score, proves nothing."""
    if not ended.is_preliminary or not ended.conclusive or ended.outcome == "ok":
        return False
    return ended.purpose == "smoke" or ended.node == BASELINE or ended.outcome in ("crashed", "diverged")


def results_of(node: int, executions: Sequence[Execution]) -> list[Execution]:
    """Those behind its metric. Once there are repeats, the draw that got a node selected is left out."""
    results = [e for e in believed(executions) if e.outcome == "ok"]
    return [e for e in results if e.purpose == "confirm" or (node == BASELINE and not was_selected(e))] or results


def metrics_of(node: int, executions: Sequence[Execution]) -> dict[str, float]:
    results = results_of(node, executions)
    if len(results) == 1:
        return results[0].metrics  # most nodes, which so hold no copy
    names = dict.fromkeys(name for result in results for name in result.metrics)
    return {name: _mean([e.metrics[name] for e in results if name in e.metrics]) for name in names}


def _mean(values: list[float]) -> float:
    # Exact for a deterministic project, and safe from overflow.
    return values[0] if len(set(values)) == 1 else fmean(value / len(values) for value in values) * len(values)
