"""Finds and opens files in a workspace, where a command may have put anything. All of it blocks."""

import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from autosci.engine.execute.metrics.files.rows import Unreadable

_MOST_ENTRIES = 200_000
_NEVER_SEARCHED = frozenset({".git", "__pycache__", ".venv", "node_modules", "site-packages"})
_LEADS_OUT = "is a link that leads out of the workspace"


@dataclass(frozen=True)
class Place:
    """Where a command runs."""

    workspace: Path
    """A full copy, or an overlay's upper layer. Either way, all that the command wrote is here."""
    base: Path | None = None
    """What the workspace was made from."""
    scratch: Path | None = None
    """Its private home and temporary folders."""


@dataclass
class Found:
    files: dict[str, os.stat_result]
    obstacles: list[str]
    """Why something that the glob names is not read."""


def find(root: Path, glob: str) -> Found:
    """`**` does not follow links, and nothing follows one that leads out. Each file is given once."""
    found, real_root = Found({}, []), os.path.realpath(root)
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    parts += ["*"] if parts[-1:] == ["**"] else []
    waiting, left, inodes = deque([("", 0)] if parts else []), _MOST_ENTRIES, set()
    while waiting:
        folder, index = waiting.popleft()
        part = parts[index]
        if part == "**":
            waiting.append((folder, index + 1))
        for entry in _entries(f"{real_root}/{folder}"):
            if (left := left - 1) < 0:
                found.obstacles.append(f"the search ended after {_MOST_ENTRIES:,} names. Give a narrower glob")
                return found
            path = folder + entry.name
            with suppress(OSError):
                if part == "**":
                    if entry.is_dir(follow_symlinks=False) and entry.name not in _NEVER_SEARCHED:
                        waiting.append((f"{path}/", index))
                elif entry.name != part and not fnmatchcase(entry.name, part):
                    continue
                elif entry.is_symlink() and not is_within(os.path.realpath(entry), real_root):
                    found.obstacles.append(f"{path} {_LEADS_OUT}")
                elif index + 1 < len(parts):
                    waiting += [(f"{path}/", index + 1)] if entry.is_dir() else []
                elif stat.S_ISDIR((status := entry.stat()).st_mode):
                    found.obstacles.append(f"{path} is a folder. Name the files in it")
                elif not stat.S_ISREG(status.st_mode):
                    found.obstacles.append(f"{path} is not a regular file")
                elif not status.st_ino or status.st_ino not in inodes:
                    inodes.add(status.st_ino)
                    found.files[path] = status
    return found


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    """Links come last, so that a file is known by its own path and not by one through `latest`."""
    links = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                links.append(entry)
            else:
                yield entry
    yield from links


def is_within(real_path: str, real_root: str) -> bool:
    return f"{real_path}/".startswith(f"{real_root}/")


@contextmanager
def opened(root: Path, path: str) -> Iterator[int]:
    """Checks what was really reached before it is opened, since the command may swap it at any time."""
    descriptors: list[int] = []
    try:
        descriptors.append(handle := os.open(root / path, os.O_PATH))
        if not is_within(str(Path(f"/proc/self/fd/{handle}").readlink()), os.path.realpath(root)):
            raise Unreadable(_LEADS_OUT)
        if not stat.S_ISREG(os.fstat(handle).st_mode):
            raise Unreadable("is not a regular file")
        descriptors.append(os.open(f"/proc/self/fd/{handle}", os.O_RDONLY | os.O_NONBLOCK))
        yield descriptors[-1]
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from error
    finally:
        for descriptor in descriptors:
            os.close(descriptor)
