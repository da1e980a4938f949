"""Where a conda environment lies. Asking conda would take seconds."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path

from autosci.engine.project.shell import option

CONDAS = ("conda", "mamba", "micromamba")
_WITH_VALUE = ("-n", "--name", "-p", "--prefix", "-r", "--root-prefix", "--cwd")


def conda_prefix(
    words: Sequence[str], program: str | None, folder: Path, environment: Mapping[str, str]
) -> Path | None:
    """`words` start with `run` or `activate`."""
    pairs = pairwise(words)
    own = [word for _, word in takewhile(lambda pair: pair[1].startswith("-") or pair[0] in _WITH_VALUE, pairs)]
    name = option(own, "-n", "--name") or (words[-1] if words[0] == "activate" and words[1:] else "")
    if path := option(own, "-p", "--prefix") or ("/" in name and name):
        return folder / path
    if not name:
        return None
    return conda_named(name, environment, option(own, "-r", "--root-prefix"), program)


def conda_named(
    name: str, environment: Mapping[str, str], root: str | None = None, program: str | None = None
) -> Path | None:
    """`root` and `program` are those of a conda that a command names."""
    roots = [Path(path) for path in (root, environment.get("MAMBA_ROOT_PREFIX")) if path]
    roots += [Path(path).resolve().parent.parent for path in (program, environment.get("CONDA_EXE")) if path]
    places = roots if name == "base" else _places(name, roots, environment)
    return next((place for place in places if os.access(place / "conda-meta", os.F_OK)), None)


def _places(name: str, roots: Sequence[Path], environment: Mapping[str, str]) -> Iterator[Path]:
    home = Path(environment.get("HOME", "/"))
    for variable in ("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"):
        yield from (Path(folder, name) for folder in environment.get(variable, "").split(os.pathsep) if folder)
    for root in (*roots, home / ".conda", home / "micromamba", home / ".local/share/mamba"):
        yield root / "envs" / name
    with suppress(OSError):  # conda's own list also has those in the folders that .condarc names
        known = (home / ".conda/environments.txt").read_text(errors="replace").splitlines()
        yield from (Path(line) for line in known if Path(line).name == name)
