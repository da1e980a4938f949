"""Which code an engine runs, and which code is installed now."""

import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import autosci.engine
import autosci.store

_PACKAGES = [Path(package.__path__[0]) for package in (autosci.engine, autosci.store)]
_SUFFIXES = (".py", ".sql", ".md", ".css")
_LOOK_AGAIN = 5.0


class Build(NamedTuple):
    version: str
    store_format: int
    stamp: int
    """Of the files' names, sizes and times, which are quick to get."""
    digest: int
    """Of their contents."""

    def is_same_as(self, other: "Build") -> bool:
        return (self.version, self.digest) == (other.version, other.digest)

    def is_older_than(self, other: "Build") -> bool:
        return self.store_format < other.store_format or _precedes(self.version, other.version)


def installed_build(likely: Build | None = None) -> Build:
    """What a new engine would run. The files are not read if they look like those of `likely`."""
    from importlib.metadata import PackageNotFoundError, version

    files = [file for package in _PACKAGES for file in _files_in(package)]
    stamp = 0
    for file in files:
        with suppress(OSError):  # an upgrade may be under way
            status = file.stat()
            stamp = zlib.crc32(os.fsencode(f"{file.path} {status.st_size} {status.st_mtime_ns}"), stamp)
    try:
        number = version("autosci-tui")
    except PackageNotFoundError:
        number = "0"
    digest = likely.digest if likely and likely.stamp == stamp else _digest(files)
    return Build(number, sum(bool(re.fullmatch(r"\d+_.*\.sql", file.name)) for file in files), stamp, digest)


def recently_installed_build(likely: Build) -> Build:
    """For a client that asks with every request."""
    return _build_during(int(time.monotonic() / _LOOK_AGAIN), likely)


@lru_cache(maxsize=4)
def _build_during(period: int, likely: Build) -> Build:
    return installed_build(likely)


def _precedes(version: str, other: str) -> bool:
    from packaging.version import InvalidVersion, Version

    try:
        return Version(Version(version).public) < Version(Version(other).public)
    except InvalidVersion:  # from a damaged claim
        return False


def _files_in(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith((".", "__pycache__")):
                continue
            if entry.name.endswith(_SUFFIXES):
                yield entry
            elif entry.is_dir():
                yield from _files_in(entry.path)


def _digest(files: list[os.DirEntry[str]]) -> int:
    digest = 0
    for file in files:
        with suppress(OSError):
            digest = zlib.crc32(os.fsencode(file.name) + Path(file.path).read_bytes(), digest)
    return digest
