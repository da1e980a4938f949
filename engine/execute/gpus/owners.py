"""Whose a process on a card is. In a container the driver's process ids may be the host's, and mean nothing here."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from autosci.engine.sandbox.job_folder import MARKER


@dataclass(frozen=True)
class Owner:
    is_known: bool = False
    """If not, it may as well be ours as anyone's."""
    job: Path | None = None
    """The folder of the supervised job that it belongs to."""
    user: str | None = None
    is_colleague: bool = False
    """It runs under another person's account, so it cannot be working for us as a server or a container might."""

    @property
    def name(self) -> str:
        return "another experiment" if self.job else self.user or "another process"


class Owners:
    def __init__(self) -> None:
        self._listed: dict[int, Owner] = {}
        self._ids_match = False

    def of(self, pids: Iterable[int]) -> dict[int, Owner]:
        """For all processes of one reading. Each is looked up once, since one that is exiting shows less. Blocks."""
        owners = {pid: self._listed.get(pid) or _look_up(pid) for pid in pids}
        self._ids_match |= any(owner.job for owner in owners.values())
        if self._ids_match:
            # Ours would be visible. One that is listed only once may have been ours, and have ended meanwhile.
            owners |= {pid: replace(owners[pid], is_known=True) for pid in owners.keys() & self._listed.keys()}
        self._listed = owners
        return owners


def _look_up(pid: int) -> Owner:
    try:
        process = psutil.Process(pid)
        if job := _job_of(process):
            return Owner(is_known=True, job=job)
        if not process.cmdline():  # a kernel thread, which only shares the number
            return Owner()
        return Owner(is_known=True, user=process.username(), is_colleague=process.uids().real not in (0, os.getuid()))
    except (psutil.Error, ValueError):
        return Owner()


def _job_of(process: psutil.Process) -> Path | None:
    """A process may have emptied its environment, so its ancestors are asked too."""
    for member in (process, *process.parents()):
        with suppress(psutil.Error):
            if folder := member.environ().get(MARKER):
                return Path(folder)
    return None
