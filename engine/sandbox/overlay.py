"""A workspace that holds only what differs from the base copy, and is mounted over it within the sandbox."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Kind = Literal["folder", "file", "link to a folder", "link"]


@dataclass(frozen=True)
class Overlay:
    lower: Path
    work: Path
    """An empty folder for the kernel, on the workspace's disk."""
    veto: Path
    """A file to create if the job fails at something that only an overlay refuses."""


class WorkspaceView:
    """A workspace as a job will find it at its start."""

    def __init__(self, root: Path, overlay: Overlay | None) -> None:
        self.root = root
        self._layers = [overlay.lower, root] if overlay else [root]
        self._listed: dict[Path, dict[str, Kind]] = {}

    def listing(self, folder: Path) -> dict[str, Kind]:
        """`folder` is relative."""
        if folder not in self._listed:
            found: dict[str, Kind | None] = {}
            for layer in self._layers:
                with suppress(OSError), os.scandir(layer / folder) as entries:
                    found |= {entry.name: _kind(entry) for entry in entries}
            self._listed[folder] = {name: kind for name, kind in found.items() if kind}
        return self._listed[folder]

    def lists_the_same_as(self, other: "WorkspaceView") -> bool:
        """In the folders that the other was asked about."""
        return all(self.listing(folder) == listing for folder, listing in other._listed.items())


def _kind(entry: os.DirEntry[str]) -> Kind | None:
    if entry.is_symlink():
        return "link to a folder" if os.path.isdir(entry) else "link"  # noqa: PTH112  # `is_dir` raises on a loop
    return "file" if entry.is_file() else "folder" if entry.is_dir() else None  # a device marks a removal
