"""What the engine holds of comparisons: every summary, and the replicates and task of each that is in use."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autosci.engine.compare import analyse
from autosci.engine.errors import UsageError
from autosci.engine.tasks import cancel_all
from autosci.store import comparisons as stored
from autosci.store.errors import StoreError
from autosci.store.records import Analysis, Comparison, Replicate, now
from autosci.store.threaded import ThreadedStore


@dataclass
class Driver:
    environment: Mapping[str, str]
    task: asyncio.Task[None] = field(init=False)
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    begun: asyncio.Event = field(default_factory=asyncio.Event)
    """A replicate is going, or none will."""


class Comparisons:
    def __init__(self, store: ThreadedStore, root: Path) -> None:
        self._store, self.root = store, root
        self.all: dict[str, Comparison] = {}
        self.live: dict[str, Driver] = {}
        self.turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        """Commands on one comparison take turns."""
        self._replicates: dict[str, list[Replicate]] = {}
        self._analyses: dict[str, tuple[int, Analysis]] = {}

    async def recover(self) -> None:
        """One that the store calls running was cut off by the end of an earlier engine."""
        self.all = {comparison.id: comparison for comparison in await self._store(stored.read_all)}
        for number in [number for number, comparison in self.all.items() if comparison.state == "running"]:
            await self.end(number, state="interrupted", stop_reason="the engine ended unexpectedly")

    async def close(self) -> None:
        await cancel_all(driver.task for driver in self.live.values())

    def find(self, id_or_name: str) -> Comparison:
        found = self.all.get(id_or_name) or next((c for c in self.all.values() if c.name == id_or_name), None)
        if found is None:
            raise UsageError(f'There is no comparison "{id_or_name}". `autosci-tui compare list` lists them.')
        return found

    def folder(self, comparison: str) -> Path:
        return self.root / comparison

    async def replicates(self, comparison: str) -> list[Replicate]:
        if comparison not in self._replicates:
            read = await self._store(lambda store: stored.read_replicates(store, comparison))
            self._keep_only_in_use()
            self._replicates.setdefault(comparison, read)
        return self._replicates[comparison]

    async def analysis(self, number: str) -> Analysis:
        replicates = list(await self.replicates(number))
        comparison, ended = self.find(number), sum(each.result is not None for each in replicates)
        if (known := self._analyses.get(number)) is None or known[0] != ended:
            known = self._analyses[number] = ended, await asyncio.to_thread(analyse, comparison.plan, replicates)
        return known[1]

    async def create(self, comparison: Comparison, replicates: list[Replicate]) -> None:
        await self._store(lambda store: stored.save(store, comparison, dict(enumerate(replicates))))
        self.all[comparison.id] = comparison

    async def save(self, number: str, changed: Mapping[int, Replicate] = {}, **fields: Any) -> None:
        """Stored first, and only then shown. One comparison's saves must not overlap."""
        comparison = self.all[number].but(updated_at=now(), **fields)
        await self._store(lambda store: stored.save(store, comparison, changed))
        self.all[number] = comparison
        if (replicates := self._replicates.get(number)) is not None:
            for position, replicate in changed.items():
                replicates[position] = replicate

    async def end(self, number: str, **fields: Any) -> None:
        """Where even that cannot be stored, it is shown all the same, and the next engine finds it interrupted."""
        try:
            await self.save(number, **fields)
        except StoreError as error:
            self.all[number] = self.all[number].but(state="interrupted", stop_reason=str(error))

    async def delete(self, number: str) -> None:
        await self._store(lambda store: stored.delete(store, number))
        del self.all[number]
        self._keep_only_in_use()

    def _keep_only_in_use(self) -> None:
        self._replicates = {number: kept for number, kept in self._replicates.items() if number in self.live}
        self._analyses = {number: kept for number, kept in self._analyses.items() if number in self.live}
