"""Forks supervisors, which takes a tenth of the work of starting them. It ends when its engine does.

Each message on its standard input carries a new supervisor's line to the engine. On that line, each message carries
a job's lock and socket. The forker never reads a job, so it holds nobody's keys.
"""

import gc
import os
import select
import socket
import sys
import time
from collections.abc import Iterator
from typing import NoReturn

from autosci.engine.sandbox.supervision.signals import CHILD_ENDED, Signals
from autosci.engine.sandbox.supervision.supervisor import supervise

_LAST_WAIT = 0.05
"""For the idle supervisors that were just sent away, so that their CPU time counts as the engine's."""


def main() -> None:
    engine = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signals = Signals()
    gc.freeze()  # or a collection in a supervisor would copy the memory that they all share
    for [line] in _messages(engine, signals):
        try:
            if os.fork() == 0:
                engine.close()
                _become_supervisor(line, signals)
        except OSError as error:  # the engine finds that the job never began
            print(f"No supervisor could be started: {error}", file=sys.stderr)
        os.close(line)
    if _reap():
        time.sleep(_LAST_WAIT)
        _reap()


def _become_supervisor(line: int, signals: Signals) -> NoReturn:
    try:
        os.setsid()
        for lock, starter in _messages(socket.socket(fileno=line), signals):
            supervise(lock, starter, signals)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


def _messages(channel: socket.socket, signals: Signals) -> Iterator[list[int]]:
    """Until the engine hangs up, or a signal tells us to end."""
    events = select.poll()
    events.register(channel, select.POLLIN)
    events.register(signals.descriptor, select.POLLIN)
    while True:
        ready = dict(events.poll())
        if signals.descriptor in ready:
            if any(number != CHILD_ENDED for number, _ in signals.take()):
                return
            _reap()
        if channel.fileno() in ready:
            message, descriptors, _, _ = socket.recv_fds(channel, 1, 2)
            if not message:
                return
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            yield descriptors


def _reap() -> bool:
    """Tells whether any child is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    main()
