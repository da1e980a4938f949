"""Decides from paired differences, positive when better, whether a challenger beats the incumbent."""

import math
import statistics
from collections.abc import Sequence
from typing import Literal

CONFIDENCE = 0.95
LOOKS = (3, 5, 8, 12)
"""The numbers of pairs at which a win can be declared."""
_TIE = 1e-9


def error_allowed(attempt: int) -> float:
    """The chance of a false win for the Nth challenge to one incumbent. These sum to 1 - CONFIDENCE."""
    return (1 - CONFIDENCE) / (attempt * (attempt + 1))


def decide(differences: Sequence[float], error: float) -> Literal["won", "not_distinguished", "open"]:
    """A one-sided t-test at each look, with the error shared between the looks. Giving up costs no error."""
    pairs, most = len(differences), LOOKS[-1]
    if pairs == 0:
        return "open"
    mean = statistics.fmean(differences)
    if mean <= 0:
        return "not_distinguished"
    if pairs not in LOOKS:
        return "open" if pairs < most else "not_distinguished"
    spread, level = statistics.stdev(differences), 1 - error / len(LOOKS)
    if spread < _TIE * mean:
        # A coarse metric, such as an accuracy, ties by chance. Allow for rounding to steps as large as the gain.
        spread = mean / math.sqrt(6)
    if mean > _t_quantile(level, pairs) * spread / math.sqrt(pairs):
        return "won"
    could_still_win = pairs < most and mean > _t_quantile(level, most) * spread / math.sqrt(most)
    return "open" if could_still_win else "not_distinguished"


def interval(differences: Sequence[float]) -> tuple[float, float, float]:
    """The mean, and the ends of its confidence interval. Needs two differences or more."""
    mean, pairs = statistics.fmean(differences), len(differences)
    margin = _t_quantile((1 + CONFIDENCE) / 2, pairs) * statistics.stdev(differences) / math.sqrt(pairs)
    return mean, mean - margin, mean + margin


def load_distributions() -> None:
    """scipy is slow to import: call this from a thread, ahead of the first decision."""
    _t_quantile(CONFIDENCE, 2)


def _t_quantile(level: float, pairs: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(pairs - 1, level))
