"""A folder with one node's files, made from the run's base copy."""

import filecmp
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from autosci.engine.project.globs import Globs
from autosci.engine.project.kinds import is_source
from autosci.engine.text import storable
from autosci.store.records import Settings

_LARGEST_CONTEXT_FILE = 40_000
_CONTEXT_FILES = 8
_DATA_FOLDERS = ("data", "dataset", "datasets")
_MOST_KEPT_BYTES = 1_000_000_000


def create_workspace(base: Path, workspace: Path, changes: Mapping[str, bytes | None]) -> None:
    remove_folder(workspace)
    # Real copies: through a hard link, a write in place would reach every other workspace.
    shutil.copytree(base, workspace, symlinks=True)
    for path, content in changes.items():
        file = workspace / path
        mode = file.stat().st_mode if file.exists() else None
        file.unlink(missing_ok=True)
        if content is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            if mode is not None:
                file.chmod(mode)


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # the command left a read-only folder behind
        for parent, names, _ in os.walk(folder):
            for inner in (Path(parent, name) for name in names):
                with suppress(OSError):
                    if not inner.is_symlink():
                        inner.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def files_in(folder: Path) -> Iterator[str]:
    """The paths of the regular files below a folder, if they can be written as text. Links are not followed."""
    return (path for path in _regular_files(folder) if storable(path) == path)


def _regular_files(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in ("__pycache__", ".git"))
        for file in (Path(parent, name) for name in sorted(names)):
            if stat.S_ISREG(file.lstat().st_mode):
                yield file.relative_to(folder).as_posix()


def touched_files(base: Path, workspace: Path, changes: Mapping[str, bytes | None]) -> list[str]:
    """The project's files that a command has changed or removed in its workspace."""
    written = (path for path in _restamped(base, workspace) if path not in changes)
    return [storable(path) for path in written if not _has_same_content(base / path, workspace / path)]


def written_files(base: Path, workspace: Path) -> list[str]:
    """The project's files that were written to or removed, even if what they hold is the same as before."""
    return [storable(path) for path in _restamped(base, workspace)]


def keep_downloads(base: Path, workspace: Path, settings: Settings) -> list[str]:
    """Adds what the baseline put into a data folder to the base copy. Later executions have no network to fetch it."""
    others = [Globs(patterns) for patterns in (settings.outputs, settings.hidden, settings.exclude, settings.edit)]
    folders = [name for name in _DATA_FOLDERS if not (workspace / name).is_symlink()]
    paths = [f"{name}/{path}" for name in folders for path in files_in(workspace / name)]
    new = [path for path in paths if not os.path.lexists(base / path) and not any(g.match(path) for g in others)]
    if sum((workspace / path).stat().st_size for path in new) > _MOST_KEPT_BYTES:
        return []  # every workspace would get a copy
    for path in (path for path in new if not passes_through_link(base, path)):
        (base / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(workspace / path, base / path)
    return new


def _restamped(base: Path, workspace: Path) -> Iterator[str]:
    return (path for path in _regular_files(base) if _stamp(base / path) != _stamp(workspace / path))


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _has_same_content(original: Path, copy: Path) -> bool:
    try:
        return filecmp.cmp(original, copy)
    except OSError:
        return False


def passes_through_link(base: Path, path: str) -> bool:
    """Whether writing this path in a workspace would follow a link out of it."""
    return any((base / part).is_symlink() for part in (Path(path), *Path(path).parents[:-1]))


def context_files(base: Path, protected: list[str], mentions: str) -> dict[str, bytes]:
    """The protected source files that the editable ones or the command name, and the README."""
    words = set("".join(letter if letter.isalnum() or letter == "_" else " " for letter in mentions).split())
    named = [path for path in protected if is_source(path) and Path(path).stem in words]
    named += [path for path in protected if path.lower() == "readme.md"]
    copied = [path for path in named if (base / path).is_file() and not (base / path).is_symlink()]
    small = [path for path in copied if (base / path).stat().st_size <= _LARGEST_CONTEXT_FILE]
    return {path: (base / path).read_bytes() for path in small[:_CONTEXT_FILES]}
