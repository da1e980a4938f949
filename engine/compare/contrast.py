"""Each arm against the control: the tests, the verdict, and what it would take to tell."""

import math
from collections.abc import Sequence

from autosci.engine.compare.summary import censored
from autosci.engine.stats import hitting, power, two_samples
from autosci.engine.stats.samples import deviation, varies
from autosci.engine.text import counted
from autosci.store.records.analysis import ArmSummary, Contrast, Difference, Estimate
from autosci.store.records.plan import Measure, Plan


def error_of_each(plan: Plan) -> float:
    """The level that the strongest of the arms must reach."""
    return (1 - plan.confidence) / (len(plan.arms) - 1)


def fewest_runs(plan: Plan) -> int:
    """With fewer in each arm, no values at all could give a verdict."""
    return power.fewest_runs(error_of_each(plan), plan.common_seeds)


def contrasts(plan: Plan, summaries: Sequence[ArmSummary], horizon: int) -> list[Contrast]:
    control, *arms = summaries
    tested = [_tested(plan, arm, control, horizon) for arm in arms]
    if control.runs > 1:
        adjusted = two_samples.holm([_deciding_p(contrast.differences[plan.measure]) for contrast in tested])
        tested = [contrast.but(p=p) for contrast, p in zip(tested, adjusted, strict=True)]
    return [_decided(plan, contrast, control.runs) for contrast in tested]


def _deciding_p(difference: Difference) -> float:
    """Both must agree: the t-test trusts a few like values too much, and permuting mistakes a spread for a shift."""
    student = difference.welch_p if difference.paired_p is None else difference.paired_p
    assert student is not None and difference.permutation_p is not None
    return max(student, difference.permutation_p)


def _scores(plan: Plan, arm: ArmSummary, measure: Measure) -> tuple[float, ...]:
    return tuple(-value if measure == "hitting_time" else plan.metric.score(value) for value in arm.values[measure])


def _student(plan: Plan, ours: Sequence[float], theirs: Sequence[float]) -> two_samples.Student:
    return (two_samples.paired if plan.common_seeds else two_samples.welch)(ours, theirs)


def _difference(plan: Plan, ours: Sequence[float], theirs: Sequence[float]) -> Difference:
    if len(ours) < 2:
        return Difference(effect=Estimate(value=ours[0] - theirs[0]))
    student = _student(plan, ours, theirs)
    low, high = student.interval(plan.confidence)
    permutation_p = two_samples.paired_permutation_p if plan.common_seeds else two_samples.permutation_p
    return Difference(
        effect=Estimate(value=student.value, low=low, high=high),
        welch_p=two_samples.welch(ours, theirs).p,
        paired_p=student.p if plan.common_seeds else None,
        permutation_p=permutation_p(ours, theirs),
        variance_p=two_samples.variance_p(ours, theirs),
        spread_ratio=deviation(ours) / deviation(theirs) if varies(theirs) else None,
        probability_better=student.above(),
    )


def _tested(plan: Plan, arm: ArmSummary, control: ArmSummary, horizon: int) -> Contrast:
    scores = {measure: (_scores(plan, arm, measure), _scores(plan, control, measure)) for measure in arm.values}
    distinct = {both: _difference(plan, *both) for both in set(scores.values())}  # measures often coincide
    differences = {measure: distinct[both] for measure, both in scores.items()}
    found = Contrast(arm=arm.name, control=control.name, verdict="cannot_tell", statement="", differences=differences)
    if arm.hitting and control.hitting:
        times = censored(arm.hitting.times, horizon), censored(control.hitting.times, horizon)
        found = found.but(
            log_rank_p=hitting.log_rank_p(*times), probability_solves_more=hitting.probability_of_higher_rate(*times)
        )
    if arm.runs < 2:
        return found
    student = _student(plan, *scores[plan.measure])
    spread, error = student.error * math.sqrt(arm.runs), error_of_each(plan)
    if not spread and not student.value:
        return found  # arms that never differed say nothing of how a difference would vary
    return found.but(
        detectable=power.detectable_effect(spread, arm.runs, error, plan.common_seeds),
        runs_needed=power.runs_needed(plan.min_effect or student.value, spread, error, plan.common_seeds),
        probability_matters=student.above(plan.min_effect) if plan.min_effect else None,
    )


def _decided(plan: Plan, contrast: Contrast, runs: int) -> Contrast:
    effect, p, fewest = contrast.differences[plan.measure].effect, contrast.p, fewest_runs(plan)
    if runs < plan.runs:
        # A verdict at a moment that was chosen by looking would be wrong more often than it says.
        return contrast.but(statement=f"No verdict until all have ended: {runs} of {plan.runs} runs an arm so far.")
    if runs < fewest or effect.low is None or effect.high is None or p is None:
        return contrast.but(
            too_small=True,
            runs_needed=max(contrast.runs_needed or 0, fewest),
            statement=f"Too small to tell: {counted(runs, 'run')} an arm cannot show any difference. "
            f"That takes {fewest} or more.",
        )
    unit = " executions" if plan.measure == "hitting_time" else ""
    level = f"{plan.confidence * 100:g}% interval"
    is_negligible = plan.min_effect is not None and max(-effect.low, effect.high) < plan.min_effect
    contrast = contrast.but(negligible=is_negligible)
    if p <= 1 - plan.confidence:
        verdict = "better" if effect.value > 0 else "worse"
        low, high = sorted([abs(effect.low), abs(effect.high)])
        statement = (
            f"{contrast.arm} is {verdict} than {contrast.control} by {abs(effect.value):.3g}{unit} "
            f"({level} {low:.3g} to {high:.3g}, p = {p:.2g})."
        )
        slight = f" That is less than the {plan.min_effect:g} that matters." if is_negligible else ""
        return contrast.but(verdict=verdict, statement=statement + slight)
    opening = f"Cannot tell {contrast.arm} from {contrast.control}"
    if not effect.low and not effect.high:
        return contrast.but(statement=f"{opening}: they scored the same in all {runs} runs.")
    seen = f"{opening}: {effect.value:+.3g}{unit} ({level} {effect.low:+.3g} to {effect.high:+.3g}, p = {p:.2g})."
    if is_negligible:
        return contrast.but(statement=f"{seen} Any difference is less than the {plan.min_effect:g} that matters.")
    needed = contrast.runs_needed
    is_too_small = (needed is None and plan.min_effect is not None) or (needed is not None and needed > runs)
    reach = f"{runs} runs an arm find a difference of {contrast.detectable:.2g}{unit} or more"
    if not is_too_small:
        return contrast.but(statement=f"{seen} {reach}.")
    wanted = f"{plan.min_effect:g}{unit}" if plan.min_effect else "the one seen"
    count = f"about {needed:,}" if needed else "over a million"
    return contrast.but(too_small=True, statement=f"{seen} Too small to tell: {reach}, and {wanted} needs {count}.")
