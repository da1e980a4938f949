"""Keeps the named values of a log or a file: which is the metric, the curves, and whether it has diverged."""

import math
from copy import deepcopy

from autosci.engine.execute.metrics.alarms import Alarms, never_finite
from autosci.engine.execute.metrics.names import MOST_NAMES, Fit, Name
from autosci.engine.execute.metrics.numerals import resolution_of
from autosci.engine.execute.metrics.pairs import Reading
from autosci.engine.execute.metrics.series import Series
from autosci.store.records import Curves, Metric

# Far more are followed than reported: a dump of settings must not crowd out the metrics that come after it.
_MOST_SERIES = 500
_DOUBTFUL_FITS = (Fit.RECORD, Fit.QUALIFIED)


class Tally:
    """Its memory is bounded, and every property can be read at any time."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self._alarms = Alarms(metric)
        self._series: dict[str, Series] = {}
        self._target: Series | None = None
        """The series with the best fit, unless several share it."""
        self._alarm: str | None = None
        self.best_fit = Fit.NONE

    def finish(self) -> None:
        if self._alarm is None and self._target and self._target.last is None:
            self._alarm = never_finite(self._target)

    def copy(self) -> "Tally":
        twin = Tally(self._metric)
        twin.become(self)
        return deepcopy(twin)

    def become(self, other: "Tally") -> None:
        self._alarms, self._series, self._target = other._alarms, other._series, other._target
        self._alarm, self.best_fit = other._alarm, other.best_fit

    @property
    def count(self) -> int:
        """How many values the target has had."""
        return self._target.count if self._target else 0

    @property
    def rivals(self) -> list[str]:
        """The names that fit equally well, where that leaves none to be read."""
        tied = [series.name.label for series in self._series.values() if series.name.fit == self.best_fit]
        return tied if self.best_fit and not self._target else []

    @property
    def value(self) -> float | None:
        """The target metric, or None if it was never seen or went NaN or infinite."""
        target = self._target
        if target is None or target.last is None or target.spoiled:
            return None
        if self._metric.take == "last":
            return target.last
        return target.lowest if self._metric.direction == "minimize" else target.highest

    @property
    def resolution(self) -> float | None:
        """The step of the last printed digit of `value`. None for a whole number, or one printed in full."""
        if self._target is None or self.value is None:
            return None
        *earlier, last = self._target.spelt
        step = resolution_of(last)
        # `print(0.5)` drops the zeros that its neighbours show to be significant.
        for spelt in earlier:
            if step and "." in spelt and "e" not in (spelt + last).lower() and not last.endswith("0"):
                finer = resolution_of(spelt)
                step = finer and min(step, finer)
        return step

    @property
    def source(self) -> str | None:
        """The name in the log that is read as the target."""
        return self._target.name.label if self._target else None

    @property
    def metrics(self) -> dict[str, float]:
        """The last finite value of each name, and `value` under the target's."""
        values = {
            label: self.value if series is self._target else series.last for label, series in self._reported().items()
        }
        return {label: value for label, value in values.items() if value is not None}

    @property
    def names(self) -> list[str]:
        """In the order of their first appearance, and as the log spells them."""
        return [series.name.label for series in self._reported().values()]

    @property
    def curves(self) -> Curves:
        return {label: curve for label, series in self._reported().items() if (curve := series.curve())}

    @property
    def alarm(self) -> str | None:
        """Why the experiment should be killed. Once set, it stays."""
        return self._alarm

    def record(self, readings: list[Reading], in_bar: bool = False, in_file: bool = False) -> None:
        """The values of one line or row."""
        for name, value, spelt in readings:
            series = self._series.get(name.key) or self._start_series(name)
            if name.fit > self.best_fit or (name.fit and name.fit == self.best_fit and not series.count):
                self._target = series if name.fit > self.best_fit else None
                self.best_fit = name.fit
            if in_bar and value == series.last:
                continue  # a bar redraws a value many times
            series.add(value, spelt)
            if self._alarm is None and (
                name.is_training_loss or (series is self._target and name.fit not in _DOUBTFUL_FITS)
            ):
                if math.isfinite(value):
                    self._alarm = self._alarms.after_finite(series, value)
                else:
                    beside_loss = series.last is None and any(
                        other.is_training_loss and math.isfinite(loss) for other, loss, _ in readings[:20]
                    )
                    # A file is often laid out in advance, with NaN for all that is still to be measured.
                    laid_out = in_file and (series.count == 1 or not name.is_training_loss)
                    self._alarm = self._alarms.after_non_finite(series, value, in_bar, beside_loss or laid_out)

    def _start_series(self, name: Name) -> Series:
        if len(self._series) >= _MOST_SERIES:
            self._series = {series.name.key: series for series in self._foremost(_MOST_SERIES // 2)}
        series = self._series[name.key] = Series(name)
        return series

    def _foremost(self, count: int) -> list[Series]:
        """The target and its rivals, the training loss, then the most printed and the newest names."""
        everything = list(self._series.values())
        ranked = sorted(
            everything,
            key=lambda one: (one is self._target, one.name.fit, one.name.is_training_loss, one.count),
        )
        chosen = set(ranked[-count:])
        return [series for series in everything if series in chosen]

    def _reported(self) -> dict[str, Series]:
        """The target's name stands for the target alone, even if another series is spelt that way."""
        return {
            self._metric.name if series is self._target else series.name.label: series
            for series in self._foremost(MOST_NAMES)
            if series is self._target or series.name.label != self._metric.name
        }
