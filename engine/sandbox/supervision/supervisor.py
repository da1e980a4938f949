"""Runs one shell command and outlives the engine: `python supervisor.py FOLDER`, or a fork of `forker.py`.

It writes the command's output to FOLDER/log and how it ended to FOLDER/exit.json, and stops it for the reasons in
`stops.py`. It signals only its own descendants, and stays outside the sandbox.

Whoever starts it gives it the folder's lock, and a socket. The job arrives there, because its environment must never
reach the disk. Anything after that cancels the job, and the ending is sent back.
"""

import json
import os
import select
import signal
import time
from contextlib import suppress
from typing import Any

from autosci.engine.sandbox.job_folder import BOOT, CANCEL, DISK_FULL, EXIT, LOG, NO_ROOM, STDOUT, write_heartbeat
from autosci.engine.sandbox.supervision.descendants import descendants, signal_descendants
from autosci.engine.sandbox.supervision.job_log import LogFile, Stream
from autosci.engine.sandbox.supervision.signals import CHILD_ENDED, Signals, adopt_orphans
from autosci.engine.sandbox.supervision.spawn import spawn
from autosci.engine.sandbox.supervision.stops import CANCELLED, Stop, Stops

GRACE = 2.0
HEARTBEAT = 5.0
RETRY = 0.5
KILL_AGAIN = 0.02
SIGNAL_LAG = 0.25
"""A logout signals every process, and may reach the command before its supervisor."""
UNREAD_PIPE = 128 + signal.SIGPIPE  # what `yes | command` gives under pipefail, though all went well
ENDED_BY_LOGOUT = {status for number in (signal.SIGTERM, signal.SIGHUP) for status in (-number, 128 + number)}
OVERLAYS_FAULT = (b"nvalid cross-device link", b"EXDEV", b"make overlay mount")

Ending = dict[str, Any]


