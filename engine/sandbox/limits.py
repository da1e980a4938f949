"""Measures a job's memory, processes and disk from its supervisor. RLIMIT_AS would break CUDA.

A short job is never measured, and a long one for about 1% of a core.
"""

import contextlib
import os
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import psutil

_SHORTEST_PAUSE = 1.0
_PAUSE_PER_SECOND_OF_WORK = 200


class Limits:
    def __init__(self, limits: dict[str, Any]) -> None:
        self._limits = limits
        self._files = 0
        self._due = dict.fromkeys(["processes", "files"], time.monotonic() + _SHORTEST_PAUSE)

    def exceeded(self, log_size: int) -> str | None:
        """What the job did, if that was too much."""
        for kind, due in self._due.items():
            if time.monotonic() >= due:
                if kind == "files":
                    before = time.process_time()
                    self._files = _disk_use(self._limits["folders"])
                else:
                    import psutil

                    before = time.process_time()
                    if excess := self._too_much(psutil.Process().children(recursive=True)):
                        return excess
                pause = max(_SHORTEST_PAUSE, (time.process_time() - before) * _PAUSE_PER_SECOND_OF_WORK)
                self._due[kind] = time.monotonic() + pause
        if self._files + log_size > self._limits["disk"]:
            return f"it used more than {_size(self._limits['disk'])} of disk ([sandbox] disk)"
        return None

    def _too_much(self, processes: "list[psutil.Process]") -> str | None:
        if len(processes) - self._limits["own_processes"] > self._limits["processes"]:
            return f"it ran more than {self._limits['processes']:,} processes ([sandbox] processes)"
        files = _shared_memory_files(processes) if self._limits["private_shared_memory"] else 0
        # The quick figure counts a shared page for each process. The exact one is slow, and needed only above it.
        if all(_memory(processes, files, exact) > self._limits["memory"] for exact in (False, True)):
            return f"it used more than {_size(self._limits['memory'])} of memory ([sandbox] memory)"
        return None


def _memory(processes: "list[psutil.Process]", shared_files: int, exact: bool) -> int:
    """Without mapped files, such as a dataset, whose pages the kernel can drop."""
    import psutil

    private = shared = 0
    for process in processes:
        sizes = _sizes(f"/proc/{process.pid}/smaps_rollup") if exact else {}
        if "Pss" in sizes:
            private += sizes.get("Pss_Anon", sizes["Pss"])
            shared += sizes.get("Pss_Shmem", 0)
        elif "RssAnon" in (sizes := _sizes(f"/proc/{process.pid}/status")):
            private += sizes["RssAnon"]
            shared += sizes["RssShmem"]
        else:
            with contextlib.suppress(psutil.Error):
                private += process.memory_info().rss
    return private + max(shared, shared_files)


def _sizes(path: str) -> dict[str, int]:
    with contextlib.suppress(OSError), open(path, errors="replace") as file:  # noqa: PTH123
        rows = [line.split() for line in file if line.endswith(" kB\n") and not line.startswith("Name:")]
        return {row[0].rstrip(":"): int(row[1]) * 1024 for row in rows}
    return {}


def _shared_memory_files(processes: "list[psutil.Process]") -> int:
    """What lies in the job's own /dev/shm, mapped or not."""
    for process in reversed(processes):
        folder = f"/proc/{process.pid}/root/dev/shm"
        with contextlib.suppress(OSError):
            if not os.path.samefile(folder, "/dev/shm"):  # noqa: PTH121
                usage = os.statvfs(folder)
                return (usage.f_blocks - usage.f_bfree) * usage.f_frsize
    return 0


def _disk_use(folders: list[str]) -> int:
    total, seen, waiting = 0, set(), list(folders)
    while waiting:
        with contextlib.suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    if (status.st_dev, status.st_ino) not in seen:
                        seen.add((status.st_dev, status.st_ino))
                        total += status.st_blocks * 512
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(entry.path)
    return total


def _size(size: int) -> str:
    unit, name = (1 << 30, "GB") if size >= 1 << 30 else (1 << 20, "MB")
    return f"{round(size / unit, 1):g} {name}"
