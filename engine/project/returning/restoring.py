"""Writes one version of a project into a folder of the user's. All of it blocks."""

import filecmp
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.files import partial_beside
from autosci.engine.project.workspaces.harvest import entries_below
from autosci.engine.text import counted, one_line, storable

_NAMED = 5


@dataclass(frozen=True)
class Entry:
    """A file or a link to copy, new content for it, or both: the content then gets the file's mode."""

    original: Path | None = None
    content: bytes | None = None


def entries_of(*folders: Path) -> dict[str, Entry]:
    return {path: Entry(folder / path) for folder in folders for path, _ in entries_below(folder)}


def with_files(entries: Mapping[str, Entry], files: Mapping[str, bytes | None]) -> dict[str, Entry]:
    """None removes a file."""
    own = {path: Entry(entries.get(path, Entry()).original, content) for path, content in files.items()}
    return {path: entry for path, entry in {**entries, **own}.items() if files.get(path, b"") is not None}


def empty_folders(folder: Path) -> list[str]:
    """A script may count on them."""
    return [os.path.relpath(parent, folder) for parent, folders, names in os.walk(folder) if not folders and not names]


def write_into(folder: Path, entries: Mapping[str, Entry], folders: list[str], force: bool) -> None:
    """Writes nothing if anything is in the way. Files that are there already, and the same, are not."""
    shown = storable(str(folder))
    try:
        if os.path.lexists(folder) and not folder.is_dir():
            raise UsageError(f"{shown} is not a folder. Give a new folder's name.")
        wanted = {path: entry for path, entry in entries.items() if not _is_there(folder / path, entry)}
        _check_way(folder, [*wanted], force)
        for path in (path for path in folders if not _obstacle_above(folder, path)):
            if not os.path.lexists(folder / path):
                (folder / path).mkdir(parents=True)
        for path, entry in wanted.items():
            _write(folder / path, entry)
    except OSError as error:
        raise AutosciError(f"Cannot write {storable(str(error.filename or shown))}: {error.strerror}.") from error


def _check_way(folder: Path, paths: list[str], force: bool) -> None:
    for path in paths:
        is_folder = (folder / path).is_dir() and not (folder / path).is_symlink()
        if obstacle := _obstacle_above(folder, path) or (path if is_folder else None):
            kind = "a folder" if obstacle == path else "a link or a file"
            raise UsageError(f"Nothing was written: {storable(str(folder / obstacle))} is {kind}, and is in the way.")
    if not force and (taken := sorted(path for path in paths if os.path.lexists(folder / path))):
        names = one_line(storable(", ".join(taken[:_NAMED])), 300) + (", …" if len(taken) > _NAMED else "")
        raise UsageError(
            f"Nothing was written: {storable(str(folder))} holds other versions of {counted(len(taken), 'file')} "
            f"({names}). Give another folder, or add --force to replace them."
        )


def _obstacle_above(folder: Path, path: str) -> str | None:
    """To write through a link would change files elsewhere."""
    for parent in reversed(Path(path).parents[:-1]):
        if (folder / parent).is_symlink() or ((folder / parent).exists() and not (folder / parent).is_dir()):
            return str(parent)
    return None


def _is_there(place: Path, entry: Entry) -> bool:
    if entry.original and entry.content is None and entry.original.is_symlink():
        is_same_link = place.is_symlink() and place.readlink() == entry.original.readlink()
        return is_same_link or (place.exists() and entry.original.exists() and place.samefile(entry.original))
    if place.is_symlink() or not place.is_file():
        return False
    if entry.content is not None:
        return place.stat().st_size == len(entry.content) and place.read_bytes() == entry.content
    return entry.original is not None and filecmp.cmp(place, entry.original, shallow=False)


def _write(place: Path, entry: Entry) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_beside(place)
    try:
        if entry.content is not None:
            partial.write_bytes(entry.content)
            if entry.original and entry.original.is_file():
                shutil.copymode(entry.original, partial)
        elif entry.original:
            shutil.copy2(entry.original, partial, follow_symlinks=False)
        partial.replace(place)
    finally:
        partial.unlink(missing_ok=True)
