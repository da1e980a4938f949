"""The engine's side of `forker.py`."""

import atexit
import socket
import subprocess
import sys
import threading
from pathlib import Path

_SCRIPT = Path(__file__).with_name("forker.py")


class Forker:
    """Its process is started when first needed, and again if it has been killed."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._turn = threading.Lock()
        atexit.register(self.close)

    def fork_supervisor(self, lock: int, starter: int) -> None:
        """Blocks briefly."""
        with self._turn:
            try:
                self._send(lock, starter)
            except ConnectionError:
                self.close()
                self._send(lock, starter)

    def close(self) -> None:
        """Supervisors go on."""
        if self._running:
            (process, channel), self._running = self._running, None
            channel.close()
            process.wait()

    def _send(self, lock: int, starter: int) -> None:
        if not self._running:
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                command = [sys.executable, "-P", str(_SCRIPT)]
                process = subprocess.Popen(
                    command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
                )
            self._running = process, ours
        socket.send_fds(self._running[1], [b"j"], [lock, starter])


FORKER = Forker()
"""One serves all of an engine's runs."""
