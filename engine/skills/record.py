"""A version's record in use, and whether it is significantly worse than another's. All of it is pure."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from autosci.store.records import SkillUse
from autosci.store.skill_use import Calls, Proposals

PROPOSING = ("propose", "research", "target", "tune")
"""The skills whose versions are judged by their nodes."""
_LEVEL = 0.002
"""For each measure at each look. It is low because there are three measures, and a look after every run."""


@dataclass(frozen=True)
class _Measure:
    words: str
    counts: Callable[[Proposals], tuple[int, int]]
    """The successes and the tries."""
    stratum: Callable[[Proposals], Hashable]


_MEASURES = (
    _Measure("proposals were valid edits", lambda row: (row.valid, row.proposals), lambda row: row.setting),
    _Measure("experiments ran without failing", lambda row: (row.ended - row.failed, row.ended), lambda r: r.setting),
    # Wins grow rare late in any run, and from a better baseline. So only like is compared with like.
    _Measure("experiments won", lambda row: (row.wins, row.ended), lambda row: (row.setting, row.baseline, row.stage)),
)


def use_of(proposals: Sequence[Proposals], calls: Sequence[Calls]) -> SkillUse:
    prices = [row.usd for row in calls]
    return SkillUse(
        runs=len({row.run for row in proposals} | {row.run for row in calls}),
        proposals=sum(row.proposals for row in proposals),
        valid=sum(row.valid for row in proposals),
        ended=sum(row.ended for row in proposals),
        failed=sum(row.failed for row in proposals),
        wins=sum(row.wins for row in proposals),
        calls=sum(row.calls for row in calls),
        tokens=sum(row.tokens for row in calls),
        usd=None if None in prices else sum(filter(None, prices)),
    )


def does_worse(new: Sequence[Proposals], old: Sequence[Proposals]) -> str | None:
    """In words, or None. A one-sided Cochran-Mantel-Haenszel test of each measure.

    statsmodels has it only two-sided, and without a correction for runs that differ.
    """
    return next(filter(None, (_shortfall(measure, new, old) for measure in _MEASURES)), None)


Tallies = dict[Hashable, dict[str, tuple[int, int]]]
"""By stratum and run: the successes and the tries."""


def _shortfall(measure: _Measure, new: Sequence[Proposals], old: Sequence[Proposals]) -> str | None:
    ours, theirs = _tallies(measure, new), _tallies(measure, old)
    pairs = [(*_total(ours[stratum]), *_total(theirs[stratum])) for stratum in ours.keys() & theirs.keys()]
    deficit = variance = 0.0
    for hits, tries, old_hits, old_tries in pairs:
        rate = (hits + old_hits) / (both := tries + old_tries)
        deficit += tries * rate - hits
        variance += tries * old_tries * rate * (1 - rate) / (both - 1)
    if not variance:
        return None
    chance = NormalDist().cdf(-(deficit - 0.5) / math.sqrt(variance * _dispersion(ours, theirs)))
    if chance >= _LEVEL:
        return None
    hits, tries, old_hits, old_tries = map(sum, zip(*pairs, strict=True))
    return (
        f"{hits} of {tries} {measure.words} ({hits / tries:.0%}), against {old_hits} of {old_tries} "
        f"({old_hits / old_tries:.0%}) in like conditions (p = {chance:.1g})"
    )


def _tallies(measure: _Measure, rows: Sequence[Proposals]) -> Tallies:
    found: Tallies = {}
    for row in rows:
        hits, tries = measure.counts(row)
        if tries:
            runs = found.setdefault(measure.stratum(row), {})
            earlier_hits, earlier_tries = runs.get(row.run, (0, 0))
            runs[row.run] = earlier_hits + hits, earlier_tries + tries
    return found


def _total(runs: dict[str, tuple[int, int]]) -> tuple[int, int]:
    return sum(hits for hits, _ in runs.values()), sum(tries for _, tries in runs.values())


def _dispersion(*versions: Tallies) -> float:
    """How much more the runs of one version differ than chance explains: a run may be unlucky as a whole."""
    residuals, expected = defaultdict[tuple[int, str], float](float), 0.0
    for version, tallies in enumerate(versions):
        for runs in tallies.values():
            all_hits, all_tries = _total(runs)
            rate = all_hits / all_tries
            for run, (hits, tries) in runs.items():
                residuals[version, run] += hits - tries * rate
                expected += tries * rate * (1 - rate) * (1 - tries / all_tries)
    return max(1.0, sum(residual**2 for residual in residuals.values()) / expected) if expected else 1.0
