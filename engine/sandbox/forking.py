"""The engine's side of `supervision/forker.py`."""

import atexit
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_SCRIPT = Path(__file__).parent / "supervision" / "forker.py"
_MOST_IDLE = 2
_PATIENCE = 1.0


class Forker:
    """Its process is started when first needed, and again if it has been killed. All methods block briefly."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._idle: list[socket.socket] = []
        self._turn = threading.Lock()
        atexit.register(self.close)

    def hand_over(self, lock: int, starter: int) -> socket.socket:
        """Returns the line to the job's supervisor. Once that is closed, the supervisor ends with its job."""
        with self._turn:
            while self._idle:
                line = self._idle.pop()
                try:
                    socket.send_fds(line, [b"j"], [lock, starter])
                except ConnectionError:
                    line.close()
                else:
                    return line
            line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                socket.send_fds(line, [b"j"], [lock, starter])
                try:
                    self._fork(theirs)
                except ConnectionError:
                    self.close()
                    self._fork(theirs)
            return line

    def take_back(self, line: socket.socket) -> None:
        """A supervisor whose job is over serves the next one too, which is cheaper than a fork."""
        with self._turn:
            if self._running and len(self._idle) < _MOST_IDLE:
                self._idle.append(line)
            else:
                line.close()

    def close(self) -> None:
        """Supervisors that have a job go on."""
        while self._idle:
            with self._idle.pop() as line, suppress(OSError):
                line.settimeout(_PATIENCE)
                line.shutdown(socket.SHUT_WR)
                line.recv(1)
        if self._running:
            (process, channel), self._running = self._running, None
            channel.close()
            process.wait()

    def _fork(self, line: socket.socket) -> None:
        if not self._running:
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                command = [sys.executable, "-P", str(_SCRIPT)]
                process = subprocess.Popen(
                    command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
                )
            self._running = process, ours
        socket.send_fds(self._running[1], [b"s"], [line.fileno()])


FORKER = Forker()
"""One serves all of an engine's runs."""
