"""The rules as Landlock's grants, and what this kernel's Landlock can do."""

import functools
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining import restrict
from autosci.engine.sandbox.confining.access import ROOT, Access, Rules, accelerators, has_network, parents_of
from autosci.engine.sandbox.confining.observations import entries

_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "shm")
_TERMINALS = ("ptmx", "pts")


class Support(NamedTuple):
    abi: int
    namespace: bool
    """Whether a job can have a network of its own, with only a loopback."""
    problem: str = ""
    """Why Landlock cannot be used."""


@functools.cache
def support() -> Support:
    """Restricts a process of its own to find out."""
    try:
        done = subprocess.run([sys.executable, "-IS", restrict.__file__], capture_output=True, timeout=60, check=True)
        return Support(*json.loads(done.stdout))
    except (OSError, ValueError, subprocess.SubprocessError):
        return Support(0, False, "a test of it failed")


def restrictions(confinement: Confinement, granted: list[tuple[str, int]]) -> dict[str, Any]:
    """The arguments of `restrict.restrict`."""
    kernel = support()
    if kernel.problem:
        raise OSError(f"Landlock cannot be used: {kernel.problem}")
    network = "host" if has_network(confinement) else "loopback" if kernel.namespace else "none"
    return {"abi": kernel.abi, "grants": granted, "network": network, "scope_sockets": not confinement.agent}


def grants(confinement: Confinement, rules: Rules) -> list[tuple[str, int]]:
    devices = [Path("/dev", name) for name in _DEVICES + (_TERMINALS if confinement.agent else ())]
    system: dict[Path, Access] = {Path("/dev"): "none"}
    system |= {device: "write" for device in [*devices, *accelerators()] if not device.is_symlink()}
    granted = _grants(Rules({**system, **rules.by_path}), confinement.agent)
    # CUDA names its threads through /proc, and fails to start if it cannot.
    return [*granted, ("/proc", restrict.WRITE_FILE | restrict.TRUNCATE), ("/dev", restrict.READ_DIR)]


def _grants(rules: Rules, all_sockets: bool) -> Iterator[tuple[str, int]]:
    """Landlock can only allow, and a grant covers all below it. So the way to what is withheld is gone around."""
    above_withheld_folders = parents_of(path for path in rules.paths("none") if path.is_dir())
    above_rules = rules.above_withheld | rules.above_allowed

    def cover(path: Path, rights: int) -> Iterator[tuple[str, int]]:
        if path not in rules.above_withheld:
            yield str(path), rights
            return
        if path not in above_withheld_folders:  # names can give labels away
            yield str(path), restrict.READ_DIR
        inside = {Path(entry) for entry in entries(path) if not entry.is_symlink()}
        inside |= {folder for folder in above_rules if folder.parent == path != folder}  # it may not be listable
        for child in inside - rules.by_path.keys():
            yield from cover(child, rights)

    for path in rules.paths("read"):
        yield from cover(path, restrict.READ | (restrict.CONNECT if all_sockets or path != ROOT else 0))
    for path in rules.paths("write"):
        yield from cover(path, restrict.READ | restrict.WRITE | restrict.CONNECT)
