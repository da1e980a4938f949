"""Adds up the readings of one card during one execution."""

from collections.abc import Sequence
from statistics import fmean

from autosci.store.records import Gpu, Usage


class Meter:
    def __init__(self, before: Gpu | None) -> None:
        """Without a reading from before the start, the energy stays unknown."""
        self._last, self._has_start = before, before is not None
        self._seconds = self._percent_seconds = 0.0
        self.joules: float | None = None
        self.peak_memory: int | None = None

    def add(self, gpu: Gpu, seconds: float, own_memory: int | None) -> None:
        last, self._last = self._last, gpu
        if last is None:
            return
        if gpu.utilisation is not None:
            self._seconds += seconds
            self._percent_seconds += gpu.utilisation * seconds
        if own_memory is not None:
            self.peak_memory = max(self.peak_memory or 0, own_memory)
        if self._has_start and (joules := _joules_between(last, gpu, seconds)) is not None:
            self.joules = (self.joules or 0.0) + joules

    @property
    def utilisation(self) -> float | None:
        return self._percent_seconds / self._seconds if self._seconds else None


def _joules_between(first: Gpu, second: Gpu, seconds: float) -> float | None:
    # The counter starts again when the driver is reloaded.
    if first.joules is not None and second.joules is not None and second.joules >= first.joules:
        return second.joules - first.joules
    watts = [gpu.power_watts for gpu in (first, second) if gpu.power_watts is not None]
    return fmean(watts) * seconds if watts else None


def usage_of(meters: Sequence[Meter]) -> Usage | None:
    utilisations = [meter.utilisation for meter in meters if meter.utilisation is not None]
    joules = [meter.joules for meter in meters if meter.joules is not None]
    usage = Usage(
        utilisation=round(fmean(utilisations), 1) if utilisations else None,
        peak_memory=max((meter.peak_memory for meter in meters if meter.peak_memory is not None), default=None),
        joules=round(sum(joules), 1) if joules else None,
    )
    return None if usage == Usage() else usage
