"""A digest of all that a run's results are known to depend on, besides its editable files. It blocks."""

import hashlib
import json
import os
import re
import socket
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.steer.watched import NOTES_FILE
from autosci.engine.project.kinds import is_source
from autosci.engine.project.workspaces.workspace import files_in

_SETTINGS = {"run", "evaluate", "outputs", "hidden", "checks", "keep_seeds", "metric", "constraints", "backend"}
_MOST_LINKED_FILES = 5000
_LARGEST_SOURCE = 1_000_000
_CONFIGURATION = (".yaml", ".yml", ".json", ".toml", ".cfg", ".ini", ".sh")
_WORD = re.compile(rb"[A-Za-z_]\w+")
_READ_BY_LIBRARIES = re.compile(r"(OMP|MKL|OPENBLAS|CUBLAS|CUDNN|NVIDIA_TF32|TORCH|PYTORCH|XLA|JAX|TF)_|PYTHONPATH$")
_SET_BY_US_OR_THE_SHELL = re.compile(r"AUTOSCI_|CUDA_VISIBLE_DEVICES$|(OLD)?PWD$|SHLVL$|TMPDIR$")


def conditions_of(context: Context, gpu_models: Sequence[str]) -> str:
    settings, setup, folder = context.settings, context.tree.setup, context.folder
    ours = {*setup.editable, setup.settings_file, NOTES_FILE}
    copied = list(files_in(folder.base))
    is_local = context.backend.is_local
    parts = {
        "project": str(context.project),
        "files": [(path, _digest(folder.base / path)) for path in copied if path not in ours],
        "data": [list(islice(_stamps(context.project / path), _MOST_LINKED_FILES)) for path in setup.linked],
        "hidden": [list(islice(_stamps(context.project / path), _MOST_LINKED_FILES)) for path in setup.hidden],
        "settings": settings.model_dump(include=_SETTINGS),
        **({"kernel": settings.kernel.model_dump()} if settings.kernel else {}),
        "packages": setup.environment and setup.environment.digest,
        "interpreter": context.caller.interpreter,
        "variables": _variables_in_use(context, copied),
        "machine": (sorted(set(gpu_models)) or socket.gethostname()) if is_local else settings.slurm.model_dump(),
        "gpus": context.caller.cards_each,
    }
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _stamps(root: Path) -> Iterator[tuple[str, int, int]]:
    """Shallow files first, since a large data set is looked at only in part."""
    waiting = deque([root])
    while waiting:
        path = waiting.popleft()
        with suppress(OSError):
            if not path.is_dir():
                status = path.stat()
                yield str(path), status.st_size, status.st_mtime_ns
            elif path.name != "__pycache__" and not (path / "pyvenv.cfg").exists():  # packages are listed apart
                names = sorted(entry.name for entry in path.iterdir() if entry.name != "__pycache__")
                yield str(path), len(names), 0
                waiting += [path / name for name in names[: max(0, _MOST_LINKED_FILES - len(waiting))]]


def _variables_in_use(context: Context, paths: Sequence[str]) -> Mapping[str, str]:
    """Those that the project or its commands name, and those that change how a library computes."""
    settings, environment = context.settings, context.environment_without_secrets
    names = {os.fsencode(name) for name in environment}
    named = names.intersection(_WORD.findall(f"{settings.run} {settings.evaluate}".encode()))
    for path in paths:
        file = context.folder.base / path
        if (is_source(path) or path.endswith(_CONFIGURATION)) and file.stat().st_size <= _LARGEST_SOURCE:
            named |= names.intersection(_WORD.findall(file.read_bytes()))
    return {
        name: value
        for name, value in environment.items()
        if (os.fsencode(name) in named or _READ_BY_LIBRARIES.match(name)) and not _SET_BY_US_OR_THE_SHELL.match(name)
    }
