"""The bundled samples: what each needs, and the copy of it that a demo runs in.

A sample is a folder of `sample_projects` with an `autosci.toml`. Its `sample.toml` gives a one-line `summary`, and
may list the Python `modules` and the `programs` that it needs beyond our own dependencies.
"""

import difflib
import itertools
import re
import shlex
import shutil
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from autosci.engine.api.process.home import Home
from autosci.engine.api.replies import Sample
from autosci.engine.errors import AutosciError, UsageError

DEFAULT_SAMPLE = "digits"

_COMMANDS = ("run", "evaluate", "holdout", "checks", "smoke", "proxy")
_PYTHON = re.compile(r"(^|[;&|]\s*)python(?=\s)")
# Each package manager's command, and the packages that are not named after their program.
_MANAGERS: dict[str, tuple[str, dict[str, str]]] = {
    "apt-get": ("sudo apt-get install", {}),
    "dnf": ("sudo dnf install", {"g++": "gcc-c++ glibc-static libstdc++-static"}),
    "zypper": ("sudo zypper install", {"g++": "gcc-c++ glibc-devel-static"}),
    "pacman": ("sudo pacman -S", {"g++": "gcc"}),
    "apk": ("sudo apk add", {"g++": "g++ linux-headers"}),
    "conda": ("conda install -c conda-forge", {"g++": "gxx"}),
}


def list_samples() -> list[Sample]:
    root = Path(str(files("autosci.sample_projects")))
    samples = [_describe(file.parent) for file in root.glob("*/autosci.toml")]
    return sorted(samples, key=lambda sample: (sample.name != DEFAULT_SAMPLE, sample.name))


@contextmanager
def fresh_copy(home: Home, name: str, settings: Mapping[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """A copy of a sample, and the settings to run it with. The copy goes again if the run is refused."""
    sample = _find(name)
    if sample.missing:
        raise UsageError(
            f"The {name} sample needs {' and '.join(sample.missing)}. Run this, and try again:\n  {sample.install}"
        )
    original, copy = Path(sample.folder), _new_folder(home, name)
    try:
        # Contents only: an installed package may be read-only.
        for file in _files_in(original):
            target = copy / file.relative_to(original)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        yield copy, _settings(original, settings)
    except AutosciError:
        shutil.rmtree(copy.parent)
        raise


def _find(name: str) -> Sample:
    samples = {sample.name: sample for sample in list_samples()}
    if name not in samples:
        nearest = "".join(f' Did you mean "{near}"?' for near in difflib.get_close_matches(name.lower(), samples, n=1))
        raise UsageError(f'There is no sample "{name}".{nearest} The samples are: {", ".join(samples)}.')
    return samples[name]


def _describe(folder: Path) -> Sample:
    about = _table(folder / "sample.toml") if (folder / "sample.toml").exists() else {}
    modules, programs = about.get("modules", []), about.get("programs", [])
    lacking_modules = [module for module in modules if find_spec(module) is None]
    lacking_programs = [program for program in programs if shutil.which(program) is None]
    commands = [*_pip_command(lacking_modules), *_system_command(lacking_programs)]
    return Sample(
        name=folder.name,
        summary=about.get("summary") or _table(folder / "autosci.toml").get("goal", ""),
        folder=str(folder),
        needs=(*modules, *programs),
        missing=(*lacking_modules, *lacking_programs),
        install=" && ".join(commands) or None,
    )


def _pip_command(modules: list[str]) -> Iterator[str]:
    """Names our own interpreter, which under pipx or `uv tool` is not on the PATH."""
    if not modules:
        return
    python, names = shlex.quote(sys.executable), " ".join(modules)
    if find_spec("pip"):
        yield f"{python} -m pip install {names}"
    elif shutil.which("uv"):
        yield f"uv pip install --python {python} {names}"
    else:
        yield f"{python} -m ensurepip && {python} -m pip install {names}"


def _system_command(programs: list[str]) -> Iterator[str]:
    if programs:
        command, packages = _MANAGERS[next(filter(shutil.which, _MANAGERS), "apt-get")]
        yield " ".join([command, *(packages.get(program, program) for program in programs)])


def _settings(original: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    table = _table(original / "autosci.toml")
    settings = {key: _with_our_python(table[key]) for key in _COMMANDS if key in table} | dict(given)
    if "kernel" in table:
        settings["kernel"] = {"python": shlex.quote(sys.executable), **given.get("kernel", {})}
    # The sandbox hides the copy's answers, but the installed package holds them too.
    answers = [
        file for pattern in table.get("hidden", []) for path in original.glob(pattern) for file in _files_in(path)
    ]
    if answers:
        sandbox = {**table.get("sandbox", {}), **given.get("sandbox", {})}
        settings["sandbox"] = {**sandbox, "hide": [*sandbox.get("hide", []), *map(str, answers)]}
    return settings


def _with_our_python(command: str | list[str]) -> Any:
    """A sample needs our libraries, whichever `python` is on the PATH."""
    if isinstance(command, list):
        return list(map(_with_our_python, command))
    return _PYTHON.sub(lambda found: found[1] + shlex.quote(sys.executable), command)


def _table(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text(encoding="utf-8"))


def _files_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    return sorted(file for file in path.rglob("*") if file.is_file() and file.parent.name != "__pycache__")


def _new_folder(home: Home, sample: str) -> Path:
    home.create()
    for number in itertools.count(1):
        folder = home.demos / str(number)
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    (folder / sample).mkdir()
    return folder / sample
