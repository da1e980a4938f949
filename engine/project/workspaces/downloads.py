"""What the baseline fetches into a data folder, which later executions need and cannot fetch."""

import os
import shutil
from pathlib import Path

from autosci.engine.project.globs import Globs
from autosci.engine.project.workspaces.workspace import files_in, passes_through_link
from autosci.store.records import Settings

_DATA_FOLDERS = ("data", "dataset", "datasets")
_MOST_KEPT_BYTES = 1_000_000_000


def keep_downloads(base: Path, workspace: Path, settings: Settings) -> list[str]:
    """Adds what the baseline put into a data folder to the base copy. Later executions have no network to fetch it."""
    results = settings.outputs, settings.checkpoints, settings.artifacts
    others = [Globs(patterns) for patterns in (*results, settings.hidden, settings.exclude, settings.edit)]
    folders = [name for name in _DATA_FOLDERS if not (workspace / name).is_symlink()]
    paths = [f"{name}/{path}" for name in folders for path in files_in(workspace / name)]
    new = [path for path in paths if not os.path.lexists(base / path) and not any(g.match(path) for g in others)]
    if sum((workspace / path).stat().st_size for path in new) > _MOST_KEPT_BYTES:
        return []  # every workspace would get a copy
    for path in (path for path in new if not passes_through_link(base, path)):
        (base / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(workspace / path, base / path)
    return new


def is_downloading(workspace: Path, since: float) -> bool:
    """Whether a command that is under way has written to a data folder since that time."""
    folders = [workspace / name for name in _DATA_FOLDERS if not (workspace / name).is_symlink()]
    try:
        return any((folder / path).stat().st_ctime > since for folder in folders for path in files_in(folder))
    except OSError:  # a file was renamed meanwhile
        return True
