"""Hands a job's layout and private folders on to the next job, if neither they nor what they rest on has changed."""

import functools
import os
import secrets
import shutil
import stat
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining.layout import Layout, lay_out
from autosci.engine.sandbox.confining.observations import Observations, Stamp, observing, stamp
from autosci.engine.sandbox.overlay import WorkspaceView
from autosci.engine.sandbox.supervision.descendants import read

_LONGEST_USE = 60.0
"""After that, even what is not watched is looked at anew, such as the permissions of a cache."""
_LONGEST_TICK = 0.02
PER_JOB = frozenset(
    """AUTOSCI_JOB AUTOSCI_RESULT AUTOSCI_SEED AUTOSCI_WORKSPACE AUTOSCI_CHECKPOINT GIT_CEILING_DIRECTORIES PWD
    CUDA_VISIBLE_DEVICES AUTOSCI_WANDB WANDB_NAME WANDB_TAGS WANDB_DATA_DIR WANDB_RUN_ID""".split()  # noqa: SIM905
)
"""Any other variable that differs from job to job would keep every layout from being used again."""


@dataclass
class Reusable:
    kind: tuple[dict[str, str], Confinement]
    layout: Layout
    own_folders: list[str]
    """Those that the layout names."""
    enclosures: list[str]
    """For each, the withheld folder around it. Only there can another take its place."""
    seen: Observations
    workspace: WorkspaceView
    scratch: Path
    """Where the private folders are now."""
    stamps: dict[str, Stamp]
    contents: dict[str, bytes]
    """Of the files whose stamp may not show a write."""
    top: tuple[Stamp, list[str]]
    expires: float

    def hand_on(self) -> None:
        """Once no process of the job is left."""
        spares = self.kind[1].spares
        with suppress(OSError):
            if spares and time.monotonic() < self.expires and self._is_untouched():
                spares.mkdir(exist_ok=True)
                self.scratch = self.scratch.rename(spares / secrets.token_hex(8))
                with _turn:
                    _spares.append(self)

    def take_over(self, scratch: Path, own_folders: list[str], workspace: WorkspaceView) -> Layout | None:
        fits = len(own_folders) == len(self.enclosures) and all(map(str.startswith, own_folders, self.enclosures))
        with suppress(OSError):
            if fits and self.seen.still_hold() and workspace.lists_the_same_as(self.workspace):
                self.scratch = self.scratch.rename(scratch)
                self.top = stamp(str(scratch)), self.top[1]
                return self.layout.moved(dict(zip(self.own_folders, own_folders, strict=True)))
        return None

    def _is_untouched(self) -> bool:
        scratch = str(self.scratch)
        return (
            _top(scratch) == self.top
            and all(stamp(scratch + path) == was for path, was in self.stamps.items())
            and all(read(scratch + path) == was for path, was in self.contents.items())
        )


_spares: list[Reusable] = []
_turn = threading.Lock()


def reused_or_new(
    confinement: Confinement, environment: Mapping[str, str], cwd: Path, folder: Path
) -> tuple[Layout, Reusable | None]:
    workspace, overlay = WorkspaceView(cwd, confinement.overlay), confinement.overlay
    if not confinement.spares or confinement.users_own_code or confinement.agent:
        return lay_out(confinement, environment, workspace, folder), None
    given = [
        str(path) for path in (cwd, confinement.scratch, *confinement.writable, *([overlay.work] if overlay else []))
    ]
    own_folders, kind = [*given, *map(os.path.realpath, given)], _kind(confinement, environment)
    while spare := _take(kind):
        if layout := spare.take_over(confinement.scratch, own_folders, workspace):
            return layout, spare
        shutil.rmtree(spare.scratch, ignore_errors=True)
    with observing() as seen:
        layout = lay_out(confinement, environment, workspace, folder)
    around = [next((f"{top}/" for top in layout.withheld if own.startswith(f"{top}/")), "") for own in own_folders]
    scratch = str(confinement.scratch)
    stamps = _stamps_within(scratch)
    is_sound = all(around[len(given) :]) and str(folder) not in layout.withheld
    if not (is_sound and seen.conclude((*own_folders, str(folder))) and _clock_has_passed(scratch, stamps)):
        return layout, None
    contents, top, expires = _contents_in_memory(scratch, stamps), _top(scratch), time.monotonic() + _LONGEST_USE
    return layout, Reusable(
        kind, layout, own_folders, around, seen, workspace, confinement.scratch, stamps, contents, top, expires
    )


def _kind(confinement: Confinement, environment: Mapping[str, str]) -> tuple[dict[str, str], Confinement]:
    """All but what is a job's own."""
    shared = replace(
        confinement,
        scratch=confinement.state,
        writable=(),
        overlay=confinement.overlay and replace(confinement.overlay, work=confinement.state),
        linked=tuple(confinement.linked),
        hidden=tuple(confinement.hidden),
        readable=tuple(confinement.readable),
    )
    return {name: value for name, value in environment.items() if name not in PER_JOB}, shared


def _take(kind: tuple[dict[str, str], Confinement]) -> Reusable | None:
    with _turn:
        moment = time.monotonic()
        expired = [spare for spare in _spares if spare.expires <= moment]
        _spares[:] = [spare for spare in _spares if spare.expires > moment]
        position = next((position for position, spare in enumerate(_spares) if spare.kind == kind), None)
        found = None if position is None else _spares.pop(position)
    for spare in expired:
        shutil.rmtree(spare.scratch, ignore_errors=True)
    return found


def _top(scratch: str) -> tuple[Stamp, list[str]]:
    return stamp(scratch), sorted(os.listdir(scratch))  # noqa: PTH208


def _stamps_within(scratch: str) -> dict[str, Stamp]:
    paths = (f"{parent}/{name}" for parent, folders, files in os.walk(scratch) for name in (*folders, *files))
    return {path[len(scratch) :]: stamp(path) for path in paths}


def _contents_in_memory(scratch: str, stamps: dict[str, Stamp]) -> dict[str, bytes]:
    """On tmpfs, a write through `mmap` changes no time. The files here are few and small."""
    if not _is_in_memory(os.lstat(scratch).st_dev):
        return {}
    return {path: read(scratch + path) for path, was in stamps.items() if was and stat.S_ISREG(was[2])}


@functools.cache
def _is_in_memory(device: int) -> bool:
    number = f"{os.major(device)}:{os.minor(device)}".encode()
    mounts = (line.partition(b" - ") for line in read("/proc/self/mountinfo").split(b"\n") if line)
    return any(mount.split()[2] == number and kind.startswith((b"tmpfs ", b"ramfs ")) for mount, _, kind in mounts)


def _clock_has_passed(scratch: str, stamps: dict[str, Stamp]) -> bool:
    """Or a change within the same tick of the file system's clock would leave a stamp as it was."""
    latest, deadline = max(was[0] for was in stamps.values() if was), time.monotonic() + _LONGEST_TICK
    while time.monotonic() < deadline:
        os.utime(scratch)
        if os.lstat(scratch).st_ctime_ns > latest:
            return True
        time.sleep(0.001)
    return False
