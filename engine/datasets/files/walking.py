"""The files of a data folder, within limits."""

import os
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from autosci.engine.datasets.limits import DEEPEST_FOLDER, MOST_FILES
from autosci.engine.errors import UsageError

_NOT_DATA = ("__pycache__", "__MACOSX", "node_modules", "site-packages", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True, slots=True)
class File:
    name: str
    """Its path within the folder."""
    place: str
    size: int
    changed: int = 0

    @property
    def path(self) -> Path:
        return Path(self.place)


@dataclass
class Walk:
    """Links are followed, but no folder is entered twice."""

    withheld: Collection[str] = ()
    """Real paths, which no link may lead into either."""
    most_files: int = MOST_FILES
    files: list[File] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    _entered: set[str] = field(default_factory=set)

    def add(self, path: Path, name: str = "") -> "Walk":
        """A folder's files get names below `name`."""
        waiting = [(os.path.realpath(path), name if name or path.is_dir() else path.name, 0)]
        self._entered.update(str(above) for above in Path(waiting[0][0]).parents)
        while waiting:
            links: list[tuple[str, str, int]] = []
            # Links come last, so that a folder is listed under its own name.
            for place, known_as, depth in waiting:
                if not any(place == one or place.startswith(f"{one}/") for one in self.withheld):
                    self._visit(place, known_as, depth, links)
            waiting = links
        self.files.sort(key=lambda file: file.name)
        return self

    def _visit(self, place: str, name: str, depth: int, links: list[tuple[str, str, int]]) -> None:
        try:
            status = os.stat(place)  # noqa: PTH116 - pathlib is slow by the million
            if stat.S_ISREG(status.st_mode):
                self._found(File(name, place, status.st_size, status.st_mtime_ns))
            elif not stat.S_ISDIR(status.st_mode):
                self.skipped.append((name, "it is a pipe, a socket or a device"))
            elif place in self._entered:
                self.skipped.append((name, "it links to a folder that was already read, or to one above"))
            elif depth > DEEPEST_FOLDER:
                self.skipped.append((name, f"it lies over {DEEPEST_FOLDER} folders deep, which is the limit"))
            else:
                self._entered.add(place)
                for entry in _entries(place):
                    below = f"{name}/{entry.name}" if name else entry.name
                    if entry.is_symlink():
                        links.append((os.path.realpath(entry.path), below, depth + 1))
                    elif entry.path not in self.withheld:
                        self._visit(entry.path, below, depth + 1, links)
        except OSError as error:
            self.skipped.append((name or ".", (error.strerror or "it cannot be opened").lower()))

    def _found(self, file: File) -> None:
        if len(self.files) == self.most_files:
            raise UsageError(f"There are over {self.most_files:,} files, which is the limit. Name a smaller folder.")
        self.files.append(file)


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    if not any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
        yield from (e for e in entries if not e.name.startswith((".", "~$")) and e.name not in _NOT_DATA)
