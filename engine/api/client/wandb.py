"""Sends the offline wandb runs of a run's executions with the user's own `wandb sync`."""

import os
import shutil
import subprocess
from pathlib import Path

from autosci.engine.api.replies import WandbRuns
from autosci.engine.errors import UsageError
from autosci.engine.text import one_line


def sync(found: WandbRuns) -> WandbRuns:
    """In the caller's process, which has their key. It stops at the first failure, since the next would be alike."""
    runs = list(found.runs)
    for index, run in ((index, run) for index, run in enumerate(runs) if not run.synced):
        command = [_program(found.interpreter), "sync", run.path]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise UsageError(f"{command[0]} could not be started: {error.strerror}.") from error
        # It also exits with 0 when it has given up on a run.
        if done.returncode or not any(Path(run.path).glob("*.wandb.synced")):
            lines = f"{done.stdout}\n{done.stderr}".strip().splitlines() or [f"exit status {done.returncode}"]
            errors = [line for line in lines if "error" in line.lower()]
            runs[index] = run.but(error=one_line((errors or lines)[-1], 400))
            break
        runs[index] = run.but(synced=True)
    return found.but(runs=runs)


def _program(interpreter: str | None) -> str:
    beside = [str(Path(interpreter).parent)] if interpreter else []
    if program := shutil.which("wandb", path=os.pathsep.join([*os.get_exec_path(), *beside])):
        return program
    raise UsageError(
        "There is no `wandb` on the PATH or beside the run's Python. Activate the environment that has it."
    )
