"""The files that a project hides from models. A report that a model reads does without them."""

from pathlib import Path

from autosci.engine.project.defaults import settings_outside_a_run
from autosci.engine.project.settings_file import FILE_NAME
from autosci.engine.project.workspaces.hidden import find_hidden
from autosci.store.records import Settings


def hidden_by(project: Path, settings: Settings) -> list[Path]:
    """With its globs worked out."""
    inside = find_hidden(project, settings) if settings.hidden else []
    return [
        *(project / path for path in inside),
        *(project / Path(path).expanduser() for path in settings.sandbox.hide),
    ]


def hidden_around(path: Path, current: str | None, home: Path) -> list[Path]:
    """By the current project, and by each that the data lie in."""
    folders = {path, *path.parents, *([Path(current)] if current else [])}
    projects = [folder for folder in folders if (folder / FILE_NAME).is_file()]
    return [one for project in projects for one in hidden_by(project, settings_outside_a_run(home, project, {}))]
