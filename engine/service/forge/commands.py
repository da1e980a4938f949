"""The commands on signals, and those that make and try patches."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from autosci.engine.api.commands import Command
from autosci.engine.api.commands.signals import AddSignal, Forged, ForgePatches, ListSignals, TryPatch
from autosci.engine.errors import UsageError
from autosci.engine.forge.deriving import gives_signals
from autosci.engine.forge.patterns import find_patterns, patches_of
from autosci.engine.service.engine import Engine
from autosci.engine.service.forge import comparing, replaying
from autosci.engine.service.forge.making import signals_behind
from autosci.engine.service.forge.paying import paid_by
from autosci.engine.text import one_line
from autosci.store import signals as stored
from autosci.store.records import Patch, Record, Run
from autosci.store.records.signal import Signal, SignalReport


async def _list(engine: Engine, command: ListSignals) -> SignalReport:
    run, signals = _run(engine, command.run) if command.run else None, engine.forge.signals
    await signals.catch_up()
    latest = await signals.latest(run.project if run else None)
    patterns = [
        pattern.but(
            patch=next((patch.id for patch in reversed(patches_of(pattern, engine.patches.all.values()))), None)
        )
        for pattern in await asyncio.to_thread(find_patterns, latest)
        if run is None or any(signal.run == run.id for signal in pattern.signals)
    ]
    if run:
        latest = sorted(await engine.store(lambda store: stored.of_run(store, run.id)), key=lambda signal: signal.at)
    return SignalReport(signals=latest, patterns=patterns)


async def _add(engine: Engine, command: AddSignal) -> Signal:
    if command.project and not await asyncio.to_thread(Path(command.project).is_dir):
        raise UsageError(f"{one_line(command.project)} is not a project's folder.")
    signal = await engine.forge.signals.add(
        command.kind, command.text, command.skill, command.project, command.weight, command.origin
    )
    engine.forge.make_soon(signal.project)
    return signal


async def _forge(engine: Engine, command: ForgePatches) -> Forged:
    projects: dict[str | None, str | None]
    if command.run:
        run = _run(engine, command.run)
        projects = {run.project: run.id}
    else:
        await engine.forge.signals.catch_up()
        signals = await engine.forge.signals.latest(None)
        projects = dict.fromkeys(signal.project for signal in signals)
        projects |= {signal.project: signal.run for signal in signals if signal.run}
    passes = [
        await engine.forge.make(project, payer, command.environment, asked=True) for project, payer in projects.items()
    ]
    patches = [patch for one in passes for patch in one.patches]
    return Forged(patches=patches, notes=[note for one in passes for note in one.notes])


async def _try(engine: Engine, command: TryPatch) -> Patch:
    patch = engine.patches.find(command.patch)
    if patch.target.kind != "skill":
        raise UsageError(f"{patch.id} changes no skill, so it cannot be tried in this way.")
    runs = replaying.runs_of(engine, patch.target.project)
    run = next(reversed([run for run in runs if run.id in patch.runs] or runs), None)
    if command.compare:
        if run is None:
            raise UsageError(f"No run is left whose settings {patch.id} could be tried with. Start one in its project.")
        trial = await comparing.start(engine, patch, run, command.runs, command.experiments, command.environment)
        engine.forge.follow_comparison(trial.comparison or "")
        return engine.patches.find(patch.id)
    async with engine.forge.turns[patch.target.project]:
        signals = await signals_behind(engine, patch)
        if (free := await replaying.free_trial(engine, patch, signals)) is not None:
            return await engine.patches.record_trial(patch.id, free)
        async with paid_by(engine, run.id if run else None, command.environment) as payer:
            trial = await replaying.replay(engine, patch, signals, payer, asked=True)
        return await engine.patches.record_trial(patch.id, trial)


def _run(engine: Engine, name: str) -> Run:
    if not gives_signals(run := engine.find(name)):
        raise UsageError(f"{run.id} was imported or is part of a comparison, so it gives no signals.")
    return run


FORGE_HANDLERS: dict[type[Command[Any]], Callable[[Engine, Any], Awaitable[Record]]] = {
    ListSignals: _list,
    AddSignal: _add,
    ForgePatches: _forge,
    TryPatch: _try,
}
