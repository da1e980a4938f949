"""Signals as something to read from a descriptor, each with its sender."""

import ctypes
import os
import signal
import struct

CHILD_ENDED = int(signal.SIGCHLD)
_AWAITED = (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_RECORD = struct.Struct("I8xI112x")  # of signalfd_siginfo, the number and the sender
_PR_SET_CHILD_SUBREAPER = 36

_libc = ctypes.CDLL(None, use_errno=True)
_prctl = _libc.prctl


class Signals:
    """After a fork, the same object gives the child its own signals."""

    def __init__(self) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # where it is ignored, exit statuses are thrown away
        signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
        mask = struct.pack("L120x", sum(1 << (number - 1) for number in _AWAITED))
        self.descriptor: int = _libc.signalfd(-1, mask, os.O_CLOEXEC | os.O_NONBLOCK)
        if self.descriptor < 0:
            raise OSError(ctypes.get_errno(), f"signalfd: {os.strerror(ctypes.get_errno())}")

    def take(self) -> list[tuple[int, int]]:
        """The number and the sender of each that has arrived."""
        try:
            return list(_RECORD.iter_unpack(os.read(self.descriptor, _RECORD.size * len(_AWAITED))))
        except BlockingIOError:
            return []


def adopt_orphans() -> None:
    """They become our children, so a process that detaches itself is still found."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
