"""What the engine holds of studies: every summary, and the deliverables and steps of each that is in use."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from autosci.engine.errors import UsageError
from autosci.engine.research.books import with_open_calls_charged
from autosci.engine.research.budget import share_of
from autosci.engine.tasks import cancel_all
from autosci.engine.text import one_line
from autosci.store import studies as stored
from autosci.store.errors import StoreError
from autosci.store.records import Budget, Deliverable, Programme, Run, Study, StudyCall, StudyStep, now
from autosci.store.threaded import ThreadedStore

_UNTIL_ROOM = 2.0


@dataclass
class Driver:
    kept: "Kept"
    environment: Mapping[str, str] = field(repr=False)
    task: asyncio.Task[None] = field(init=False)
    has_turn: bool = False
    """Among the studies of its programme."""
    is_stopped: bool = False
    """By the user, and not by the end of the engine."""
    is_ending: bool = False
    """It only records its end, so a command waits for that."""


class Studies:
    def __init__(self, store: ThreadedStore, root: Path, wake: Callable[[], None]) -> None:
        self._store, self._root, self._wake = store, root, wake
        self.all: dict[str, Study] = {}
        self.programmes: dict[str, Programme] = {}
        self.live: dict[str, Driver] = {}
        self.turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        """Commands on one study take turns, with each other and with the starts of its runs."""
        self._news = asyncio.Event()

    async def recover(self, runs: Mapping[str, Run]) -> None:
        """One that the store calls live was cut off by the end of an earlier engine."""
        self.programmes = {programme.id: programme for programme in await self._store(stored.programmes)}
        self.all = {study.id: study for study in await self._store(stored.studies)}
        for study in [study for study in self.all.values() if study.live]:
            ending = {"state": "interrupted", "stop_reason": "the engine ended unexpectedly", "held_up": None}
            self.all[study.id] = with_open_calls_charged(study).but(**ending)
            await self.save(study.id)
        for run in runs.values():
            self.observe(run)

    async def close(self) -> None:
        await cancel_all(driver.task for driver in self.live.values())

    def find(self, id_or_name: str) -> Study:
        found = self.all.get(id_or_name) or next((s for s in self.all.values() if s.name == id_or_name), None)
        if found is None:
            raise UsageError(f'There is no study "{one_line(id_or_name, 80)}". `autosci-tui research list` lists them.')
        return found

    def folder(self, study: str) -> Path:
        return self._root / study

    def members(self, programme: str | None) -> list[Study]:
        return [study for study in self.all.values() if programme and study.programme == programme]

    def budget_of(self, study: Study) -> Budget:
        if study.programme is None:
            return study.settings.budget
        return share_of(self.programmes[study.programme].budget, self.members(study.programme), study.id)

    def observe(self, run: Run) -> None:
        """What a study's run uses counts at once. It is stored with the study's next change."""
        if run.study is None or run.imported or (study := self.all.get(run.study.partition("/")[0])) is None:
            return
        usage = {"spend": run.spend, "experiments": run.experiments}
        if (runs := [each.but(**usage) if each.run == run.id else each for each in study.runs]) != study.runs:
            self.show(study.id, runs=runs)

    async def deliverables(self, study: str) -> Sequence[Deliverable]:
        if driver := self.live.get(study):
            return driver.kept.deliverables
        return await self._store(lambda store: stored.deliverables(store, study))

    async def calls(self, study: str) -> list[StudyCall]:
        return await self._store(lambda store: stored.calls(store, study))

    async def open(self, study: str) -> "Kept":
        if driver := self.live.get(study):
            return driver.kept
        steps = await self._store(lambda store: stored.steps(store, study))
        return Kept(self, study, list(await self.deliverables(study)), {step.key: step for step in steps})

    async def create(self, studies: Sequence[Study], programme: Programme | None = None) -> None:
        parts: list[stored.Part] = [*studies, *filter(None, [programme])]
        await self._store(lambda store: stored.save(store, "", parts))
        self.all |= {study.id: study for study in studies}
        self.programmes |= {programme.id: programme} if programme else {}
        self._tell()

    async def replace_programme(self, programme: Programme, stop_at: datetime | None) -> None:
        """`stop_at` is its `until`, which each of its studies holds."""
        await self.create([], programme)
        for study in self.members(programme.id):
            if study.stop_at != stop_at:
                await self.save(study.id, stop_at=stop_at)

    async def delete(self, study: Study) -> None:
        emptied = study.programme if len(self.members(study.programme)) == 1 else None
        await self._store(lambda store: stored.delete(store, study.id, emptied))
        del self.all[study.id]
        self.programmes.pop(emptied or "", None)
        self._tell()

    def show(self, study: str, **fields: Any) -> None:
        self._change(study, fields)
        self._tell()

    async def save(self, study: str, *parts: stored.Part, **fields: Any) -> None:
        """On a full disk it waits for room, as a run does."""
        self._change(study, fields)
        while True:
            try:
                await self._store(partial(stored.save, study=study, parts=[self.all[study], *parts]))
                return self._tell()
            except StoreError:
                if not self._store.is_full or study not in self.live or self.live[study].task.cancelling():
                    raise
            await asyncio.sleep(_UNTIL_ROOM)

    async def changed(self) -> None:
        await self._news.wait()

    def _change(self, study: str, fields: Mapping[str, Any]) -> None:
        old, moment = self.all[study], now()
        self.all[study] = old.but(seconds=old.seconds_at(moment), updated_at=moment, **fields)

    def _tell(self) -> None:
        news, self._news = self._news, asyncio.Event()
        news.set()
        self._wake()


@dataclass
class Kept:
    """One study's `Keeper`."""

    studies: Studies
    id: str
    deliverables: list[Deliverable]
    steps: dict[str, StudyStep]
    _unsaved: list[StudyStep] = field(default_factory=list)

    @property
    def study(self) -> Study:
        return self.studies.all[self.id]

    @property
    def budget(self) -> Budget:
        return self.studies.budget_of(self.study)

    async def save(self, *parts: Deliverable | StudyStep | StudyCall, **fields: Any) -> None:
        parts, self._unsaved = (*self._unsaved, *parts), []
        for part in parts:
            if isinstance(part, StudyStep):
                self.steps[part.key] = part
            elif isinstance(part, Deliverable):
                self.deliverables[part.number - 1 : part.number] = [part]
        await self.studies.save(self.id, *parts, **fields)

    def add_to_next_save(self, step: StudyStep) -> None:
        self._unsaved.append(step)

    def show(self, **fields: Any) -> None:
        self.studies.show(self.id, **fields)

    async def changed(self) -> None:
        await self.studies.changed()

    async def related(self) -> list[tuple[Study, Sequence[Deliverable]]]:
        others = [study for study in self.studies.members(self.study.programme) if study.id != self.id]
        return [(study, await self.studies.deliverables(study.id)) for study in others]