class Supervisor:
    def __init__(self, job: dict[str, Any], lock: int, starter: int, signals: Signals) -> None:
        self._job, self._lock, self._starter, self._signals = job, lock, starter, signals
        self._folder: str = job["folder"]
        self._events = select.poll()
        self._events.register(signals.descriptor, select.POLLIN)
        self._events.register(starter, select.POLLIN)
        self._files: list[LogFile] = []
        self._streams: dict[int, Stream] = {}
        self._stops = Stops(job)
        self._stop: Stop | None = None
        self._child = 0
        self._has_children = False
        self._status: int | None = None
        self._seconds = 0.0

    def run(self, is_cancelled: bool) -> Ending:
        self._beat()
        self._stop = CANCELLED if is_cancelled else self._stops.before_start()
        if not self._stop:
            self._start()
        if self._child:
            self._follow()
            self._end_descendants()
            self._stops.disk.look_at_the_end()
        ending = self._record()
        for file in self._files:
            file.close()
        for pipe in self._streams:
            os.close(pipe)
        return ending

    def _start(self) -> None:
        write_ends: list[int] = []
        try:
            self._files.append(LogFile(f"{self._folder}/{LOG}"))
            if "error" in self._job:
                raise OSError(self._job["error"])
            write_ends.append(self._new_pipe())
            if self._job["keep_stdout"]:
                self._files.append(LogFile(f"{self._folder}/{STDOUT}"))
                write_ends.append(self._new_pipe())
            self._child, self._has_children = spawn(self._job, stdout=write_ends[-1], stderr=write_ends[0]), True
        except (OSError, ValueError) as error:
            self._status = 127
            if isinstance(error, OSError) and error.errno in NO_ROOM:
                self._stop = Stop("interrupted", DISK_FULL)
            elif self._files:
                self._files[0].write(os.fsencode(f"The command could not be started: {error}\n"))
        for write_end in write_ends:
            os.close(write_end)

    def _new_pipe(self) -> int:
        read_end, write_end = os.pipe()
        self._streams[read_end] = Stream(list(self._files), self._job["secrets"])
        self._events.register(read_end, select.POLLIN)
        return write_end

    def _follow(self) -> None:
        stops, beaten = self._stops, 0.0
        while self._status is None and not self._stop:
            moment = time.monotonic()
            self._seconds = moment - stops.started
            if moment < stops.next_look:
                self._wait(stops.next_look - moment)
                continue
            self._stop = stops.look(moment)
            for file in self._files:
                file.flush()
            if self._seconds - beaten >= min(HEARTBEAT, beaten / 4):
                beaten = self._seconds
                self._beat()
        self._seconds = time.monotonic() - stops.started

    def _wait(self, seconds: float) -> bool:
        """Takes in whatever happens next. False if nothing did."""
        ready = self._events.poll(seconds * 1000)
        for descriptor, _ in ready:
            if descriptor == self._signals.descriptor:
                self._take_signals()
            elif descriptor == self._starter:
                self._hear_starter()
            else:
                self._copy_output(descriptor)
        return bool(ready)

    def _take_signals(self) -> None:
        for number, sender in self._signals.take():
            if number != CHILD_ENDED and not self._stop:
                cause = f"its supervisor got {signal.Signals(number).name}, as at a logout or a shutdown"
                # Unconfined code that signals us would otherwise be run again for ever.
                self._stop = Stop("lost") if sender in descendants() else Stop("interrupted", cause)
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._child:
                    self._status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            self._has_children = False

    def _hear_starter(self) -> None:
        self._events.unregister(self._starter)
        with suppress(OSError):
            if os.read(self._starter, 64) and (self._status is None or self._is_log_waiting()):
                self._stop = self._stop or CANCELLED

    def _copy_output(self, pipe: int) -> None:
        if not (chunk := os.read(pipe, 1 << 16)):
            self._events.unregister(pipe)
            self._streams.pop(pipe).close()
            os.close(pipe)
        elif not (self._stop and self._stop.at_once):
            self._streams[pipe].write(chunk)
            if excess := self._stops.after_output(len(chunk)):
                self._stop = self._stop._replace(at_once=True) if self._stop else excess

    def _end_descendants(self) -> None:
        is_wrapped = "wrapped" in self._job
        if is_wrapped and self._has_children and self._status is not None:
            self._wait(KILL_AGAIN)  # bubblewrap's own last process is just leaving
        if self._has_children and not (self._stop and self._stop.at_once):
            # bubblewrap would die at once, and not report how the command ended.
            signal_descendants(signal.SIGTERM, spared=self._child if is_wrapped else None)
        deadline = time.monotonic() + GRACE
        while self._has_children:
            left = deadline - time.monotonic()
            if left <= 0 or (self._stop and self._stop.at_once):
                signal_descendants(signal.SIGKILL)
                left = KILL_AGAIN
            self._wait(left)
        while self._wait(0) and time.monotonic() < deadline + GRACE:  # a stranger may have been handed the pipe
            pass
        if not self._stop and self._status in ENDED_BY_LOGOUT:
            self._wait(SIGNAL_LAG)

    def _is_log_waiting(self) -> bool:
        return any(file.waiting for file in self._files)

    def _ending(self) -> Ending:
        status = 0 if self._status == UNREAD_PIPE else self._status
        if "wrapped" in self._job and status and 128 < status < 128 + signal.NSIG:
            status = 128 - status  # bubblewrap reports a signal as a shell does
        stop = self._stop or self._excuse(has_failed=status != 0)
        return {
            "status": status,
            "stopped": stop and stop.reason,
            "seconds": self._seconds,
            "detail": stop.detail if stop else "",
            "disk": self._stops.disk.files + self._stops.logged,
        }

    def _excuse(self, has_failed: bool) -> Stop | None:
        """Why a job that ended by itself cannot be judged."""
        for file in self._files:
            if file.error and (has_failed or file.has_gap):
                other = f"its log could not be written: {file.error.strerror}"
                return Stop("interrupted", DISK_FULL if file.error.errno in NO_ROOM else other)
        if has_failed and self._stops.disk.is_full():
            return Stop("interrupted", DISK_FULL)
        first_words = self._files[0].tail if has_failed and self._child else b""
        if first_words.startswith(b"bwrap: Can't bind mount ") and b"No such file" in first_words:
            return Stop("interrupted", "a path was removed just as the sandbox was mounting it")
        if (
            has_failed
            and self._child
            and "overlay_veto" in self._job
            and any(words in self._files[0].tail for words in OVERLAYS_FAULT)
        ):
            with suppress(OSError):
                os.close(os.open(self._job["overlay_veto"], os.O_WRONLY | os.O_CREAT, 0o600))
                return Stop("interrupted", "it failed at what an overlay cannot do, so workspaces are now copies")
        return None

    def _record(self) -> Ending:
        """Keeps trying while the disk is full. A success waits for its log, which holds its metric."""
        ending = self._ending()
        while os.access(self._folder, os.F_OK):
            for file in self._files:
                file.flush()
            if self._is_log_waiting() and ending["status"] == 0 and not ending["stopped"]:
                if os.access(f"{self._folder}/{CANCEL}", os.F_OK):
                    self._stop = CANCELLED
                ending = self._ending()
            # The engine can make room by removing the workspace, but only once it knows of the end.
            elif _write_exit(self._folder, ending) or self._beat(ending):
                break
            self._wait(RETRY)
        return ending

    def _beat(self, ending: Ending | None = None) -> bool:
        stops = self._stops
        progress = {"started": stops.started, "seconds": self._seconds, "disk": stops.disk.files + stops.logged}
        return write_heartbeat(self._lock, {"boot": BOOT, **progress, "ending": ending})


def _write_exit(folder: str, ending: Ending) -> bool:
    content, partial = json.dumps(ending).encode(), f"{folder}/exit.partial"
    try:
        file = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        try:
            if os.write(file, content) < len(content):
                return False
        finally:
            os.close(file)
        os.replace(partial, f"{folder}/{EXIT}")
    except OSError:
        return False
    return True


def supervise(lock: int, starter: int, signals: Signals) -> None:
    """Closes both."""
    ending = _ending_of_job(lock, starter, signals)
    os.close(lock)
    if ending:
        with suppress(OSError):
            os.write(starter, json.dumps(ending).encode())
    os.close(starter)


def _ending_of_job(lock: int, starter: int, signals: Signals) -> Ending | None:
    line = b""
    while not line.endswith(b"\n"):
        if not (part := os.read(starter, 1 << 16)):
            return None  # the engine died while it handed the job over, and the next one sees that it never began
        line += part
    description, _, cancel = line.partition(b"\n")
    adopt_orphans()
    return Supervisor(json.loads(description), lock, starter, signals).run(is_cancelled=bool(cancel))


def main() -> None:
    """The socket comes as standard input, and the lock as standard output."""
    starter, lock = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    supervise(lock, starter, Signals())


if __name__ == "__main__":
    main()
