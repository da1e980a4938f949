"""The life of the engine's process: open the store, recover, listen, and stop."""

import asyncio
import ctypes
import errno
import gc
import logging
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from autosci.engine.api.process.home import Home
from autosci.engine.service.engine import Engine
from autosci.engine.service.process.server import Server
from autosci.engine.service.process.tenure import Tenure
from autosci.engine.service.runs import rerunning
from autosci.engine.service.skills.watching import watch_skills
from autosci.store.database import Store
from autosci.store.errors import StoreError
from autosci.store.threaded import ThreadedStore

_IDLE_EXIT = 3600.0
_HOUSEKEEPING = 5.0
_RETRY = 0.5
_M_ARENA_MAX = -8
_LARGEST_LOG = 5_000_000

log = logging.getLogger(__name__)


def serve(home: Home, tenure: Tenure) -> str | None:
    """Returns why it could not, if so."""

    class OwnedStore(Store):
        """Each use first makes sure that the state folder is still this engine's."""

        def __getattribute__(self, name: str) -> Any:
            _confirm_patiently(tenure)
            return super().__getattribute__(name)

    os.chdir("/")
    _share_one_heap()
    gc.freeze()  # a full collection would otherwise walk all that the imports made
    gc.set_threshold(20_000)
    gc.enable()
    try:
        tenure.confirm()
        store = OwnedStore(home.store)
        home.store.chmod(0o600)
        asyncio.run(_serve(home, ThreadedStore(store), tenure))
    except (StoreError, OSError) as error:
        return str(error)
    except ValidationError:
        return f"The store {home.store} holds records that this version cannot read. Upgrade autosci-tui."
    return None


def _confirm_patiently(tenure: Tenure) -> None:
    """An error here would end the store's thread, and all that uses the store would wait for ever."""
    while True:
        try:
            return tenure.confirm()
        except OSError:  # the file server is away, a ticket has expired, or no descriptor is free
            time.sleep(_RETRY)


async def _serve(home: Home, store: ThreadedStore, tenure: Tenure) -> None:
    engine = Engine(home, store)
    await engine.recover()
    await rerunning.recover(engine)
    server = Server(engine)
    await server.listen()
    _leave_launcher(home)
    watching = asyncio.create_task(watch_skills(engine))
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, engine.stopping.set)
    # A handler, because an ignored signal would stay ignored in every experiment.
    loop.add_signal_handler(signal.SIGHUP, lambda: None)
    log.info("engine %d is listening", os.getpid())
    while not engine.stopping.is_set() and _is_needed(engine, server):
        with suppress(TimeoutError):
            await asyncio.wait_for(engine.stopping.wait(), _HOUSEKEEPING)
    await asyncio.to_thread(tenure.confirm)  # or the socket is not ours to remove
    await server.stop_listening()
    store.stop_waiting()  # for room on a full disk
    await engine.close()
    await asyncio.wait([watching], timeout=_HOUSEKEEPING)  # its thread must not outlive the interpreter
    await server.finish()
    await store.close()
    log.info("engine %d has stopped", os.getpid())


def _share_one_heap() -> None:
    """glibc gives each thread a heap that keeps what it has freed. Under the GIL that gains nothing."""
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _is_needed(engine: Engine, server: Server) -> bool:
    recently_used = server.connections or time.monotonic() - server.last_used < _IDLE_EXIT
    is_busy = any((engine.live, engine.comparisons.live, engine.studies.live, engine.kernel_suites.live, engine.reruns))
    return not _was_removed(engine.home.socket) and (is_busy or bool(recently_used))


def _was_removed(file: Path) -> bool:
    """One that cannot be looked at just now is still there."""
    try:
        file.stat()
    except OSError as error:
        return error.errno in (errno.ENOENT, errno.ENOTDIR)
    return False


def _leave_launcher(home: Home) -> None:
    """Moves output to the log. That closes the launcher's pipe, which tells it that we are ready."""
    if home.engine_log.exists() and home.engine_log.stat().st_size > _LARGEST_LOG:
        home.engine_log.replace(home.engine_log.with_suffix(".log.old"))
    file = os.open(home.engine_log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(file, stream.fileno())
    os.close(file)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
