"""Takes files that a command has written out of its workspace. All of it blocks, and none of it follows a link."""

import errno
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from autosci.engine.project.globs import Globs
from autosci.engine.project.workspaces.layers import Layers


def written(base: Path, workspace: Path, wanted: Globs, ours: Collection[str]) -> tuple[list[str], dict[str, str]]:
    """The wanted files that the command wrote, and its links to them, each with its target's path.

    A wanted link brings along what it points to, if the command wrote that too. `ours` were put there by the engine.
    """
    files, links = set[str](), dict[str, str]()
    root = os.path.realpath(workspace)
    for path, status in entries_below(workspace):
        if path in ours:
            continue
        if stat.S_ISREG(status.st_mode) and not _is_as_in_base(base / path, status):
            files.add(path)
        elif stat.S_ISLNK(status.st_mode) and (target := os.path.realpath(workspace / path)).startswith(f"{root}/"):
            links[path] = target.removeprefix(f"{root}/")
    taken, leading = set(filter(wanted.match, files)), dict[str, str]()
    for link, target in links.items():
        if wanted.match(link) or wanted.lead_into(link):
            behind = (path for path in files if f"{path}/".startswith(f"{target}/"))
            if reached := [path for path in behind if wanted.match(link + path.removeprefix(target))]:
                taken.update(reached)
                leading[link] = target
    return sorted(taken), leading


def move(source: Path, files: Collection[str], links: dict[str, str], to: Layers) -> None:
    """It may be repeated after a crash. What cannot take its place there is left behind."""
    to.upper.mkdir(parents=True, exist_ok=True)
    for path in [*links, *files]:
        if to.passes_through_link(str(Path(path).parent)):
            continue
        with suppress(FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError):
            place = to.make_way(path)
            if path in links:  # relative, so that it holds wherever the folder goes
                place.symlink_to(os.path.relpath(links[path], Path(path).parent))
            else:
                _move_file(source / path, place)


def move_all(folder: Path, to: Layers) -> None:
    """For a folder that `move` has filled."""
    found = dict(entries_below(folder))
    links = {
        path: os.path.normpath(Path(path).parent / (folder / path).readlink())
        for path, status in found.items()
        if stat.S_ISLNK(status.st_mode)
    }
    move(folder, [path for path in found if path not in links], links, to)


def sizes_in(folder: Path) -> dict[str, int]:
    return {path: status.st_size for path, status in entries_below(folder) if stat.S_ISREG(status.st_mode)}


def entries_below(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """All but folders."""
    waiting = [] if folder.is_symlink() else [""]
    while waiting:
        above = waiting.pop()
        with suppress(OSError), os.scandir(folder / above) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield above + entry.name, entry.stat(follow_symlinks=False)
                elif entry.name != "__pycache__":
                    waiting.append(f"{above}{entry.name}/")


def _is_as_in_base(original: Path, status: os.stat_result) -> bool:
    try:
        before = original.lstat()
    except OSError:
        return False
    return (before.st_size, before.st_mtime_ns) == (status.st_size, status.st_mtime_ns)


def _move_file(file: Path, place: Path) -> None:
    try:
        file.rename(place)
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EACCES):  # another disk, or a folder that was made read-only
            raise
        try:
            shutil.copy2(file, place, follow_symlinks=False)
        except OSError:
            place.unlink(missing_ok=True)
            raise
