"""Measures a job's files from its supervisor.

Adding up files is slow, so it is rare. Asking for the disk's free space is quick, and tells when it cannot wait.
"""

import os
import time
from contextlib import suppress

from autosci.engine.sandbox.supervision.limits import PAUSE_PER_SECOND_OF_WORK, SHORTEST_PAUSE

_RESERVE, _MOST_RESERVED_SHARE = 256 << 20, 0.1
"""What is kept free for the store, and for everybody else."""
_FASTEST_WRITER = 4 << 30
_SHORTEST_LOOK = 0.02
_URGENT_PAUSE_PER_SECOND_OF_WORK = 4
_IDLE_PAUSE = 30.0
_ALL_BUT_FULL = 4 << 20
_MOST_ENTRIES_AT_END = 200
_PLENTY = 1 << 62


class DiskMeter:
    def __init__(self, folders: list[str], moment: float) -> None:
        self._folders = folders
        self.files = 0
        self.is_growing = False
        self.free_at_start, self._reserve = self._space()
        self._free = self.free_at_start
        self._taken = 0
        """From the disk, by anyone, since the files were added up."""
        self._looked = self._measured = moment
        self._cost = 0.0
        self.next_look = moment + self._pause(_PLENTY, 0.0)

    @property
    def is_low(self) -> bool:
        return self._free < self._reserve

    def is_full(self) -> bool:
        return self._space()[0] < _ALL_BUT_FULL

    def look(self, moment: float, allowed: int | None, is_idle: bool) -> None:
        """Brings `files` up to date if that is due, or if they could have grown beyond what is `allowed`."""
        free = self._space()[0]
        taken, since = max(0, self._free - free), moment - self._measured
        rate = taken / max(_SHORTEST_LOOK, moment - self._looked)
        self._free, self._looked, self._taken = free, moment, self._taken + taken
        room = _PLENTY if allowed is None else allowed - self.files
        is_urgent = self._taken > room or (self.is_low and self._taken > 0)
        usual = max(_IDLE_PAUSE if is_idle else SHORTEST_PAUSE, self._cost * PAUSE_PER_SECOND_OF_WORK)
        if since >= (self._cost * _URGENT_PAUSE_PER_SECOND_OF_WORK if is_urgent else usual):
            before, earlier = time.process_time(), self.files
            self.files, self._taken = _disk_use(self._folders), 0
            self.is_growing, room = self.files > earlier, room - (self.files - earlier)
            self._cost, self._measured = time.process_time() - before, time.monotonic()
        self.next_look = moment + self._pause(room - self._taken, rate)

    def look_at_the_end(self) -> None:
        """So that a short job has a figure too. It must not cost more for a larger project."""
        self.files = max(self.files, _disk_use(self._folders[:1], _MOST_ENTRIES_AT_END))

    def _pause(self, room: int, rate: float) -> float:
        until_full = max(self._free - self._reserve, self._reserve) / _FASTEST_WRITER
        until_over = room / rate / 2 if rate else until_full
        return max(_SHORTEST_LOOK, min(until_full, until_over))

    def _space(self) -> tuple[int, int]:
        """What is free, and what should stay so."""
        try:
            disk = os.statvfs(self._folders[0])
        except OSError:
            return _PLENTY, 0
        if not disk.f_blocks:  # it does not say
            return _PLENTY, 0
        return disk.f_bavail * disk.f_frsize, min(_RESERVE, int(disk.f_blocks * disk.f_frsize * _MOST_RESERVED_SHARE))


def _disk_use(folders: list[str], most_entries: int = _PLENTY) -> int:
    total, seen, waiting = 0, set[tuple[int, int]](), list(folders)
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                try:
                    status = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                if len(seen) >= most_entries:
                    return total
                if (status.st_dev, status.st_ino) not in seen:
                    seen.add((status.st_dev, status.st_ino))
                    total += status.st_blocks * 512
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
    return total
