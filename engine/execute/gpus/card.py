"""What other people have lately been doing on one card, and whether we may take it."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autosci.engine.execute.gpus.owners import Owner
from autosci.store.records import Gpu, GpuProcess, Sharing

TRAILING = 2.0
"""Utilisation is a mean over up to a second, so it outlasts the process that caused it."""
SLACK = 128 << 20
"""The driver's own use of memory varies by less, and a CUDA context takes more."""

_REMEMBERED = 3600


@dataclass(frozen=True)
class Sighting:
    """The part of one reading that was not ours."""

    at: float
    utilisation: int
    memory: float
    """Percent of the card's."""
    users: Sequence[str]
    """One for each process."""

    @property
    def who(self) -> str:
        return " and ".join(sorted(set(self.users))) or "another process"


@dataclass(frozen=True)
class Thresholds:
    sharing: Sharing
    is_timing: bool
    quiet: float

    def is_use(self, sighting: Sighting) -> bool:
        wants_it_alone = self.is_timing and self.sharing.busy_memory is None
        return (
            sighting.utilisation >= self.sharing.busy_utilisation
            or sighting.memory >= self.sharing.memory_threshold
            or (wants_it_alone and bool(sighting.users))
        )


@dataclass(frozen=True)
class Residue:
    """What an experiment that has ended still holds."""

    pids: frozenset[int]
    floor: int | None
    """The unlisted memory before it began."""
    until: float
    """What may as well be a desktop's or a notebook's must not block the card for ever."""

    def is_on(self, gpu: Gpu, now: float) -> bool:
        return now < self.until and (
            any(process.pid in self.pids for process in gpu.processes or []) or has_grown(gpu, self.floor)
        )


class Card:
    def __init__(self, uuid: str) -> None:
        self.uuid = uuid
        self.reading: Gpu | None = None
        self.name = uuid[:16]
        self.is_lost = False
        self.residue: Residue | None = None
        self.left_at = self.looked_at = -float("inf")
        """When our last experiment left it, and when its utilisation was last free of ours."""
        self._sightings: deque[Sighting] = deque(maxlen=_REMEMBERED)
        self._strangers: dict[int, float] = {}
        """Since when we have watched each."""

    def read(self, gpu: Gpu | None, now: float) -> None:
        is_slice = self.uuid.startswith("MIG-")  # which some drivers will not describe at all
        self.reading, self.is_lost = gpu, gpu is None and not is_slice
        if gpu and not is_slice:
            self.name = f"GPU {gpu.index}"
        if gpu and self.residue and not self.residue.is_on(gpu, now):
            self.residue = None

    def see_vacant(self, owners: Mapping[int, Owner], now: float) -> Sighting | None:
        """For a reading with no experiment of ours on the card."""
        if (gpu := self.reading) is None or self.residue:
            return None
        processes = gpu.processes or []
        memory = listed_memory(processes) if gpu.memory_used is None else gpu.memory_used
        utilisation = utilisation_of(processes) or 0
        if now - self.left_at >= TRAILING:
            self.looked_at = now
            # A card without persistence mode can report full load while nothing is on it.
            is_empty = not processes and gpu.memory_used is not None and memory < SLACK
            utilisation = 0 if is_empty else max(utilisation, gpu.utilisation or 0)
        return self.see(processes, owners, utilisation, memory, now)

    def see(
        self, strangers: Sequence[GpuProcess], owners: Mapping[int, Owner], utilisation: int, memory: int, now: float
    ) -> Sighting:
        self._strangers = {process.pid: self._strangers.get(process.pid, now) for process in strangers}
        total, users = self.reading and self.reading.memory_total, [owners[pid].name for pid in self._strangers]
        sighting = Sighting(now, utilisation, 100 * memory / total if total else 0, users)
        self._sightings.append(sighting)
        return sighting

    def forget_strangers(self) -> None:
        """After a time without readings, an idle process has to prove itself anew."""
        self._strangers = {}

    @property
    def has_strangers(self) -> bool:
        return bool(self._strangers)

    def obstacle(self, thresholds: Thresholds, now: float) -> str | None:
        """Why we may not take it. The words stay the same for as long as the cause does."""
        if self.is_lost:
            return f"the driver does not answer for {self.name}"
        if self.residue:
            return f"{self.name} is withheld, since memory of an ended experiment was not freed"
        for sighting in reversed(self._sightings):
            if now - sighting.at > thresholds.quiet:
                break
            if thresholds.is_use(sighting):
                alone = " (a timing metric needs it alone)" if thresholds.is_timing else ""
                return f"{sighting.who} is using {self.name}{alone}"
        # One reading cannot tell an idle notebook from a job between two steps.
        if any(now - since <= thresholds.sharing.quiet for since in self._strangers.values()):
            return f"watching whether {self._sightings[-1].who} is using {self.name}"
        return None


def listed_memory(processes: Sequence[GpuProcess]) -> int:
    return sum(process.memory or 0 for process in processes)


def utilisation_of(processes: Sequence[GpuProcess]) -> int | None:
    known = [process.utilisation for process in processes if process.utilisation is not None]
    return sum(known) if len(known) == len(processes) else None


def unlisted_memory(gpu: Gpu) -> int | None:
    """What belongs to no process that the driver shows us."""
    if gpu.memory_used is None or any(process.memory is None for process in gpu.processes or []):
        return None
    return max(0, gpu.memory_used - listed_memory(gpu.processes or []))


def has_grown(gpu: Gpu, floor: int | None) -> bool:
    unlisted = unlisted_memory(gpu)
    return floor is not None and unlisted is not None and unlisted > floor + SLACK
