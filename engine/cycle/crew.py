"""The steps that a cycle has under way: at most one for each node."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any, Literal

Step = Literal["propose", "execute", "check", "review"]


class Crew:
    def __init__(self, finished: Callable[[int, Step, float, BaseException | None], None]) -> None:
        """`finished` gets the node, the step, its seconds and its error, which may be a cancellation."""
        self._finished = finished
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self.at: defaultdict[Step, set[int]] = defaultdict(set)

    def __contains__(self, node: int) -> bool:
        return node in self._tasks

    def __bool__(self) -> bool:
        return bool(self._tasks)

    def start(self, node: int, step: Step, work: Coroutine[Any, Any, None]) -> None:
        def done(task: asyncio.Task[None]) -> None:
            del self._tasks[node]
            self.at[step].discard(node)
            error = asyncio.CancelledError() if task.cancelled() else task.exception()
            self._finished(node, step, time.monotonic() - began, error)

        began = time.monotonic()
        self.at[step].add(node)
        self._tasks[node] = asyncio.create_task(work)
        self._tasks[node].add_done_callback(done)

    def cancel(self, node: int) -> None:
        if not self._tasks[node].cancelling():
            self._tasks[node].cancel()

    async def dismiss(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
