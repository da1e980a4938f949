"""What memory does by itself: the write-back after a run, and Dream now and then."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Sequence
from functools import partial
from typing import Any

from autosci.engine.errors import AutosciError
from autosci.engine.project.defaults import settings_outside_a_run
from autosci.engine.service.engine import Engine
from autosci.engine.service.memory import dreams
from autosci.engine.service.memory.writing_back import Access, withdraw_unshared, write_back, writes_back
from autosci.engine.tasks import cancel_all
from autosci.store import memory, memory_upkeep
from autosci.store.database import Store
from autosci.store.errors import StoreError
from autosci.store.records import Entity, Event

_BETWEEN_DREAMS = 7 * 86400
_WRITES_BETWEEN_DREAMS = 200
_BETWEEN_WITHDRAWALS = 60.0
_QUIET = 30.0
"""Seconds without a write, so that Dream does not start in the middle of an import."""

log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._due: dict[str, Access | None] = {}
        """The runs to write back, each with the way to its reviewer."""
        self._writing: dict[str, asyncio.Event] = {}
        self._asked_of_sharing = time.monotonic()
        self._tasks: set[asyncio.Task[None]] = set()
        self._alarm: asyncio.TimerHandle | None = None
        engine.memory.listeners.append(self._memory_changed)
        engine.memory.before_reading = self._withdraw_now_and_then

    def recover(self) -> None:
        self._start(self._catch_up(), is_awaited=True)
        self._dream_when_quiet()

    async def close(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        await cancel_all(self._tasks)

    def observe(self, event: Event) -> None:
        run = event.run
        if event.kind == "run_started" and not run.is_replicate:
            self._start(withdraw_unshared(self._engine), is_awaited=True)
        elif (event.kind == "run_ended" or event.by_human) and writes_back(run):
            live = self._engine.live.get(run.id) if event.kind == "run_ended" else None
            # Whoever stops a run wants nothing more spent.
            if live and run.state != "stopped" and run.settings.model_for("judge") and not self._due.get(run.id):
                self._due[run.id] = Access(live.caller.environment, live.gateway.share_worker())
            self._soon(run.id)

    def writing_back(self, run: str) -> asyncio.Event | None:
        """Set once the findings are stored, and their review is in the run's spend."""
        return self._writing.get(run)

    def _withdraw_now_and_then(self) -> None:
        """A project may stop sharing while another's run or study goes on."""
        if (moment := time.monotonic()) - self._asked_of_sharing >= _BETWEEN_WITHDRAWALS:
            self._asked_of_sharing = moment
            self._start(withdraw_unshared(self._engine), is_awaited=True)

    def _soon(self, run: str) -> None:
        self._due.setdefault(run, None)
        if run not in self._writing:
            self._writing[run] = asyncio.Event()
            self._start(self._write_back(run), is_awaited=True)

    async def _write_back(self, run: str) -> None:
        try:
            while run in self._due:
                access = self._due.pop(run)
                try:
                    if run in self._engine.runs and writes_back(self._engine.runs[run]):
                        await write_back(self._engine, self._engine.runs[run], access)
                finally:
                    if access:
                        await access.worker.close()
        finally:
            self._writing.pop(run).set()

    async def _catch_up(self) -> None:
        runs = [run.id for run in self._engine.runs.values() if writes_back(run)]

        def behind(store: Store) -> list[str]:
            marks = memory_upkeep.marks(store)
            return [run for run in runs if store.last_event(run) != marks.get(run)]

        for run in await self._engine.store(behind) if runs else ():
            if run not in self._writing:
                self._writing[run] = asyncio.Event()
                self._due[run] = None
                await self._write_back(run)
        await withdraw_unshared(self._engine)

    def _memory_changed(self, entities: Sequence[Entity]) -> None:
        if any(patch.target.kind == "memory" for patch in self._engine.patches.waiting):
            self._start(dreams.withdraw_outdated(self._engine, entities))
        self._dream_when_quiet()

    def _dream_when_quiet(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = asyncio.get_running_loop().call_later(_QUIET, lambda: self._start(self.dream_if_due()))

    async def dream_if_due(self) -> None:
        """By code alone: nobody is there to pay for a model."""
        engine, moment = self._engine, int(time.time())
        marks, writes = await engine.store(lambda store: (memory_upkeep.marks(store), memory.last_write(store)))
        is_due = moment - marks.get("dreamt at", moment) >= _BETWEEN_DREAMS
        is_due |= writes - marks.get("dreamt after", 0) >= _WRITES_BETWEEN_DREAMS
        if is_due:
            settings = (await asyncio.to_thread(settings_outside_a_run, engine.home.root, None, {})).memory
            if settings.dream:
                await dreams.dream(engine, settings, None, None, is_asked=False)
        if is_due or (writes and "dreamt at" not in marks):
            marks = {"dreamt at": moment, "dreamt after": writes if is_due else 0}
            await engine.store(partial(memory_upkeep.set_marks, values=marks))

    def _start(self, work: Coroutine[Any, Any, None], is_awaited: bool = False) -> None:
        def done(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            self._engine.memory.under_way.pop(task, None)
            if not task.cancelled() and (error := task.exception()):  # the next engine catches up
                is_expected = isinstance(error, StoreError | AutosciError)
                log.warning("the upkeep of memory is put off: %s", error, exc_info=None if is_expected else error)

        if self._engine.stopping.is_set():
            work.close()
            return
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(done)
        if is_awaited:
            self._engine.memory.under_way[task] = time.monotonic()
