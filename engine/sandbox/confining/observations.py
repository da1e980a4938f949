"""Looks at the disk, and can note what it saw, so that it is cheap to tell later whether all of that still holds."""
# ruff: noqa: PTH116, PTH120

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

SHORTCUT_PREFIX = "autosci-tmp-"
"""Our own links in /tmp, which come and go with each job, and bear on no other."""

_COARSEST_CLOCK = 2_000_000_000

Stamp = tuple[int, ...] | None


class Observations:
    def __init__(self) -> None:
        self.absent: set[str] = set()
        self.resolved: dict[str, str] = {}
        self.contents: dict[str, Stamp] = {}
        self.listings: dict[str, tuple[Stamp, set[tuple[str, int]]]] = {}
        self._identities: dict[tuple[str, bool], Stamp] = {}

    def conclude(self, ignored: tuple[str, ...]) -> bool:
        """What lies in `ignored` may change. False if something else has changed already."""
        inside = tuple(f"{folder}/" for folder in ignored)
        self.listings = {path: seen for path, seen in self.listings.items() if not f"{path}/".startswith(inside)}
        resolved = {path: end for path, end in self.resolved.items() if not f"{path}/".startswith(inside)}
        for path, end in resolved.items():
            if path != end:
                self._identities[path, True] = _identity(path, True)
            for step in (path, end):
                while (step, False) not in self._identities:
                    self._identities[step, False] = _identity(step, False)
                    step = os.path.dirname(step)
        return all(os.path.realpath(path) == end for path, end in resolved.items())

    def still_hold(self) -> bool:
        return (
            not any(os.access(path, os.F_OK) for path in self.absent)
            and all(_identity(*key) == seen for key, seen in self._identities.items())
            and all(stamp(path) == seen for path, seen in self.contents.items())
            and all(map(self._lists_the_same, self.listings))
        )

    def _lists_the_same(self, folder: str) -> bool:
        then, names = self.listings[folder]
        now = _settled_stamp(folder)
        self.listings[folder] = now, names
        return (now is not None and now == then) or _names(_scan(folder)) == names


_current: ContextVar[Observations | None] = ContextVar("observations", default=None)


@contextmanager
def observing() -> Iterator[Observations]:
    token = _current.set(seen := Observations())
    try:
        yield seen
    finally:
        _current.reset(token)


def entries(folder: Path) -> list[os.DirEntry[str]]:
    if not (seen := _current.get()):
        return _scan(str(folder))
    before, found = _settled_stamp(str(folder)), _scan(str(folder))
    seen.listings.setdefault(str(folder), (before, _names(found)))
    return found


def exists(path: Path) -> bool:
    if not (is_there := os.access(path, os.F_OK)) and (seen := _current.get()):
        seen.absent.add(str(path))
    return is_there


def real(path: Path) -> Path:
    given, seen = str(path), _current.get()
    end = (seen and seen.resolved.get(given)) or os.path.realpath(given)
    if seen:
        seen.resolved[given] = end
    return path if end == given else Path(end)


def about_to_read(file: Path) -> Path:
    if seen := _current.get():
        seen.contents[str(file)] = stamp(str(file))
    return file


def stamp(path: str) -> Stamp:
    """No program can set the time of a change, as it can that of a modification."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_ino, status.st_mode, status.st_size


def _settled_stamp(folder: str) -> Stamp:
    """None where the next change could fall within the same tick of the file system's clock."""
    with suppress(OSError):
        status = os.stat(folder)
        if status.st_ctime_ns < time.time_ns() - _COARSEST_CLOCK:
            return status.st_ctime_ns, status.st_ino
    return None


def _identity(path: str, follow_links: bool) -> Stamp:
    try:
        status = os.stat(path, follow_symlinks=follow_links)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_mode


def _scan(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except OSError:
        return []


def _names(found: list[os.DirEntry[str]]) -> set[tuple[str, int]]:
    return {(entry.name, entry.inode()) for entry in found if not entry.name.startswith(SHORTCUT_PREFIX)}
