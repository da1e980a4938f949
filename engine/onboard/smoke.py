"""The smoke run: the baseline's first execution, made just as a run would make it, and cut short."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from autosci.engine.api.commands.onboarding import Smoke
from autosci.engine.cycle.context import Context
from autosci.engine.cycle.execute.leasing import thresholds_of
from autosci.engine.cycle.execute.stages import Stage
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.execute.crashes import HYDRAS_HINT, TAIL, describe_crash
from autosci.engine.execute.gpus.lease import Claim, Lease
from autosci.engine.onboard.guessing import is_held_out, ranked
from autosci.engine.onboard.sightings import Sightings
from autosci.engine.onboard.survey import UNNAMED_METRIC
from autosci.engine.sandbox.failed_rank import failed_rank
from autosci.engine.sandbox.process import Exit, Job, SupervisedProcess, log_tail
from autosci.engine.sandbox.refusals import explain_refusal
from autosci.engine.stats.seeds import seed_of
from autosci.engine.text import duration, one_line, printable
from autosci.store.records import BASELINE, Execution, now

NAME = "init"
"""By which the queue and the machine's screen know it."""
EXECUTION = 1

_POLL = 0.4
_GRACE = 3.0
"""Once the metric has shown: for those that follow it, and for a short script to end by itself."""
_SUPERVISORS_MARGIN = 10.0
_LOG_LINES, _LONGEST_LINE = 12, 400
_MOST_LAST_CHUNKS = 16


class SmokeRun:
    """Nothing of it is recorded. `tell` hears how it stands whenever that may have changed."""

    def __init__(self, context: Context, limit: float, monitored: Sequence[str], tell: Callable[[Smoke], None]) -> None:
        self._context, self._limit, self._monitored, self._tell = context, limit, monitored, tell
        self._folder = context.folder.execution(EXECUTION)
        self._sightings = Sightings(self._folder, context.settings.metric, context.settings.run)
        self._began = time.monotonic()

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    async def run(self) -> Smoke:
        """However it ends, even by cancellation, its processes are gone."""
        caller, waited_for = self._context.caller, ["waiting for a GPU"]

        def waits(reason: str | None) -> None:
            waited_for[0] = reason or waited_for[0]
            self._tell(Smoke(state="waiting", seconds=self._seconds, message=waited_for[0]))

        thresholds = thresholds_of(self._context.settings)
        claim = Claim(NAME, BASELINE, thresholds, lambda: caller.cards, caller.cards_each, tell=waits)
        try:
            async with asyncio.timeout(self._limit) as patience, self._context.queue.turn(claim) as lease:
                patience.reschedule(None)
                self._began = time.monotonic()
                return await self._execute(lease)
        except TimeoutError:
            message = f"It did not start within {duration(self._limit)}, {waited_for[0]}."
            return Smoke(state="stopped", seconds=self._seconds, message=message)

    async def _execute(self, lease: Lease) -> Smoke:
        context, lease.folder = self._context, self._folder
        execution = Execution(
            id=EXECUTION,
            node=BASELINE,
            purpose="screen",
            seed=seed_of(context.settings, "screen", 0),
            draw=0,
            handle=context.backend.handle_for(self._folder),
            started_at=now(),
            timeout=self._limit + _SUPERVISORS_MARGIN,  # holds even if the engine is killed
            gpus=lease.cards,
            interpreter=context.caller.interpreter,
        )
        stage = Stage(context, execution)
        starting = asyncio.create_task(self._start(stage))
        try:
            await asyncio.shield(starting)
            ending = await self._follow(stage)
        finally:
            await asyncio.wait([starting])
            await context.backend.cancel(execution.handle)
            while await context.backend.poll(execution.handle, _POLL) is None:
                pass
        await context.queue.settle(lease, was_killed=ending is None)
        return await asyncio.to_thread(self._conclude, stage, ending)

    async def _start(self, stage: Stage) -> None:
        job = await asyncio.to_thread(lambda: _sparing_linked_files(stage.prepare({})[0]))
        await self._context.backend.start(stage.execution.handle, job)

    async def _follow(self, stage: Stage) -> Exit | None:
        """None if it is to be stopped."""
        handle, deadline, has_more = stage.execution.handle, self._limit, False
        while (ending := await self._context.backend.poll(handle, 0 if has_more else _POLL)) is None:
            has_more = await asyncio.to_thread(self._sightings.read)
            smoke = await asyncio.to_thread(self._standing, stage)
            self._tell(smoke)
            if smoke.has_metric:
                deadline = min(deadline, self._seconds + _GRACE)
            if self._seconds >= deadline:
                break
        return ending

    def _standing(self, stage: Stage) -> Smoke:
        self._sightings.search_files(stage.workspace, self._context.folder.base)
        metrics, wanted = ranked(self._sightings.metrics(), self._monitored), self._context.settings.metric.name
        names = [metric.name for metric in metrics]
        return Smoke(
            state="running",
            seconds=self._seconds,
            message=one_line(self._sightings.last_line, 200) or "no output yet",
            metrics=metrics,
            has_metric=any(map(is_held_out, names)) if wanted == UNNAMED_METRIC else wanted in names,
        )

    def _conclude(self, stage: Stage, ending: Exit | None) -> Smoke:
        for _ in range(_MOST_LAST_CHUNKS):
            if not self._sightings.read():
                break
        self._sightings.finish()
        smoke, took = self._standing(stage), duration(self._seconds)
        tail = log_tail(self._folder / "log", TAIL)
        lines = [line for line in printable(tail).splitlines() if line.strip() and HYDRAS_HINT not in line]
        # A launcher's report comes last, and says nothing of the cause.
        telling = (failed.lines if (failed := failed_rank(lines)) else lines)[-_LOG_LINES:]
        log = "\n".join(line[:_LONGEST_LINE] for line in telling).replace(f"{stage.workspace}/", "")
        if ending is None or ending.stopped == "timeout":
            why = "once it had shown its metrics" if smoke.has_metric else "at the limit"
            return smoke.but(state="stopped", message=f"Stopped after {took}, {why}.", log=log)
        if not ending.stopped and not ending.status:
            return smoke.but(state="finished", message=f"Finished in {took}.", log=log)
        cause = ending.detail or ending.stopped or describe_crash(ending.status or 0, tail)
        refusal = explain_refusal(tail, stage.confinement) or ""
        message = f"The smoke run failed after {took}: {cause.rstrip('.')}. {refusal}"
        return smoke.but(state="failed", message=message.replace(f"{stage.workspace}/", "").strip(), log=log)


async def stop_abandoned_smoke(folder: Path) -> None:
    """One that a killed engine left running, in a folder that is about to be removed."""
    process = SupervisedProcess(RunFolder(folder).execution(EXECUTION))
    if process.folder.is_dir():
        await asyncio.to_thread(process.cancel)
        await process.wait(_SUPERVISORS_MARGIN)


def _sparing_linked_files(job: Job) -> Job:
    """A script that is stopped halfway must not have written half a model over the user's own."""
    if not (confinement := job.confinement):
        return job
    files = [path for path in confinement.linked if path.is_file()]
    folders = [path for path in confinement.linked if not path.is_file()]
    return replace(job, confinement=replace(confinement, linked=folders, readable=[*confinement.readable, *files]))
