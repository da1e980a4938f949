"""Runs a comparison's replicates in their order. All of its state is in the store, so it can begin anywhere."""

import asyncio
import logging
from collections.abc import Mapping
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.compare.scoring import result_of
from autosci.engine.errors import AutosciError
from autosci.engine.project.workspaces.frozen import Frozen
from autosci.engine.service.compare.comparisons import Driver
from autosci.engine.service.compare.freezing import PROJECT, skills_folder
from autosci.engine.service.engine import Engine
from autosci.engine.service.runs import resuming
from autosci.engine.service.runs.hook import run_hook
from autosci.engine.service.runs.starting import NewRun, start_run
from autosci.engine.skills.folders import read_skills, versions_of
from autosci.engine.text import one_line
from autosci.store.errors import StoreError
from autosci.store.records import Analysis, Announcement, Comparison, Replicate, Result, Run

_UNTIL_ROOM = 2.0

log = logging.getLogger(__name__)


class _CannotResume(AutosciError):
    """To resume would not help."""


def runs_of(engine: Engine, comparison: str) -> list[Run]:
    return [run for run in engine.runs.values() if run.is_replicate and run.comparison == comparison]


def drive(engine: Engine, comparison: str, environment: Mapping[str, str]) -> Driver:
    driver = engine.comparisons.live[comparison] = Driver(environment)
    driver.task = asyncio.create_task(_Driving(engine, comparison, driver).run())
    return driver


def conclusion(analysis: Analysis) -> str:
    words = {"better": "{} is better than {}", "worse": "{} is worse than {}", "cannot_tell": "cannot tell {} from {}"}
    return "; ".join(words[each.verdict].format(each.arm, each.control) for each in analysis.contrasts)


class _Driving:
    def __init__(self, engine: Engine, number: str, driver: Driver) -> None:
        self._engine, self._comparisons = engine, engine.comparisons
        self._number, self._driver = number, driver
        self._replicates: list[Replicate] = []
        self._under_way: set[int] = set()

    @property
    def _comparison(self) -> Comparison:
        return self._comparisons.all[self._number]

    async def run(self) -> None:
        ending, is_news = {"state": "interrupted", "stop_reason": "the engine was stopped"}, False
        try:
            await self._run_all()
            if self._comparison.ended == len(self._replicates):
                verdicts = conclusion(await self._comparisons.analysis(self._number))
                ending, is_news = {"state": "finished", "conclusion": verdicts}, True
            elif self._driver.stopping.is_set():
                ending = {"state": "stopped", "stop_reason": "stopped by the user"}
        except Exception as error:
            reason = str(error)
            if not isinstance(error, AutosciError | StoreError | OSError):
                log.exception("the comparison %s failed", self._number)
                reason = f"an error in the engine ({error}); engine.log has the details"
            ending = {"state": "failed" if isinstance(error, _CannotResume) else "interrupted", "stop_reason": reason}
            is_news = not self._engine.stopping.is_set()
        finally:
            await self._comparisons.end(self._number, **ending)
            del self._comparisons.live[self._number]
            self._driver.begun.set()
        if is_news and (ended := self._comparison).notify:
            text = f"{ended.name} {ended.state}: {ended.stop_reason or ended.conclusion}"
            news = Announcement(kind="end", text=text)
            run_hook(ended.notify, ended.project, self._driver.environment, ended.id, news)

    async def _run_all(self) -> None:
        self._replicates = await self._comparisons.replicates(self._number)
        await self._adopt()
        for position in [position for position, each in enumerate(self._replicates) if each.result is None]:
            await self._until_at_most(self._comparison.parallel - 1)
            if self._is_halted:
                return
            await self._begin(position)
            self._under_way.add(position)
            self._driver.begun.set()
        await self._until_at_most(0)

    @property
    def _is_halted(self) -> bool:
        return self._driver.stopping.is_set() or self._engine.stopping.is_set()

    async def _adopt(self) -> None:
        """Runs start one at a time and in order, so one that a kill left unrecorded is that of the next replicate."""
        known = {replicate.run for replicate in self._replicates}
        if stray := next((run for run in runs_of(self._engine, self._number) if run.id not in known), None):
            position = next(position for position, each in enumerate(self._replicates) if each.run is None)
            await self._record(position, run=stray.id)

    async def _begin(self, position: int) -> None:
        engine, comparison, replicate = self._engine, self._comparison, self._replicates[position]
        if replicate.run is not None:
            if (run := engine.runs.get(replicate.run)) and run.state in ("interrupted", "stopped"):
                again = commands.Resume(run=run.id, environment=dict(self._driver.environment))
                await resuming.resume(engine, again)
            return
        root = self._comparisons.folder(comparison.id)
        name = f"{comparison.id} {replicate.arm} #{replicate.index + 1}"
        new = NewRun(
            project=Path(comparison.project),
            settings=comparison.settings[replicate.arm].but(seed=replicate.seed, notify=None),
            environment=self._driver.environment,
            name=None if any(run.name == name for run in engine.runs.values()) else name,
            frozen=await asyncio.to_thread(Frozen.read, root / PROJECT),
            comparison=comparison.id,
            lessons=comparison.lessons[replicate.arm],
            skills=await asyncio.to_thread(read_skills, skills_folder(root, comparison.plan, replicate.arm)),
        )
        await self._record(position, run=(await start_run(engine, new)).id)

    async def _until_at_most(self, count: int) -> None:
        while len(self._under_way) > count and not self._is_halted:
            runs = {position: self._replicates[position].run or "" for position in sorted(self._under_way)}
            over = next((position for position, run in runs.items() if run not in self._engine.live), None)
            if over is not None:
                await self._collect(over, runs[over])
                self._under_way.remove(over)
                continue
            stopping = asyncio.create_task(self._driver.stopping.wait())
            try:
                cycles = [self._engine.live[run].task for run in runs.values()]
                await asyncio.wait([stopping, *cycles], return_when=asyncio.FIRST_COMPLETED)
            finally:
                stopping.cancel()

    async def _collect(self, position: int, number: str) -> None:
        engine, arm = self._engine, self._replicates[position].arm
        planned = self._comparison.settings[arm], self._comparison.lessons[arm]
        if number not in engine.runs:
            await self._record(position, result=Result(failure=f"{number} was deleted"))
            return
        async with engine.ledger(number) as ledger:
            if not (run := ledger.tree.run).ended:  # the machine's doing, and not the arm's
                raise AutosciError(f"{number} was interrupted: {run.stop_reason}")
            skills = versions_of(await asyncio.to_thread(read_skills, engine.folder(number).skills))
            result = await asyncio.to_thread(result_of, ledger.tree, *planned, skills)
        await self._record(position, result=result)
        first_round = [each.result for each in self._replicates[: len(self._comparison.plan.arms)]]
        if all(each and not each.curve for each in first_round):
            raise _CannotResume(f"No arm's first replicate measured anything. {one_line(result.failure or '', 500)}")

    async def _record(self, position: int, **fields: object) -> None:
        """On a full disk it waits for room, as a run does."""
        changed = {position: self._replicates[position].but(**fields)}
        while True:
            try:
                return await self._comparisons.save(
                    self._number, changed, ended=self._comparison.ended + ("result" in fields)
                )
            except StoreError:
                if not self._engine.store.is_full or self._is_halted:
                    raise
            await asyncio.sleep(_UNTIL_ROOM)
