"""One arm's replicates, reduced to the measures that are compared."""

import math
from collections.abc import Sequence

from autosci.engine.stats import curves, hitting
from autosci.engine.stats.samples import mean
from autosci.engine.stats.two_samples import one_sample
from autosci.store.records import Spend
from autosci.store.records.analysis import ArmSummary, Band, Estimate, Hitting, Spread
from autosci.store.records.plan import Measure, Plan, Result

_POINTS_OF_A_BAND = 120


def summarise(plan: Plan, name: str, results: Sequence[Result], horizon: int, worst: float) -> ArmSummary:
    """A replicate that measured nothing is scored as `worst` throughout, so that failing never helps an arm."""
    lines = [curves.held(result.curve or [worst], horizon) for result in results]
    finals = [line[-1] for line in lines]
    values: dict[Measure, list[float]] = {"final": finals, "area": [curves.area(line) for line in lines]}
    confirmed = [final if r.confirmed is None else r.confirmed for r, final in zip(results, finals, strict=True)]
    values["confirmed"] = confirmed
    solving = None
    if plan.solved_at is not None:
        target = plan.metric.score(plan.solved_at)
        times = [curves.first_reaching([*map(plan.metric.score, r.curve[:horizon])], target) for r in results]
        values["hitting_time"] = [float(time.executions) for time in censored(times, horizon)]
        solving = _hitting(times, horizon, plan.confidence)
    screens = [result.screened for result in results if result.screened is not None]
    return ArmSummary(
        name=name,
        runs=len(results),
        failed=sum(result.failure is not None for result in results),
        values=values,
        means={measure: estimate(sample, plan.confidence) for measure, sample in values.items()},
        band=_band(lines, horizon, plan.confidence),
        spread=_spread(results, finals) if len(results) > 1 else None,
        hitting=solving,
        screened=mean(screens) if screens else None,
        executions=mean([len(result.curve) for result in results]),
        seconds=sum(result.seconds for result in results),
        spend=sum((result.spend for result in results), Spend()),
    )


def censored(times: Sequence[int | None], horizon: int) -> list[hitting.Time]:
    """One that ended unsolved stays so to the horizon. Censored at its end, a failure would seem to cost nothing."""
    return [hitting.Time(time or horizon, time is not None) for time in times]


def estimate(values: Sequence[float], confidence: float) -> Estimate:
    if len(values) < 2:
        return Estimate(value=values[0])
    found = one_sample(values)
    low, high = found.interval(confidence)
    return Estimate(value=found.value, low=low, high=high)


def _band(lines: Sequence[Sequence[float]], horizon: int, confidence: float) -> Band:
    counts = curves.evenly(horizon, _POINTS_OF_A_BAND)
    points = [estimate([line[count - 1] for line in lines], confidence) for count in counts]
    return Band(
        executions=counts,
        mean=[point.value for point in points],
        low=[point.value if point.low is None else point.low for point in points],
        high=[point.value if point.high is None else point.high for point in points],
    )


def _spread(results: Sequence[Result], finals: Sequence[float]) -> Spread:
    noises = [result.noise for result in results if result.noise is not None]
    noise = curves.root_mean_square(noises) if noises else None
    errors = [noise / math.sqrt(result.repeats) if noise and result.repeats else 0.0 for result in results]
    total, run_to_run, evaluation = curves.split_spread(finals, errors)
    return Spread(total=total, run_to_run=run_to_run, evaluation=evaluation, noise=noise)


def _hitting(times: list[int | None], horizon: int, confidence: float) -> Hitting:
    solved = sum(time is not None for time in times)
    low, high = hitting.rate_interval(solved, len(times), confidence)
    return Hitting(
        solved=solved,
        rate=Estimate(value=solved / len(times), low=low, high=high),
        median=hitting.median_time(censored(times, horizon)),
        times=times,
    )
