"""Times until a task is solved, of which some are known only to be longer than the run was."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple


class Time(NamedTuple):
    executions: int
    solved: bool
    """If not, it is censored: still unsolved after this many."""


def survival(times: Sequence[Time]) -> list[tuple[int, float]]:
    """Kaplan and Meier's estimate of the share still unsolved, after each time at which one was solved."""
    unsolved, steps = 1.0, []
    for moment, solved in sorted(_solved(times).items()):
        unsolved *= 1 - solved / _at_risk(times, moment)
        steps.append((moment, unsolved))
    return steps


def median_time(times: Sequence[Time]) -> int | None:
    return next((moment for moment, unsolved in survival(times) if unsolved <= 0.5 + 1e-12), None)


def log_rank_p(ours: Sequence[Time], theirs: Sequence[Time]) -> float:
    """Two-sided, by the normal approximation."""
    both, our_solved = [*ours, *theirs], _solved(ours)
    excess = variance = 0.0
    for moment, solved in _solved(both).items():
        at_risk = _at_risk(both, moment)
        share = _at_risk(ours, moment) / at_risk
        excess += our_solved[moment] - solved * share
        variance += solved * share * (1 - share) * (at_risk - solved) / max(at_risk - 1, 1)
    return math.erfc(abs(excess) / math.sqrt(2 * variance)) if variance else 1.0


def rate_interval(solved: int, runs: int, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's, which never covers less often than it says."""
    from scipy.special import betaincinv

    tail = (1 - confidence) / 2
    low = float(betaincinv(solved, runs - solved + 1, tail)) if solved else 0.0
    high = float(betaincinv(solved + 1, runs - solved, 1 - tail)) if solved < runs else 1.0
    return low, high


def probability_of_higher_rate(ours: Sequence[Time], theirs: Sequence[Time]) -> float:
    """The posterior probability that we solve a larger share, from a uniform prior on each share."""
    from scipy.special import betaln

    (a, b), (c, d) = ((1 + _solved(times).total(), 1 + len(times) - _solved(times).total()) for times in (ours, theirs))
    logs = (betaln(c + k, b + d) - math.log(b + k) - betaln(1 + k, b) - betaln(c, d) for k in range(a))
    return min(sum(map(math.exp, logs)), 1.0)


def _solved(times: Sequence[Time]) -> Counter[int]:
    return Counter(time.executions for time in times if time.solved)


def _at_risk(times: Sequence[Time], moment: int) -> int:
    return sum(time.executions >= moment for time in times)
