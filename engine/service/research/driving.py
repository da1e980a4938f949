"""Carries one study on in the background. All of its state is in the store, so it can begin anywhere."""

import asyncio
import logging
from collections.abc import Mapping

from autosci.engine.errors import AutosciError
from autosci.engine.llm import Gateway, OverBudget, ReplyError
from autosci.engine.research.books import StudyBooks
from autosci.engine.research.lifecycle import carry_on
from autosci.engine.research.turns import Blocked, why_queued
from autosci.engine.research.work import Work
from autosci.engine.service.engine import Engine
from autosci.engine.service.research.bench import Bench
from autosci.engine.service.research.stages import STAGE_WORK
from autosci.engine.service.research.studies import Driver, Kept
from autosci.engine.service.runs.hook import run_hook
from autosci.engine.tasks import uncancelled
from autosci.store.errors import StoreError
from autosci.store.records import Announcement, Route

log = logging.getLogger(__name__)


async def drive(engine: Engine, kept: Kept, environment: Mapping[str, str], gateway: Gateway) -> None:
    """It closes `gateway`, whose models have been checked."""
    if engine.stopping.is_set():
        await gateway.close()
        raise AutosciError("The engine is stopping. Try again.")
    driver = engine.studies.live[kept.id] = Driver(kept, environment)
    driver.task = asyncio.create_task(_Driving(engine, driver, gateway).run())
    await asyncio.sleep(0)  # a task that is cancelled before its first step would record no end


def gateway_of(kept: Kept, environment: Mapping[str, str], beside: Gateway | None = None) -> Gateway:
    return Gateway(kept.study.settings, environment, StudyBooks(kept), worker=beside.share_worker() if beside else None)


class _Driving:
    def __init__(self, engine: Engine, driver: Driver, gateway: Gateway) -> None:
        self._engine, self._driver, self._kept, self._gateway = engine, driver, driver.kept, gateway

    async def run(self) -> None:
        state, reason = "interrupted", "the engine was stopped"
        bell, is_news = asyncio.create_task(self._announce_gates()), True
        try:
            await self._to_the_end()
        except asyncio.CancelledError:
            is_news = False
            if self._driver.is_stopped:
                state, reason = "stopped", "stopped by the user"
        except (OverBudget, Blocked) as limit:
            state, reason = "stopped", str(limit)
        except Exception as error:
            state, reason, is_news = "failed", str(error), not self._engine.stopping.is_set()
            if isinstance(error, StoreError | OSError) or not is_news:
                state = "interrupted"
            elif not isinstance(error, AutosciError | ReplyError):
                log.exception("the study %s failed", self._kept.id)
                reason = f"an error in the engine ({error}); engine.log has the details"
        bell.cancel()
        self._driver.is_ending = True
        try:
            await uncancelled(self._end(state, reason))
        finally:
            del self._engine.studies.live[self._kept.id]
        if is_news:
            study = self._kept.study
            self._announce(Announcement(kind="end", text=f"{study.name} {study.state}: {study.stop_reason}"))

    async def _end(self, state: str, reason: str) -> None:
        """An end that the lifecycle has recorded stands."""
        try:
            await self._gateway.close()
            self._driver.has_turn = False
            ending = {"state": state, "stop_reason": reason} if self._kept.study.live else {}
            await self._kept.save(doing="", held_up=None, **ending)
        except StoreError as error:
            self._kept.show(state="interrupted", stop_reason=str(error))

    async def _to_the_end(self) -> None:
        engine, kept = self._engine, self._kept
        await engine.library.refresh(kept.study.project)
        while True:
            await self._until_its_turn()
            try:
                with engine.library.using(kept.study.project):
                    return await carry_on(kept, self._gateway, self._visit)
            except OverBudget:
                if not await self._share_grows():
                    raise

    async def _visit(self, work: Work) -> Route:
        engine, environment = self._engine, self._driver.environment
        with engine.graphs.using(work.study.settings, environment, work=work):
            return await STAGE_WORK[work.visit.stage](Bench(engine, work, self._gateway, environment))

    async def _until_its_turn(self) -> None:
        kept, studies = self._kept, self._engine.studies
        while programme := studies.programmes.get(kept.study.programme or ""):
            if kept.study.state != "paused":
                working = {id for id, driver in studies.live.items() if driver.has_turn}
                reason = why_queued(kept.study, studies.members(programme.id), working, programme.parallel)
                if reason is None:
                    self._driver.has_turn = True
                    await kept.save(state="running", doing="")
                    return
                if (kept.study.state, kept.study.doing) != ("queued", reason):
                    kept.show(state="queued", doing=reason)
            await kept.changed()

    async def _share_grows(self) -> bool:
        """Waits while another study of the programme may yet leave some of its share."""
        kept, before = self._kept, self._kept.budget

        def others_work() -> bool:
            studies = self._engine.studies
            return any(id in studies.live and studies.live[id].has_turn for id in others)

        others = [study.id for study in self._engine.studies.members(kept.study.programme) if study.id != kept.id]
        self._driver.has_turn = False
        if others and kept.study.state != "paused":
            await kept.save(state="queued", doing="has used its share of the budget, and waits for what others leave")
            await asyncio.sleep(0)  # for the one that takes its turn
        while kept.budget == before and others_work():
            await kept.changed()
        return kept.budget != before

    async def _announce_gates(self) -> None:
        told = None
        while True:
            if (gate := self._kept.study.gate) and gate.key != told:
                told = gate.key
                self._announce(Announcement(kind="inbox", text=f"{self._kept.study.name}: {gate.title}"))
            await self._kept.changed()

    def _announce(self, news: Announcement) -> None:
        if (study := self._kept.study).settings.notify:
            run_hook(study.settings.notify, study.project, self._driver.environment, study.id, news)
