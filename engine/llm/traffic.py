"""Decides which route each request takes, and makes it wait while all of its routes are out."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from autosci.engine.llm.books import Books
from autosci.engine.llm.outage import Outage, Schedule
from autosci.engine.llm.route import Route


@dataclass(frozen=True)
class Turn:
    route: Route
    outage: Outage
    is_trial: bool


class Traffic:
    def __init__(self, books: Books, schedule: Schedule) -> None:
        self._books = books
        self.outages: defaultdict[Route, Outage] = defaultdict(lambda: Outage(schedule))
        self._held: dict[object, Outage] = {}
        """What each asker that has had to wait is waiting for."""
        self._replaced: set[Route] = set()
        self._changed = asyncio.Event()

    def choose(self, routes: Sequence[Route]) -> Route | None:
        """The main route, else its fallback, else None."""
        main = self.outages[routes[0]]
        if main.is_open:
            return routes[0]
        return next((route for route in routes[1:] if main.is_lasting and self.outages[route].is_open), None)

    async def wait(self, asker: object, routes: Sequence[Route]) -> None:
        """Returns when it is worth choosing again. The run shows the wait until `forget`."""
        self._held[asker] = self.outages[routes[0]]
        self._tell()
        pauses = [self.outages[route].seconds_left for route in routes if self.outages[route].cause]
        seconds = min(filter(None, pauses), default=None if self.outages[routes[0]].on_trial else 0)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()

    def forget(self, asker: object) -> None:
        if self._held.pop(asker, None):
            self._tell()

    @contextmanager
    def turn(self, route: Route) -> Iterator[Turn]:
        outage = self.outages[route]
        is_trial = outage.cause is not None
        outage.on_trial |= is_trial
        try:
            yield Turn(route, outage, is_trial)
        finally:
            outage.on_trial &= not is_trial
            if self._held:
                self._tell()
                self.wake()

    def note_answer(self, route: Route, main: Route) -> None:
        """Tells of a change to the fallback, and of the return."""
        cause = self.outages[main].cause
        if route != main and cause and main not in self._replaced:
            self._replaced.add(main)
            self._books.announce(f"the fallback, {route.model}, answers for now. {cause}")
        elif route == main and not cause and main in self._replaced:
            self._replaced.remove(main)
            self._books.announce(f"{main.model} answers again, in place of the fallback")

    def wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def _tell(self) -> None:
        self._books.wait_for(next((outage.description for outage in self._held.values() if outage.cause), None))
