"""The command `gc`: what may go, and when."""

import asyncio
import math
import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from autosci.engine.api import commands
from autosci.engine.api.replies import Cleanup, Reclaimed, Rubbish
from autosci.engine.cycle.execute.artifacts import is_safe
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.errors import UsageError
from autosci.engine.service.cleanup import garbage
from autosci.engine.service.engine import STAGING_PREFIX, Engine
from autosci.engine.service.results import wandb
from autosci.engine.text import counted, size, storable
from autosci.store.records import Run, Setup
from autosci.store.records.units import Seconds

# A start, an import or a query may be using a folder that no run refers to, but not for this long.
_SURELY_ABANDONED = 86_400.0
_TURN = asyncio.Lock()


async def collect_garbage(engine: Engine, command: commands.CollectGarbage) -> Cleanup:
    sweep = _Sweep(time.time() - _seconds(command.older_than), command.dry_run)
    async with _TURN:
        for run in [engine.find(command.run).id] if command.run is not None else list(engine.runs):
            with suppress(UsageError):  # it was deleted meanwhile
                await _sweep_run(engine, run, sweep)
        if command.run is None:
            await asyncio.to_thread(sweep.state_folder, engine, list(engine.runs.values()))
    freed = sum(item.size for item in sweep.items)
    return Cleanup(dry_run=command.dry_run, freed=freed, items=sweep.items, kept=sweep.kept)


async def _sweep_run(engine: Engine, number: str, sweep: "_Sweep") -> None:
    if (run := engine.find(number)).imported:
        return
    if run.live:
        sweep.kept.append(f"{run.id} is {run.state}, and was left alone.")
        return
    if _has_rerun(engine, number):
        sweep.kept.append(f"{run.id} has a rerun under way, and was left alone.")
        return
    if run.ended and number not in engine.live:  # a look first, since a ledger loads the whole history
        look, setup = _Sweep(sweep.cutoff, dry_run=True), await engine.store(lambda store: store.setup(number))
        await asyncio.to_thread(look.ended_run, run, engine.folder(number), setup)
        if sweep.dry_run or not look.items:
            sweep.items += look.items
            sweep.kept += look.kept
            return
    async with engine.ledger(number) as ledger:  # so that it is not resumed meanwhile
        tree, folder = ledger.tree, engine.folder(number)
        if _has_rerun(engine, number):
            return
        if tree.run.ended:
            await asyncio.to_thread(sweep.ended_run, tree.run, folder, tree.setup)
            left = await asyncio.to_thread(lambda: [each for each in tree.run.artifacts if Path(each.folder).is_dir()])
            if left != tree.run.artifacts:  # this must not make the run count as new
                await ledger.commit("artifacts_kept", run={"artifacts": left, "updated_at": tree.run.updated_at})
        elif number not in engine.live:
            in_flight = {execution.id for execution in tree.running.values()}
            await asyncio.to_thread(sweep.interrupted_run, tree.run, folder, in_flight)


def _has_rerun(engine: Engine, run: str) -> bool:
    return any(owner == run for owner, _ in engine.reruns)


