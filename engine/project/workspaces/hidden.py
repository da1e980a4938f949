"""Keeps the hidden files, and any copies of them, from the candidate. Only the evaluator gets them back."""

import filecmp
import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.project.globs import Globs
from autosci.engine.project.kinds import is_environment
from autosci.engine.project.workspaces.layers import Layers
from autosci.engine.project.workspaces.workspace import files_in, passes_through_link
from autosci.engine.text import storable
from autosci.store.records import Settings

_LARGEST_COPIED = 64_000_000
_MOST_COPIED_FILES = 500
_SHORTEST_TELLING_COPY = 8
_MOST_COMPARED = 50_000
_SAMPLE_BYTES = 4096


def set_aside_hidden(project: Path, base: Path, aside: Path, settings: Settings, linked: Collection[str]) -> list[str]:
    """Keeps the hidden files in `aside`, as they are now. Returns their paths, and those of any copies of them."""
    hidden = find_hidden(project, settings)
    copies = [path for path in _copies_of(project, base, hidden, linked) if not Globs(settings.edit).match(path)]
    aside.mkdir()
    for path in [*hidden, *copies]:
        if passes_through_link(base, str(Path(path).parent)):
            continue  # it lies in linked data, where the evaluator reaches it and the sandbox hides it
        _remove(base / path)
        if path in copies and Globs(settings.outputs).match(path):
            continue  # a perfect output that is left from the user's last run
        source, files = project / path, list(islice(_files_below(project / path), _MOST_COPIED_FILES + 1))
        (aside / path).parent.mkdir(parents=True, exist_ok=True)
        if len(files) > _MOST_COPIED_FILES or sum(file.stat().st_size for file in files) > _LARGEST_COPIED:
            (aside / path).symlink_to(source)
        elif source.is_dir():
            shutil.copytree(source, aside / path)
        else:
            shutil.copy2(source, aside / path)
    return [*hidden, *copies]


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def find_hidden(project: Path, settings: Settings) -> list[str]:
    globs, found = Globs(settings.hidden, "hidden"), list[str]()
    anywhere = any("*" in pattern.rpartition("/")[0] or "**" in pattern for pattern in settings.hidden)
    taken_back = Globs([pattern[1:] for pattern in settings.hidden if pattern.startswith("!")])

    def search(folder: Path) -> None:
        for entry in sorted(folder.iterdir()):
            path = entry.relative_to(project).as_posix()
            if entry.is_dir() and taken_back.lead_into(path):
                search(entry)
            elif entry.exists() and (globs.match(path) or (entry.is_dir() and globs.match(f"{path}/"))):
                found.append(storable(path))
            elif entry.is_dir() and (globs.lead_into(path) or (anywhere and _may_hold_data(entry))):
                search(entry)

    search(project)
    for pattern in (pattern for pattern in settings.hidden if not pattern.startswith("!")):
        own = Globs([pattern])
        # A misspelt name would leave the real file in plain view.
        if not any(own.match(path) or own.match(f"{path}/") or pattern.startswith(f"{path}/") for path in found):
            raise UsageError(f'hidden: "{pattern}" matches no file in {project}. Correct it, or remove it.')
    return found


def _may_hold_data(folder: Path) -> bool:
    if folder.is_symlink() or folder.name.startswith(".") or not os.access(folder, os.R_OK | os.X_OK):
        return False
    return not is_environment(folder)


def _files_below(path: Path) -> Iterator[Path]:
    files = [path] if path.is_file() else (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
    return (file for file in files if file.is_file())


def _copies_of(project: Path, base: Path, hidden: list[str], linked: Collection[str]) -> list[str]:
    """Other files of the project with the very content of a hidden one, such as a backup."""
    by_size: defaultdict[int, list[Path]] = defaultdict(list)
    for file in islice((file for path in hidden for file in _files_below(project / path)), _MOST_COMPARED):
        if (size := file.stat().st_size) >= _SHORTEST_TELLING_COPY:
            by_size[size].append(file)
    if not by_size:
        return []
    data = (path for path in linked if (project / path).is_file() or _may_hold_data(project / path))
    in_data = (file for path in data for file in _files_below(project / path))
    others = [*(project / path for path in files_in(base)), *islice(in_data, _MOST_COMPARED)]
    own = {file for files in by_size.values() for file in files}
    suspects = [file for file in others if file not in own and file.is_file() and file.stat().st_size in by_size]
    # The files of a data set often all have one size, and comparing each pair would take hours.
    by_sample: defaultdict[bytes | None, list[Path]] = defaultdict(list)
    for size in {file.stat().st_size for file in suspects}:
        for file in by_size[size]:
            by_sample[_sample(file)].append(file)
    by_sample.pop(None, None)
    return [
        storable(file.relative_to(project).as_posix())
        for file in dict.fromkeys(suspects)
        if any(filecmp.cmp(file, twin, shallow=False) for twin in by_sample.get(_sample(file), []))
    ]


def _sample(file: Path) -> bytes | None:
    """A digest of a file's size, start, middle and end. None if it cannot be read."""
    with suppress(OSError), file.open("rb") as opened:
        size = file.stat().st_size
        starts = (0, size // 2, max(0, size - _SAMPLE_BYTES))
        parts = [os.pread(opened.fileno(), _SAMPLE_BYTES, start) for start in starts]
        return hashlib.sha256(b"%d " % size + b"".join(parts)).digest()
    return None


def add_hidden(aside: Path, workspace: Layers) -> None:
    for parent, folders, names in os.walk(aside):
        for source in (Path(parent, name) for name in [*folders, *names]):
            path = source.relative_to(aside).as_posix()
            if source.is_dir() and not source.is_symlink():
                if (found := workspace.find(path)) and not found.is_dir():
                    workspace.remove(path)  # an output has taken the folder's name
                workspace.make_folder(path)
            else:
                workspace.remove(path)
                shutil.copy2(source, workspace.make_way(path), follow_symlinks=False)
