"""The search policies: pure functions from a view of the tree and a seed to the next target."""

import math
import random
from collections.abc import Callable, Mapping

from autosci.engine.search.ablation import aimed, next_ablation
from autosci.engine.search.breadth import breadth
from autosci.engine.search.combining import next_combination
from autosci.engine.search.frontier import Frontier, Rules, Step, Target
from autosci.store.records import BASELINE, PolicyName

DRAFT_EVERY = 12
_UCB_DRAFTS, _GREEDY_DRAFTS = 2, 5
_GREEDY_REPAIRS = 0.5
_COMBINE_EVERY = 20
_AIMED = 1 / 3
_BACKTRACK_EVERY = 3
_REDRAFT_EVERY = 2


def choose(frontier: Frontier, rules: Rules) -> Target:
    if not frontier.leaders:
        return Target(BASELINE, "draft", "", "no result can be built on yet")
    return _POLICIES[rules.policy](frontier, rules)


def _ucb(frontier: Frontier, rules: Rules) -> Target:
    if target := _repair(frontier, rules) or _opening(frontier, rules, _UCB_DRAFTS):
        return target
    if frontier.next_node % DRAFT_EVERY == 0:
        return Target(BASELINE, "draft", "", f"every {DRAFT_EVERY}th node starts afresh from the baseline")
    if frontier.stale >= rules.dials.plateau:
        may_merge = rules.dials.combine and frontier.operations.get("combine", 0) * _COMBINE_EVERY < frontier.next_node
        merge = next_combination(frontier, frontier.leader, frontier.leaders) if may_merge else None
        if target := merge or _backtrack(frontier, rules):
            return target
    if target := _refinement(frontier, rules):
        return target
    step, bound = _highest_bound(frontier, rules, lambda _: True)
    why = f"node {step.node} has the highest upper confidence bound: {bound}"
    return Target(step.node, "improve", _focus(frontier, rules), why)


def _greedy(frontier: Frontier, rules: Rules) -> Target:
    """As AIDE: drafts, and then by the toss of a coin a repair, or else an improvement of the best."""
    repair = _repair(frontier, rules) if _chance(frontier, rules, "repair").random() < _GREEDY_REPAIRS else None
    leader = frontier.leader.node
    return (
        _opening(frontier, rules, _GREEDY_DRAFTS)
        or repair
        or _refinement(frontier, rules)
        or Target(leader, "improve", _focus(frontier, rules), f"node {leader} has the best result so far")
    )


def _chain(frontier: Frontier, rules: Rules) -> Target:
    """As autoresearch: a change is kept if it is better, and otherwise the chain goes back to where it was."""
    tip = frontier.leader.node
    if stale := frontier.results_after(tip):
        why = f"no change since node {tip} has been better ({stale} tried), so the chain goes back to it"
    else:
        why = f"node {tip} is kept, and the chain goes on from it" if tip else "the chain starts at the baseline"
    repair = _repair(frontier, rules)
    if repair and next((step.node for step in frontier.lineage(repair.parent) if step.is_sound), None) == tip:
        return repair
    return _refinement(frontier, rules) or Target(tip, "improve", _focus(frontier, rules), why)


def _opening(frontier: Frontier, rules: Rules, usual: int) -> Target | None:
    drafts = usual if rules.dials.drafts is None else rules.dials.drafts
    why = f"the search opens with independent drafts ({frontier.next_node} of {drafts})"
    return Target(BASELINE, "draft", "", why) if frontier.next_node <= drafts else None


def _repair(frontier: Frontier, rules: Rules) -> Target | None:
    """An ablation that fails has given its answer, and so has a draft of the tuner's."""
    final = ("ablate", "draft") if rules.only_knobs else ("ablate",)
    for failure in frontier.failures:
        if failure.depth < rules.debug_depth and frontier.steps[failure.node].operation not in final:
            why = f"node {failure.node} failed; repair {failure.depth + 1} of at most {rules.debug_depth}"
            return Target(failure.node, "debug", "", why)
    return None


def _refinement(frontier: Frontier, rules: Rules) -> Target | None:
    if not rules.dials.ablation:
        return None
    if frontier.stale >= rules.dials.plateau and (ablation := next_ablation(frontier)):
        return ablation
    chance = _chance(frontier, rules, "aim")
    return aimed(frontier, chance) if rules.may_aim and chance.random() < _AIMED else None


def _backtrack(frontier: Frontier, rules: Rules) -> Target | None:
    """Away from the leader, its siblings and all that came of them: to an ancestor, or to another branch."""
    leader = frontier.leader
    if rules.only_knobs:  # the other leaders lie next to this one, and only a draft leads to another valley
        why = f"{frontier.stale} results have brought no clear gain, so back to the baseline to look elsewhere"
        return Target(BASELINE, "draft", "", why) if frontier.next_node % _REDRAFT_EVERY == 0 else None
    if frontier.next_node % _BACKTRACK_EVERY != 1 or leader.parent is None:
        return None

    def is_elsewhere(step: Step) -> bool:
        lineage = [above.node for above in frontier.lineage(step.node)]
        is_sibling = leader.parent != BASELINE and leader.parent in lineage[1:]
        return leader.node not in lineage and not is_sibling

    if not any(is_elsewhere(frontier.steps[node]) for node in frontier.leaders):
        return None
    step, bound = _highest_bound(frontier, rules, is_elsewhere)
    why = f"{frontier.stale} results have brought no clear gain, so back to node {step.node}: {bound}"
    return Target(step.node, "improve", _focus(frontier, rules), why)


def _highest_bound(frontier: Frontier, rules: Rules, is_allowed: Callable[[Step], bool]) -> tuple[Step, str]:
    """By rank, so that neither the metric's scale nor one outlier matters."""
    bounds = [
        (1 / rank, rules.dials.exploration * math.sqrt(math.log(frontier.next_node) / (1 + step.children)), rank, step)
        for rank, step in enumerate(map(frontier.steps.__getitem__, frontier.leaders), 1)
        if is_allowed(step)
    ]
    value, bonus, rank, step = max(bounds, key=lambda bound: bound[0] + bound[1])
    children = f"{step.children} {'child' if step.children == 1 else 'children'}"
    return step, f"{value:.2f} for rank {rank}, plus {bonus:.2f} for having {children}"


def _focus(frontier: Frontier, rules: Rules) -> str:
    return rules.focuses[frontier.operations.get("improve", 0) % len(rules.focuses)]


def _chance(frontier: Frontier, rules: Rules, purpose: str) -> random.Random:
    return random.Random(f"{rules.seed} {purpose} {frontier.next_node}")


_POLICIES: Mapping[PolicyName, Callable[[Frontier, Rules], Target]] = {
    "ucb": _ucb,
    "greedy": _greedy,
    "chain": _chain,
    "breadth": breadth,
}
