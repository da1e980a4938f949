"""A bounded look at a repository's files. Nothing in it is run."""

import os
from collections import deque
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from autosci.engine.project.kinds import ENVIRONMENT_MARKS, is_output
from autosci.engine.project.source_text import decode, is_text
from autosci.engine.text import printable

_MOST_ENTRIES, _MOST_IN_FOLDER, _DEEPEST = 30_000, 600, 7
_LARGEST_FILE = 400_000
_SKIPPED = {"__pycache__", "node_modules", "site-packages", "build", "dist"}
_WORTH_KNOWING = (".py", ".sh", ".yaml", ".yml", ".toml", ".json", ".md", ".rst", ".sbatch", ".slurm", ".lock")


class Repository:
    """Its methods block."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._texts: dict[str, str] = {}

    @cached_property
    def files(self) -> list[str]:
        """Shallow ones first. Links, environments, old output and the insides of data sets are left out."""
        found: list[str] = []
        waiting, seen = deque([""]), 0
        while waiting and seen < _MOST_ENTRIES:
            folder = waiting.popleft()
            entries = self._entries(folder)
            seen += len(entries)
            names = {entry.name for entry in entries}
            is_data = len(entries) == _MOST_IN_FOLDER and not any(name.endswith((".py", ".yaml")) for name in names)
            if folder and (is_data or names & ENVIRONMENT_MARKS):
                continue
            for entry in entries:
                path = folder + entry.name
                if entry.name.startswith(".") or printable(path) != path or "\n" in path:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in _SKIPPED and not is_output(entry.name) and path.count("/") < _DEEPEST:
                        waiting.append(f"{path}/")
                elif entry.is_file(follow_symlinks=False) and _is_worth_knowing(entry.name):
                    found.append(path)
        return found

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        with suppress(OSError), os.scandir(self.root / folder) as entries:
            return sorted(islice(entries, _MOST_IN_FOLDER if folder else _MOST_ENTRIES), key=lambda entry: entry.name)
        return []

    @cached_property
    def _known(self) -> set[str]:
        return set(self.files)

    def find(self, path: str, beside: str = "") -> str | None:
        """The file that a path names, seen from a folder of the repository."""
        whole = os.path.normpath(PurePosixPath(beside, path))
        return whole if whole in self._known else None

    def under(self, folder: str) -> list[str]:
        return [path for path in self.files if folder == "." or path.startswith(f"{folder}/")]

    def text(self, path: str) -> str:
        """Empty for a file that is large, unreadable or not text."""
        if path not in self._texts:
            self._texts[path] = ""
            with suppress(OSError), (self.root / path).open("rb") as file:
                content = file.read(_LARGEST_FILE + 1)
                self._texts[path] = decode(content) if len(content) <= _LARGEST_FILE and is_text(content) else ""
        return self._texts[path]

    @cached_property
    def readmes(self) -> list[str]:
        return [path for path in self.files if "/" not in path and path.lower().startswith("readme")]


def _is_worth_knowing(name: str) -> bool:
    return name.endswith(_WORTH_KNOWING) or name.lower().startswith(("readme", "makefile", "gnumakefile"))


def folder_of(path: str) -> str:
    return str(PurePosixPath(path).parent)
