"""The gain that a run reports."""

from collections.abc import Sequence

from autosci.engine.stats.paired import CONFIDENCE, interval
from autosci.store.records import Execution, Gain, Settings


def never_varies(executions: Sequence[Execution]) -> bool:
    return len({execution.metric for execution in executions if execution.metric is not None}) == 1


def gain_over_baseline(settings: Settings, best: Sequence[Execution], baseline: Sequence[Execution]) -> Gain | None:
    """Paired by seed, from repeats alone: the screen is the draw that got the best selected."""
    ours, theirs = (
        {e.seed: settings.metric.score(e.metric) for e in side if e.purpose == "confirm" and e.metric is not None}
        for side in (best, baseline)
    )
    differences = [ours[seed] - theirs[seed] for seed in ours if seed in theirs]
    if differences and never_varies(best) and never_varies(baseline):
        value = differences[0]
        gain = Gain(value=value, low=value, high=value, confidence=CONFIDENCE, evidence="single-seed")
        return gain.but(evidence="deterministic") if settings.deterministic else gain
    if len(differences) < 2:
        return None
    value, low, high = interval(differences)
    return Gain(value=value, low=low, high=high, confidence=CONFIDENCE, evidence="replicated")
