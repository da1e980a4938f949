"""Gives each stage what it works with. Its code is loaded when first needed, away from the event loop."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module

from autosci.engine.service.research.bench import Bench
from autosci.engine.service.research.project import open_rig
from autosci.store.records import Route, Stage


async def _literature(bench: Bench) -> Route:
    await _load("research.literature.stage", "service.research.shelves")
    from autosci.engine.research.literature.stage import run
    from autosci.engine.service.research.shelves import Shelves, web_for

    async with web_for(bench) as web:
        return await run(bench.work, Shelves(bench, web))


async def _ideation(bench: Bench) -> Route:
    await _load("research.ideation.stage", "service.research.shelves")
    from autosci.engine.research.ideation.stage import run
    from autosci.engine.service.research.shelves import Shelves, web_for

    async with web_for(bench) as web:
        return await run(bench.work, Shelves(bench, web))


async def _experiment(bench: Bench) -> Route:
    await _load("research.protocol.stage")
    from autosci.engine.research.protocol.stage import run

    return await run(bench.work, lambda: open_rig(bench))


async def _writing(bench: Bench) -> Route:
    await _load("research.paper.writing", "service.research.desk")
    from autosci.engine.research.paper.writing import run
    from autosci.engine.service.research.desk import Desk

    return await run(bench.work, Desk(bench))


async def _rebuttal(bench: Bench) -> Route:
    await _load("research.paper.rebuttal", "service.research.desk")
    from autosci.engine.research.paper.rebuttal import run
    from autosci.engine.service.research.desk import Desk

    return await run(bench.work, Desk(bench))


async def _load(*modules: str) -> None:
    for module in modules:
        await asyncio.to_thread(import_module, f"autosci.engine.{module}")


STAGE_WORK: dict[Stage, Callable[[Bench], Awaitable[Route]]] = {
    "literature": _literature,
    "ideation": _ideation,
    "experiment": _experiment,
    "writing": _writing,
    "rebuttal": _rebuttal,
}
