"""Keeps account of all that this process starts, however it detaches itself."""

import ctypes
import os
import re
import resource
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_LONG_LIVED = 2.0


def adopt_orphans() -> None:
    """From now on a descendant whose parent ends becomes our child, so none can leave the family."""
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def living(spared: Collection[int] = ()) -> list[psutil.Process]:
    """The descendants. Children that have ended are collected, but for those that a Popen will wait for."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, ChildProcessError):
            if process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
            elif (
                process.pid not in spared
                and process.ppid() == os.getpid()
                and not os.waitpid(process.pid, os.WNOHANG)[0]
            ):
                found.append(process)  # its other threads have yet to end
    return found


def left_behind(patience: float = 30.0) -> list[str]:
    """The command lines of descendants that do not end by themselves. They are then killed."""
    deadline = time.monotonic() + patience
    while (left := living()) and time.monotonic() < deadline:
        time.sleep(0.05)
    commands = []
    for process in left:
        with suppress(psutil.Error):
            commands.append(" ".join(process.cmdline()))
            process.kill()
    psutil.wait_procs(left, timeout=patience)
    return commands


def cpu_seconds() -> float:
    """Of all descendants, living or not, since this process began."""
    collected = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = collected.ru_utime + collected.ru_stime
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])  # its own, and that of the children that it has collected
    return total


def peak_megabytes(pid: int) -> float:
    """The kernel's high-water mark of resident memory; 0 for a process that has ended."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024 / 1e6
    return 0.0


class Memory:
    """The largest sum of the high-water marks of the long-lived descendants. Shared pages count in each."""

    def __init__(self) -> None:
        self.megabytes, self.processes = 0.0, 0
        self._first_seen: dict[psutil.Process, float] = {}

    def sample(self, spared: Collection[int] = ()) -> None:
        moment = time.monotonic()
        self._first_seen = {process: self._first_seen.get(process, moment) for process in living(spared)}
        peaks = [peak_megabytes(each.pid) for each, seen in self._first_seen.items() if moment - seen >= _LONG_LIVED]
        self.megabytes, self.processes = max((self.megabytes, self.processes), (sum(peaks), len(peaks)))
