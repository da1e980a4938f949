"""A node becomes the best only by beating the best on fresh, paired seeds. This says what that takes next."""

import hashlib
from dataclasses import dataclass

from autosci.engine.cycle.gain import never_varies
from autosci.engine.cycle.tree import Tree
from autosci.engine.stats.paired import LOOKS, decide, error_allowed
from autosci.engine.text import counted
from autosci.store.records import BASELINE, Comparison, Execution, Verdict

SCREEN_DRAW = 0
_SPARE_DRAWS = 3  # for seeds on which the baseline itself fails


@dataclass(frozen=True)
class Repeat:
    node: int
    seed: int


def derived_seed(run_seed: int, purpose: str, number: int) -> int:
    """Fits a signed 32-bit integer, which every library accepts."""
    return int.from_bytes(hashlib.sha256(f"{run_seed} {purpose} {number}".encode()).digest()[:4]) >> 1


def draw_seed(tree: Tree, draw: int) -> int:
    return derived_seed(tree.run.settings.seed, "draw", draw)


def next_move(tree: Tree) -> Verdict | list[Repeat]:
    """A verdict that opens or closes a challenge, or else the repeats that the open one is waiting for."""
    best = tree.run.best
    if not tree.is_eligible(best):
        return []
    earlier = tree.comparisons[best]
    if earlier and earlier[-1].decision == "undecided" and tree.is_eligible(earlier[-1].node):
        attempt = sum(verdict.decision == "undecided" for verdict in earlier)
        return _continue(tree, earlier[-1].node, best, error_allowed(attempt))
    settled = {verdict.node for verdict in earlier if verdict.decision != "undecided"}
    challenger = next(node for _, node in tree.ranking if node not in settled)
    if not tree.outranks(challenger, best):
        return []
    reason = f"it screened better than node {best}, and is being repeated on fresh seeds"
    comparison = Comparison(against=best, outcome="open")
    return Verdict(node=challenger, judge="repeats", decision="undecided", reason=reason, comparison=comparison)


def _continue(tree: Tree, challenger: int, best: int, error: float) -> Verdict | list[Repeat]:
    score, differences = tree.run.settings.metric.score, list[float]()
    seeds = [draw_seed(tree, draw) for draw in range(1, LOOKS[-1] + _SPARE_DRAWS + 1)]
    for used, seed in enumerate(seeds, start=1):
        ours, theirs = _result(tree, challenger, seed), _result(tree, best, seed)
        if ours is None or theirs is None:
            return [Repeat(node, seed) for node, result in ((challenger, ours), (best, theirs)) if result is None]
        if ours.metric is None or theirs.metric is None:
            continue
        differences.append(score(ours.metric) - score(theirs.metric))
        exact = all(never_varies(tree.executions(node)) for node in (challenger, best, BASELINE))
        outcome = "won" if exact and differences[-1] > 0 else decide(differences, error)
        if outcome == "not_distinguished":
            break
        if outcome == "won":
            # The gain is reported against the baseline, so it needs the same seeds.
            missing = [Repeat(BASELINE, seed) for seed in seeds[:used] if not _result(tree, BASELINE, seed)]
            return missing[:1] or _closed(challenger, Comparison(against=best, outcome="won", pairs=len(differences)))
    return _closed(challenger, Comparison(against=best, outcome="not_distinguished", pairs=len(differences)))


def _result(tree: Tree, node: int, seed: int) -> Execution | None:
    return next((e for e in tree.executions(node) if e.seed == seed and e.conclusive), None)


def _closed(challenger: int, comparison: Comparison) -> Verdict:
    finding = "confirmed: it beats" if comparison.outcome == "won" else "not shown to be better than"
    reason = f"{finding} node {comparison.against} on {counted(comparison.pairs, 'fresh seed')}"
    return Verdict(node=challenger, judge="repeats", decision="trusted", reason=reason, comparison=comparison)
