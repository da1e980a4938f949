"""Hands a candidate's outputs, and nothing else that it wrote, to a sealed evaluator."""

import functools
import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.project.globs import Globs
from autosci.engine.project.kinds import is_source
from autosci.engine.project.workspaces.layers import Layers
from autosci.engine.project.workspaces.workspace import files_in, shallow_first
from autosci.engine.text import storable
from autosci.store.records import Settings

# Loading one of these can run the candidate's code.
_RUNNABLE = {".so", ".pyc", ".pkl", ".pickle", ".joblib", ".dill"}


class MissingOutput(Exception):
    pass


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


def can_run_code(folder: Path, outputs: Collection[str]) -> bool:
    """Whether an evaluator that uses these outputs may be running the candidate's code in its own process."""
    return any(
        is_source(path) or Path(path).suffix in _RUNNABLE or (folder / path).stat().st_mode & 0o111 for path in outputs
    )
