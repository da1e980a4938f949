"""A folder with one node's files, made from the run's base copy."""

import filecmp
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from autosci.engine.files import remove_folder
from autosci.engine.project.kinds import is_source
from autosci.engine.project.workspaces.copying import copy_folder
from autosci.engine.project.workspaces.layers import Layers, work_folder
from autosci.engine.text import storable

_LARGEST_CONTEXT_FILE = 40_000
_CONTEXT_FILES = 8
_NEVER_LISTED = ("__pycache__", ".git")
_FEW_FILES, _FEW_BYTES = 40, 4_000_000


def create_workspace(base: Path, workspace: Path, changes: Mapping[str, bytes | None], overlay: bool = False) -> None:
    """With `overlay` it holds only the changes, and a sandbox must mount it over the base."""
    try:
        workspace.parent.mkdir(parents=True)
    except FileExistsError:
        remove_folder(workspace)
        remove_folder(work_folder(workspace))
    if overlay:
        work_folder(workspace).mkdir()
        workspace.mkdir()
    else:
        copy_folder(base, workspace)
    layers = Layers(workspace, base if overlay else None)
    for path in (path for path, content in changes.items() if content is None):
        layers.remove(path)
    for path, content in changes.items():
        if content is not None:
            original = layers.find(path)
            mode = original.stat().st_mode if original and original.exists() else None
            (file := layers.make_way(path)).write_bytes(content)
            if mode is not None:
                file.chmod(mode)


def is_quick_to_copy(base: Path) -> bool:
    """Quicker than an overlay is to mount. It looks at a bounded number of files."""
    count, size, waiting = 0, 0, [str(base)]
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                count, size = count + 1, size + entry.stat(follow_symlinks=False).st_size
                if count > _FEW_FILES or size > _FEW_BYTES:
                    return False
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return True


def files_in(folder: Path) -> Iterator[str]:
    """The paths of the regular files below a folder, if they can be written as text. Links are not followed."""
    return (path for path in _regular_files(folder) if storable(path) == path)


def _regular_files(folder: Path, links_too: bool = False) -> Iterator[str]:
    """Shallow first. It stays with strings, since a `Path` for each file costs more than the walk."""
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        try:
            with os.scandir(f"{folder}/{prefix}") as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            is_cache = entry.name in _NEVER_LISTED and entry.is_dir()
            if not is_cache and (entry.is_file(follow_symlinks=False) or (links_too and entry.is_symlink())):
                yield prefix + entry.name
        folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        waiting += [f"{prefix}{name}/" for name in reversed(folders) if name not in _NEVER_LISTED]


def touched_files(base: Path, workspace: Path, changes: Mapping[str, bytes | None]) -> list[str]:
    """The project's files that a command has changed or removed in its workspace."""
    layers = Layers.of(base, workspace)
    written = (path for path in _restamped(base, layers) if path not in changes)
    return [storable(path) for path in written if not _has_same_content(base / path, layers.find(path))]


def written_files(base: Path, workspace: Path) -> list[str]:
    """The project's files that were written to or removed, even if what they hold is the same as before."""
    return [storable(path) for path in _restamped(base, Layers.of(base, workspace))]


def _restamped(base: Path, layers: Layers) -> list[str]:
    suspects = _regular_files(base, links_too=True) if layers.lower is None else _files_at(base, layers.covered())
    return sorted((path for path in suspects if _stamp(base / path) != _stamp(layers.find(path))), key=shallow_first)


def shallow_first(path: str) -> tuple[list[str], str]:
    """The order of `files_in`."""
    *folders, name = path.split("/")
    return folders, name


def _files_at(base: Path, paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        mode = (base / path).lstat().st_mode
        if stat.S_ISDIR(mode):
            yield from (Path(path, inner).as_posix() for inner in _regular_files(base / path, links_too=True))
        elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            yield path


def _stamp(file: Path | None) -> tuple[int, int] | Path | None:
    """Linked data is known by where the link leads, so that putting other data in its place shows."""
    try:
        status = file and file.lstat()
        if file and status and stat.S_ISLNK(status.st_mode):
            return file.readlink()
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if status else None


def _has_same_content(original: Path, copy: Path | None) -> bool:
    try:
        return copy is not None and filecmp.cmp(original, copy)
    except OSError:
        return False


def passes_through_link(base: Path, path: str) -> bool:
    """Whether writing this path in a workspace would follow a link out of it."""
    return any((base / part).is_symlink() for part in (Path(path), *Path(path).parents[:-1]))


def context_files(base: Path, protected: list[str], mentions: str) -> dict[str, bytes]:
    """The protected source files that the editable ones or the command name, the README, and TASK.md."""
    words = set("".join(letter if letter.isalnum() or letter == "_" else " " for letter in mentions).split())
    named = [path for path in protected if is_source(path) and Path(path).stem in words]
    named += [path for path in protected if path.lower() in ("readme.md", "task.md")]
    copied = [path for path in named if (base / path).is_file() and not (base / path).is_symlink()]
    small = [path for path in copied if (base / path).stat().st_size <= _LARGEST_CONTEXT_FILE]
    return {path: (base / path).read_bytes() for path in small[:_CONTEXT_FILES]}
