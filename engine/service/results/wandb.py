"""The wandb runs that a run has kept."""

import asyncio
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.api.replies import WandbRun, WandbRuns
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.execute.wandb_runs import ABOUT, STAGING, is_synced, kept_runs
from autosci.engine.files import size_of
from autosci.engine.sandbox.job_folder import read_record
from autosci.engine.service.engine import Engine
from autosci.engine.service.runs.reading import stored_node
from autosci.engine.text import storable


async def list_runs(engine: Engine, command: commands.ListWandbRuns) -> WandbRuns:
    run, node = engine.find(command.run).id, command.node
    if node is not None:
        await engine.store(lambda store: stored_node(store, run, node))
    return await asyncio.to_thread(_listed, run, engine.folder(run), node)


def _listed(run: str, folder: RunFolder, node: int | None) -> WandbRuns:
    runs, interpreter = [], None
    for path in kept_runs(folder.executions):
        if (about := read_record(str(path.with_name(ABOUT)))) and node in (None, about["node"]):
            interpreter = about.pop("interpreter")
            runs.append(WandbRun(**about, path=storable(str(path)), size=size_of(path), synced=is_synced(path)))
    return WandbRuns(run=run, runs=sorted(runs, key=lambda one: (one.node, one.execution)), interpreter=interpreter)


def unsynced(folder: RunFolder) -> list[Path]:
    """Blocks."""
    return [run for run in kept_runs(folder.executions) if not is_synced(run)]


def synced(folder: RunFolder) -> list[Path]:
    """Blocks."""
    return [run for run in kept_runs(folder.executions) if is_synced(run)]


def without_wandb(leftovers: list[Path], folder: RunFolder) -> list[Path]:
    """Less the kept runs, and the artifacts that the unsynced ones refer to. Blocks."""
    spared = {run.parent for run in kept_runs(folder.executions)}
    spared |= {run.parent.parent / STAGING for run in unsynced(folder)}
    return [path for path in leftovers if spared.isdisjoint(path.parents)] if spared else leftovers
