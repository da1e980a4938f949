"""Forks a supervisor for each job, which takes a tenth of the work of starting one. It ends when its engine does.

Each message on its standard input carries a job's lock and socket. It never reads a job, so it holds nobody's keys.
"""

import gc
import os
import select
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from autosci.engine.sandbox.signals import CHILD_ENDED, Signals
from autosci.engine.sandbox.supervisor import supervise


def main() -> None:
    engine = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signals = Signals()
    gc.freeze()  # or a collection in a supervisor would copy the memory that they all share
    while True:
        ready = select.select([engine.fileno(), signals.descriptor], [], [])[0]
        is_told_to_end = any(number != CHILD_ENDED for number, _ in signals.take())
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if is_told_to_end:
            return
        if engine.fileno() in ready:
            message, descriptors, _, _ = socket.recv_fds(engine, 1, 2)
            if not message:
                return
            with suppress(OSError):  # the engine then finds that the job never began
                if os.fork() == 0:
                    _become_supervisor(engine, descriptors, signals)
            for descriptor in descriptors:
                os.close(descriptor)


def _become_supervisor(engine: socket.socket, descriptors: list[int], signals: Signals) -> NoReturn:
    try:
        engine.close()
        os.setsid()
        lock, starter = descriptors
        os.set_inheritable(lock, False)
        os.set_inheritable(starter, False)
        supervise(lock, starter, signals)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
