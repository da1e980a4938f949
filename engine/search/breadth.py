"""Independent branches in batches. A batch ends with a reducer, which keeps or merges the best of them.

A node's number says which batch and branch it belongs to, so results may come in any order.
"""

from collections.abc import Sequence

from autosci.engine.search.ablation import next_ablation
from autosci.engine.search.combining import next_combination
from autosci.engine.search.frontier import Frontier, Rules, Step, Target
from autosci.store.records import BASELINE


def breadth(frontier: Frontier, rules: Rules) -> Target:
    count, size = rules.dials.branches, rules.dials.branches * rules.dials.steps
    batch, place = divmod(frontier.next_node - 1, size + 1)
    made = [frontier.steps[node] for node in range(frontier.next_node - place, frontier.next_node)]
    if place == size:
        return _reduced(frontier, rules, batch + 1, [made[branch::count] for branch in range(count)])
    members, name = made[place % count :: count], f"batch {batch + 1}, branch {place % count + 1} of {count}"
    focus = rules.focuses[(batch * count + place % count) % len(rules.focuses)]
    if members:
        return _continued(frontier, rules, members, name, focus)
    if not batch:
        return Target(BASELINE, "draft", "", f"{name} opens with an independent draft")
    if place == count - 1 and frontier.stale >= rules.dials.plateau:
        return Target(BASELINE, "draft", "", f"{name} starts afresh, after {frontier.stale} results without a gain")
    # Not today's leader, which may be of this very batch.
    root = next((node for node in frontier.leaders if node < frontier.next_node - place), BASELINE)
    return Target(root, "improve", focus, f"{name} starts from node {root}, the best of the batches before")


def _continued(frontier: Frontier, rules: Rules, members: Sequence[Step], name: str, focus: str) -> Target:
    for failure in frontier.failures:
        if failure.node == members[-1].node and failure.depth < rules.debug_depth:
            return Target(failure.node, "debug", "", f"{name} repairs node {failure.node}")
    root = frontier.steps.get(members[0].parent or BASELINE)
    # A draft is judged by what it can become, so its branch stays with it even where it trails the baseline.
    tip = _best(members if members[0].operation == "draft" or not root else [root, *members])
    if tip is None:
        return Target(BASELINE, "draft", "", f"{name} has no result to build on, and drafts again")
    return Target(tip.node, "improve", focus, f"{name} goes on from its best, node {tip.node}")


def _reduced(frontier: Frontier, rules: Rules, batch: int, branches: Sequence[Sequence[Step]]) -> Target:
    leader, tips = frontier.leader, [tip.node for tip in map(_best, branches) if tip]
    if rules.dials.combine and (merge := next_combination(frontier, leader, tips)):
        return Target(merge.parent, "combine", "", f"batch {batch} is merged: {merge.why}", merge.donor)
    if rules.dials.ablation and frontier.stale >= rules.dials.plateau and (ablation := next_ablation(frontier)):
        return ablation
    focus = rules.focuses[batch % len(rules.focuses)]
    return Target(leader.node, "improve", focus, f"batch {batch} has nothing to merge, so node {leader.node} is kept")


def _best(steps: Sequence[Step]) -> Step | None:
    return max((step for step in steps if step.is_sound), key=lambda step: step.score or 0.0, default=None)
