"""Lists installed packages from the names in their folders, so that nothing is imported or run."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from autosci.engine.text import one_line
from autosci.store.records import Environment

CONDA_FOLDER = "conda-meta"

_RECORD = re.compile(r"(?P<name>[^-]+)(?:-(?P<version>[^-]+).*)?\.(?:dist-info|egg-info|egg)")
_CONDA_RECORD = re.compile(r"(?P<name>.+)-(?P<version>[^-]+)-[^-]+\.json")
_PLUMBING = re.compile(r"conda:|nvidia-|types-|jupyter|pytest-|sphinx|opentelemetry-|.*-stubs$")
_NOTABLE = re.compile(
    r"torch|triton|jax|flax|optax|tensorflow|keras|num(?:py|ba)|sci|pandas|polars|lightning|pytorch|transformers|timm"
    r"|datasets|accelerate|deepspeed|peft|einops|xformers|flash|xgboost|lightgbm|catboost|hydra|omegaconf|wandb"
)
_MOST_LISTED, _MOST_DIFFERENCES = 150, 6


def canonical(name: str) -> str:
    """As `packaging` has it, but for the underscore that begins some of conda's names."""
    return re.sub(r"[-_.]+", "-", name).lower().strip("-")


def packages_in(folders: Sequence[str]) -> dict[str, str]:
    """Of two with one name, Python imports the one in the earlier folder."""
    found: dict[str, str] = {}
    for folder in folders:
        for name, version in _records(folder):
            if name.removeprefix("conda:") not in found:
                found.setdefault(name, version)
    return dict(sorted(found.items()))


def _records(folder: str) -> Iterator[tuple[str, str]]:
    is_conda = Path(folder).name == CONDA_FOLDER
    with suppress(OSError):
        for entry in sorted(os.listdir(folder)):  # noqa: PTH208
            record = (_CONDA_RECORD if is_conda else _RECORD).fullmatch(entry)
            if record and entry.isprintable() and not entry.startswith("~"):  # pip's name for what it is removing
                yield "conda:" * is_conda + canonical(record["name"]), record["version"] or ""


def stamp_of(folders: Sequence[str]) -> list[int]:
    """Changes whenever a package is installed or removed."""
    stamps = []
    for folder in folders:
        with suppress(OSError):
            stamps.append(Path(folder).stat().st_mtime_ns)
    return stamps


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    """Such as `torch 2.4.0 -> 2.5.1, einops 0.8.0 added`. Empty if there are none."""

    def change(name: str) -> str:
        if name not in after:
            return f"{name} removed"
        return f"{name} {before[name]} -> {after[name]}" if name in before else f"{name} {after[name]} added"

    names = _by_interest([name for name in {*before, *after} if before.get(name) != after.get(name)])
    more = [f"and {len(names) - _MOST_DIFFERENCES} more"] if len(names) > _MOST_DIFFERENCES else []
    return ", ".join([*(one_line(change(name), 80) for name in names[:_MOST_DIFFERENCES]), *more])


def listed(environment: Environment | None) -> str:
    """What a proposer may import, in a bounded text."""
    if environment is None or not environment.version:
        return ""
    names = _by_interest([name for name in environment.packages if not _PLUMBING.match(name)])
    shown = [one_line(f"{name} {environment.packages[name]}", 50) for name in names[:_MOST_LISTED]]
    more = [f"and {len(names) - _MOST_LISTED} more"] if len(names) > _MOST_LISTED else []
    return f"Python {environment.version}, with {', '.join([*shown, *more]) or 'only its standard library'}"


def _by_interest(names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: (not _NOTABLE.match(name), bool(_PLUMBING.match(name)), name))
