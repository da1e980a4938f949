"""Records the Python that a run begins with, and leads a later shell back to it. All of this blocks."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from autosci.engine.project.environment.finding import find_python
from autosci.engine.project.environment.packages import CONDA_FOLDER, differences, packages_in
from autosci.engine.text import storable
from autosci.store.records import Environment

_MARK = "\0autosci\0"  # a sitecustomize may print too
_QUESTION = f"""
import sys
sys.stdout.write({_MARK!r} + "\\0".join([sys.executable, sys.version.split()[0], sys.prefix] + sys.path[1:]))
"""
_PATIENCE = 30
_OF_AN_ACTIVATION = ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "PYTHONHOME")


def describe_environment(command: str, project: Path, variables: Mapping[str, str]) -> Environment | None:
    """None where there is no Python at all."""
    found = find_python(command, project, variables)
    if found.python is None:
        return None
    environment = Environment(python=storable(found.python), launchers=list(map(storable, found.launchers)))
    if len(answer := _ask(found.python, project, variables)) < 3:
        return environment
    python, version, prefix, *path = answer
    environment = environment.but(python=python or environment.python, version=version)
    if found.uv:
        return environment.but(kind="uv", packages=found.uv.packages, builders=found.uv.builders)
    # Source folders change all the time, and hold at most the project's own record.
    folders = [folder for folder in dict.fromkeys(path) if _holds_packages(Path(folder), project)]
    if os.access(Path(prefix, CONDA_FOLDER), os.F_OK):
        environment, folders = environment.but(kind="conda"), [*folders, str(Path(prefix, CONDA_FOLDER))]
    elif os.access(Path(prefix, "pyvenv.cfg"), os.F_OK):
        environment = environment.but(kind="venv")
    return environment.but(folders=folders, packages=packages_in(folders))


def _holds_packages(folder: Path, project: Path) -> bool:
    if folder.name in ("site-packages", "dist-packages"):
        return True
    return folder.is_absolute() and not folder.is_relative_to(project) and bool(packages_in([str(folder)]))


def _ask(python: str, project: Path, variables: Mapping[str, str]) -> list[str]:
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        done = subprocess.run(
            [python, "-B", "-c", _QUESTION],
            cwd=project if project.is_dir() else None,  # a shim reads .python-version there
            env={name: value for name, value in variables.items() if name != "PYTHONSAFEPATH"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
        )
        return done.stdout.decode(errors="replace").partition(_MARK)[2].split("\0")
    return []


def pinned(
    first: Environment | None, command: str, project: Path, variables: Mapping[str, str]
) -> tuple[Mapping[str, str], list[str]]:
    """The variables with which a run goes on in its `first` environment, and what to tell the user."""
    if first is None:
        return variables, []
    if first.kind == "conda":
        # `conda run -n NAME` looks there first, whatever else this shell has configured.
        variables = {name: value for name, value in variables.items() if name != "CONDA_ENVS_DIRS"}
        variables["CONDA_ENVS_PATH"] = str(Path(first.python).parent.parent.parent)
    offered = now = describe_environment(command, project, variables)
    news = []
    if not _is_same_python(first, now) and os.access(first.python, os.X_OK):
        led = _leading_to(first, variables)
        if _is_same_python(first, again := describe_environment(command, project, led)):
            variables, now = led, again
            other = f", not this shell's {offered.python}" if offered and offered.python != first.python else ""
            news.append(f"The run keeps the interpreter that it began with, {first.python}{other}.")
    if now is None or now.python != first.python:
        news.append(
            f"The interpreter is now {now.python if now else 'missing'}, but the run began with {first.python}. "
            "Results may not be comparable."
        )
    if now and (changes := differences(_with_python(first), _with_python(now))):
        news.append(f"Packages have changed since the run began: {changes}. Results may not be comparable.")
    return variables, news


def _with_python(environment: Environment) -> dict[str, str]:
    return {"Python": environment.version, **environment.packages}


def _is_same_python(first: Environment, now: Environment | None) -> bool:
    return now is not None and now.python == first.python and len(now.launchers) >= len(first.launchers)


def _leading_to(first: Environment, variables: Mapping[str, str]) -> dict[str, str]:
    folder = Path(first.python).parent
    led = {name: value for name, value in variables.items() if name not in _OF_AN_ACTIVATION}
    folders = dict.fromkeys(map(str, [folder, *(Path(launcher).parent for launcher in first.launchers)]))
    led["PATH"] = os.pathsep.join([*folders, variables.get("PATH", os.defpath)])
    if first.kind == "venv":
        led["VIRTUAL_ENV"] = str(folder.parent)
    elif first.kind == "uv":
        led["UV_PYTHON"] = first.python
    elif first.kind == "conda":
        led["CONDA_PREFIX"] = str(folder.parent)
    return led
