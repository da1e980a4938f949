"""How much a metric varies, and whether the number of steps finished explains it."""

import math
from collections.abc import Iterable, Sequence

from autosci.engine.stats.distributions import t_critical
from autosci.engine.stats.samples import deviation, standardised, varies

_FALSE_ALARMS = 0.005  # small, because the question is asked again after every repeat
_FEWEST_FOR_A_TREND = 4


def noise_floor(samples: Iterable[Sequence[float]]) -> tuple[float, int] | None:
    """The deviation within a node, pooled over the repeated nodes, and the number of executions behind it.

    It describes the project. No test uses it, because a candidate may be noisier than the rest.
    """
    repeated = [values for values in samples if len(values) > 1]
    if not repeated:
        return None
    executions = sum(map(len, repeated))
    freedom = executions - len(repeated)
    shares = [deviation(values) * math.sqrt((len(values) - 1) / freedom) for values in repeated if varies(values)]
    return math.hypot(*shares), executions


def tracks_steps(scores: Sequence[float], steps: Sequence[float]) -> bool:
    """Whether the repeats of one node that finished more steps scored significantly better."""
    if len(scores) < _FEWEST_FOR_A_TREND or not varies(scores) or not varies(steps):
        return False
    freedom = len(scores) - 2
    correlation = sum(a * b for a, b in zip(standardised(scores), standardised(steps), strict=True)) / (freedom + 1)
    critical = t_critical(_FALSE_ALARMS, freedom)
    return correlation > critical / math.sqrt(freedom + critical**2)
