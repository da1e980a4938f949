"""A knob's range as positions from 0 to 1, on the scale on which equal steps matter equally."""

import math
from collections.abc import Sequence
from functools import cached_property

from autosci.engine.propose.knobs.span import is_number
from autosci.store.records import Knob, KnobValue

_DIGITS = 3


class Axis:
    def __init__(self, knob: Knob) -> None:
        self.name = knob.name
        self._low, self._high = knob.min or 0, knob.max or 0
        self._log = knob.log
        self._is_integer = isinstance(knob.min, int) and isinstance(knob.max, int)
        # From 0.9 to 0.99 is as big a step for a momentum as from 0.99 to 0.999.
        self._nears_one = not knob.log and self._low >= 0.5 and 0 < 10 * (1 - self._high) <= 1 - self._low
        numbers = [choice for choice in knob.choices or () if is_number(choice)]
        self.is_ordered = len(numbers) == len(knob.choices or ())
        self._choices: Sequence[KnobValue] = sorted(numbers) if self.is_ordered else knob.choices or ()

    @property
    def size(self) -> float:
        """How many values it has."""
        return len(self._choices) or (self._high - self._low + 1 if self._is_integer else math.inf)

    @property
    def values(self) -> Sequence[KnobValue]:
        """All its values, where `size` is finite."""
        return self._choices or range(int(self._low), int(self._high) + 1)

    def holds(self, value: KnobValue) -> bool:
        return value in self._choices if self._choices else is_number(value) and self._low <= value <= self._high

    def position(self, value: KnobValue) -> float | None:
        """A number outside the range gets the nearest position, and any other stranger none."""
        if type(value) is float and not self._choices and self._low <= value <= self._high:  # the usual, made quick
            start, end = self._ends
            return (self._warp(value) - start) / (end - start)
        if value in self._choices:
            return (self._choices.index(value) + 0.5) / len(self._choices)
        if not (self.is_ordered and is_number(value)):
            return None
        if self._choices:
            return self.position(min(self._choices, key=lambda choice: abs(float(choice) - value)))
        start, end = self._ends
        return (self._warp(min(max(value, self._low), self._high)) - start) / (end - start)

    def value(self, position: float) -> KnobValue:
        position = min(max(position, 0.0), 1.0)
        if self._choices:
            return self._choices[min(int(position * len(self._choices)), len(self._choices) - 1)]
        start, end = self._ends
        exact = self._unwarp(start * (1 - position) + end * position)
        rounded = round(exact, self._decimals(exact))
        within = min(max(rounded, self._low), self._high)
        return round(within) if self._is_integer else float(within) + 0.0  # never -0.0

    def _decimals(self, value: float) -> int:
        """Three significant digits; more in a narrow range, and fewer close to a linear range's zero."""
        width = self._high - self._low
        if self._nears_one:
            return _DIGITS - 2 - math.floor(math.log10(1 - value))
        scale = min(abs(value), width) if self._log else min(max(abs(value), width / 10), width)
        decimals = _DIGITS - 1 - math.floor(math.log10(scale))
        # A range of integers that is small enough to be used up must reach each of them.
        return (0 if width < 10**_DIGITS else min(decimals, 0)) if self._is_integer else decimals

    @cached_property
    def _ends(self) -> tuple[float, float]:
        margin = 0.499 if self._is_integer else 0  # so that the first and last get a whole share
        return self._warp(self._low - margin), self._warp(self._high + margin)

    def _warp(self, value: float) -> float:
        return math.log(value) if self._log else -math.log(1 - value) if self._nears_one else value

    def _unwarp(self, warped: float) -> float:
        return math.exp(warped) if self._log else 1 - math.exp(-warped) if self._nears_one else warped
