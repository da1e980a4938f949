"""The knob values to try for one brief, most promising first. All that it knows comes from the brief."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from autosci.engine.propose.knobs import study
from autosci.engine.propose.knobs.axis import Axis
from autosci.engine.propose.seam import Attempt, Brief
from autosci.store.records import UNSETTLED, Knob, KnobValue

Values = Mapping[str, KnobValue]

_LARGEST_LISTED_SPACE = 512
_DRAWS = 12
_CROWDED = 100
_SPREADS = [0.003 * 1.2**step for step in range(24)]
# How much of the way to Optuna's suggestion a step goes. With few trials its suggestions scatter
# over the whole range, while the parent is known to be good; in simulation shorter steps gain more.
_DRAFT_REACHES = (0.6, 0.6, 1.0)
_IMPROVE_REACHES = (0.3, 0.6, 1.0)
_RETREAT_SHARES = (0.5, 0.5, 0.35, 0.25, 0.15)


class Search:
    def __init__(self, knobs: Sequence[Knob], parent: Values, brief: Brief) -> None:
        self._knobs = knobs
        self._axes = [Axis(knob) for knob in knobs]
        self._parent = parent
        self._brief = brief
        self._random = random.Random(brief.seed)
        attempts = {attempt.node: attempt for attempt in (*brief.lineage, *brief.history)}
        self._tried = [
            (attempt, self._values_of(attempt))
            for _, attempt in sorted(attempts.items())
            if attempt.status != "rejected" and (attempt.knobs or attempt.parent is None)
        ]

    @property
    def combinations(self) -> int | None:
        """How many there are, where they are few enough for `candidates` to reach every one."""
        size = _size(self._axes)
        return int(size) if size <= _LARGEST_LISTED_SPACE else None

    def candidates(self) -> Iterator[Values]:
        """Values for all knobs that no known attempt has had. A small space is listed to its end."""
        seen = {self._key(self._parent), *(self._key(values) for _, values in self._tried)}
        for values in self._drawn():
            if (key := self._key(values)) not in seen and not self._brief.has_tried(values):
                seen.add(key)
                yield values

    def _drawn(self) -> Iterator[Values]:
        start = self._parent
        if self._brief.operation == "debug":
            start = self._working_ancestor()
            yield from self._retreats(start)
        if self._brief.operation == "draft":
            yield from self._sampled(self._axes, start, _DRAFT_REACHES)
        else:
            focused = [Axis(knob) for knob in self._knobs if knob.group == self._brief.focus]
            if 0 < len(focused) < len(self._axes):
                yield from self._sampled(focused, start, _IMPROVE_REACHES)
                yield from self._unguided(focused, start)
            yield from self._sampled(self._axes, start, _IMPROVE_REACHES)
        yield from self._unguided(self._axes, start)

    def _sampled(self, axes: Sequence[Axis], start: Values, reaches: Sequence[float]) -> Iterator[Values]:
        targets = study.positions(axes, self._observations(), self._random.getrandbits(32))
        # In a long run the good region fills up. Asking again would cost ever more, and lead to the same region.
        is_crowded = len(self._tried) >= _CROWDED
        for target in islice(targets, 1 if is_crowded else _DRAWS):
            reach = self._random.choice(reaches)
            values = dict(start)
            for axis, position in zip(axes, target, strict=True):
                values[axis.name] = _toward(axis, start[axis.name], position, reach)
            yield values
            if is_crowded:
                yield from self._around(axes, values)

    def _around(self, axes: Sequence[Axis], centre: Values) -> Iterator[Values]:
        """Ever further from values that have been tried."""
        for spread in _SPREADS:
            places = {axis: axis.position(centre[axis.name]) or 0.0 for axis in axes}
            yield {**centre, **{axis.name: axis.value(self._random.gauss(at, spread)) for axis, at in places.items()}}

    def _unguided(self, axes: Sequence[Axis], start: Values) -> Iterator[Values]:
        """For when the sampler only repeats itself: all of a small space, or random points of a large one."""
        if _size(axes) <= _LARGEST_LISTED_SPACE:
            points = list(product(*(axis.values for axis in axes)))
            self._random.shuffle(points)
        else:
            points = [tuple(axis.value(self._random.random()) for axis in axes) for _ in range(_DRAWS)]
        for point in points:
            yield {**start, **{axis.name: value for axis, value in zip(axes, point, strict=True)}}

    def _retreats(self, working: Values) -> Iterator[Values]:
        """Points between the failed parent and values that worked: halfway first, then closer."""
        for share in _RETREAT_SHARES:
            values = dict(working)
            for axis in self._axes:
                failed = axis.position(self._parent[axis.name])
                if failed is None or self._parent[axis.name] == working[axis.name]:
                    continue
                if axis.is_ordered:
                    values[axis.name] = _toward(axis, working[axis.name], failed, share)
                elif self._random.random() < share:
                    values[axis.name] = self._parent[axis.name]
            yield values

    def _working_ancestor(self) -> Values:
        working = [attempt for attempt in self._brief.lineage[:-1] if attempt.status == "trusted"]
        return self._values_of(working[-1] if working else self._brief.lineage[0])

    def _observations(self) -> list[study.Observation]:
        """An attempt with no believable metric, or one that the user vetoed, ranks below all others."""
        observations = []
        for attempt, values in self._tried:
            if attempt.status == "trusted" and attempt.metric is not None:
                score: float | None = self._brief.metric.score(attempt.metric)
            else:
                score = None if attempt.status in UNSETTLED else -math.inf
            observations.append(study.Observation(values, score))
        return observations

    def _values_of(self, attempt: Attempt) -> Values:
        return {knob.name: attempt.knobs.get(knob.name, knob.value) for knob in self._knobs}

    def _key(self, values: Values) -> tuple[KnobValue, ...]:
        return tuple(values[axis.name] for axis in self._axes)


def _size(axes: Sequence[Axis]) -> float:
    return math.prod(float(axis.size) for axis in axes)


def _toward(axis: Axis, start: KnobValue, target: float, share: float) -> KnobValue:
    """The value that lies a share of the way from `start` to the position `target`."""
    origin = axis.position(start)
    if origin is None or not axis.is_ordered:
        return axis.value(target)
    return axis.value(origin + share * (target - origin))
