"""The knob values to try for one brief, most promising first. All that it knows comes from the brief."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import product

import numpy as np

from autosci.engine.propose.knobs.tuning.axis import Axis
from autosci.engine.propose.knobs.tuning.landscape import Landscape, Observation
from autosci.engine.propose.knobs.tuning.space import Space, Values
from autosci.engine.propose.knobs.tuning.steps import best_rows
from autosci.engine.propose.seam import Attempt, Brief
from autosci.store.records import UNSETTLED, Knob, KnobValue

_LARGEST_LISTED_SPACE = 512
_DRAWS = 12
_MOST_ROWS = 48
_CROSSINGS = 64
_SPREADS = [0.003 * 1.2**step for step in range(24)]
_RETREAT_SHARES = (0.5, 0.35, 0.25, 0.15)
_WIDEST, _NARROWEST, _SHRINK = 0.3, 0.08, 0.9
_DARING, _DRAFT_DARING = 1.0, 4.0
_MARGIN = 0.15


class Search:
    def __init__(self, knobs: Sequence[Knob], parent: Values, brief: Brief) -> None:
        self._knobs, self._parent, self._brief = knobs, parent, brief
        self.space = Space(knobs, brief.narrowed)
        self._chance = np.random.default_rng(brief.seed)
        attempts = {attempt.node: attempt for attempt in (*brief.lineage, *brief.history)}
        self._tried = [
            (attempt, self._values_of(attempt))
            for _, attempt in sorted(attempts.items())
            if attempt.status != "rejected" and (attempt.knobs or attempt.parent is None)
        ]

    @property
    def combinations(self) -> int | None:
        """How many there are, where they are few enough for `candidates` to reach every one."""
        size = _size(self.space.axes)
        return int(size) if size <= _LARGEST_LISTED_SPACE else None

    @cached_property
    def observations(self) -> list[Observation]:
        return [self._observation(attempt, values) for attempt, values in self._tried]

    @cached_property
    def landscape(self) -> Landscape:
        return Landscape(self.space, self.observations, self._start)

    @property
    def radius(self) -> float:
        """Of the trust region, as a share of each range. It shrinks with each child that fails to beat the parent."""
        parent = self._brief.parent.node
        misses = sum(attempt.parent == parent and attempt.status not in UNSETTLED for attempt, _ in self._tried)
        # Once at its narrowest it opens again, or a long run could never leave its valley.
        period = math.ceil(math.log(_NARROWEST / _WIDEST) / math.log(_SHRINK)) + 1
        return _WIDEST * _SHRINK ** (misses % period)

    def candidates(self) -> Iterator[Values]:
        """Values for all knobs that no known attempt has had. A small space is listed to its end."""
        seen = {self._key(self._parent), *(self._key(values) for _, values in self._tried)}
        if self._brief.operation == "ablate":
            seen = {self._key(self._parent)}
        for values in self._drawn():
            if (key := self._key(values)) not in seen and not self._brief.has_tried(values):
                seen.add(key)
                yield values

    def _drawn(self) -> Iterator[Values]:
        operation, start = self._brief.operation, self._start
        if operation == "ablate":
            yield {**start, **{knob.name: knob.value for knob in self._focused}}
            return
        if operation == "combine":
            yield from self._crossings()
        # What the lessons rule out comes last, so that a small space is still used up.
        yield from (values for values in self._steps() if self.space.allows(values, start))
        yield from self._unguided(self._knobs)

    def _steps(self) -> Iterator[Values]:
        operation = self._brief.operation
        if operation == "debug":
            yield from self._retreats()
        if operation != "draft" and 0 < len(self._focused) < len(self._knobs):
            yield from self._guided(self._focused)
            yield from self._unguided(self._focused)
        yield from self._guided(self._knobs)
        yield from self._unguided(self._knobs)

    def _guided(self, knobs: Sequence[Knob]) -> Iterator[Values]:
        names, start = {knob.name for knob in knobs}, dict(self._start)
        for axis in self.space.axes:
            if axis.name in names and not axis.holds(start[axis.name]):
                start[axis.name] = axis.value(axis.position(start[axis.name]) or 0.0)
        is_free = np.array([knob.name in names for knob in self._knobs])
        centre, daring = np.array(self.space.row(start)), _DARING
        region = centre - self.radius, centre + self.radius
        if self._brief.operation == "draft":
            # The model knows least at the very ends of the ranges, where an optimum seldom lies.
            region, daring = (np.full(len(centre), _MARGIN), np.full(len(centre), 1 - _MARGIN)), _DRAFT_DARING
        promise = partial(self.landscape.promise, daring=daring)
        rows = best_rows(self.space, centre, is_free, region, promise, self._chance)
        yield from (self.space.values(row, start) for row in rows[:_MOST_ROWS])
        # In a long run the good region fills up, and then the nearest new values will do.
        for spread in _SPREADS:
            around = self.space.snapped(self._chance.normal(rows[:1], spread))[0]
            yield self.space.values(np.where(is_free, around, centre), start)

    def _unguided(self, knobs: Sequence[Knob]) -> Iterator[Values]:
        """For when the model only repeats itself: all of a small space, or random points of a large one."""
        axes = [Axis(knob) for knob in knobs]
        if _size(axes) <= _LARGEST_LISTED_SPACE:
            listed = list(product(*(axis.values for axis in axes)))
            points = [listed[index] for index in self._chance.permutation(len(listed))]
        else:
            points = [tuple(axis.value(self._chance.random()) for axis in axes) for _ in range(_DRAWS)]
        for point in points:
            yield {**self._start, **{axis.name: value for axis, value in zip(axes, point, strict=True)}}

    def _retreats(self) -> Iterator[Values]:
        """Points between the failed parent and values that worked: halfway first, then closer."""
        working, failed = np.array(self.space.row(self._start)), np.array(self.space.row(self._parent))
        for share in _RETREAT_SHARES:
            kept = np.where(self.space.is_ordered, share, self._chance.random(len(working)) < share)
            yield self.space.values(working + kept * (failed - working), self._start)

    def _crossings(self) -> Iterator[Values]:
        """Each knob as in the parent or as in the donor. First what the donor alone has changed, then by promise."""
        if self._brief.donor is None:
            return
        parent, donor = self._parent, self._values_of(self._brief.donor)
        fork = self._values_of(self._fork(self._brief.donor))
        own = {name: value for name, value in donor.items() if value != fork[name]}
        if all(parent[name] in (fork[name], value) for name, value in own.items()):
            yield {**parent, **own}
        takes = self._chance.random((_CROSSINGS, len(self._knobs))) < 0.5
        crossings = [
            {knob.name: (donor if taken else parent)[knob.name] for knob, taken in zip(self._knobs, row, strict=True)}
            for row in takes
        ]
        promise = self.landscape.promise(np.array([self.space.row(values) for values in crossings]))
        yield from (crossings[index] for index in np.argsort(-promise, kind="stable"))

    def _fork(self, donor: Attempt) -> Attempt:
        """The last node that the donor's branch shares with the parent's."""
        shared = {attempt.node: attempt for attempt in self._brief.lineage}
        parents = {attempt.node: attempt.parent for attempt in (*self._brief.history, donor)}
        node: int | None = donor.node
        while node is not None and node not in shared:
            node = parents.get(node)
        return self._brief.lineage[0] if node is None else shared[node]

    @cached_property
    def _focused(self) -> list[Knob]:
        """A focus is a group, or the names of some knobs."""
        names = self._brief.focus.split(", ")
        return [knob for knob in self._knobs if knob.name in names] or [
            knob for knob in self._knobs if knob.group == self._brief.focus
        ]

    @cached_property
    def _start(self) -> Values:
        """The parent's values or, for a repair, those of its nearest ancestor that worked."""
        if self._brief.operation != "debug":
            return self._parent
        working = [attempt for attempt in self._brief.lineage[:-1] if attempt.status == "trusted"]
        return self._values_of(working[-1] if working else self._brief.lineage[0])

    def _observation(self, attempt: Attempt, values: Values) -> Observation:
        if attempt.status == "trusted" and attempt.metric is not None:
            return Observation(values, "scored", self._brief.metric.score(attempt.metric))
        if attempt.status in UNSETTLED:
            # Beside a baseline that is still running there is no score at all, and any level will do for it.
            return Observation(values, "scored" if attempt.parent is None else "pending")
        return Observation(values, "crashed" if attempt.status == "failed" else "poor")

    def _values_of(self, attempt: Attempt) -> Values:
        return {knob.name: attempt.knobs.get(knob.name, knob.value) for knob in self._knobs}

    def _key(self, values: Values) -> tuple[KnobValue, ...]:
        return tuple(values[knob.name] for knob in self._knobs)


def _size(axes: Sequence[Axis]) -> float:
    return math.prod(float(axis.size) for axis in axes)
