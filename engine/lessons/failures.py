"""Finds the values of knobs at which experiments fail, and errors that keep coming back."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from autosci.engine.lessons.effects import is_in
from autosci.engine.lessons.observations import FEWEST_FOR, Finding, Observation
from autosci.engine.lessons.regions import edge, is_ordered
from autosci.engine.stats.counts import fisher_p
from autosci.engine.text import one_line
from autosci.store.records.lesson import Region, Side

_PARTICULARS = re.compile(r"0x[0-9a-f]+|[-+]?\d[\d.,]*(?:e[-+]?\d+)?(?: ?[KMGT]i?B)?")
_SHARE_FOR = 0.75
_TENTATIVE = 0.6
_CLEAR_LEAD = math.log(20)
_CAUSE = 110


def error_of(cause: str) -> str:
    """Equal for two causes that differ only in their numbers."""
    return hashlib.sha256(_PARTICULARS.sub("#", one_line(cause, 2000))[:160].encode()).hexdigest()[:8]


def failures(observations: Sequence[Observation], held: Sequence[Region], risk: float) -> Iterator[Finding]:
    """For each error: the knob that brings it on, or else that it recurs."""
    alike: defaultdict[str, list[Observation]] = defaultdict(list)
    for seen in observations:
        if seen.outcome == "failed":
            alike[error_of(seen.cause)].append(seen)
    ran = [seen for seen in observations if seen.outcome != "failed"]
    for error, failed in alike.items():
        # A repair that fails in the same way has only inherited the fault, and is no fresh evidence.
        fresh = [seen for seen in failed if not seen.is_repair]
        if len(fresh) < FEWEST_FOR - 1 or len(failed) < FEWEST_FOR:
            continue
        cause = one_line(failed[0].cause, _CAUSE)
        if blamed := _blamed(fresh, ran, risk / len(alike)):
            region, strength = blamed
            everyone = [*failed, *ran]
            same = (old for old in held if all(is_in(old, seen) == is_in(region, seen) for seen in everyone))
            region = next((old for old in same if (old.knob, old.side) == (region.knob, region.side)), region)
            yield Finding(f"{region} fails: {cause}", "fails", *failed_in(region, observations), strength, region)
        elif len(fresh) >= FEWEST_FOR:
            nodes = [seen.node for seen in failed]
            yield Finding(f"Experiments keep failing with: {cause}", "fails", nodes, [], 1.0, error=error)


def failed_in(region: Region, observations: Sequence[Observation]) -> tuple[list[int], list[int]]:
    """The nodes in a region that failed, and those that did not."""
    inside = [seen for seen in observations if is_in(region, seen)]
    failed = [seen.node for seen in inside if seen.outcome == "failed"]
    return failed, [seen.node for seen in inside if seen.node not in failed]


def _blamed(failed: Sequence[Observation], ran: Sequence[Observation], risk: float) -> tuple[Region, float] | None:
    """The region that sets the failures apart best. It must do so clearly better than any of another knob."""
    names = sorted({name for seen in failed for name in seen.knobs})
    cuts = [cut for name in names if (cut := _best_cut(name, failed, ran))]
    if not cuts:
        return None
    (surprise, region), *others = sorted(cuts, key=lambda cut: -cut[0])
    lead = surprise - (others[0][0] if others else 0)
    strength = min(surprise / math.log(2 * len(names) / risk), lead / _CLEAR_LEAD)
    inside, spared = (sum(is_in(region, seen) for seen in group) for group in (failed, ran))
    return (region, strength) if strength >= _TENTATIVE and inside >= _SHARE_FOR * (inside + spared) else None


def _best_cut(name: str, failed: Sequence[Observation], ran: Sequence[Observation]) -> tuple[float, Region] | None:
    """With minus the log of the chance that as many failures would fall into it at random."""
    # Under other code the knob may mean something else, and that code may be the cause.
    codes = {seen.code for seen in failed} & {seen.code for seen in ran}
    nodes = [seen for seen in (*failed, *ran) if name in seen.knobs and seen.code in codes]
    total, total_failed = len(nodes), sum(seen.outcome == "failed" for seen in nodes)
    ordered = is_ordered(seen.knobs[name] for seen in nodes)
    nodes.sort(key=lambda seen: seen.knobs[name] if ordered else repr(seen.knobs[name]))
    groups = [
        (value, [seen.outcome == "failed" for seen in group])
        for value, group in groupby(nodes, key=lambda seen: seen.knobs[name])
    ]
    sides: tuple[Side, ...] = ("under", "over") if ordered else ("is",)
    best: tuple[float, Region] | None = None
    for side in sides:
        row, size, count = groups[::-1] if side == "over" else groups, 0, 0
        for index, (value, fates) in enumerate(row[:-1] if ordered else row):
            size, count = (size + len(fates), count + sum(fates)) if ordered else (len(fates), sum(fates))
            if any(fates) and (surprise := _surprise(total, total_failed, size, count)) > (best[0] if best else 0):
                beyond = row[(index + 1) % len(row)][0]
                at = value if isinstance(value, str) or isinstance(beyond, str) or not ordered else edge(beyond, value)
                best = surprise, Region(knob=name, side=side, value=at)
    return best


def _surprise(total: int, failed: int, size: int, count: int) -> float:
    return math.log(1 / fisher_p(total, failed, size, count))
