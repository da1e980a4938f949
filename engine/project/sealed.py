"""Sealed evaluation: hidden files stay away from the candidate, and the evaluator gets only its outputs."""

import filecmp
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.project.globs import Globs
from autosci.engine.project.kinds import is_source
from autosci.engine.project.workspace import files_in, passes_through_link
from autosci.engine.text import storable
from autosci.store.records import Settings

_LARGEST_COPIED = 64_000_000
_MOST_COPIED_FILES = 500
_SHORTEST_TELLING_COPY = 8
_MOST_COMPARED = 50_000
# Loading one of these can run the candidate's code.
_RUNNABLE = {".so", ".pyc", ".pkl", ".pickle", ".joblib", ".dill"}


class MissingOutput(Exception):
    pass


def set_aside_hidden(project: Path, base: Path, aside: Path, settings: Settings, linked: Collection[str]) -> list[str]:
    """Keeps the hidden files in `aside`, as they are now. Returns their paths, and those of any copies of them."""
    hidden = _find_hidden(project, settings)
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


def _find_hidden(project: Path, settings: Settings) -> list[str]:
    globs, found = Globs(settings.hidden, "hidden"), list[str]()
    anywhere = any("*" in pattern.rpartition("/")[0] or "**" in pattern for pattern in settings.hidden)

    def search(folder: Path) -> None:
        for entry in sorted(folder.iterdir()):
            path = entry.relative_to(project).as_posix()
            if entry.exists() and (globs.match(path) or (entry.is_dir() and globs.match(f"{path}/"))):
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
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return not (folder.is_symlink() or folder.name.startswith(".") or is_environment) and os.access(folder, os.R_OK)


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
    return [
        storable(file.relative_to(project).as_posix())
        for file in others
        if file.is_file()
        and file not in (twins := by_size.get(file.stat().st_size, []))
        and any(filecmp.cmp(file, twin, shallow=False) for twin in twins)
    ]


def drop_stale_outputs(base: Path, settings: Settings) -> None:
    """Or a candidate that writes nothing would be scored on what the user's last run left behind."""
    for path in _named_outright(settings):
        is_code = is_source(path) or Globs(settings.edit).match(path)
        if not is_code and (base / path).is_file() and not passes_through_link(base, str(Path(path).parent)):
            (base / path).unlink()


def _named_outright(settings: Settings) -> list[str]:
    Globs(settings.outputs, "outputs")  # refuses a path that leaves the project
    return [pattern.removeprefix("./").rstrip("/") for pattern in settings.outputs if not set("*?[!") & set(pattern)]


def hand_over_outputs(workspace: Path, to: Path, settings: Settings, rewritable: Collection[str]) -> list[str]:
    """Copies the outputs into a pristine workspace. Of the project's own files, only `rewritable` are replaced.

    Links are not followed: one could point at a hidden file.
    """
    outputs, edit, hidden, named = (
        Globs(settings.outputs),
        Globs(settings.edit),
        Globs(settings.hidden),
        _named_outright(settings),
    )
    present, handed = [path for path in files_in(workspace) if outputs.match(path)], list[str]()
    for name in named:
        if not any(path == name or path.startswith(f"{name}/") for path in present):
            raise MissingOutput(f"it did not write {name}, which is listed in outputs")
    for path in present:
        is_pristine = (to / path).exists() and path not in rewritable
        is_planted = is_source(path) and path not in named
        if (
            hidden.match(path)
            or passes_through_link(to, path)
            or ((is_pristine or is_planted) and not edit.match(path))
        ):
            continue
        try:
            if (to / path).exists() and not edit.match(path) and _is_unwritten(workspace / path, to / path):
                (to / path).unlink()  # it is left from the user's last run
                continue
            (to / path).parent.mkdir(parents=True, exist_ok=True)
            (to / path).unlink(missing_ok=True)
            shutil.copy(workspace / path, to / path)
        except (PermissionError, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
            raise MissingOutput(f"its output {path} cannot be used: {error.strerror}") from error
        handed.append(path)
    return handed


def _is_unwritten(file: Path, original: Path) -> bool:
    return file.stat().st_mtime_ns == original.stat().st_mtime_ns


def add_hidden(aside: Path, workspace: Path) -> None:
    for parent, folders, names in os.walk(aside):
        for source in (Path(parent, name) for name in [*folders, *names]):
            target = workspace / source.relative_to(aside)
            if source.is_dir() and not source.is_symlink():
                target.mkdir(exist_ok=True)
            else:
                _remove(target)
                shutil.copy2(source, target, follow_symlinks=False)


def can_run_code(folder: Path, outputs: Collection[str]) -> bool:
    """Whether an evaluator that uses these outputs may be running the candidate's code in its own process."""
    return any(
        is_source(path) or Path(path).suffix in _RUNNABLE or (folder / path).stat().st_mode & 0o111 for path in outputs
    )