class _Sweep:
    """One pass of `gc`, with what it has taken and spared. Its methods block."""

    def __init__(self, cutoff: float, dry_run: bool) -> None:
        self.cutoff, self.dry_run = cutoff, dry_run
        self.items: list[Reclaimed] = []
        self.kept: list[str] = []

    def ended_run(self, run: Run, folder: RunFolder, setup: Setup) -> None:
        if garbage.has_processes(folder):
            self.kept.append(f"{run.id} still has a process or a Slurm job, and was left alone.")
            return
        self._take("workspaces", run.id, folder.workspaces, garbage.workspaces(folder))
        self._take("agent_copies", run.id, folder.proposals, garbage.agent_copies(folder))
        self._take("leftovers", run.id, folder.executions, wandb.without_wandb(garbage.leftovers(folder), folder))
        self._take("wandb", run.id, folder.executions, wandb.synced(folder))
        if waiting := wandb.unsynced(folder):
            self.kept.append(
                f"{run.id} keeps {counted(len(waiting), 'wandb run')} until `autosci-tui wandb {run.id} --sync`."
            )
        self._take_saved(run, folder)
        if self._is_old(run) and (bulk := garbage.project_copy(folder, setup)):
            if not self.dry_run:
                garbage.mark_as_reclaimed(folder)
            self._take("project_copy", run.id, folder.base, bulk)
        if not self.dry_run and (scratch := garbage.own_scratch(folder)):
            for emptied in (folder.workspaces, folder.checkpoints, folder.scratch_artifacts, scratch):
                with suppress(OSError):
                    emptied.rmdir()

    def _take_saved(self, run: Run, folder: RunFolder) -> None:
        checkpoints = garbage.checkpoints(folder)
        if self._is_old(run) or not (run.state == "stopped" or run.rerunning):
            self._take("checkpoints", run.id, folder.checkpoints, checkpoints)
        elif checkpoints:
            self.kept.append(f"{run.id} can be taken up again, and keeps its checkpoints until it is old.")
        spared = [each for each in run.artifacts if is_safe(run, each) or (each.rerun and not self._is_old(run))]
        for entry in garbage.artifacts(folder):
            is_unfinished = run.rerunning and not self._is_old(run) and "reruns" in entry.parts[-4:]
            if str(entry) not in {each.folder for each in spared} and not is_unfinished:
                self._take("artifacts", run.id, entry, [entry])
        if spared:
            whose = ", ".join(dict.fromkeys(f"node {each.node} ({run.why_kept(each)})" for each in spared))
            self.kept.append(f"{run.id} keeps {size(sum(each.size for each in spared))} of artifacts: {whose}.")

    def interrupted_run(self, run: Run, folder: RunFolder, in_flight: Collection[int]) -> None:
        over = {
            str(number) for number in range(1, run.executions + run.other_executions + 1) if number not in in_flight
        }
        stale = [entry for entry in garbage.workspaces(folder) if entry.name in over]
        self._take("workspaces", run.id, folder.workspaces, stale)
        self.kept.append(f"{run.id} is interrupted, and keeps all that `resume` needs.")

    def state_folder(self, engine: Engine, runs: Sequence[Run]) -> None:
        home, abandoned = engine.home, time.time() - _SURELY_ABANDONED
        for entry in garbage.entries(home.runs):
            if entry.name.startswith(STAGING_PREFIX) and garbage.last_change(entry) < abandoned:
                self._take("staging", None, entry, [entry])
        for demo in (copy for number in garbage.entries(home.demos) for copy in garbage.entries(number)):
            users = [run for run in runs if Path(run.project).is_relative_to(demo)]
            # The user may have made the copy their own, so it must have lain untouched too.
            untouched_since = self.cutoff if users else min(self.cutoff, abandoned)
            if all(map(self._is_old, users)) and garbage.last_change(demo) < untouched_since:
                self._take("demo", None, demo, [demo])
        for backup in sorted(home.root.glob(f"{home.store.name}.*.backup")):
            if garbage.last_change(backup) < self.cutoff:
                self._take("backup", None, backup, [backup])

    def _is_old(self, run: Run) -> bool:
        return (run.ended or run.imported) and run.updated_at.timestamp() < self.cutoff

    def _take(self, kind: Rubbish, run: str | None, place: Path, paths: Sequence[Path]) -> None:
        if not paths:
            return
        shown = storable(str(place))
        if garbage.holds_a_mount(place):
            self.kept.append(f"Something is mounted in {shown}, so it was left alone.")
            return
        freed = sum(map(garbage.size_of, paths))
        if not self.dry_run:
            for path in paths:
                garbage.remove(path)
            if left := [path for path in paths if os.path.lexists(path)]:
                freed -= sum(map(garbage.size_of, left))
                self.kept.append(f"{storable(str(left[0]))} could not be removed. Check its owner and permissions.")
        self.items.append(Reclaimed(kind=kind, run=run, path=shown, size=freed))


def _seconds(age: str | float) -> float:
    if str(age).strip().rstrip("smhd") in ("0", "0.0"):
        return 0.0
    with suppress(ValidationError):
        seconds: float = TypeAdapter(Seconds).validate_python(age)
        # A bare "30" more likely means days than seconds, and what is removed does not come back.
        if math.isfinite(seconds) and not (isinstance(age, str) and age.strip()[-1].isdigit()):
            return seconds
    raise UsageError(f'--older-than: "{age}" is not an age. Write it like "30d" or "12h".')
