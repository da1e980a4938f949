"""A study in an engine of the test's own process, where a test can put a stand-in for a stage."""

import asyncio
import time
from contextlib import asynccontextmanager

from autosci.engine.api.asking import Asking
from autosci.engine.api.commands import research
from autosci.engine.api.process.home import Home
from autosci.engine.service.engine import Engine
from autosci.engine.service.research import steering
from autosci.engine.service.research.starting import start_study
from autosci.store.database import Store
from autosci.store.threaded import ThreadedStore


class Lab:
    def __init__(self, engine):
        self.engine = engine

    @property
    def study(self):
        return self.engine.studies.all["s1"]

    async def start(self, folder, model, **settings):
        asking = Asking.here(folder, **model.settings, **settings)
        await start_study(self.engine, research.StartStudy(asking=asking, folder=str(folder), first="ideation"))

    async def go_on(self, **settings):
        environment = Asking.here(None).environment
        await steering.resume(self.engine, research.ResumeStudy(study="s1", environment=environment, settings=settings))

    async def stop(self):
        return await steering.stop(self.engine, research.StopStudy(study="s1"))

    async def carry(self, folder, model, **settings):
        await self.start(folder, model, **settings)
        return await self.ended()

    async def resume(self, **settings):
        await self.go_on(**settings)
        return await self.ended()

    async def ended(self):
        if driver := self.engine.studies.live.get("s1"):
            await driver.task
        self.deliverables = await self.engine.studies.deliverables("s1")
        return self.study

    def all(self, kind):
        return [deliverable.read(kind) for deliverable in self.deliverables if deliverable.kind == kind.kind]


@asynccontextmanager
async def lab_in(folder):
    home = Home(folder / "home")
    home.create()
    engine = Engine(home, store := ThreadedStore(Store(home.store)))
    await engine.recover()
    try:
        yield Lab(engine)
    finally:
        await engine.close()
        await store.close()


async def until(condition, pause=0.02):
    """The patience only bounds a hang."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(pause)
