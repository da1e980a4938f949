"""A supervised command, known by its folder alone, so that any later engine can find it again."""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.launch import clean_up, confined

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_MARKER = "AUTOSCI_JOB"


@dataclass(frozen=True)
class Job:
    command: str
    cwd: Path
    environment: Mapping[str, str]
    timeout: float | None = None
    stall: float | None = None
    secrets: Mapping[str, str] = field(default_factory=dict)
    """Values to keep out of the log, each with the name to write in its place."""
    keep_stdout: bool = False
    """Also write standard output by itself to the file `stdout`. The log's order is then less exact."""
    confinement: Confinement | None = None
    gpus: int = 0
    """How many cards a scheduler must give it. On this machine the environment names them."""
    cores: Sequence[int] = ()
    """Where there are any, it runs on these alone."""


@dataclass(frozen=True)
class Exit:
    status: int | None
    """Negative for a signal."""
    stopped: Literal["cancelled", "timeout", "stalled", "over_limit", "lost", "interrupted"] | None
    """`interrupted` is for a cause that cannot be the command's fault."""
    seconds: float
    detail: str = ""
    """For `over_limit`: what it used too much of, and the setting that allows more. For `interrupted`: the cause."""


class SupervisedProcess:
    """All methods block briefly on the disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log = folder / "log"
        self._supervisor: subprocess.Popen[bytes] | None = None

    def start(self, job: Job) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        command = [*_shell(), "-c", job.command]
        environment = {**job.environment, "PWD": str(job.cwd), _MARKER: str(self.folder)}
        description = {
            "command": command,
            "cwd": str(job.cwd),
            "environment": environment,
            "timeout": job.timeout,
            "stall": job.stall,
            "secrets": dict(job.secrets),
            "keep_stdout": job.keep_stdout,
        }
        if job.confinement:
            try:
                description |= confined(job.confinement, command, job.cwd, environment, self.folder)
            except (OSError, ValueError) as error:
                description["error"] = f"its sandbox could not be set up: {error}"
        # The supervisor inherits the lock, so it is held for exactly as long as the supervisor lives.
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._supervisor = subprocess.Popen(
                [sys.executable, "-P", str(_SUPERVISOR), str(self.folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        assert self._supervisor.stdin
        with self._supervisor.stdin as pipe:
            pipe.write(json.dumps(description).encode())

    def poll(self) -> Exit | None:
        """How it ended, or None while it runs."""
        if self._is_alive():
            return None
        if self._supervisor:
            self._supervisor.wait()
        clean_up(self.folder)
        try:
            return Exit(**json.loads((self.folder / "exit.json").read_bytes()))
        except (OSError, ValueError):
            self._kill_orphans()
            return Exit(status=None, stopped="lost", seconds=0.0)

    def cancel(self) -> None:
        """Asks through a file: a process id might by now be someone else's."""
        with contextlib.suppress(FileNotFoundError):
            (self.folder / "cancel").touch()

    def _is_alive(self) -> bool:
        try:
            with (self.folder / "lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def _kill_orphans(self) -> None:
        """The supervisor was killed. What it had started still carries our marker, or descends from what does."""
        killed: set[psutil.Process] = set()
        while orphans := self._marked_processes() - killed:  # one may have forked meanwhile
            for process in orphans:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            killed |= orphans

    def _marked_processes(self) -> set[psutil.Process]:
        found: set[psutil.Process] = set()
        for pid in set(psutil.pids()) - {os.getpid()}:
            with contextlib.suppress(psutil.Error):
                if (process := psutil.Process(pid)).environ().get(_MARKER) == str(self.folder):
                    found |= {process, *process.children(recursive=True)}
        return found


def _shell() -> list[str]:
    # Over SSH, bash may read ~/.bashrc and so bring the keys back. Without pipefail, `| tee` would hide a crash.
    bash = shutil.which("bash")
    return [bash, "--norc", "-o", "pipefail"] if bash else ["/bin/sh"]


def log_tail(log: Path, size: int = 16_000) -> str:
    """The end of a log, from the start of a line, as it was written."""
    try:
        with log.open("rb") as file:
            skipped = file.seek(max(0, log.stat().st_size - size))
            text = file.read(size).decode(errors="replace")
    except FileNotFoundError:
        return ""
    return (text.partition("\n")[2] or text) if skipped else text
