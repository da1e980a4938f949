"""When Forge runs by itself: after a run, now and then during one, and when the user has spoken."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from autosci.engine.api.commands.signals import Forged
from autosci.engine.forge.deriving import gives_signals
from autosci.engine.service.engine import Engine
from autosci.engine.service.forge import comparing, making
from autosci.engine.service.forge.paying import paid_by
from autosci.engine.service.forge.signals import Signals
from autosci.engine.tasks import cancel_all
from autosci.store import signals as stored
from autosci.store.database import Store
from autosci.store.errors import StoreError
from autosci.store.records import Event, Patch

_GATHERING = 10.0
"""Seconds for which signals wait to share a write."""
_BETWEEN_PASSES = 120.0
_SETTLING = 5.0

log = logging.getLogger(__name__)


@dataclass
class _Watch:
    hurry: asyncio.Event = field(default_factory=asyncio.Event)
    has_model: bool = False
    """Its run has a model to word patches, so a pass may take long."""
    is_making: bool = False
    since: float = field(default_factory=time.monotonic)
    event: int = 0
    """The last of a run that is not live."""
    environment: Mapping[str, str] | None = field(default=None, repr=False)
    """That of a run which has just ended, for one last pass."""


class Forge:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.signals = Signals(engine)
        self.turns: defaultdict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        """By project."""
        self._watches: dict[str, _Watch] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._comparing: set[str] = set()

    async def recover(self) -> None:
        engine = self._engine
        runs = [run.id for run in engine.runs.values() if gives_signals(run)]

        def unread(store: Store) -> dict[str, int]:
            marks = stored.marks(store)
            return {run: last for run in runs if (last := store.last_event(run)) != marks.get(run)}

        for run, event in (await engine.store(unread)).items():
            self.signals.read_again(run)
            watch = self._watch(run)
            watch.event = event
            watch.hurry.set()
        engine.patches.on_stale.append(self._make_again)
        for patch in engine.patches.all.values():
            for trial in (trial for trial in patch.trials if trial.comparison and trial.verdict in (None, "not_tried")):
                self.follow_comparison(trial.comparison or "")
        self.drop_deleted()

    async def close(self) -> None:
        await cancel_all(self._tasks)

    def observe(self, event: Event) -> None:
        run = event.run
        if run.is_replicate and event.kind == "run_ended":
            self.follow_comparison(run.comparison or "")
        if not gives_signals(run) or not (self.signals.observe(event) or event.kind == "run_ended"):
            return
        watch = self._watch(run.id)
        watch.has_model = run.id in self._engine.live and run.settings.model_for("forge") is not None
        watch.event = 0 if run.live else event.number
        if event.kind == "run_ended" and run.state != "stopped" and (live := self._engine.live.get(run.id)):
            watch.environment = live.caller.environment  # whoever stops a run wants nothing more spent
        if event.by_human or not run.live:
            watch.hurry.set()

    async def settled(self) -> None:
        """A moment's wait for what is quick, so that whoever asks just after a run or a comparison sees its outcome."""

        def is_busy() -> bool:
            is_making = any(
                not watch.has_model and (watch.is_making or watch.hurry.is_set()) for watch in self._watches.values()
            )
            return is_making or not self._comparing <= self._engine.comparisons.live.keys()

        deadline = time.monotonic() + _SETTLING
        while is_busy() and time.monotonic() < deadline:
            await asyncio.sleep(0.02)

    def drop_deleted(self) -> None:
        async def drop() -> None:
            await self._engine.store(partial(stored.keep_only, runs=set(self._engine.runs)))

        self._start(drop())

    def follow_comparison(self, comparison: str) -> None:
        async def follow() -> None:
            try:
                await comparing.follow(self._engine, comparison)
            finally:
                self._comparing.discard(comparison)

        if comparison not in self._comparing:
            self._comparing.add(comparison)
            self._start(follow())

    def make_soon(self, project: str | None) -> None:
        """A pass by code alone."""
        self._start(self.make(project, None, None))

    async def make(
        self, project: str | None, run: str | None, environment: Mapping[str, str] | None, asked: bool = False
    ) -> Forged:
        """`run` lends its models."""
        engine = self._engine
        async with self.turns[project]:
            await self.signals.catch_up()
            signals = await self.signals.latest(project)
            async with paid_by(engine, run if run in engine.runs else None, environment) as payer:
                return await making.forge(engine, project, signals, run, payer, asked)

    def _make_again(self, stale: Patch) -> None:
        if stale.target.kind == "skill":
            self.make_soon(stale.target.project)

    def _watch(self, run: str) -> _Watch:
        if run not in self._watches:
            self._watches[run] = _Watch()
            self._start(self._make_when_due(run, self._watches[run]))
        return self._watches[run]

    async def _make_when_due(self, run: str, watch: _Watch) -> None:
        engine, signals = self._engine, self.signals
        try:
            while watch.hurry.is_set() or signals.is_due(run) or run in signals.changed:
                with suppress(TimeoutError):
                    await asyncio.wait_for(watch.hurry.wait(), _GATHERING)
                if run not in engine.runs:
                    return
                if not watch.hurry.is_set() and time.monotonic() - watch.since < _BETWEEN_PASSES:
                    await signals.catch_up(run)
                    continue
                watch.hurry.clear()
                watch.is_making, project = True, engine.runs[run].project
                event, environment, watch.environment = watch.event, watch.environment, None
                await signals.catch_up(run)
                signals.changed.discard(run)
                await self.make(project, run, environment)
                watch.since, watch.is_making = time.monotonic(), False
                if event and run in engine.runs:
                    await engine.store(partial(stored.set_mark, run=run, event=event))
        finally:
            del self._watches[run]

    def _start(self, work: Coroutine[Any, Any, object]) -> None:
        def done(task: asyncio.Task[object]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):  # the runs can do without it
                if isinstance(error, StoreError):  # as on a full disk. The next pass catches up
                    log.warning("Forge is put off: %s", error)
                else:
                    log.error("Forge failed", exc_info=error)

        if self._engine.stopping.is_set():
            work.close()
        else:
            self._tasks.add(task := asyncio.create_task(work))
            task.add_done_callback(done)
