"""The commands on comparisons."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from autosci.engine.api import commands
from autosci.engine.api.commands import comparisons
from autosci.engine.api.replies import Document
from autosci.engine.compare.request import read_request
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.files import remove_folder
from autosci.engine.project.formats import source_of
from autosci.engine.results.comparison_report import write_comparison_report
from autosci.engine.results.output import saved
from autosci.engine.service.compare import freezing
from autosci.engine.service.compare.driving import drive, runs_of
from autosci.engine.service.engine import Engine
from autosci.engine.service.runs import collection, steering
from autosci.store.records import Comparison, ComparisonReport, Quote, Record


async def _checked(
    engine: Engine, command: comparisons.QuoteComparison | comparisons.StartComparison
) -> freezing.Checked:
    plan = Path(command.plan) if command.plan else None
    request = await asyncio.to_thread(read_request, command.arms, command.options, plan, Path(command.folder))
    source = await asyncio.to_thread(source_of, Path(command.path), request.settings, command.environment)
    return await freezing.check(engine, source, request, command.environment)


async def quote(engine: Engine, command: comparisons.QuoteComparison) -> Quote:
    return (await _checked(engine, command)).quote


async def start(engine: Engine, command: comparisons.StartComparison) -> ComparisonReport:
    checked = await _checked(engine, command)
    number = (await freezing.create(engine, checked, command.environment, command.name, command.parallel)).id
    await drive(engine, number, command.environment).begun.wait()
    return await show(engine, comparisons.ShowComparison(comparison=number))


async def resume(engine: Engine, command: comparisons.ResumeComparison) -> Comparison:
    number = engine.comparisons.find(command.comparison).id
    await go_on(engine, number, command.environment)
    if (comparison := engine.comparisons.find(number)).state in ("interrupted", "failed"):
        raise AutosciError(f"{number} cannot go on: {comparison.stop_reason}")
    return comparison


async def go_on(engine: Engine, number: str, environment: Mapping[str, str]) -> None:
    comparisons = engine.comparisons
    async with comparisons.turns[number]:
        comparison = comparisons.find(number)
        if number in comparisons.live:
            return
        if comparison.state in ("finished", "failed"):
            raise UsageError(f"{number} has {comparison.state}, and its plan is frozen. Start a new comparison.")
        found = await asyncio.to_thread(freezing.digests_of_files, comparisons.folder(number))
        inputs = comparison.plan.inputs
        if any(found.get(name) != inputs.get(name) for name in ("files", "hidden", "skills")):
            raise AutosciError(f"{number} cannot go on: what it froze in {comparisons.folder(number)} has changed.")
        await comparisons.save(number, state="running", stop_reason=None)
        await drive(engine, number, environment).begun.wait()


async def stop(engine: Engine, command: comparisons.StopComparison) -> Comparison:
    comparisons = engine.comparisons
    async with comparisons.turns[number := comparisons.find(command.comparison).id]:
        if driver := comparisons.live.get(number):
            driver.stopping.set()
            await asyncio.wait([driver.task])
        if comparisons.find(number).state == "interrupted":
            await comparisons.save(number, state="stopped", stop_reason="stopped by the user")
        for run in runs_of(engine, number):
            if not run.ended:
                await steering.stop(engine, commands.Stop(run=run.id))
        return comparisons.find(number)


async def delete(engine: Engine, command: comparisons.DeleteComparison) -> Comparison:
    comparisons = engine.comparisons
    async with comparisons.turns[number := comparisons.find(command.comparison).id]:
        comparison, runs = comparisons.find(number), runs_of(engine, number)
        if number in comparisons.live or not all(run.ended for run in runs):
            raise UsageError(f"{number} has not ended. Run `autosci-tui compare stop {number}` before you delete it.")
        if comparison.state != "finished":  # so that what a kill leaves half deleted is never resumed
            await comparisons.save(number, state="failed", stop_reason="it was being deleted")
        for run in runs:
            await collection.delete(engine, commands.Delete(run=run.id))
        await asyncio.to_thread(remove_folder, comparisons.folder(number))
        await comparisons.delete(number)
        return comparison


async def listing(engine: Engine, _: comparisons.ListComparisons) -> comparisons.ComparisonList:
    return comparisons.ComparisonList(comparisons=list(engine.comparisons.all.values()))


async def find(engine: Engine, command: comparisons.FindComparison) -> Comparison:
    return engine.comparisons.find(command.comparison)


async def show(engine: Engine, command: comparisons.ShowComparison) -> ComparisonReport:
    comparison = engine.comparisons.find(command.comparison)  # first, so that it is never ahead of the rest
    analysis = await engine.comparisons.analysis(comparison.id)
    replicates = list(await engine.comparisons.replicates(comparison.id))
    under_way = [run for each in replicates if not each.result and (run := engine.runs.get(each.run or ""))]
    if not command.curves:
        replicates = [
            each.but(result=each.result.but(curve=each.result.curve[-1:])) if each.result else each
            for each in replicates
        ]
    return ComparisonReport(**dict(comparison), replicates=replicates, under_way=under_way, analysis=analysis)


async def report(engine: Engine, command: comparisons.ReportComparison) -> Document:
    shown = await show(engine, comparisons.ShowComparison(comparison=command.comparison))

    def write() -> Document:
        text = write_comparison_report(shown, command.html)
        document = Document(run=shown.id, format="html" if command.html else "markdown", text=text)
        return saved(document, command.path, command.overwrite)

    return await asyncio.to_thread(write)


COMPARISON_HANDLERS: dict[type[commands.Command[Any]], Callable[[Engine, Any], Awaitable[Record]]] = {
    comparisons.QuoteComparison: quote,
    comparisons.StartComparison: start,
    comparisons.ResumeComparison: resume,
    comparisons.StopComparison: stop,
    comparisons.DeleteComparison: delete,
    comparisons.ListComparisons: listing,
    comparisons.FindComparison: find,
    comparisons.ShowComparison: show,
    comparisons.ReportComparison: report,
}
