"""Finds gains that were made on separate branches, and have not met."""

from collections.abc import Iterable

from autosci.engine.search.frontier import FIRST_CHILDREN, Frontier, Step, Target

_MOST_DONORS = 2
"""For one parent."""


def next_combination(frontier: Frontier, parent: Step, donors: Iterable[int]) -> Target | None:
    """With the donor that has gained most since its branch left the parent's, if that is more than noise."""
    tried = [step.donor for step in frontier.steps.values() if step.parent == parent.node and step.donor is not None]
    if len(tried) >= _MOST_DONORS or parent.children >= FIRST_CHILDREN:
        return None
    lineage = list(frontier.lineage(parent.node))
    sources = [parent.node, *tried, *(step.donor for step in lineage if step.donor is not None)]
    held = {step.node for source in sources for step in frontier.lineage(source)}
    own = {step.node for step in lineage[1:]}
    gains = []
    for donor in map(frontier.steps.__getitem__, donors):
        fork = next((step for step in frontier.lineage(donor.node) if step.node in held), None)
        if fork and fork.node in own and donor.operation != "ablate" and donor.is_sound and fork.is_sound:
            assert donor.score is not None and fork.score is not None
            gains.append((donor.score - fork.score, -donor.node, fork.node))
    if not gains or max(gains)[0] <= frontier.noise:
        return None
    gain, negated, start = max(gains)
    why = f"node {-negated} gained {gain:.3g} on node {start} in another branch, which node {parent.node} lacks"
    return Target(parent.node, "combine", "", why, donor=-negated)
