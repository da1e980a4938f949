"""The batch job: `python -m autosci.engine.execute.slurm.node FOLDER NAME`.

It runs the command under the same supervisor as on the engine's machine, and reports how it ended.
"""

import os
import signal
import socket
import sys
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from autosci.engine.execute.slurm.folder import CANCEL, REPORT, JobFolder
from autosci.engine.execute.slurm.parcel import unpack
from autosci.engine.sandbox import job_folder
from autosci.engine.sandbox.mechanisms import problem_with
from autosci.engine.sandbox.process import Exit, Job, SupervisedProcess
from autosci.engine.sandbox.supervision.descendants import signal_descendants

_SHORTEST_TICK, _LONGEST_TICK = 0.05, 1.0
_SHARING_INTERVAL = 2.0
_SIGNAL_DELAY = 0.1
"""Slurm signals a job's processes one by one, so the command may end of it before we have heard."""


class BatchJob:
    def __init__(self, folder: JobFolder, name: str) -> None:
        self._folder, self._name = folder, name
        self._process = SupervisedProcess(folder.execution)
        self._is_signalled = False
        self._suspended = 0.0
        self._ticked = time.monotonic()
        signal.signal(signal.SIGTERM, self._on_termination)
        signal.signal(signal.SIGCONT, self._on_continuation)

    def run(self) -> dict[str, Any]:
        job = unpack(os.environ)
        if problem := _unfit_for(job):
            return {"unfit": problem}
        (self._folder.execution / job_folder.CANCEL).unlink(missing_ok=True)  # that of an earlier try
        self._pass_on_cancel()
        try:
            self._process.start(job)
        except OSError as error:
            return {"unfit": f"the supervisor could not be started: {error}"}
        ending = self._follow()
        time.sleep(_SIGNAL_DELAY)
        ending = replace(ending, seconds=max(0.0, ending.seconds - self._suspended))
        if self._suspended and ending.stopped in ("timeout", "stalled"):
            ending = replace(ending, stopped="interrupted", detail="Slurm suspended it until its deadline was near")
        return {"exit": asdict(ending), "signalled": self._is_signalled}

    def _follow(self) -> Exit:
        began = shared = time.monotonic()
        while (ending := self._process.poll()) is None:
            self._ticked = time.monotonic()
            with suppress(OSError):  # a file server that stumbles must not end the job
                self._pass_on_cancel()
                if self._ticked - shared > _SHARING_INTERVAL:
                    shared = self._ticked
                    self._share_progress()
            time.sleep(min(_LONGEST_TICK, max(_SHORTEST_TICK, (self._ticked - began) / 30)))
        return ending

    def _pass_on_cancel(self) -> None:
        if self._folder.has_given_up(self._name):
            signal_descendants(signal.SIGTERM)  # a request through the folder would end the next try too
        elif self._is_signalled or CANCEL in self._folder.names():
            self._process.cancel()

    def _share_progress(self) -> None:
        self._folder.show_life()
        # NFS would hold the log back for half a minute, and with it the curves and the kill signals.
        with self._process.log.open("rb") as log:
            os.fsync(log.fileno())

    def _on_termination(self, *_: object) -> None:
        self._is_signalled = True

    def _on_continuation(self, *_: object) -> None:
        moment = time.monotonic()
        if moment - self._ticked > 2 * _LONGEST_TICK:
            self._suspended += moment - self._ticked
        self._ticked = moment


def _unfit_for(job: Job) -> str | None:
    if not job.cwd.is_dir():
        return f"it cannot see the workspace {job.cwd}. `scratch` must be on a file system that the nodes share"
    search_path = os.pathsep.join(os.get_exec_path(job.environment) + os.get_exec_path())
    if job.confinement and (problem := problem_with(job.confinement.mechanism, {"PATH": search_path})):
        return f"it lacks the run's sandbox ({problem}). Set [sandbox] mechanism to one that the nodes have"
    return None


def main(execution: Path, name: str) -> None:
    folder = JobFolder(execution)
    batch_job = BatchJob(folder, name)
    node = os.environ.get("SLURMD_NODENAME") or socket.gethostname()
    if not folder.has_given_up(name) and folder.claim(job=os.environ.get("SLURM_JOB_ID"), node=node):
        report = batch_job.run()
        if not folder.has_given_up(name):
            folder.write(REPORT, report)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
