"""Starts a job's command from its supervisor: in a session of its own, on its cores, within Landlock."""

import os
import signal
from contextlib import suppress
from typing import Any, NoReturn

from autosci.engine.sandbox.confining.restrict import restrict

_IGNORED_BY_PYTHON = (int(signal.SIGPIPE), int(signal.SIGXFSZ))


def spawn(job: dict[str, Any], stdout: int, stderr: int) -> int:
    """The caller has one thread, and its standard input is /dev/null."""
    own_cores = os.sched_getaffinity(0) if job["cores"] else None
    os.chdir(job["cwd"])
    try:
        if own_cores:
            with suppress(OSError):  # they were all taken from this user meanwhile
                os.sched_setaffinity(0, job["cores"])
        if "landlock" not in job:
            try:
                return _spawn_without_fork(job, stdout, stderr)
            except NotImplementedError:  # a Python that was built for an old C library, as conda's is
                pass
        return os.fork() or _become(job, stdout, stderr)
    finally:
        os.chdir("/")
        if own_cores:
            os.sched_setaffinity(0, own_cores)


def _spawn_without_fork(job: dict[str, Any], stdout: int, stderr: int) -> int:
    return os.posix_spawn(
        job["command"][0],
        job["command"],
        job["environment"],
        file_actions=[(os.POSIX_SPAWN_DUP2, stdout, 1), (os.POSIX_SPAWN_DUP2, stderr, 2)],
        setsid=True,
        setsigmask=(),
        setsigdef=_IGNORED_BY_PYTHON,
    )


def _become(job: dict[str, Any], stdout: int, stderr: int) -> NoReturn:
    problem = "The sandbox could not be set up"
    try:
        os.setsid()
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        if "landlock" in job:
            restrict(**job["landlock"])
        problem = "The command could not be started"
        for number in _IGNORED_BY_PYTHON:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.execve(job["command"][0], job["command"], job["environment"])
    except (OSError, ValueError) as error:
        os.write(2, os.fsencode(f"{problem}: {error}\n"))
    finally:
        os._exit(127)
