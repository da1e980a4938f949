"""A supervisor's descendants, read straight from /proc: psutil sweeps all processes, which is slow on a busy server."""
# ruff: noqa: PTH110, PTH208

import os
from contextlib import suppress

_LISTS_CHILDREN = os.path.exists(f"/proc/{os.getpid()}/task/{os.getpid()}/children")
_TICKS = os.sysconf("SC_CLK_TCK")
# Positions in /proc/PID/stat, after the name.
_PARENT, _FAULTS_AND_TIMES, _TIMES = 1, slice(7, 15), slice(11, 15)


def read(path: str) -> bytes:
    """Empty where the process has gone."""
    try:
        file = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        content = b""
        while part := os.read(file, 1 << 14):
            content += part
        return content
    except OSError:
        return b""
    finally:
        os.close(file)


def descendants() -> list[int]:
    """Parents come before their children."""
    by_parent = None if _LISTS_CHILDREN else _by_parent()
    found = [os.getpid()]
    for pid in found:
        found += _children(pid) if by_parent is None else by_parent.pop(pid, [])
    return list(dict.fromkeys(found[1:]))


def signal_descendants(number: int, spared: int | None = None) -> None:
    for pid in descendants():
        if pid != spared:
            with suppress(OSError):
                os.kill(pid, number)


def effort() -> tuple[float, int]:
    """CPU seconds used, and bytes read and written, by all of them."""
    ticks = transferred = 0
    for pid in descendants():
        ticks += sum(map(int, _status(pid)[_TIMES]))
        transferred += sum(map(int, read(f"/proc/{pid}/io").split()[1:4:2]))
    return ticks / _TICKS, transferred


def activity(pids: list[int]) -> list[list[bytes]]:
    """The same as before for as long as these processes only sleep."""
    return [_status(pid)[_FAULTS_AND_TIMES] for pid in pids]


def _status(pid: int) -> list[bytes]:
    return read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _children(pid: int) -> list[int]:
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    return [int(child) for thread in threads for child in read(f"/proc/{pid}/task/{thread}/children").split()]


def _by_parent() -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        if status := _status(pid):
            children.setdefault(int(status[_PARENT]), []).append(pid)
    return children
