"""What the replicates of a comparison show."""

from typing import Literal

from autosci.store.records.base import Record
from autosci.store.records.node import Spend
from autosci.store.records.plan import Measure

Finding = Literal["better", "worse", "cannot_tell"]


class Estimate(Record):
    value: float
    low: float | None = None
    high: float | None = None
    """The ends of its interval. One replicate gives none."""


class Band(Record):
    """An arm's mean best-so-far at some executions, with the interval of that mean at each."""

    executions: list[int]
    mean: list[float]
    low: list[float]
    high: list[float]


class Spread(Record):
    """Standard deviations. The squares of `run_to_run` and `evaluation` add up to that of `total`."""

    total: float
    """Of the final best, between replicates."""
    run_to_run: float
    evaluation: float
    noise: float | None = None
    """Of one execution of the same code."""


class Hitting(Record):
    solved: int
    rate: Estimate
    median: int | None
    """Executions until half were solved. None where fewer ever were."""
    times: list[int | None]
    """Of each replicate. None where it was not solved."""


class ArmSummary(Record):
    name: str
    runs: int
    failed: int
    values: dict[Measure, list[float]]
    """Of each replicate, in the order of their indexes."""
    means: dict[Measure, Estimate]
    band: Band
    spread: Spread | None
    hitting: Hitting | None
    screened: float | None
    executions: float
    """The mean of a replicate."""
    seconds: float
    spend: Spend
    """Of all of its replicates."""


class Difference(Record):
    """An arm against the control in one measure. A p-value is two-sided, and None with one replicate."""

    effect: Estimate
    """Positive where the arm is better."""
    welch_p: float | None = None
    paired_p: float | None = None
    permutation_p: float | None = None
    variance_p: float | None = None
    spread_ratio: float | None = None
    """The arm's standard deviation over the control's."""
    probability_better: float | None = None


class Contrast(Record):
    arm: str
    control: str
    verdict: Finding
    statement: str
    differences: dict[Measure, Difference]
    p: float | None = None
    """What the verdict rests on: of the plan's measure, adjusted for the number of arms."""
    negligible: bool = False
    """The whole interval lies within the smallest effect of interest."""
    too_small: bool = False
    detectable: float | None = None
    """The effect that this many replicates find four times in five."""
    runs_needed: int | None = None
    """In each arm, for the smallest effect of interest, or else for the effect seen."""
    probability_matters: float | None = None
    """That the arm is better by more than the smallest effect of interest."""
    log_rank_p: float | None = None
    probability_solves_more: float | None = None


class Analysis(Record):
    measure: Measure
    runs: int
    """Replicates of each arm that it rests on."""
    complete: bool
    """Until all replicates have ended, there is no verdict."""
    horizon: int
    """The executions over which curves are compared."""
    arms: list[ArmSummary] = []
    contrasts: list[Contrast] = []
    warnings: list[str] = []

    @property
    def range(self) -> tuple[float, float]:
        """For a plot of the curves. The wide bands of a few replicates are cut off, or they would flatten the means."""
        means = [value for arm in self.arms for value in arm.band.mean]
        ends = [value for arm in self.arms for value in (*arm.band.low, *arm.band.high)]
        reach = (max(means) - min(means)) / 2 or max(ends) - min(ends)
        return max(min(ends), min(means) - reach), min(max(ends), max(means) + reach)
