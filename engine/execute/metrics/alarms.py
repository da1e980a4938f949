"""Decides when an experiment is beyond saving. A false alarm costs hours, so doubt means no alarm."""

import math
import re

from autosci.engine.execute.metrics import vocabulary
from autosci.engine.execute.metrics.divergence import DivergenceWatch
from autosci.engine.execute.metrics.names import parts_of
from autosci.engine.execute.metrics.series import Series
from autosci.store.records import Metric

_PHASE = re.compile(r"(?:fold|phase|stage|task|trial)\b[ :=#]{0,3}+\w++")
_LEEWAY_UNLESS_LOSS = 1e6  # a time or a reward can worsen a thousandfold in a healthy run
_PLACEHOLDERS_IN_BAR = 200
_PLACEHOLDER_INFINITIES = 2
_MOST_WATCHES = 64


class Alarms:
    def __init__(self, metric: Metric) -> None:
        parts = parts_of(metric.name)
        self._metric = metric
        self._target_is_loss = metric.direction == "minimize" and not vocabulary.LOSSES.isdisjoint(parts)
        # In reinforcement learning the loss grows with the returns.
        self._losses_may_grow = not vocabulary.REWARDS.isdisjoint(parts)
        self._watches: dict[str, DivergenceWatch] = {}
        self._phase = ""

    def notice_phase(self, line: str) -> None:
        """A new fold or phase may have a loss of quite another size."""
        match = _PHASE.search(line.lower())
        if match and match[0] != self._phase:
            self._phase = match[0]
            for watch in self._watches.values():
                watch.restart()

    def after_finite(self, series: Series, value: float) -> str | None:
        is_loss = series.name.is_training_loss
        watch = self._watches.get(series.name.key)
        if watch is None:
            if len(self._watches) >= _MOST_WATCHES:
                self._watches.clear()
            is_steady = not self._losses_may_grow if is_loss else self._target_is_loss
            watch = self._watches[series.name.key] = DivergenceWatch(1 if is_steady else _LEEWAY_UNLESS_LOSS)
        sign = 1 if is_loss or self._metric.direction == "minimize" else -1
        if not watch.has_diverged(sign * value):
            return None
        return (
            f"{series.name.label} diverged from {sign * watch.start:.4g} to {value:.4g} "
            f"by its {_ordinal(series.count)} value"
        )

    def after_non_finite(self, series: Series, value: float, in_bar: bool, is_placeholder: bool) -> str | None:
        """`is_placeholder` says that its line or file shows it to stand for a value that is still to come."""
        if series.last is None:  # it may not have been measured yet
            if is_placeholder:
                return None
            if in_bar and (not series.name.is_training_loss or series.count <= _PLACEHOLDERS_IN_BAR):
                return None
            if math.isinf(value) and series.count <= _PLACEHOLDER_INFINITIES:
                return None
            if series.count > 1:
                return never_finite(series)
        return f"{series.name.label} became {value} at its {_ordinal(series.count)} value"


def never_finite(series: Series) -> str:
    return f"{series.name.label} was nan or inf from its first value on"


def _ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{suffix}"
