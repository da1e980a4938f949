"""Gives each problem of a suite a run, a few at a time. The engine's queue shares the free cards out among them."""

import asyncio
import logging
from collections.abc import Mapping
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.project.formats import SettingsSource, kernelbench
from autosci.engine.project.formats.recognised import text_of
from autosci.engine.service.engine import Engine
from autosci.engine.service.runs import resuming
from autosci.engine.service.runs.starting import NewRun, start_run
from autosci.engine.tasks import uncancelled
from autosci.engine.text import one_line
from autosci.store.errors import StoreError
from autosci.store.records import KernelSuite, Run, next_moment, now

log = logging.getLogger(__name__)


def run_name(suite: KernelSuite, position: int) -> str:
    return f"{suite.id}.{position + 1} {one_line(suite.problems[position].file.removesuffix('.py'), 60)}"


def runs_of(engine: Engine, suite: KernelSuite) -> list[Run | None]:
    """By problem. One that a kill left unrecorded is known by its name."""
    named = {run.name: run.id for run in engine.runs.values() if not run.imported}
    numbers = (problem.run or named.get(run_name(suite, place), "") for place, problem in enumerate(suite.problems))
    return [engine.runs.get(number) for number in numbers]


class Driver:
    """All of its state is in the store, so it can begin anywhere."""

    def __init__(self, engine: Engine, suite: KernelSuite, environment: Mapping[str, str]) -> None:
        self._engine, self._suite, self._environment = engine, suite, environment
        self._begun = asyncio.Event()

    async def start(self) -> None:
        """Returns once a problem is under way, or the suite has ended."""
        self._engine.kernel_suites.live[self._suite.id] = asyncio.create_task(self._drive())
        await self._begun.wait()

    async def _drive(self) -> None:
        try:
            await self._save(state="running", stop_reason=None)
            ending = await self._run_all()
            await self._save(state="finished", stop_reason=ending)
        except Exception as error:
            if not isinstance(error, AutosciError | StoreError | OSError):
                log.exception("the suite %s failed", self._suite.id)
            await self._save(state="interrupted", stop_reason=str(error))
        finally:
            del self._engine.kernel_suites.live[self._suite.id]
            self._begun.set()

    async def _run_all(self) -> str | None:
        ending, until = None, self._suite.settings["budget"].get("until")
        for position, problem in enumerate(self._suite.problems):
            run = runs_of(self._engine, self._suite)[position]
            if run and problem.run != run.id:
                await self._record(position, run=run.id)
            was_deleted = problem.run and not run
            if was_deleted or (run and run.state not in ("interrupted", "stopped")):
                continue
            await self._until_at_most(self._suite.parallel - 1)
            if until and next_moment(until, now()) <= now():
                ending = "its stop time came before each problem had its turn"
                break
            await uncancelled(self._begin(position, run))  # or a stop could miss a run that is just starting
        self._begun.set()
        await self._until_at_most(0)
        if cut_off := next((run for run in self._runs() if run.state == "interrupted"), None):
            raise AutosciError(f"{cut_off.id} was interrupted: {cut_off.stop_reason}")
        return ending

    def _runs(self) -> list[Run]:
        return list(filter(None, runs_of(self._engine, self._suite)))

    async def _until_at_most(self, count: int) -> None:
        live = self._engine.live
        while len(cycles := [live[run.id].task for run in self._runs() if run.id in live]) > count:
            self._begun.set()
            await asyncio.wait(cycles, return_when=asyncio.FIRST_COMPLETED)
        if self._engine.stopping.is_set():
            raise asyncio.CancelledError

    async def _begin(self, position: int, run: Run | None) -> None:
        if run:
            again = commands.Resume(run=run.id, environment=dict(self._environment))
            try:
                await resuming.resume(self._engine, again)
            except UsageError:
                if run.state != "stopped":  # else it was stopped with its budget spent
                    raise
            return
        file = Path(self._suite.folder, self._suite.problems[position].file)
        try:
            new, had_kernel = await asyncio.to_thread(self._new_run, file, run_name(self._suite, position))
            await self._record(position, had_kernel=had_kernel, failure=None)
            started = await start_run(self._engine, new)
        except UsageError as error:
            if not self._runs():  # most likely the flags, which are the same for all
                raise
            await self._record(position, failure=one_line(str(error), 400))
        else:
            await self._record(position, run=started.id)
            self._begun.set()

    def _new_run(self, file: Path, name: str) -> tuple[NewRun, bool]:
        flags, candidate = self._suite.settings, kernelbench.candidate_for(file)
        if not (known := kernelbench.recognise(file, flags, self._environment)):
            raise UsageError("it is gone, or no longer a KernelBench problem")
        settings = SettingsSource(known.project, recognised=known).load(flags)
        had_kernel = candidate.is_file() and "@triton." in text_of(candidate)
        return NewRun(known.project, settings, self._environment, name), had_kernel

    async def _record(self, position: int, **fields: object) -> None:
        problems = list(self._suite.problems)
        problems[position] = problems[position].but(**fields)
        await self._save(problems=problems)

    async def _save(self, **fields: object) -> None:
        self._suite = self._suite.but(**fields)
        await uncancelled(self._engine.kernel_suites.save(self._suite))
