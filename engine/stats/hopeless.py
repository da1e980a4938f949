"""Whether a learning curve under way can still reach its parent's result. Higher is better.

A wrong answer costs compute or a missed gain, and never a false win. docs/long-experiments.md has the method.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

Curve = Sequence[tuple[int, float]]
"""Pairs of (how many values came before, score)."""

FEWEST_OF_PARENT = 10
LATEST = 0.8
"""Beyond this share, stopping saves too little to be worth the lost result."""

_FEWEST_OWN = 4
_WINDOW = 0.2
_SHARE_OF_CLIMB, _SHARE_OF_REST, _DEVIATIONS = 0.2, 0.15, 0.75
_WELL_BEGUN, _WAIT_FOR_A_START = 0.8, 0.5
_DEVIATION_PER_MEDIAN_BEND = 0.605  # of second differences, for normal noise


@dataclass(frozen=True)
class Shortfall:
    progress: float
    own: float
    parents: float
    """At the same progress."""
    allowed: float
    """The largest gap that might still have been closed."""


def shortfall(
    own: Curve, parents: Curve, progress: float, earliest: float, margin: float = 1.0, noise: float = 0.0
) -> Shortfall | None:
    """None while there is hope. `progress` is the most of the parent's course that `own` can be said to have run."""
    if len(own) < _FEWEST_OWN or len(parents) < FEWEST_OF_PARENT:
        return None
    progress = min(progress, _length(own) / _length(parents))
    if not earliest <= progress <= LATEST:
        return None
    theirs, final, start = _level(parents, progress), _level(parents, 1.0), parents[0][1]
    to_reach = min(theirs, final)  # the parent may have passed its best
    if final <= start or max(score for _, score in own[-_FEWEST_OWN:]) >= to_reach:
        return None
    ours = _level(own, 1.0)
    if ours - start < _WELL_BEGUN * (theirs - start) and progress < _WAIT_FOR_A_START:
        return None  # a slow starter looks just like a dud
    # A curve that still climbs or is catching up, or a parent with much to gain yet, leaves room for the two to cross.
    climb = max(0.0, ours - _level(own, 0.5)) * math.log2(1 / progress)
    catching_up = max(0.0, (ours - _level(own, 0.75)) - (theirs - _level(parents, 0.75 * progress)))
    wobble = max(noise, _wobble(own), _wobble(_up_to(parents, progress)))
    hope = _SHARE_OF_CLIMB * climb + catching_up + _SHARE_OF_REST * (final - to_reach)
    allowed = margin * (hope + _DEVIATIONS * wobble)
    return Shortfall(progress, ours, theirs, allowed) if to_reach - ours > allowed else None


def _length(curve: Curve) -> int:
    return curve[-1][0] + 1


def _up_to(curve: Curve, share: float) -> Curve:
    return curve[: max(1, bisect_right(curve, share * _length(curve) - 1 + 1e-9, key=lambda point: point[0]))]


def _level(curve: Curve, share: float) -> float:
    """A median, so that one spike decides nothing."""
    points = _up_to(curve, share)
    return median(score for _, score in points[-max(3, round(_WINDOW * len(points))) :])


def _wobble(curve: Curve) -> float:
    """The deviation of the later points about their trend."""
    steps = [b - a for (_, a), (_, b) in pairwise(curve[len(curve) // 3 :])]
    bends = [abs(b - a) for a, b in pairwise(steps)]
    return _DEVIATION_PER_MEDIAN_BEND * median(bends) if bends else 0.0
