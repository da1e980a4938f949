"""Writing, measuring and removing what is on the disk. All of it blocks."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def partial_beside(file: Path) -> Path:
    """A hidden name for what is to become the file."""
    return file.parent / f".autosci-{secrets.token_hex(6)}.part"


@contextmanager
def replacing(file: Path, mode: int = 0o666, sync: bool = False) -> Iterator[BinaryIO]:
    """The file gets all that is written, or stays as it was. With `sync`, that holds through a power cut."""
    partial = partial_beside(file)
    stream = os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb")
    try:
        with stream:
            yield stream
            if sync:
                stream.flush()
                os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def remove_folder(folder: Path) -> None:
    """As far as it can, read-only folders included. Links are not followed."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists() and not folder.is_symlink():
        _make_writable(folder)
        for parent, names, _ in os.walk(folder):
            for name in names:
                _make_writable(Path(parent, name))
        shutil.rmtree(folder, ignore_errors=True)


def _make_writable(folder: Path) -> None:
    with suppress(OSError):
        if not folder.is_symlink():
            folder.chmod(stat.S_IRWXU)


def size_of(folder: Path, but: Path | None = None) -> int:
    """Bytes on disk. Links are not followed."""
    total, waiting, spared = 0, [str(folder)], str(but)
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.path != spared:
                        total += entry.stat(follow_symlinks=False).st_blocks * 512
                        waiting += [entry.path] if entry.is_dir(follow_symlinks=False) else []
    return total
