"""The engine's one reader of the cards. It runs only while they are wanted."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from autosci.engine.execute.gpus.owners import Owner, Owners
from autosci.store.records import Gpu

_LINGER = 300.0
"""So that a pause between two experiments leaves no gap in what we know of other people's jobs."""
_USUAL_INTERVAL = 1.0

log = logging.getLogger(__name__)


class Sampler:
    def __init__(
        self,
        read: Callable[[], list[Gpu]],
        take_in: Callable[[Mapping[str, Gpu], Mapping[int, Owner]], None],
        interval: Callable[[], float | None],
    ) -> None:
        """`read` blocks. `interval` gives None while nobody needs readings."""
        self._read, self._take_in, self._interval = read, take_in, interval
        self._owners = Owners()
        self._task: asyncio.Task[None] | None = None
        self._hurry, self._next = asyncio.Event(), asyncio.Event()

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    def hurry(self) -> None:
        self._hurry.set()
        if not self.is_running:
            self._task = asyncio.create_task(self._run())

    async def next_reading(self) -> None:
        """Returns once a reading that begins after this call has been taken in."""
        await self._next.wait()

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        needed_at = time.monotonic()
        while self._hurry.is_set() or time.monotonic() - needed_at < _LINGER:
            self._hurry.clear()
            taken, self._next = self._next, asyncio.Event()
            try:
                self._take_in(*await asyncio.to_thread(self._read_with_owners))
            except Exception:  # every lease depends on this loop
                log.exception("the cards could not be read")
            taken.set()
            if interval := self._interval():
                needed_at = time.monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(interval or _USUAL_INTERVAL):
                    await self._hurry.wait()

    def _read_with_owners(self) -> tuple[dict[str, Gpu], dict[int, Owner]]:
        gpus = self._read()
        owners = self._owners.of({process.pid for gpu in gpus for process in gpu.processes or []})
        return {gpu.uuid: gpu for gpu in gpus}, owners
