"""Copies a folder with less work for each file than `copytree`, and by reflink where the file system has that."""

import fcntl
import os
import stat
from pathlib import Path

_FICLONE = 0x40049409
_CHUNK = 1 << 20


def copy_folder(source: Path, destination: Path) -> None:
    """Keeps links, and the modes and times of files.

    No hard links: through one, a write in place would reach every other workspace.
    """
    may_clone, waiting = True, [(str(source), str(destination))]
    while waiting:
        folder, copy = waiting.pop()
        os.mkdir(copy)  # noqa: PTH102
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_symlink():
                    os.symlink(os.readlink(entry), f"{copy}/{entry.name}")  # noqa: PTH115, PTH211
                elif entry.is_dir():
                    waiting.append((entry.path, f"{copy}/{entry.name}"))
                else:
                    may_clone = _copy_file(entry.path, f"{copy}/{entry.name}", may_clone)


def _copy_file(source: str, destination: str, may_clone: bool) -> bool:
    """Tells whether it was cloned."""
    with open(source, "rb", buffering=0) as original, open(destination, "xb", buffering=0) as copy:  # noqa: PTH123
        status = os.fstat(original.fileno())
        try:
            if may_clone:
                fcntl.ioctl(copy, _FICLONE, original.fileno())
        except OSError:
            may_clone = False
        copied = 0
        while not may_clone and copied < status.st_size and (chunk := os.pread(original.fileno(), _CHUNK, copied)):
            copied += copy.write(chunk)
        os.fchmod(copy.fileno(), stat.S_IMODE(status.st_mode))
        os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
    return may_clone
