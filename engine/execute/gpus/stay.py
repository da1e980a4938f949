"""One execution's time on one card: what it used, who else was there, and what it left behind."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autosci.engine.execute.gpus.card import (
    TRAILING,
    Card,
    Residue,
    Sighting,
    Thresholds,
    has_grown,
    listed_memory,
    unlisted_memory,
    utilisation_of,
)
from autosci.engine.execute.gpus.meter import Meter
from autosci.engine.execute.gpus.owners import Owner
from autosci.engine.text import duration
from autosci.store.records import Gpu, GpuProcess

_HARMLESS_SHARE = 0.05
_TEARDOWN = TRAILING + 0.5
_LONGEST_BLIND = 120.0
_LONGEST_DOUBT = 600.0


@dataclass(frozen=True)
class Disturbance:
    cause: str
    is_certain: bool
    """If not, the other process may have been working for the experiment."""


class Stay:
    """Where the driver does not say whose a process is or how hard it works, the card after the end tells."""

    def __init__(self, card: Card, thresholds: Thresholds, now: float, is_under_way: bool) -> None:
        self.card, self._thresholds = card, thresholds
        before = None if is_under_way else card.reading
        self.meter = Meter(before)
        self._earlier = {process.pid for process in before.processes or []} if before else set()
        self._floor = self._unlisted = unlisted_memory(before) if before else None
        self._began = self._read_at = now
        self._ended: float | None = None
        self._ours: set[int] = set()
        self._unknown: dict[int, float] = {}
        """Since when each process is here that may be ours."""
        self._unmeasured: dict[int, float] = {}
        """For how long each stranger that came after us was here without a known utilisation."""
        self._overlap = 0.0
        self._last_use: Sighting | None = None
        self._last_company: Sighting | None = None
        self._saw_colleague = False

    def see(self, owners: Mapping[int, Owner], folder: Path | None, now: float) -> None:
        """Takes in the card's latest reading. Our processes are those of the jobs in `folder`."""
        if (gpu := self.card.reading) is None:
            return
        seconds = max(0.0, min(now, self._ended or now) - self._read_at)
        strangers = self._strangers(gpu.processes or [], owners, folder)
        memory = listed_memory(strangers) + self._hidden_memory(gpu)
        sighting = self.card.see(strangers, owners, utilisation_of(strangers) or 0, memory, now)
        if self._thresholds.is_use(sighting):
            self._overlap += seconds
            self._last_use = sighting
            self._saw_colleague |= any(owners[process.pid].is_colleague for process in strangers)
        else:
            for process in strangers:
                if process.utilisation is None and process.pid not in self._earlier:
                    self._unmeasured[process.pid] = self._unmeasured.get(process.pid, 0.0) + seconds
                    self._last_company = sighting
        if seconds:
            self.meter.add(gpu, seconds, None if self._ended else self._own_memory(gpu, memory))
        self._read_at = now

    def _strangers(
        self, processes: Sequence[GpuProcess], owners: Mapping[int, Owner], folder: Path | None
    ) -> list[GpuProcess]:
        strangers = []
        for process in processes:
            owner = owners[process.pid]
            if owner.job and folder and owner.job.is_relative_to(folder):
                self._ours.add(process.pid)
            elif owner.is_known or process.pid in self._earlier:
                strangers.append(process)
            else:
                self._unknown.setdefault(process.pid, self._read_at)
        return strangers

    def _hidden_memory(self, gpu: Gpu) -> int:
        """In a container the driver may list our processes alone. It must last, as the two queries are not one."""
        last, self._unlisted = self._unlisted, unlisted_memory(gpu)
        lists_ours = any(process.pid in self._ours for process in gpu.processes or [])
        return min(last or 0, self._unlisted or 0) if lists_ours else self._floor or 0

    def _own_memory(self, gpu: Gpu, foreign: int) -> int | None:
        own = [process for process in gpu.processes or [] if process.pid in self._ours]
        return listed_memory(own) or (None if gpu.memory_used is None else max(0, gpu.memory_used - foreign))

    def end(self, now: float) -> None:
        self._ended = self.card.left_at = now

    def is_clear(self, now: float) -> bool:
        """After the end: whether another reading would tell nothing more. It usually holds at once."""
        gpu = self.card.reading
        if gpu is None or now - (self._ended or now) >= _TEARDOWN:
            return True
        is_blind = utilisation_of(gpu.processes or []) is None or (gpu.processes is None and gpu.memory_used is None)
        if is_blind and gpu.utilisation and now - self.card.looked_at > _LONGEST_BLIND:
            return False  # or experiments that follow each other would hide a notebook that has woken up
        return not self._present({*self._ours, *self._unknown, *self._unmeasured}) and not has_grown(gpu, self._floor)

    def conclude(self, owners: Mapping[int, Owner], was_killed: bool, now: float) -> None:
        """What is still on the card was either never ours, or has not been freed."""
        gpu, ended = self.card.reading, self._ended or now
        if gpu is None:
            return
        is_working = (gpu.utilisation or 0) >= self._thresholds.sharing.busy_utilisation
        left = self._present(self._ours)
        if was_killed and not is_working:
            left |= {pid for pid in self._present(set(self._unknown)) if not owners[pid].is_known}
        if left or (was_killed and not is_working and has_grown(gpu, self._floor)):
            until = math.inf if left & self._ours else now + _LONGEST_DOUBT
            self.card.residue = Residue(frozenset(left), self._floor, until)
        elif (sighting := self.card.see_vacant(owners, now)) and self._thresholds.is_use(sighting):
            since = [self._unknown[pid] for pid in self._present(set(self._unknown))]
            since += [self._began] if has_grown(gpu, self._floor) else []
            self._overlap = max(self._overlap, ended - min(since, default=ended))
            self._last_use = sighting
        else:
            for idle in self._present(set(self._unmeasured)):
                del self._unmeasured[idle]

    def _present(self, pids: set[int]) -> set[int]:
        return pids & {process.pid for process in (self.card.reading and self.card.reading.processes) or []}

    def reason_to_leave(self, now: float) -> Disturbance | None:
        """While it runs. The longer it has run, the more it sits out."""
        patience = max(self._thresholds.sharing.tolerate, _HARMLESS_SHARE * (now - self._began))
        if self._last_use and (self._thresholds.is_timing or self._overlap > patience):
            return self._disturbance(self._last_use, self._overlap)
        return None

    def disturbance(self, has_failed: bool) -> Disturbance | None:
        """After `conclude`."""
        if self.card.is_lost and has_failed:
            return Disturbance(f"the driver stopped answering for {self.card.name}", is_certain=True)
        overlap = max([self._overlap, *self._unmeasured.values()])
        sighting = self._last_use or (self._last_company if self._unmeasured else None)
        if sighting is None or self._ended is None:
            return None
        may_be_the_cause = has_failed and self._ended - sighting.at < self._thresholds.sharing.tolerate
        if self._thresholds.is_timing or may_be_the_cause or overlap > _HARMLESS_SHARE * (self._ended - self._began):
            return self._disturbance(sighting, overlap)
        return None

    def _disturbance(self, sighting: Sighting, overlap: float) -> Disturbance:
        length = f" for {duration(overlap)}" if overlap >= 1 else ""
        cause = f"{sighting.who} used {self.card.name}{length} during the experiment"
        return Disturbance(cause, is_certain=bool(self._ours) or self._saw_colleague)
