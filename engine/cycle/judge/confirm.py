"""Which executions a run needs besides its screens, and the verdicts that they lead to.

The referee makes every statistical decision. This turns its answers into the run's terms.
"""

from dataclasses import replace

from autosci.engine.cycle.judge.rationing import must_wait
from autosci.engine.cycle.propose.planned import planned_move
from autosci.engine.cycle.state.reused import believed, was_selected
from autosci.engine.cycle.state.tree import Tree, rules_of
from autosci.engine.stats import referee
from autosci.engine.stats.standings import SCREEN, Challenge, Repeat, Rules
from autosci.engine.text import counted
from autosci.store.records import BASELINE, ChallengeResult, Execution, Holdout, Verdict

_REPEATS_ON_REQUEST = 2
_SCREENED_FIRST = 8


def next_move(tree: Tree, closing: bool) -> Verdict | list[Repeat]:
    """A verdict that opens or closes a challenge, or else the repeats that are wanted now.

    `closing` says that no further candidate will be screened.
    """
    tree.closing = closing
    move = planned_move(tree, tree.run.repeats) if tree.run.repeats else referee.next_move(tree, _rules_now(tree))
    if isinstance(move, Challenge) and move.outcome == "open" and must_wait(tree, move.node):
        move = []
    if isinstance(move, Challenge):
        return _verdict(move)
    return [*move, *(repeat for repeat in _requested(tree) if all(repeat.node != other.node for other in move))]


def _rules_now(tree: Tree) -> Rules:
    run, settings = tree.run, tree.run.settings
    is_early = run.experiments - len(tree.running) < _SCREENED_FIRST and not tree.challenges
    known = tree.scores(BASELINE) if run.reuse else {}
    reused = [e for e in believed(tree.executions(BASELINE)) if e.origin] if run.reuse else []
    earlier = [e.metric for e in reused if e.metric is not None and e.draw not in known and not was_selected(e)]
    return replace(
        rules_of(settings),
        waits_for_screens=is_early and tree.pace.seconds >= settings.baseline.long_after,
        measures_noise=settings.budget.experiments == 0,
        earlier=tuple(map(settings.metric.score, earlier)),
    )


def later_repeats(tree: Tree, workers: int) -> list[Repeat]:
    """For that many workers which would otherwise be idle."""
    return referee.later_repeats(tree, workers) if workers > 2 else []


def _requested(tree: Tree) -> list[Repeat]:
    """By a judge that found a result odd. One repeat is enough where it gives the very same value."""
    repeats = []
    for node in sorted(tree.to_repeat):
        scores = tree.scores(node)
        draw = next(draw for draw in range(len(scores) + 1) if draw not in scores)
        if draw > _REPEATS_ON_REQUEST or (draw > 1 and scores[1] == scores[SCREEN]):
            tree.to_repeat.discard(node)
        elif tree.is_eligible(node):
            repeats.append(Repeat(node, draw))
    return repeats


def _verdict(challenge: Challenge) -> Verdict:
    seeds = counted(challenge.pairs, "fresh seed")
    reason = {
        "open": f"it looks better than node {challenge.against}, and is being repeated on fresh seeds",
        "won": f"confirmed: it beats node {challenge.against} on {seeds}",
        "not_distinguished": f"not distinguishable from node {challenge.against} on {seeds}",
    }[challenge.outcome]
    return Verdict(
        node=challenge.node,
        judge="repeats",
        decision="undecided" if challenge.outcome == "open" else "trusted",
        reason=reason,
        challenge=ChallengeResult(against=challenge.against, outcome=challenge.outcome, pairs=challenge.pairs),
    )


def holdout_move(tree: Tree) -> Holdout | list[int]:
    """The holdout's result, or else the nodes that have yet to be scored on it."""

    def scored(node: int) -> Execution | None:
        return next((e for e in tree.executions(node) if e.purpose == "holdout" and e.conclusive), None)

    best, baseline = scored(tree.run.best), scored(BASELINE)
    if best and baseline:
        looks = tree.run.holdout.looks + 1 if tree.run.holdout else 1
        return Holdout(node=best.node, metric=best.metric, baseline_metric=baseline.metric, looks=looks)
    return [node for node in sorted({BASELINE, tree.run.best}) if not scored(node)]
