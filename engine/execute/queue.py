"""The one queue in which the executions of all runs wait for GPUs."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class _Request:
    allowed: Sequence[str]
    count: int
    granted: asyncio.Future[list[str]]


class ExecutionQueue:
    """First come, first served. A request is overtaken only by one that wants none of its cards."""

    def __init__(self) -> None:
        self._holders: Counter[str] = Counter()
        self._waiting: list[_Request] = []

    @asynccontextmanager
    async def turn(self, allowed: Sequence[str], count: int) -> AsyncIterator[list[str]]:
        """Waits until `count` of the allowed cards are free, and holds them."""
        request = _Request(allowed if count else [], count, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._grant()
        try:
            yield await asyncio.shield(request.granted)
        finally:
            if request.granted.done():
                self._holders.subtract(request.granted.result())
            else:
                self._waiting.remove(request)
            self._grant()

    @contextmanager
    def holding(self, cards: Sequence[str]) -> Iterator[None]:
        """For an execution that is on these cards already."""
        self._holders.update(cards)
        try:
            yield
        finally:
            self._holders.subtract(cards)
            self._grant()

    def _grant(self) -> None:
        spoken_for: set[str] = set()
        for request in list(self._waiting):
            free = [card for card in request.allowed if not self._holders[card] and card not in spoken_for]
            if len(free) < request.count:
                spoken_for.update(request.allowed)
                continue
            self._waiting.remove(request)
            self._holders.update(free[: request.count])
            request.granted.set_result(free[: request.count])
