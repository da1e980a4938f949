"""Runs one shell command and outlives the engine: `python supervisor.py FOLDER`, with the job on stdin.

It writes the command's output to FOLDER/log and how it ended to FOLDER/exit.json, and stops it when its
deadline passes, when it stalls, when it exceeds a limit, or when FOLDER/cancel appears. It signals only its own
descendants, and stays outside the sandbox. The job arrives on stdin because its environment must never reach the disk.

This runs once for each execution, so it imports psutil only when there is something to measure or kill.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import subprocess
import sys
import time
from typing import Any

from autosci.engine.sandbox.limits import Limits

TICK = 0.1
GRACE = 2.0
BUSY_CPU_SHARE = 0.01
PR_SET_CHILD_SUBREAPER = 36
UNREAD_PIPE = 128 + signal.SIGPIPE  # what `yes | command` gives under pipefail, though all went well


class Log:
    """Copies output to files, replacing keys even where one is split between two reads."""

    def __init__(self, paths: list[str], names_by_secret: dict[str, str]) -> None:
        self._files = [os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600) for path in paths]
        self._secrets = {os.fsencode(value): os.fsencode(f"<{name}>") for value, name in names_by_secret.items()}
        self._held = b""

    def write(self, chunk: bytes) -> None:
        data = self._held + chunk
        for secret, name in self._secrets.items():
            data = data.replace(secret, name)
        cut = len(data) - max((_started(secret, data) for secret in self._secrets), default=0)
        self._held = data[cut:]
        self._put(data[:cut])

    def close(self) -> None:
        self._put(self._held)

    def _put(self, data: bytes) -> None:
        for file in self._files:
            with contextlib.suppress(OSError):  # a full disk must not lift the deadline
                os.write(file, data)


def _started(secret: bytes, data: bytes) -> int:
    """How many bytes at the end of `data` could be the start of `secret`."""
    return next((size for size in range(len(secret) - 1, 0, -1) if data.endswith(secret[:size])), 0)


class Supervisor:
    def __init__(self, folder: str, job: dict[str, Any]) -> None:
        self._folder = folder
        self._cancel_file = os.path.join(folder, "cancel")
        self._job = job
        self._logs: dict[int, Log] = {}
        self._status: int | None = None
        self._started = self._active = self._measured = time.monotonic()
        self._effort = (0.0, 0)
        self._signalled = False
        self._limits = Limits(job["limits"]) if "limits" in job else None
        self._logged = 0
        self._excess = ""

    def run(self) -> dict[str, Any]:
        if os.path.exists(self._cancel_file):
            return {"status": None, "stopped": "cancelled", "seconds": 0.0}
        if "error" in self._job:
            raise OSError(self._job["error"])
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_signalled", True))
        stderr = self._pipe_to("log")
        stdout = self._pipe_to("log", "stdout") if self._job["keep_stdout"] else stderr
        # Kept, so that Popen never reaps the child behind our back.
        self._child = subprocess.Popen(
            self._job["command"],
            cwd=self._job["cwd"],
            env=self._job["environment"],
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
            preexec_fn=self._enter_landlock if "landlock" in self._job else None,
        )
        for write_end in {stdout, stderr}:
            os.close(write_end)
        stopped = None
        while self._reap() and self._status is None and not (stopped := self._reason_to_stop()):
            self._copy_output(TICK)
        seconds = time.monotonic() - self._started
        self._kill_descendants()
        while self._copy_output(0):
            pass
        status = 0 if self._status == UNREAD_PIPE else self._status
        if "wrapped" in self._job and status and 128 < status < 128 + signal.NSIG:
            status = 128 - status  # bubblewrap reports a signal as a shell does
        return {"status": status, "stopped": stopped, "seconds": seconds, "detail": self._excess}

    def _enter_landlock(self) -> None:
        """In the child. Popen would drop an error's message."""
        from autosci.engine.sandbox.restrict import restrict

        try:
            restrict(**self._job["landlock"])
        except OSError as error:
            os.write(2, os.fsencode(f"The sandbox could not be set up: {error}\n"))
            os._exit(127)

    def _pipe_to(self, *names: str) -> int:
        read_end, write_end = os.pipe()
        self._logs[read_end] = Log([os.path.join(self._folder, name) for name in names], self._job["secrets"])
        return write_end

    def _copy_output(self, wait: float) -> bool:
        # A command that has closed its output is usually about to exit.
        ready = select.select(list(self._logs), [], [], wait if self._logs else wait / 20)[0]
        for pipe in ready:
            if chunk := os.read(pipe, 1 << 16):
                if not self._excess:  # or the log could go on filling the disk until the kill
                    self._logs[pipe].write(chunk)
                self._logged += len(chunk)
                self._active = time.monotonic()
            else:
                self._logs.pop(pipe).close()
        return bool(ready)

    def _reap(self) -> bool:
        """Collects the children that have ended, and tells whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._child.pid:
                    self._status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def _reason_to_stop(self) -> str | None:
        if os.path.exists(self._cancel_file):
            return "cancelled"
        if self._signalled:
            return "lost"
        if self._job["timeout"] and time.monotonic() - self._started > self._job["timeout"]:
            return "timeout"
        if self._limits and (excess := self._limits.exceeded(self._logged)):
            self._excess = excess
            return "over_limit"
        return "stalled" if self._job["stall"] and self._has_stalled(self._job["stall"]) else None

    def _has_stalled(self, patience: float) -> bool:
        """Silence alone is no stall: the whole tree must also be neither computing nor reading."""
        moment = time.monotonic()
        if moment - max(self._active, self._measured) < patience / 8:
            return False
        cpu, transferred = _effort()
        computing = abs(cpu - self._effort[0]) > BUSY_CPU_SHARE * (moment - self._measured)
        if computing or transferred != self._effort[1]:
            self._active = moment
        self._effort, self._measured = (cpu, transferred), moment
        return moment - self._active > patience

    def _kill_descendants(self) -> None:
        asked = time.monotonic()
        if self._reap() or self._status is None:
            # bubblewrap would die at once, and not report how the command ended.
            _signal_descendants(signal.SIGTERM, spared=self._child.pid if "wrapped" in self._job else None)
        while self._reap():
            self._copy_output(TICK / 5)
            if time.monotonic() - asked > GRACE:
                _signal_descendants(signal.SIGKILL)


def _signal_descendants(number: signal.Signals, spared: int | None = None) -> None:
    import psutil

    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.pid != spared:
                process.send_signal(number)


def _effort() -> tuple[float, int]:
    """CPU seconds used, and bytes read and written, by all descendants."""
    import psutil

    cpu, transferred = 0.0, 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, AttributeError):  # not every system counts I/O
            cpu += sum(process.cpu_times()[:4])
            counters = process.io_counters()
            transferred += counters.read_chars + counters.write_chars
    return cpu, transferred


def main(folder: str) -> None:
    job = json.load(sys.stdin)
    if sys.platform == "linux":
        # Orphans become our children, so a process that detaches itself is still found.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        ending = Supervisor(folder, job).run()
    except (OSError, ValueError) as error:
        Log([os.path.join(folder, "log")], {}).write(os.fsencode(f"The command could not be started: {error}\n"))
        ending = {"status": 127, "stopped": None, "seconds": 0.0}
    partial = os.path.join(folder, "exit.partial")
    with open(partial, "w") as exit_file:
        json.dump(ending, exit_file)
    os.replace(partial, os.path.join(folder, "exit.json"))


if __name__ == "__main__":
    main(sys.argv[1])
