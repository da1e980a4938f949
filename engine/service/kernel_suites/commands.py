"""The commands on suites."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from autosci.engine.api import commands
from autosci.engine.api.commands import suites
from autosci.engine.api.replies import Document
from autosci.engine.cycle.steer.steering import stop_time
from autosci.engine.errors import UsageError
from autosci.engine.project.command import check_holds_no_key
from autosci.engine.project.formats import SettingsSource, kernelbench
from autosci.engine.project.settings_file import overlay
from autosci.engine.results.kernel_suite_report import write_suite_report
from autosci.engine.results.kernel_suite_totals import report_of, result_of
from autosci.engine.results.output import saved
from autosci.engine.secrets import Secrets
from autosci.engine.service.engine import Engine
from autosci.engine.service.kernel_suites.driving import Driver, runs_of
from autosci.engine.service.names import check_new_name
from autosci.engine.service.runs import collection, steering
from autosci.engine.text import one_line, storable
from autosci.store import summaries
from autosci.store.records import KernelSuite, KernelSuiteReport, Record, Run, Settings
from autosci.store.records.kernel import SPEEDUP
from autosci.store.records.kernel_suite import Problem

_FOR_EACH_CARD = 2
"""Problems at once, so that a card is at work while another problem waits for its model."""


async def find_problems(_: Engine, command: suites.FindProblems) -> suites.ProblemList:
    folder = Path(command.path)
    files = await asyncio.to_thread(kernelbench.suite_in, folder, command.settings)
    return suites.ProblemList(files=[storable(str(file.relative_to(folder))) for file in files])


async def start(engine: Engine, command: suites.StartSuite) -> KernelSuiteReport:
    folder, given, environment = Path(command.path).resolve(), command.settings, command.environment
    files = await asyncio.to_thread(kernelbench.suite_in, folder, given)
    known = await asyncio.to_thread(kernelbench.recognise, files[0], given, environment) if files else None
    if known is None:
        raise UsageError(f"{storable(str(folder))} is not a folder of several KernelBench problems.")
    if key := next((key for key in ("edit", "knobs", "metric") if key in given), None):
        raise UsageError(f"{key}: cannot be the same for all problems of a suite. Give it with one problem's file.")
    first = SettingsSource(known.project, recognised=known).load(given)
    check_holds_no_key(first, Secrets(environment))
    cards = await asyncio.to_thread(engine.machine.usable_gpus, environment) if first.gpus != 0 else []
    async with engine.kernel_suites.turn:
        number = await engine.kernel_suites.unused_id()
        if command.name is not None:
            check_new_name(command.name, "suite", "k", [other.name for other in await engine.kernel_suites.all()])
        suite = KernelSuite(
            id=number,
            name=command.name or f"{one_line(folder.name, 60)}-{number}",
            folder=storable(str(folder)),
            problems=[Problem(file=storable(str(file.relative_to(folder)))) for file in files],
            settings=_for_each(given, first, len(files)),
            parallel=first.workers if "workers" in given else _FOR_EACH_CARD * len(cards) or 1,
        )
        await Driver(engine, suite, environment).start()
        suite = await engine.kernel_suites.find(number)
        if suite.state == "interrupted" and not any(runs_of(engine, suite)):  # a mistake leaves nothing behind
            await engine.kernel_suites.delete(number)
            raise UsageError(suite.stop_reason or "")
    return await _shown(engine, suite)


def _for_each(given: Mapping[str, Any], settings: Settings, problems: int) -> dict[str, Any]:
    """What costs money is a limit on the whole suite, so each problem gets an even share."""
    budget = settings.budget
    shares = budget.but(
        usd=budget.usd and budget.usd / problems,
        gpu_hours=budget.gpu_hours and budget.gpu_hours / problems,
        tokens=budget.tokens and max(1, budget.tokens // problems),
        # With its date, or a problem that starts after that time would run until the next day.
        until=moment.isoformat() if (moment := stop_time(budget.until)) else None,
    )
    return {**overlay({}, given), "budget": shares.model_dump(exclude_none=True), "workers": 1}


async def _shown(engine: Engine, suite: KernelSuite) -> KernelSuiteReport:
    results, runs = [], runs_of(engine, suite)
    for problem, run in zip(suite.problems, runs, strict=True):
        nodes = await engine.store(partial(summaries.nodes, run=run.id)) if run else []
        results.append(result_of(problem, run, nodes))
    is_timed = any(run and run.settings.metric.name == SPEEDUP and run.baseline_metric for run in runs)
    return report_of(suite, results, is_timed)


async def listing(engine: Engine, _: suites.ListSuites) -> suites.SuiteList:
    return suites.SuiteList(suites=await engine.kernel_suites.all())


async def find(engine: Engine, command: suites.FindSuite) -> KernelSuite:
    return await engine.kernel_suites.find(command.suite)


async def show(engine: Engine, command: suites.ShowSuite | suites.ReportSuite) -> KernelSuiteReport:
    return await _shown(engine, await engine.kernel_suites.find(command.suite))


async def stop(engine: Engine, command: suites.StopSuite) -> KernelSuiteReport:
    async with engine.kernel_suites.turn:
        number = (await engine.kernel_suites.find(command.suite)).id
        if driver := engine.kernel_suites.live.get(number):
            driver.cancel()
            await asyncio.wait([driver])
        if (suite := await engine.kernel_suites.find(number)).state == "interrupted":
            await engine.kernel_suites.save(suite := suite.but(state="stopped", stop_reason="stopped by the user"))
        await _stop_runs(engine, runs_of(engine, suite))
    return await _shown(engine, suite)


async def _stop_runs(engine: Engine, runs: Sequence[Run | None]) -> None:
    await asyncio.gather(*(steering.stop(engine, commands.Stop(run=run.id)) for run in runs if run and not run.ended))


async def resume(engine: Engine, command: suites.ResumeSuite) -> KernelSuiteReport:
    async with engine.kernel_suites.turn:
        suite = await engine.kernel_suites.find(command.suite)
        if suite.state == "finished" and all(problem.run for problem in suite.problems):
            raise UsageError(f"{suite.id} has finished. To give one of its problems more budget, resume that run.")
        if suite.id not in engine.kernel_suites.live:
            await Driver(engine, suite, command.environment).start()
    return await _shown(engine, await engine.kernel_suites.find(suite.id))


async def take_over_suite(engine: Engine, run: Run, environment: Mapping[str, str]) -> None:
    """A suite passes to the next engine with any of its runs."""
    async with engine.kernel_suites.turn:
        for suite in await engine.kernel_suites.all() if run.settings.format == "kernelbench" else []:
            if suite.state == "interrupted" and any(problem.run == run.id for problem in suite.problems):
                await Driver(engine, suite, environment).start()


async def delete(engine: Engine, command: suites.DeleteSuite) -> KernelSuite:
    async with engine.kernel_suites.turn:
        suite = await engine.kernel_suites.find(command.suite)
        runs = list(filter(None, runs_of(engine, suite)))
        if suite.state == "running" or not all(run.ended for run in runs):
            raise UsageError(
                f"{suite.id} has not ended. Run `autosci-tui suites stop {suite.id}` before you delete it."
            )
        for run in runs:
            await collection.delete(engine, commands.Delete(run=run.id))
        await engine.kernel_suites.delete(suite.id)
    return suite


async def report(engine: Engine, command: suites.ReportSuite) -> Document:
    shown = await show(engine, command)

    def write() -> Document:
        text = write_suite_report(shown, command.html)
        document = Document(run=shown.id, format="html" if command.html else "markdown", text=text)
        return saved(document, command.path, command.overwrite)

    return await asyncio.to_thread(write)


KERNEL_SUITE_HANDLERS: dict[type[commands.Command[Any]], Callable[[Engine, Any], Awaitable[Record]]] = {
    suites.FindProblems: find_problems,
    suites.StartSuite: start,
    suites.ListSuites: listing,
    suites.FindSuite: find,
    suites.ShowSuite: show,
    suites.StopSuite: stop,
    suites.ResumeSuite: resume,
    suites.DeleteSuite: delete,
    suites.ReportSuite: report,
}
