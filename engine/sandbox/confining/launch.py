"""Prepares a confined job: what its supervisor must start, and the limits that it must watch."""

import compileall
import functools
import os
import secrets
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining import landlock
from autosci.engine.sandbox.confining.access import listed
from autosci.engine.sandbox.confining.caches import create_caches
from autosci.engine.sandbox.confining.observations import SHORTCUT_PREFIX
from autosci.engine.sandbox.confining.ports import port_variables
from autosci.engine.sandbox.confining.reuse import Reusable, reused_or_new
from autosci.engine.sandbox.environment import PYTHON_HOOK, keeping_hook

_SHARE_OF_MACHINE = 0.9
_SHARE_OF_DISK, _LEAST_DISK, _MOST_DISK = 0.5, 1 << 30, 100 << 30
_LOG = 256 << 20
_LEAST_PROCESSES, _PROCESSES_PER_CORE = 1024, 32
_BUBBLEWRAPS_PROCESSES = 2
# A socket's path holds 107 bytes, and multiprocessing adds 32 to TMPDIR.
_LONGEST_TMPDIR = 60
_SHORTCUT = "tmp-shortcut"


def confined(
    confinement: Confinement, command: list[str], cwd: Path, environment: Mapping[str, str], folder: Path
) -> tuple[dict[str, Any], Reusable | None]:
    """The entries to change in the supervisor's description of the job. `folder` is the supervisor's own."""
    for own in (confinement.scratch.parent, *confinement.writable):
        if not own.exists():
            own.mkdir(parents=True, exist_ok=True)
    _compile_hook()
    changes: dict[str, Any] = {"limits": _limits(confinement, cwd)}
    command = changes["command"] = [*command[:-1], keeping_hook(command[-1], environment)]
    ports = port_variables(confinement, command[-1], environment)
    if confinement.mechanism == "none":
        confinement.scratch.mkdir(exist_ok=True)
        return changes | {"environment": {**environment, **ports}}, None
    _create_what_may_be_written(confinement, environment)
    layout, reusable = reused_or_new(confinement, environment, cwd, folder)
    if confinement.mechanism == "landlock":
        changes["landlock"] = landlock.restrictions(confinement, layout.grants)
        temporary = str(_shortcut_to(confinement.scratch / "tmp", folder))
    else:
        changes |= {"command": [*layout.wrapper, *command], "wrapped": True}
        temporary = "/tmp"
    if confinement.overlay:
        changes["overlay_veto"] = str(confinement.overlay.veto)
    kept = {name: value for name, value in environment.items() if name not in layout.dropped}
    changes["environment"] = kept | layout.variables | ports | dict.fromkeys(["TMPDIR", "TMP", "TEMP"], temporary)
    return changes, reusable


def clean_up(folder: Path) -> None:
    """Removes the one thing that a job leaves outside our state."""
    with suppress(OSError):
        (folder / _SHORTCUT).readlink().unlink(missing_ok=True)
        (folder / _SHORTCUT).unlink()


@functools.cache
def _compile_hook() -> None:
    """A job may not keep the bytecode, and compiling adds a quarter to the start of its Python."""
    if not sys.dont_write_bytecode:
        compileall.compile_dir(PYTHON_HOOK, quiet=2)


def _shortcut_to(temporary: Path, folder: Path) -> Path:
    if len(os.fsencode(temporary)) <= _LONGEST_TMPDIR:
        return temporary
    shortcut = Path("/tmp", f"{SHORTCUT_PREFIX}{secrets.token_hex(6)}")
    try:
        (folder / _SHORTCUT).symlink_to(shortcut)
        shortcut.symlink_to(temporary)
    except OSError:
        return temporary
    return shortcut


def _create_what_may_be_written(confinement: Confinement, environment: Mapping[str, str]) -> None:
    if confinement.users_own_code:
        create_caches(environment)
    for path in listed(confinement.settings.write, confinement, environment):
        with suppress(OSError):
            if not path.exists():
                (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
                path.touch()


def _fair_share_of_disk(confinement: Confinement) -> int:
    share = int(_SHARE_OF_DISK * shutil.disk_usage(confinement.scratch.parent).free / confinement.workers)
    return min(_MOST_DISK, max(_LEAST_DISK, share))


def _limits(confinement: Confinement, cwd: Path) -> dict[str, Any]:
    settings, is_wrapped = confinement.settings, confinement.mechanism == "bubblewrap"
    return {
        "memory": settings.memory or int(_SHARE_OF_MACHINE * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")),
        "disk": settings.disk or _fair_share_of_disk(confinement),
        "log": settings.log or _LOG,
        "processes": settings.processes or max(_LEAST_PROCESSES, _PROCESSES_PER_CORE * (os.cpu_count() or 1)),
        "folders": [str(folder) for folder in (cwd, confinement.scratch, *confinement.writable)],
        "own_processes": _BUBBLEWRAPS_PROCESSES if is_wrapped else 0,
        "private_shared_memory": is_wrapped,
    }
