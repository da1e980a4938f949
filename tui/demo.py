"""Starts a run on a fresh copy of a bundled sample."""

import itertools
import shlex
import shutil
import sys
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from autosci.engine.api import AutosciError, Client, RunReport, UsageError


def start_demo(client: Client, sample: str, name: str | None, settings: Mapping[str, Any]) -> RunReport:
    root = Path(str(files("autosci.sample_projects")))
    samples = sorted(file.parent.name for file in root.glob("*/autosci.toml"))
    if sample not in samples:
        raise UsageError(f'There is no sample "{sample}". The samples are: {", ".join(samples)}.')
    copy = _new_folder(client, sample)
    # Contents only: an installed package may be read-only.
    for file in (file for file in (root / sample).iterdir() if file.is_file()):
        shutil.copyfile(file, copy / file.name)
    # The sample needs our libraries, and under pipx our interpreter is not on the PATH.
    table = tomllib.loads((copy / "autosci.toml").read_text(encoding="utf-8"))
    python = f"{shlex.quote(sys.executable)} "
    commands: dict[str, Any] = {
        key: table[key].replace("python ", python, 1) for key in ("run", "evaluate") if key in table
    }
    try:
        return client.start(copy, name=name, **{**commands, **settings})
    except AutosciError:
        shutil.rmtree(copy)
        raise


def _new_folder(client: Client, sample: str) -> Path:
    client.home.create()
    for number in itertools.count(1):
        folder = client.home.demos / str(number) / sample
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder
