"""Measures a job's memory and processes from its supervisor. RLIMIT_AS would break CUDA.

A short job is never measured, a sleeping one hardly, and a busy one for about 0.5% of a core.
"""

import contextlib
import os
import time
from typing import Any

from autosci.engine.sandbox.supervision.descendants import activity, descendants, read
from autosci.engine.text import size

SHORTEST_PAUSE = 1.0
PAUSE_PER_SECOND_OF_WORK = 200
_LONGEST_IDLE_PAUSE = 15.0


class ProcessLimits:
    def __init__(self, limits: dict[str, Any], moment: float) -> None:
        self._limits = limits
        self._due, self._overdue = moment + SHORTEST_PAUSE, 0.0
        self._pids: list[int] = []
        self._activity: list[list[bytes]] = []
        self.is_idle = False
        """The job did nothing between the last two looks."""

    def exceeded(self, moment: float) -> str | None:
        """What the job did, if that was too much."""
        if moment < self._due:
            return None
        before = time.process_time()
        self.is_idle = moment < self._overdue and activity(self._pids) == self._activity
        if not self.is_idle:
            self._pids, self._overdue = descendants(), moment + _LONGEST_IDLE_PAUSE
            self._activity = activity(self._pids)
            if "memory" in self._limits and (excess := self._too_much(self._pids)):
                return excess
        self._due = moment + max(SHORTEST_PAUSE, (time.process_time() - before) * PAUSE_PER_SECOND_OF_WORK)
        return None

    def _too_much(self, pids: list[int]) -> str | None:
        if len(pids) - self._limits["own_processes"] > self._limits["processes"]:
            return f"it ran more than {self._limits['processes']:,} processes ([sandbox] processes)"
        files = _shared_memory_files(pids) if self._limits["private_shared_memory"] else 0
        # The quick figure counts a shared page for each process. The exact one is slow, and needed only above it.
        if all(_memory(pids, files, exact) > self._limits["memory"] for exact in (False, True)):
            return f"it used more than {size(self._limits['memory'])} of memory ([sandbox] memory)"
        return None


def _memory(pids: list[int], shared_files: int, exact: bool) -> int:
    """Without mapped files, such as a dataset, whose pages the kernel can drop."""
    private = shared = 0
    for pid in pids:
        sizes = _sizes(f"/proc/{pid}/smaps_rollup") if exact else {}
        if b"Pss:" in sizes:
            private += sizes.get(b"Pss_Anon:", sizes[b"Pss:"])
            shared += sizes.get(b"Pss_Shmem:", 0)
        else:
            sizes = _sizes(f"/proc/{pid}/status")
            private += sizes.get(b"RssAnon:", sizes.get(b"VmRSS:", 0))
            shared += sizes.get(b"RssShmem:", 0)
    return private + max(shared, shared_files)


def _sizes(path: str) -> dict[bytes, int]:
    rows = [line.split() for line in read(path).split(b"\n") if line.endswith(b" kB") and not line.startswith(b"Name:")]
    return {row[0]: int(row[1]) * 1024 for row in rows}


def _shared_memory_files(pids: list[int]) -> int:
    """What lies in the job's own /dev/shm, mapped or not."""
    for pid in reversed(pids):
        folder = f"/proc/{pid}/root/dev/shm"
        with contextlib.suppress(OSError):
            if not os.path.samefile(folder, "/dev/shm"):  # noqa: PTH121
                usage = os.statvfs(folder)
                return (usage.f_blocks - usage.f_bfree) * usage.f_frsize
    return 0
