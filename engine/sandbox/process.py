"""A supervised command, known by its folder alone, so that any later engine can find it again."""

import asyncio
import contextlib
import errno
import fcntl
import functools
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import psutil

from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.confining.launch import clean_up, confined
from autosci.engine.sandbox.confining.reuse import Reusable
from autosci.engine.sandbox.forking import Forker
from autosci.engine.sandbox.job_folder import BOOT, CANCEL, DISK_FULL, EXIT, LOCK, LOG, MARKER, NO_ROOM, read_record

_SUPERVISOR = Path(__file__).parent / "supervision" / "supervisor.py"
_POLL = 0.25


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
    """Where the supervisor died, up to its last heartbeat, or for as long as the command went on without it."""
    detail: str = ""
    """For `over_limit`: what it used too much of, and the setting that allows more. For `interrupted`: the cause."""
    disk: int = 0
    """Bytes of its files and its log, as last measured."""


class SupervisedProcess:
    """All methods but `wait` block briefly on the disk.

    Without a forker, the supervisor is the caller's own child, and no other process is started.
    """

    def __init__(self, folder: Path, forker: Forker | None = None) -> None:
        self.folder = folder
        self.log = folder / LOG
        self._forker = forker
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._channel: socket.socket | None = None
        """To the supervisor, for the object that started it."""
        self._line: socket.socket | None = None
        """To a forked supervisor, for its next job."""
        self._hung_up: asyncio.Future[None] | None = None
        self._ending: Exit | None = None
        """Where it is known without a look at the disk."""
        self._reusable: Reusable | None = None

    def start(self, job: Job) -> None:
        self._ending = self._hung_up = self._channel = self._reusable = None
        try:
            os.makedirs(self.folder, exist_ok=True)  # noqa: PTH103
            description = self._describe(job)
            lock = os.open(f"{self.folder}/{LOCK}", os.O_WRONLY | os.O_CREAT, 0o600)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            self._ending = Exit(None, "interrupted", 0.0, DISK_FULL)
            return
        ours, theirs = socket.socketpair()
        try:
            # The supervisor inherits the lock, so it is held for exactly as long as the supervisor lives.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.fstat(lock).st_size:  # an earlier try must not speak for this one
                (self.folder / EXIT).unlink(missing_ok=True)
                os.ftruncate(lock, 0)
            self._launch(lock, theirs.fileno())
        finally:
            os.close(lock)
            theirs.close()
        with contextlib.suppress(ConnectionError):
            ours.sendall(json.dumps(description).encode() + b"\n")
        self._channel = ours

    def _describe(self, job: Job) -> dict[str, Any]:
        command = [*_shell(), "-c", job.command]
        environment = {**job.environment, "PWD": str(job.cwd), MARKER: str(self.folder)}
        description = {
            "folder": str(self.folder.absolute()),
            "command": command,
            "cwd": str(job.cwd),
            "environment": environment,
            "timeout": job.timeout,
            "stall": job.stall,
            "secrets": dict(job.secrets),
            "keep_stdout": job.keep_stdout,
            "cores": list(job.cores),
        }
        if job.confinement:
            try:
                changes, self._reusable = confined(job.confinement, command, job.cwd, environment, self.folder)
                description |= changes
            except (OSError, ValueError) as error:
                if isinstance(error, OSError) and error.errno in NO_ROOM:
                    raise
                description["error"] = f"its sandbox could not be set up: {error}"
        return description

    def _launch(self, lock: int, starter: int) -> None:
        if self._forker:
            self._line = self._forker.hand_over(lock, starter)
        else:
            command = [sys.executable, "-P", str(_SUPERVISOR), str(self.folder)]
            self._supervisor = subprocess.Popen(command, stdin=starter, stdout=lock, start_new_session=True)

    def poll(self) -> Exit | None:
        """How it ended, or None while it runs."""
        if not self._ending and self._is_alive():
            return None
        if self._supervisor:
            self._supervisor.wait()
        clean_up(self.folder)
        ending = self._ending or self._recorded_ending()
        reusable, self._reusable = self._reusable, None
        line, self._line = self._line, None
        if reusable and not ending.stopped:
            reusable.hand_on()
        if line and self._forker and not ending.stopped:
            self._forker.take_back(line)
        elif line:
            line.close()
        return ending

    async def wait(self, patience: float) -> Exit | None:
        """Like `poll`, but gives it this many seconds to end. For the object that started it, waiting is free."""
        if self._channel and not self._hung_up:
            self._hung_up = asyncio.get_running_loop().create_future()
            self._hung_up.get_loop().add_reader(self._channel, self._hear, self._channel, self._hung_up)
        if (
            self._hung_up
            and not self._hung_up.done()
            and not (await asyncio.wait([self._hung_up], timeout=patience))[0]
        ):
            return None
        deadline = time.monotonic() + patience
        while (ending := await asyncio.to_thread(self.poll)) is None and (left := deadline - time.monotonic()) > 0:
            await asyncio.sleep(min(left, _POLL))
        return ending

    def _hear(self, channel: socket.socket, hung_up: "asyncio.Future[None]") -> None:
        hung_up.get_loop().remove_reader(channel)
        with contextlib.suppress(OSError, ValueError):  # it was killed
            self._ending = Exit(**json.loads(channel.recv(4096)))
        self._channel = None  # not closed, since `cancel` may be using it on another thread
        hung_up.set_result(None)

    def cancel(self) -> None:
        """Asks through a file: a process id might by now be someone else's. The socket is only quicker."""
        try:
            (self.folder / CANCEL).touch()
        except OSError as error:
            if error.errno not in (errno.ENOENT, *NO_ROOM):
                raise
        if channel := self._channel:
            with contextlib.suppress(OSError):
                channel.send(b"\n", socket.MSG_DONTWAIT)

    def _is_alive(self) -> bool:
        try:
            with (self.folder / LOCK).open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def _recorded_ending(self) -> Exit:
        if recorded := read_record(f"{self.folder}/{EXIT}"):
            return Exit(**recorded)
        heartbeat = read_record(f"{self.folder}/{LOCK}")
        if heartbeat.get("ending"):
            return Exit(**heartbeat["ending"])
        seconds, disk = heartbeat.get("seconds", 0.0), heartbeat.get("disk", 0)
        if heartbeat.get("boot", BOOT) != BOOT:
            return Exit(None, "interrupted", seconds, "its machine went down or was restarted", disk)
        went_on = self._kill_orphans()
        if not heartbeat:
            return Exit(None, "interrupted", 0.0, "it was cut off before its command began")
        self._ending = Exit(None, "lost", time.monotonic() - heartbeat["started"] if went_on else seconds, disk=disk)
        return self._ending

    def _kill_orphans(self) -> bool:
        """The supervisor was killed. What it had started still carries our marker, or descends from what does."""
        killed: set[psutil.Process] = set()
        while orphans := self._marked_processes() - killed:  # one may have forked meanwhile
            for process in orphans:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            killed |= orphans
        return bool(killed)

    def _marked_processes(self) -> set[psutil.Process]:
        found: set[psutil.Process] = set()
        for pid in set(psutil.pids()) - {os.getpid()}:
            with contextlib.suppress(psutil.Error):
                if (process := psutil.Process(pid)).environ().get(MARKER) == str(self.folder):
                    found |= {process, *process.children(recursive=True)}
        return found


@functools.cache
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
