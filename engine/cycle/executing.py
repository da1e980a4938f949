"""The second step of a node, and each repeat of it: one execution in a workspace of its own."""

import asyncio
from contextlib import suppress
from pathlib import Path

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.files import changes_of
from autosci.engine.errors import AutosciError
from autosci.engine.execute.watch import RESULT_FILE, Watch
from autosci.engine.project.kinds import holds_keys
from autosci.engine.project.workspace import create_workspace, remove_folder, touched_files, written_files
from autosci.engine.sandbox.environment import in_workspace
from autosci.engine.sandbox.process import Job
from autosci.engine.secrets import without_secrets
from autosci.store.database import Attachments
from autosci.store.records import BASELINE, Execution, Purpose, Spend, Verdict, now

_MOST_LOSSES = 3
_WATCHED_LINKS = 200


class Executing:
    def __init__(self, context: Context) -> None:
        self._context, self._tree = context, context.tree
        self.queued: set[int] = set()
        """Nodes whose execution has not begun, so that their task can simply be cancelled."""
        self.watches: dict[int, Watch] = {}

    async def execute(self, node: int, purpose: Purpose, seed: int) -> None:
        context = self._context
        self.queued.add(node)
        try:
            async with context.queue.turn(context.caller.cards, context.caller.cards_each) as cards:
                self.queued.discard(node)
                execution = await self._start(node, purpose, seed, cards)
                await self._watch(execution)
        finally:
            self.queued.discard(node)

    async def collect(self, execution: Execution) -> None:
        """For an execution that an earlier engine started."""
        with self._context.queue.holding(execution.gpus):
            await self._context.backend.reattach(execution.handle)
            await self._watch(execution)

    async def _start(self, node: int, purpose: Purpose, seed: int, cards: list[str]) -> Execution:
        context, number = self._context, self._tree.run.executions + 1
        folder = context.folder.execution(number)
        folder.mkdir(parents=True, exist_ok=True)  # before the record, so that a cancel always has a place
        execution = Execution(
            id=number,
            node=node,
            purpose=purpose,
            seed=seed,
            handle=context.backend.handle_for(folder),
            started_at=now(),
            timeout=context.timeout,
            gpus=cards,
            interpreter=context.caller.interpreter,
        )
        await context.ledger.commit("execution_started", node=node, executions=[execution])
        changes = await self._changes(node)
        await asyncio.to_thread(create_workspace, context.folder.base, self._workspace(execution), changes)
        await context.backend.start(execution.handle, self._job(execution))
        return execution

    def _job(self, execution: Execution) -> Job:
        context, settings, workspace = self._context, self._context.settings, self._workspace(execution)
        environment = {
            **in_workspace(without_secrets(context.caller.environment, settings.pass_env), context.project, workspace),
            "AUTOSCI_SEED": str(execution.seed),
            "AUTOSCI_RESULT": str(context.folder.execution(execution.id) / RESULT_FILE),
        }
        if context.caller.cards:
            environment["CUDA_VISIBLE_DEVICES"] = ",".join(execution.gpus)
        command = settings.run.replace("{seed}", str(execution.seed))
        return Job(command, workspace, environment, execution.timeout, settings.stall, context.secrets.names_by_value)

    async def _watch(self, execution: Execution) -> None:
        context, workspace = self._context, self._workspace(execution)
        watch = Watch(context.backend, execution, context.folder.execution(execution.id), context.settings)
        self.watches[execution.id] = watch
        try:
            ended = self._blamed_if_always_lost(await watch.until_end())
            if ended.outcome == "ok":
                ended = ended.but(touched=await self._touched(ended.node, workspace))
            curves = await asyncio.to_thread(watch.curves)
            await context.ledger.commit(
                "execution_ended",
                self._news(ended),
                node=ended.node,
                executions=[ended],
                verdicts=_failed_repeat(ended),
                spend=Spend(gpu_hours=len(ended.gpus) * ended.seconds / 3600) if ended.gpus else None,
                attachments=Attachments(curves={ended.id: curves}),
            )
        finally:
            del self.watches[execution.id]
        await asyncio.to_thread(remove_folder, workspace.parent)
        await asyncio.to_thread(self._check_linked_files, ended)

    async def _touched(self, node: int, workspace: Path) -> list[str]:
        base = self._context.folder.base
        if node == BASELINE:
            # It may write the very results that the project holds already. They are its output all the same.
            return await asyncio.to_thread(written_files, base, workspace)
        return await asyncio.to_thread(touched_files, base, workspace, await self._changes(node))

    def _blamed_if_always_lost(self, ended: Execution) -> Execution:
        """A lost execution is run again, but code that keeps killing its supervisor must not loop for ever."""
        earlier = self._tree.executions(ended.node)
        losses = 1 + sum(other.outcome == "lost" and other.seed == ended.seed for other in earlier)
        return ended.but(outcome="crashed") if ended.outcome == "lost" and losses >= _MOST_LOSSES else ended

    def _news(self, ended: Execution) -> str:
        if ended.purpose == "screen" and ended.conclusive:
            return ""  # its verdict follows at once
        result = ended.cause or f"{self._context.settings.metric.name} {ended.metric:.5g}"
        return f"node {ended.node}{' repeated' if ended.conclusive else ''}: {result}"

    def _check_linked_files(self, ended: Execution) -> None:
        start = ended.started_at.timestamp()
        for path in self._tree.setup.linked[:_WATCHED_LINKS]:
            file = self._context.project / path
            with suppress(OSError):
                if file.is_file() and not holds_keys(path) and start < file.stat().st_mtime < now().timestamp():
                    raise AutosciError(
                        f"{path} in your checkout changed while node {ended.node} ran. It is too large to copy, "
                        f'so experiments share it. If the script writes it, add exclude = ["{path}"] and start again'
                    )

    def _workspace(self, execution: Execution) -> Path:
        # It keeps the project's name, which some tools read.
        return self._context.folder.workspaces / str(execution.id) / self._context.project.name

    async def _changes(self, node: int) -> dict[str, bytes | None]:
        return await self._context.ledger.store(lambda store: changes_of(store, self._tree.run.id, node))


def _failed_repeat(ended: Execution) -> list[Verdict]:
    if ended.purpose != "confirm" or ended.node == BASELINE or not ended.conclusive or ended.outcome == "ok":
        return []
    reason = f"a repeat with seed {ended.seed} failed: {ended.cause}"
    return [Verdict(node=ended.node, judge="repeats", decision="suspect", reason=reason)]
