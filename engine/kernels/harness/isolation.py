"""Keeps a candidate's process away from the proctor's memory, files and result."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import signal
import sys
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_DEATH_SIGNAL, _DUMPABLE, _SUBREAPER = 1, 4, 36
_LANDLOCK_CREATE_RULESET = 444
_RESTRICT = Path(__file__).parents[2] / "sandbox" / "confining" / "restrict.py"
_CACHES = ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME")


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (option, value, 0, 0, 0)))


def landlock_version() -> int:
    """0 where it cannot protect files."""
    version = int(ctypes.CDLL(None).syscall(*map(ctypes.c_long, (_LANDLOCK_CREATE_RULESET, 0, 0, 1))))
    return version if version >= 3 else 0


def guard_proctor() -> None:
    """Orphans come to us, so that none outlives the evaluation."""
    _prctl(_SUBREAPER, 1)
    if not landlock_version():  # which keeps a worker from tracing us, and leaves us visible to the supervisor
        _prctl(_DUMPABLE, 0)


def enter_own_group() -> None:
    os.setpgid(0, 0)
    _prctl(_DEATH_SIGNAL, signal.SIGKILL)
    _prctl(_DUMPABLE, 1)


def confine(home: Path) -> None:
    """From here on, this process and its children write only to `home`, and can neither trace nor open others."""
    for name in ("AUTOSCI_RESULT", "AUTOSCI_SEED"):
        os.environ.pop(name, None)
    os.environ.update({name: str(home / name.lower()) for name in _CACHES}, TMPDIR=str(home))
    tempfile.tempdir, sys.dont_write_bytecode = None, True
    if version := landlock_version():
        found = importlib.util.spec_from_file_location("autosci_restrict", _RESTRICT)
        assert found and found.loader
        rules = importlib.util.module_from_spec(found)
        found.loader.exec_module(rules)
        everything, existing = rules.READ | rules.WRITE | rules.CONNECT, rules.WRITE_FILE | rules.TRUNCATE
        # CUDA opens its devices, and names its threads through /proc.
        grants = [("/", rules.READ | rules.CONNECT), ("/dev", existing), ("/proc", existing), (str(home), everything)]
        rules.restrict(version, grants, "host", scope_sockets=False)


def descendants(but_not_below: Collection[int] = ()) -> list[int]:
    """The living ones."""
    children: dict[int, list[int]] = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, ValueError):
            state, parent = Path("/proc", entry, "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                children.setdefault(int(parent), []).append(int(entry))
    found = [os.getpid()]
    for process in found:
        found += [child for child in children.get(process, []) if child not in but_not_below]
    return found[1:]


def end_descendants() -> None:
    while left := descendants():
        for process in left:
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        for process in left:
            with suppress(ChildProcessError):  # it is not ours until its parent has gone
                os.waitpid(process, 0)
