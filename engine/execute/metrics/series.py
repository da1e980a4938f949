"""All the values of one name, in bounded memory."""

import math
from array import array
from collections import deque

from autosci.engine.execute.metrics.names import Name

MOST_POINTS = 1000
_SPELLINGS = 4


class Series:
    __slots__ = ("_kept", "_stride", "count", "highest", "last", "last_at", "lowest", "name", "spelt", "spoiled")

    def __init__(self, name: Name) -> None:
        self.name = name
        self.count = 0
        self.last: float | None = None
        """The last finite value."""
        self.last_at = 0
        self.spelt: deque[str] = deque(maxlen=_SPELLINGS)
        """The last finite values, as they were printed."""
        self.lowest = math.inf
        self.highest = -math.inf
        self.spoiled = False
        """A NaN or an infinity has followed a finite value."""
        self._kept = array("d")
        self._stride = 1

    def add(self, value: float, spelt: str = "") -> None:
        if not self.count % self._stride:
            self._kept.append(value)
            if len(self._kept) > MOST_POINTS:
                self._kept = self._kept[::2]
                self._stride *= 2
        if math.isfinite(value):
            self.last, self.last_at = value, self.count
            self.spelt.append(spelt)
            if value < self.lowest:
                self.lowest = value
            if value > self.highest:
                self.highest = value
        elif self.last is not None:
            self.spoiled = True
        self.count += 1

    def curve(self) -> list[tuple[int, float]]:
        """Evenly spaced finite values, and the last one."""
        points = [(n * self._stride, value) for n, value in enumerate(self._kept) if math.isfinite(value)]
        if self.last is not None and self.last_at % self._stride:
            points.append((self.last_at, self.last))
        return points
