"""The experiments of an interrupted run go on, so their cards and cores stay held until they end."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from autosci.engine.cycle.execute.leasing import thresholds_of
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.execute.backend import Backend
from autosci.engine.execute.gpus.lease import Claim
from autosci.engine.execute.gpus.queue import ExecutionQueue
from autosci.store.records import Execution, Run

_POLL = 0.5


class Unattended:
    """It records nothing: that is left to `resume`."""

    def __init__(self, queue: ExecutionQueue, live_tree: Callable[[str], Tree | None]) -> None:
        self._queue, self._live_tree = queue, live_tree
        self._tasks: dict[Path, asyncio.Task[None]] = {}

    def hold(self, run: Run, execution: Execution, folder: Path, backend: Backend) -> None:
        if (execution.gpus or execution.cores) and folder not in self._tasks:
            self._tasks[folder] = asyncio.create_task(self._hold(run, execution, folder, backend))
            self._tasks[folder].add_done_callback(lambda _: self._tasks.pop(folder))

    def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _hold(self, run: Run, execution: Execution, folder: Path, backend: Backend) -> None:
        claim = Claim(run.id, execution.node, thresholds_of(run.settings))
        with self._queue.holding(claim, execution, folder) as lease:
            while True:
                tree = None if execution.purpose == "rerun" else self._live_tree(run.id)
                if tree:  # whose cycle shares the lease, and does the polling
                    if all(running.id != execution.id for running in tree.running.values()):
                        return
                elif ending := await backend.poll(execution.handle):
                    await self._queue.settle(lease, was_killed=ending.stopped is not None)
                    return
                await asyncio.sleep(_POLL)
