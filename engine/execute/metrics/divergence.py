"""Tells a loss that has blown up from one that is noisy, spiked or started afresh."""

from collections import deque
from itertools import pairwise
from statistics import median

# All levels are multiples of the first value. The lowest value would be a bad yardstick: a healthy loss can
# fall to nearly nothing, and the next fold then starts a million times higher.
_HIGH = 1e2
_RUNAWAY_LEVEL = 1e4
_RUNAWAY_VALUES = 5
_PLATEAUS = ((1e6, 6), (1e3, 20))  # (level, values in a row above it)


class DivergenceWatch:
    """Takes finite values, of which higher is worse. `leeway` multiplies every level."""

    def __init__(self, leeway: float = 1.0) -> None:
        self.start = 0.0
        self._leeway = leeway
        self._recent: deque[float] = deque(maxlen=max(length for _, length in _PLATEAUS))

    def restart(self) -> None:
        self.start = 0.0
        self._recent.clear()

    def has_diverged(self, value: float) -> bool:
        self.start = self.start or value  # a meter shows zero until its first update
        self._recent.append(value)
        unit = max(abs(self.start), 1.0) * self._leeway
        if value <= _HIGH * unit:
            return False
        recent = [earlier / unit for earlier in self._recent]
        return _runs_away(recent[-_RUNAWAY_VALUES:]) or self._stays_up(recent)

    def _stays_up(self, recent: list[float]) -> bool:
        for level, length in _PLATEAUS:
            window = recent[-length:]
            if len(window) == length and min(window) > level:
                if median(window[length // 2 :]) >= median(window[: length // 2]):
                    return True
                self.start = max(self._recent)  # it is learning, on a new scale
                break
        return False


def _runs_away(values: list[float]) -> bool:
    return (
        len(values) == _RUNAWAY_VALUES
        and all(earlier < later for earlier, later in pairwise(values))
        and values[-3] > _HIGH
        and values[-1] > _RUNAWAY_LEVEL
    )
