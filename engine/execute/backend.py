"""Where executions run. A back end knows each by a handle that survives a restart of the engine."""

import asyncio
from pathlib import Path
from typing import Protocol

from autosci.engine.sandbox.forking import FORKER
from autosci.engine.sandbox.process import Exit, Job, SupervisedProcess
from autosci.store.records import Handle


class Backend(Protocol):
    @property
    def is_local(self) -> bool:
        """Its jobs use this machine's cards and cores."""

    def handle_for(self, folder: Path) -> Handle:
        """Known before the start, so that it is stored first and nothing can run unrecorded."""

    async def start(self, handle: Handle, job: Job) -> None:
        """The job's log appears in the handle's folder."""

    async def reattach(self, handle: Handle) -> None:
        """Takes over a job that an earlier engine started, or meant to."""

    async def poll(self, handle: Handle, patience: float = 0.0) -> Exit | None:
        """How the job ended, or None if it has not within `patience` seconds."""

    def held_up_by(self, handle: Handle) -> str | None:
        """Why the job had yet to begin at the last poll, such as a scheduler's queue."""

    async def cancel(self, handle: Handle) -> None:
        """Ends the job's whole process tree soon. Safe at any time, even before the start."""


class LocalBackend:
    """Runs jobs on this machine. A handle's key is the job's folder, relative to `root`."""

    is_local = True

    def __init__(self, root: Path) -> None:
        self._root = root
        self._processes: dict[str, SupervisedProcess] = {}

    def handle_for(self, folder: Path) -> Handle:
        return Handle(backend="local", key=folder.relative_to(self._root).as_posix())

    async def start(self, handle: Handle, job: Job) -> None:
        await self.reattach(handle)
        await asyncio.to_thread(self._processes[handle.key].start, job)

    async def reattach(self, handle: Handle) -> None:
        if handle.key not in self._processes:
            self._processes[handle.key] = SupervisedProcess(self._root / handle.key, FORKER)

    def held_up_by(self, handle: Handle) -> str | None:
        return None

    async def poll(self, handle: Handle, patience: float = 0.0) -> Exit | None:
        await self.reattach(handle)
        ending = await self._processes[handle.key].wait(patience)
        if ending:
            self._processes.pop(handle.key, None)
        return ending

    async def cancel(self, handle: Handle) -> None:
        process = self._processes.get(handle.key) or SupervisedProcess(self._root / handle.key)
        await asyncio.to_thread(process.cancel)
