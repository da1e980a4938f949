"""How many replicates an effect needs, and what effect a number of them can find.

`spread` is the standard deviation of the difference between one replicate of each arm.
"""

import bisect
import math
from functools import lru_cache

from autosci.engine.stats.distributions import t_critical

POWER = 0.8
MOST_RUNS = 1_000_000
_CERTAIN = 30.0  # standard errors past the critical value; scipy gives NaN far out


def fewest_runs(error: float, is_paired: bool = True) -> int:
    """With fewer, a permutation test cannot reach `error`, whatever the values are."""
    runs = 2
    while 2 / (2**runs if is_paired else math.comb(2 * runs, runs)) > error:
        runs += 1
    return runs


def power(effect: float, spread: float, runs: int, error: float, is_paired: bool = True) -> float:
    """The chance that a two-sided t-test finds the effect, on its own side."""
    from scipy.special import nctdtr

    freedom = (runs - 1) * (1 if is_paired else 2)
    critical = t_critical(error / 2, freedom)
    shift = abs(effect) / spread * math.sqrt(runs) if spread else math.inf
    missed = 0.0 if shift > _CERTAIN + 5 * critical else float(nctdtr(freedom, shift, critical))
    return 1.0 if math.isnan(missed) else 1 - missed


def runs_needed(effect: float, spread: float, error: float, is_paired: bool = True) -> int | None:
    """In each arm. None where a million would not do."""
    counts = range(fewest_runs(error, is_paired), MOST_RUNS + 1)
    position = bisect.bisect(counts, False, key=lambda runs: power(effect, spread, runs, error, is_paired) >= POWER)
    return counts[position] if effect and position < len(counts) else None


def detectable_effect(spread: float, runs: int, error: float, is_paired: bool = True) -> float | None:
    """None where there are too few replicates to find any."""
    return spread * _detectable(runs, error, is_paired) if runs >= fewest_runs(error, is_paired) else None


@lru_cache(maxsize=64)
def _detectable(runs: int, error: float, is_paired: bool) -> float:
    low, high = 0.0, 100.0
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (low, middle) if power(middle, 1.0, runs, error, is_paired) >= POWER else (middle, high)
    return high
