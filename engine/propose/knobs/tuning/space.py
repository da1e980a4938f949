"""The knobs together, as rows of positions from 0 to 1."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from autosci.engine.propose.knobs.tuning.axis import Axis
from autosci.store.records import Knob, KnobValue, Narrowing

Values = Mapping[str, KnobValue]
Floats = NDArray[np.float64]

_MOST_STEPS = 64
"""An axis with more values than this counts as continuous."""
_FEW_STEPS = 8
_CHOICE_APART = 0.25
"""Two choices without an order lie about as far apart as a third of a range."""


class Space:
    def __init__(self, knobs: Sequence[Knob], narrowed: Mapping[str, Narrowing] | None = None) -> None:
        self.axes = [Axis(knob) for knob in knobs]
        self.is_ordered = np.array([axis.is_ordered for axis in self.axes])
        self.leap_chance = np.array(
            [0.3 if axis.size <= _FEW_STEPS or not axis.is_ordered else 0.0 for axis in self.axes]
        )
        self._narrowed = narrowed or {}
        self._low, self._high = np.zeros(len(knobs)), np.ones(len(knobs))
        self._steps: dict[int, Floats] = {}
        for index, axis in enumerate(self.axes):
            if axis.size <= _MOST_STEPS or not axis.is_ordered:
                kept = [value for value in axis.values if self._allows(axis.name, value)] or axis.values
                self._steps[index] = np.array([axis.position(value) for value in kept])
            elif narrowing := self._narrowed.get(axis.name):
                self._low[index] = 0.0 if narrowing.min is None else axis.position(narrowing.min)
                self._high[index] = 1.0 if narrowing.max is None else axis.position(narrowing.max)
        widths = [1 if axis.is_ordered else len(axis.values) for axis in self.axes]
        self.owners = np.repeat(np.arange(len(knobs)), widths)
        """The knob that each column of `features` belongs to."""

    def row(self, values: Values) -> list[float]:
        """A choice that the knob does not offer lies apart from all that it does."""
        positions = (axis.position(values[axis.name]) for axis in self.axes)
        return [-1.0 if position is None else position for position in positions]

    def values(self, row: Floats, start: Values) -> Values:
        """A knob that has not moved keeps its value to the last digit, also outside its range."""
        moved = zip(self.axes, row.tolist(), self.row(start), strict=True)
        return {**start, **{axis.name: axis.value(at) for axis, at, before in moved if at != before}}

    def allows(self, values: Values, start: Values) -> bool:
        """Whether each knob that has moved keeps to what the lessons left of its range."""
        return all(value == start[name] or self._allows(name, value) for name, value in values.items())

    def snapped(self, rows: Floats) -> Floats:
        """To the nearest positions that stand for allowed values."""
        rows = np.clip(rows, self._low, self._high)
        for index, steps in self._steps.items():
            rows[:, index] = steps[np.abs(rows[:, index, None] - steps).argmin(axis=1)]
        return rows

    def features(self, rows: Floats) -> Floats:
        """A column for each ordered knob, and one for each choice of the others."""
        if self.is_ordered.all():
            return rows
        columns = [
            rows[:, index, None]
            if axis.is_ordered
            else _CHOICE_APART * (np.floor(rows[:, index, None] * axis.size) == np.arange(axis.size))
            for index, axis in enumerate(self.axes)
        ]
        return np.hstack(columns)

    def _allows(self, name: str, value: KnobValue) -> bool:
        return name not in self._narrowed or self._narrowed[name].allows(value)
