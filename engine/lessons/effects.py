"""Finds the values of knobs that make the metric worse."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from autosci.engine.lessons.observations import FEWEST_FOR, Finding, Observation
from autosci.engine.lessons.regions import regions_of
from autosci.store.records import Region

_FEWEST_NODES = 10
_LEADERS = 3
_SHARE_FOR = 0.8
_TENTATIVE = 0.4
"""Of the strength that establishes."""
_SHORTFALL = 2.5
_GOOD_ENOUGH = 0.8
"""A lesson keeps its edge while that does nearly as well as the best one."""


def harmful_regions(observations: Sequence[Observation], held: Sequence[Region], risk: float) -> Iterator[Finding]:
    """`held` are the regions of standing lessons. `risk` is the chance of error that this look may take."""
    scores = scores_of([seen for seen in observations if seen.knobs])
    nodes = [seen for seen in observations if seen.node in scores]
    if len(nodes) < _FEWEST_NODES or len(set(scores.values())) < 2:
        return
    names = sorted({name for seen in nodes for name in seen.knobs})
    names = [name for name in names if len({seen.knobs[name] for seen in nodes if name in seen.knobs}) > 1]
    candidates = {name: found for name in names if (found := _plausible(name, nodes, scores, held))}
    if not candidates:
        return
    from autosci.engine.lessons.kinship import Kinship  # NumPy is slow to load, and many runs have no knobs

    columns = [[seen.knobs.get(name) for seen in nodes] for name in names]
    kinship = Kinship(columns, [seen.code for seen in nodes], [scores[seen.node] for seen in nodes])
    needed = math.log(len(names) / risk)
    for name, regions in candidates.items():
        evidence, others = kinship.without(names.index(name))
        if evidence < _TENTATIVE * needed:
            continue
        groups = [[is_in(region, seen) for seen in nodes] for region in regions]
        shortfalls = dict(zip(regions, kinship.shortfalls(others, groups), strict=True))
        for place in dict.fromkeys(region.place for region in regions):
            rivals = [region for region in regions if region.place == place]
            region = max(rivals, key=lambda rival: shortfalls[rival] / (_GOOD_ENOUGH if rival in held else 1))
            if (strength := min(evidence / needed, shortfalls[region] / _SHORTFALL)) >= _TENTATIVE:
                worse, better = sides_of(region, nodes, scores)
                yield Finding(f"{region} makes it worse", "hurts", worse, better, strength, region)


def is_in(region: Region, seen: Observation) -> bool:
    return region.knob in seen.knobs and region.holds(seen.knobs[region.knob])


def sides_of(
    region: Region, observations: Sequence[Observation], scores: Mapping[int, float]
) -> tuple[list[int], list[int]]:
    """The nodes in a region that did worse than the median outside it, or than a parent outside it; and the rest."""
    inside, outside = list[Observation](), list[Observation]()
    for seen in observations:
        if seen.node in scores and region.knob in seen.knobs:
            (inside if region.holds(seen.knobs[region.knob]) else outside).append(seen)
    if not outside:
        return [], []
    usual = median(scores[seen.node] for seen in outside)

    def to_beat(seen: Observation) -> float:
        before = seen.reference_knobs.get(region.knob)
        return usual if seen.reference is None or before is None or region.holds(before) else max(usual, seen.reference)

    worse = [seen.node for seen in inside if scores[seen.node] < to_beat(seen) or seen.outcome == "dropped"]
    return worse, [seen.node for seen in inside if seen.node not in worse]


def scores_of(observations: Sequence[Observation]) -> dict[int, float]:
    """A dropped node has no score. It is put below its parent by the upper quartile of the others' losses."""
    scores = {seen.node: seen.score for seen in observations if seen.score is not None}
    steps = [
        seen.reference - seen.score for seen in observations if seen.score is not None and seen.reference is not None
    ]
    losses = sorted(step for step in steps if step > 0) or sorted(-step for step in steps if step) or [1.0]
    for seen in observations:
        if seen.outcome == "dropped" and seen.reference is not None:
            scores[seen.node] = seen.reference - losses[len(losses) * 3 // 4]
    return scores


def _plausible(
    name: str, nodes: Sequence[Observation], scores: dict[int, float], held: Sequence[Region]
) -> list[Region]:
    """Regions without a leader, in which nearly all nodes did badly."""
    ranked = sorted((seen for seen in nodes if name in seen.knobs), key=lambda seen: -scores[seen.node])
    values, found = [seen.knobs[name] for seen in ranked], []
    fresh = regions_of(name, values, sparing=values[:_LEADERS])
    for region in dict.fromkeys([*(old for old in held if old.knob == name), *fresh]):
        if not any(map(region.holds, values[:_LEADERS])):
            worse, better = sides_of(region, ranked, scores)
            if len(worse) >= max(FEWEST_FOR, _SHARE_FOR * len([*worse, *better])):
                found.append(region)
    return found
