"""From a plan and its replicates to what they show. It is pure, and gives the same answer each time."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from autosci.engine.compare.contrast import contrasts
from autosci.engine.compare.summary import summarise
from autosci.engine.text import counted
from autosci.store.records.analysis import Analysis, ArmSummary
from autosci.store.records.plan import Plan, Replicate, Result

_UNEVEN = 1.25


def analyse(plan: Plan, replicates: Iterable[Replicate]) -> Analysis:
    """Only whole rounds count, so that an arm whose replicates end sooner is not over-represented."""
    ended = {(each.arm, each.index): _finite(each.result) for each in replicates if each.result}
    rounds = [index for index in range(plan.runs) if all((arm.name, index) in ended for arm in plan.arms)]
    results = {arm.name: [ended[arm.name, index] for index in rounds] for arm in plan.arms}
    curves = [result.curve for of_arm in results.values() for result in of_arm if result.curve]
    horizon = plan.executions or max(map(len, curves), default=0)
    found = Analysis(measure=plan.measure, runs=len(rounds), complete=len(rounds) == plan.runs, horizon=horizon)
    if not curves:
        return found.but(warnings=["No replicate measured anything."] if rounds else [])
    worst = min((value for curve in curves for value in curve), key=plan.metric.score)
    arms = [summarise(plan, name, of_arm, horizon, worst) for name, of_arm in results.items()]
    return found.but(arms=arms, contrasts=contrasts(plan, arms, horizon), warnings=[*_warnings(plan, arms, results)])


def _finite(result: Result) -> Result:
    """A value that is not a number counts as nothing measured."""
    if all(map(math.isfinite, [*result.curve, result.confirmed or 0.0])):
        return result
    return result.but(curve=[], confirmed=None, failure=result.failure or "its result is not a finite number")


def _warnings(plan: Plan, arms: Sequence[ArmSummary], results: Mapping[str, Sequence[Result]]) -> Iterator[str]:
    for arm in arms:
        of_arm = results[arm.name]
        if arm.failed:
            first = next(result.failure for result in of_arm if result.failure is not None)
            yield (
                f"{arm.name}: {arm.failed} of {counted(arm.runs, 'replicate')} ended early, and count with what "
                f"they had by then. The first: {first}"
            )
        if steered := sum(result.steered for result in of_arm):
            yield f"{arm.name}: a human steered {counted(steered, 'replicate')}, so the plan was not kept to."
        if len({repr(sorted(result.skills.items())) for result in of_arm if result.skills}) > 1:
            yield f"{arm.name}: its replicates did not all run with the same versions of the skills."
    fewest, most = min(arms, key=lambda arm: arm.executions), max(arms, key=lambda arm: arm.executions)
    if plan.executions is None and most.executions > _UNEVEN * fewest.executions:
        yield (
            f"With repeats, {most.name} used {most.executions:.0f} executions a run, and {fewest.name} "
            f"{fewest.executions:.0f}. The curves and their area compare them at equal counts."
        )
