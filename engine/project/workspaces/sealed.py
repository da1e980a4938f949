"""Sealed evaluation: hidden files stay away from the candidate, and the evaluator gets only its outputs."""

import filecmp
import functools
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
from autosci.engine.project.kinds import is_environment, is_source
from autosci.engine.project.workspaces.layers import Layers
from autosci.engine.project.workspaces.workspace import files_in, passes_through_link, shallow_first
from autosci.engine.text import storable
from autosci.store.records import Settings

_LARGEST_COPIED = 64_000_000
_MOST_COPIED_FILES = 500
_SHORTEST_TELLING_COPY = 8
_MOST_COMPARED = 50_000
_SAMPLE_BYTES = 4096
# Loading one of these can run the candidate's code.
_RUNNABLE = {".so", ".pyc", ".pkl", ".pickle", ".joblib", ".dill"}


class MissingOutput(Exception):
    pass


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


def drop_stale_outputs(base: Path, settings: Settings) -> None:
    """Or a candidate that writes nothing would be scored on what the user's last run left behind."""
    for path in _named_outright(settings):
        if link := next((above for above in Path(path).parents[:-1] if (base / above).is_symlink()), None):
            raise UsageError(
                f'outputs: "{path}" lies in {link}, which experiments share and may only read. '
                "Have the script write it to a folder of its own."
            )
        is_code = is_source(path) or Globs(settings.edit).match(path)
        if not is_code and (base / path).is_file():
            (base / path).unlink()
        elif (base / path).is_symlink() and (base / path).is_dir():  # the baseline would write into the user's folder
            (base / path).unlink()
            (base / path).mkdir()


def _named_outright(settings: Settings) -> list[str]:
    Globs(settings.outputs, "outputs")  # refuses a path that leaves the project
    return [pattern.removeprefix("./").rstrip("/") for pattern in settings.outputs if _is_name(pattern)]


def _is_name(pattern: str) -> bool:
    return pattern not in (".", "./") and not set("*?[!") & set(pattern)


def hand_over_outputs(workspace: Layers, to: Layers, settings: Settings, rewritable: Collection[str]) -> list[str]:
    """Copies the outputs into a pristine workspace. Of the project's own files, only `rewritable` are replaced.

    Links are not followed: one could point at a hidden file.
    """
    outputs, edit, hidden, named = (
        Globs(settings.outputs),
        Globs(settings.edit),
        Globs(settings.hidden),
        _named_outright(settings),
    )
    present, handed = _outputs_in(workspace, outputs), list[str]()
    for path in set(rewritable).difference(present):
        if outputs.match(path) and not edit.match(path) and not to.passes_through_link(path):
            to.remove(path)  # the command removed it, so the user's old one must not be scored
    for path, file in present.items():
        original = to.find(path)
        is_pristine = original is not None and path not in rewritable
        is_planted = is_source(path) and path not in named
        if hidden.match(path) or to.passes_through_link(path) or ((is_pristine or is_planted) and not edit.match(path)):
            continue
        try:
            if original and not edit.match(path) and _is_unwritten(file, original):
                to.remove(path)  # it is left from the user's last run
                continue
            shutil.copy(file, to.make_way(path))
        except (PermissionError, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
            raise MissingOutput(f"its output {path} cannot be used: {error.strerror}") from error
        handed.append(path)
    _check_written(workspace, settings, list(present), handed)
    return handed


def _outputs_in(workspace: Layers, outputs: Globs) -> dict[str, Path]:
    found = {path: workspace.upper / path for path in files_in(workspace.upper) if outputs.match(path)}
    if base := workspace.lower:
        older = _old_outputs(base, base.stat().st_ctime_ns, tuple(outputs.patterns))
        found |= {path: base / path for path in older if workspace.find(path) == base / path}
    return {path: found[path] for path in sorted(found, key=shallow_first)}


@functools.lru_cache(maxsize=32)
def _old_outputs(base: Path, _version: int, patterns: tuple[str, ...]) -> list[str]:
    return list(filter(Globs(patterns).match, files_in(base)))


def _check_written(workspace: Layers, settings: Settings, present: list[str], handed: list[str]) -> None:
    named = _named_outright(settings)
    # Protected code may be listed beside the editable code, and is then used as it is.
    usable = [*handed, *(path for path in present if path in named or is_source(path))]
    missing = [name for name in named if not any(path == name or path.startswith(f"{name}/") for path in usable)]
    if missing:
        problem, wanted = f"it did not write {missing[0]}, which is listed in outputs", Globs(missing[:1])
    elif settings.evaluate and not usable:
        problem, wanted = (
            f"it wrote nothing that matches outputs ({', '.join(settings.outputs)})",
            Globs(settings.outputs),
        )
    else:
        return
    if old := next((path for path in present if wanted.match(path)), None):
        problem += f". {old} is left from before the run, and is not scored"
    elif link := next((path for path in _links_in(workspace) if wanted.match(path) or wanted.lead_into(path)), None):
        problem += (
            f". {link} is a link, and links are not handed over. "
            f'If it is a large output of an earlier run, add exclude = ["{link}"]'
        )
    raise MissingOutput(problem)


def _links_in(workspace: Layers) -> Iterator[str]:
    for layer in filter(None, (workspace.upper, workspace.lower)):
        for parent, folders, names in os.walk(layer):
            links = (path for name in sorted([*folders, *names]) if (path := Path(parent, name)).is_symlink())
            paths = (link.relative_to(layer).as_posix() for link in links)
            yield from (storable(path) for path in paths if workspace.find(path) == layer / path)


def _is_unwritten(file: Path, original: Path) -> bool:
    return file.stat().st_mtime_ns == original.stat().st_mtime_ns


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


def can_run_code(folder: Path, outputs: Collection[str]) -> bool:
    """Whether an evaluator that uses these outputs may be running the candidate's code in its own process."""
    return any(
        is_source(path) or Path(path).suffix in _RUNNABLE or (folder / path).stat().st_mode & 0o111 for path in outputs
    )
