"""The replicates that a plan calls for, in the order in which they run."""

from collections.abc import Callable

from autosci.engine.stats.seeds import derived_seed
from autosci.store.records.plan import Arm, Plan, Replicate, Result

Runner = Callable[[Arm, int], Result]
"""Runs one replicate of an arm, from a seed."""


def schedule(plan: Plan) -> list[Replicate]:
    """In rounds of one for each arm, which take turns to go first, so that a machine's drift favours none."""
    replicates = []
    for index in range(plan.runs):
        first = index % len(plan.arms)
        for arm in [*plan.arms[first:], *plan.arms[:first]]:
            seed = derived_seed(plan.seed, "replicate" if plan.common_seeds else f"replicate of {arm.name}", index)
            replicates.append(Replicate(arm=arm.name, index=index, seed=seed))
    return replicates


def run_plan(plan: Plan, runner: Runner) -> list[Replicate]:
    """Here and now, one after another. A runner reports a failed replicate in its result; what it raises is a bug."""
    arms = {arm.name: arm for arm in plan.arms}
    return [replicate.but(result=runner(arms[replicate.arm], replicate.seed)) for replicate in schedule(plan)]
