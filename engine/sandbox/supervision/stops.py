"""Decides, within a supervisor, when its job must be stopped, and why."""

import os
import time
from typing import Any, NamedTuple

from autosci.engine.sandbox.job_folder import ALLOWANCE, CANCEL, DISK_FULL, read_record
from autosci.engine.sandbox.supervision.descendants import effort
from autosci.engine.sandbox.supervision.disk_meter import DiskMeter
from autosci.engine.sandbox.supervision.limits import ProcessLimits
from autosci.engine.text import size

_SHORTEST_TICK, _LONGEST_TICK = 0.1, 1.0
_BUSY_CPU_SHARE = 0.01
_LOOKS_FOR_A_STALL = 8
_HARMLESS_FILES, _GREEDY_FILES = 16 << 20, 1 << 30


class Stop(NamedTuple):
    reason: str
    detail: str = ""
    at_once: bool = False
    """With no time to clean up, which it could use to fill the disk."""


CANCELLED = Stop("cancelled")


class Stops:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job, self._limits = job, job.get("limits", {})
        self.started = self._active = self._sampled = time.monotonic()
        self._effort = (0.0, 0)
        self._processes = ProcessLimits(self._limits, self.started)
        self.disk = DiskMeter(self._limits.get("folders", [job["cwd"]]), self.started)
        self.logged = 0
        self._allowance: dict[str, Any] = {}
        self.next_look = self.started

    def before_start(self) -> Stop | None:
        return self._asked(self.started)

    def after_output(self, length: int) -> Stop | None:
        self.logged += length
        self._active = time.monotonic()
        if (most := self._limits.get("log")) and self.logged > most:
            return Stop("over_limit", f"it printed more than {size(most)} ([sandbox] log)", at_once=True)
        return self._over_disk()

    def look(self, moment: float) -> Stop | None:
        return self._asked(moment) or self._measured(moment)

    def _asked(self, moment: float) -> Stop | None:
        """Also sets the time of the next look. The longer a job has run, the less a moment's delay matters."""
        folder, timeout, age = self._job["folder"], self._job["timeout"], moment - self.started
        if os.access(f"{folder}/{CANCEL}", os.F_OK):
            return CANCELLED
        if os.access(path := f"{folder}/{ALLOWANCE}", os.F_OK):
            self._allowance = read_record(path) or self._allowance
        else:
            self._allowance = {}
        seconds, until = self._allowance.get("seconds"), self._allowance.get("until")
        share = min(_LONGEST_TICK if seconds is None else seconds - age, until - time.time() if until else 1.0)
        patience = timeout - age if timeout else _LONGEST_TICK
        if share <= 0 and share <= patience:
            return Stop("interrupted", "its share of the budget ran out")
        if patience <= 0:
            return Stop("timeout")
        tick = min(_LONGEST_TICK, max(_SHORTEST_TICK, age / 2), share, patience)
        stall = self._job["stall"]
        self.next_look = moment + (min(tick, stall / _LOOKS_FOR_A_STALL) if stall else tick)
        return None

    def _measured(self, moment: float) -> Stop | None:
        if excess := self._processes.exceeded(moment):
            return Stop("over_limit", excess)
        caps = [cap for cap in (self._limits.get("disk"), self._allowance.get("disk")) if cap is not None]
        self.disk.look(moment, min(caps) - self.logged if caps else None, self._processes.is_idle)
        self.next_look = min(self.next_look, self.disk.next_look)
        if stop := self._over_disk() or self._filling_disk():
            return stop
        return Stop("stalled") if self._job["stall"] and self._has_stalled(moment, self._job["stall"]) else None

    def _over_disk(self) -> Stop | None:
        used, own, share = self.disk.files + self.logged, self._limits.get("disk"), self._allowance.get("disk")
        if own is not None and used > own and (share is None or own <= share):
            return Stop("over_limit", f"it used more than {size(own)} of disk ([sandbox] disk)", at_once=True)
        if share is not None and used > share:
            detail = f"it used more than {size(share)} of disk, its share of budget.disk"
            return Stop("over_limit", detail, at_once=True)
        return None

    def _filling_disk(self) -> Stop | None:
        """It is the job's fault only if it took most of what there was, and that was a fair amount."""
        disk = self.disk
        if not (disk.is_low and disk.is_growing and disk.files > _HARMLESS_FILES):
            return None
        if disk.files > max(_GREEDY_FILES, disk.free_at_start // 2):
            detail = f"it filled the disk, on which {size(disk.free_at_start)} were free ([sandbox] disk)"
            return Stop("over_limit", detail, at_once=True)
        return Stop("interrupted", DISK_FULL, at_once=True)

    def _has_stalled(self, moment: float, patience: float) -> bool:
        """Silence alone is no stall: the whole tree must also be neither computing nor reading."""
        if moment - max(self._active, self._sampled) < patience / _LOOKS_FOR_A_STALL:
            return False
        cpu, transferred = effort()
        computing = abs(cpu - self._effort[0]) > _BUSY_CPU_SHARE * (moment - self._sampled)
        if computing or transferred != self._effort[1]:
            self._active = moment
        self._effort, self._sampled = (cpu, transferred), moment
        return moment - self._active > patience
