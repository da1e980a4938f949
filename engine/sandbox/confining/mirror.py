"""A cheap private view of a folder: folders of its own, whose entries link to the real ones.

A job can add files and take locks there, and the real folder stays read-only. It needs no mounts.
"""

import os
import shutil
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from autosci.engine.sandbox.confining.access import Rules
from autosci.engine.sandbox.confining.observations import about_to_read, entries, real

_MOST_AT_TOP = 2000
_LARGEST_COPY = 16_000
_MOST_COPIES = 32


def mirror(source: Path, view: Path, rules: Rules, budget: int, descend: Callable[[Path], bool]) -> None:
    """Goes down, level by level, into the folders that `descend` accepts, until `budget` entries are made.

    What the view holds already is kept.
    """
    view.mkdir(parents=True, exist_ok=True)
    top = entries(real(source))
    if len(top) > _MOST_AT_TOP:
        top = sorted(top, key=modified, reverse=True)[:_MOST_AT_TOP]
    copies = 0
    waiting = deque([(top, view)])
    while waiting:
        found, folder = waiting.popleft()
        for entry in found:
            path, private = real(Path(entry)) if entry.is_symlink() else Path(entry), folder / entry.name
            is_withheld = rules.access(path) == "none"
            if entry.name.endswith((".lock", ".locks")) or (is_withheld and path not in rules.above_allowed):
                continue
            with suppress(OSError):  # it has gone, or the view has it already
                is_writable = rules.access(path) == "write" and path not in rules.above_withheld
                if entry.is_dir(follow_symlinks=False) and not is_writable and descend(path):
                    inside = entries(path)
                    if len(inside) <= budget or is_withheld or private.is_dir():
                        if not private.is_symlink():
                            private.mkdir(exist_ok=True)
                            budget -= len(inside)
                            waiting.append((inside, private))
                        continue
                if copies < _MOST_COPIES and not is_writable and _is_small_file(entry):
                    copies += 1
                    copy_new(path, private)  # so that a tool can rewrite its settings
                else:
                    private.symlink_to(path)


def modified(entry: os.DirEntry[str]) -> float:
    try:
        return entry.stat(follow_symlinks=False).st_mtime
    except OSError:
        return 0.0


def copy_new(source: Path, destination: Path) -> None:
    if not os.path.lexists(destination):  # or the copy might go through a link
        shutil.copy2(about_to_read(source), destination, follow_symlinks=False)


def _is_small_file(entry: os.DirEntry[str]) -> bool:
    return entry.is_file(follow_symlinks=False) and entry.stat().st_size <= _LARGEST_COPY
