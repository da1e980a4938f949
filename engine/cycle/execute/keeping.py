"""What outlives an execution's workspace: checkpoints and artifacts, for as long as they may be needed."""

import asyncio
from contextlib import suppress
from pathlib import Path

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.execute import artifacts, checkpoints
from autosci.engine.cycle.execute.checkpoints import Checkpoint
from autosci.engine.cycle.execute.jobs import RUN
from autosci.engine.cycle.execute.stages import Changes, Stage
from autosci.engine.cycle.limits.allowances import Allowances
from autosci.engine.files import remove_folder
from autosci.store.records import Artifacts, Curves, Execution, Resumed

_LOOK_EVERY = 1.0
_WARNING = "artifacts"


class Keeping:
    def __init__(self, context: Context, allowances: Allowances) -> None:
        self._context, self._tree, self._allowances = context, context.tree, allowances
        self._turn, self._tidying = asyncio.Lock(), asyncio.Lock()
        self._in_use = asyncio.Event()
        """Until then, it costs a run nothing."""
        self._has_looked = False
        self._stuck_on_scratch: set[str] = set()

    async def hand_back(self, stage: Stage) -> Resumed | None:
        """Into a workspace that has just been prepared. Gives the checkpoint that the execution began with."""
        execution = stage.execution
        tries = (other for other in self._tree.executions(execution.node) if other.seed == execution.seed)
        if execution.stage != RUN or all(other.id == execution.id or other.conclusive for other in tries):
            return execution.resumed
        resumed = await asyncio.to_thread(Checkpoint.of(self._context.folder, execution).restore, stage.workspace)
        await self._allowances.recount_saved()
        return resumed

    async def settle(
        self, last: Stage, ended: Execution, changes: Changes, seen: Execution, curves: Curves
    ) -> Execution:
        """Before an execution's end is recorded. `seen` and `curves` are of its last stage."""
        curves = curves if last.execution.stage == RUN else {}
        checkpoint, settings = Checkpoint.of(self._context.folder, ended), self._context.settings
        if checkpoints.is_worth_saving(self._tree, ended, ran_to_its_end=seen.outcome == "ok"):
            stage = Stage(self._context, ended.but(stage=RUN))
            ours = await asyncio.to_thread(stage.own_files, changes)
            with suppress(OSError):  # a full disk: the next try then starts afresh
                if await asyncio.to_thread(
                    checkpoint.save, ended, stage.workspace, ours, stage.folder, settings, curves
                ):
                    self._in_use.set()
                    await self._allowances.recount_saved()
        elif ended.resumed:
            ended = await asyncio.to_thread(checkpoint.completed, ended, settings) if ended.conclusive else ended
            await asyncio.to_thread(checkpoint.discard)
        return ended

    async def take_artifacts(self, ended: Execution, changes: Changes) -> None:
        """After its end is recorded, since its metric may be read from one of them."""
        if self._context.settings.artifacts and ended.outcome == "ok" and not ended.is_preliminary:
            async with self._turn:
                await self._take(ended, changes)
            await self._allowances.recount_saved()

    async def watch(self) -> None:
        has_checkpoints = await asyncio.to_thread(self._context.folder.checkpoints.is_dir)
        if self._context.settings.artifacts or has_checkpoints:
            self._in_use.set()
        await self._in_use.wait()
        seen = None
        while True:
            if seen is not self._tree.run:
                seen = self._tree.run
                await self.tidy()
            await asyncio.sleep(_LOOK_EVERY)

    async def tidy(self) -> None:
        if self._in_use.is_set():
            async with self._tidying:
                await self._remove_unwanted()
                await self._bring_home()
            await self._allowances.recount_saved()

    async def _remove_unwanted(self) -> None:
        folder = self._context.folder
        async with self._turn:
            if not self._has_looked:
                await self._take_up_earlier_work()
                self._has_looked = True
            await self._record(artifacts.wanted(self._tree))
            saved = await asyncio.to_thread(_entries, folder.checkpoints)
            held = await asyncio.to_thread(_entries, folder.artifacts, folder.scratch_artifacts)
            known = {each.folder for each in self._tree.run.artifacts}
            unwanted = [entry for entry in saved if not checkpoints.is_still_wanted(self._tree, entry.name)]
        for entry in [*unwanted, *(entry for entry in held if str(entry) not in known)]:
            await asyncio.to_thread(remove_folder, entry)

    async def _take(self, ended: Execution, changes: Changes) -> None:
        context, run = self._context, self._tree.run
        if any(each.node == ended.node and not each.rerun for each in run.artifacts):
            return
        stage = Stage(context, ended.but(stage=RUN))
        into = context.folder.scratch_artifacts / f"node-{ended.node}-execution-{ended.id}"
        try:
            ours = await asyncio.to_thread(stage.own_files, changes)
            found = await asyncio.to_thread(
                artifacts.take, ended, context.folder.base, stage.workspace, ours, context.settings, into
            )
            problem = f"it wrote nothing that matches artifacts ({', '.join(context.settings.artifacts)})"
        except OSError as error:
            found, problem = None, f"its artifacts could not be moved ({error.strerror})"
        if found:
            await self._record([*self._tree.run.artifacts, found])
        elif _WARNING not in self._tree.run.warnings:
            context.ledger.warn(_WARNING, f"No files of node {ended.node} are kept: {problem}.")

    async def _take_up_earlier_work(self) -> None:
        """An engine may have been killed between an execution's end and `take_artifacts`, or a disk wiped."""
        if not self._context.settings.artifacts:
            return
        listed = self._tree.run.artifacts
        gone = await asyncio.to_thread(lambda: [each for each in listed if not Path(each.folder).is_dir()])
        await self._record([each for each in self._tree.run.artifacts if each not in gone])
        left = {entry.name for entry in await asyncio.to_thread(_entries, self._context.folder.workspaces)}
        for ended in [e for node in self._tree.nodes for e in self._tree.executions(node) if str(e.id) in left]:
            if ended.outcome == "ok" and not ended.is_preliminary:
                await self._take(ended, await self._context.cache.changes(ended.node))

    async def _bring_home(self) -> None:
        """One at a time, and without holding up an execution that ends meanwhile."""
        folder, run = self._context.folder, self._tree.run
        for each in run.artifacts if folder.scratch else ():
            is_away = Path(each.folder).parent == folder.scratch_artifacts
            if not is_away or not artifacts.is_safe(run, each) or each.folder in self._stuck_on_scratch:
                continue
            if copy := await asyncio.to_thread(artifacts.copied_into, folder.artifacts, each):
                await self._record([copy if other == each else other for other in self._tree.run.artifacts])
                await asyncio.to_thread(remove_folder, Path(each.folder))
            else:
                self._stuck_on_scratch.add(each.folder)

    async def _record(self, kept: list[Artifacts]) -> None:
        if kept != self._tree.run.artifacts:
            await self._context.ledger.commit("artifacts_kept", run={"artifacts": kept})


def _entries(*folders: Path) -> list[Path]:
    return [entry for folder in dict.fromkeys(folders) if folder.is_dir() for entry in folder.iterdir()]
