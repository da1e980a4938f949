"""The one queue in which the executions of all runs wait for cards and cores."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import cache, cached_property
from pathlib import Path

from autosci.engine.execute.gpus.card import Card, Thresholds
from autosci.engine.execute.gpus.cores import Core, physical_cores
from autosci.engine.execute.gpus.lease import Claim, Lease
from autosci.engine.execute.gpus.owners import Owner
from autosci.engine.execute.gpus.sampler import Sampler
from autosci.engine.execute.gpus.stay import Stay
from autosci.engine.execute.gpus.turns import Need, Turns
from autosci.engine.text import counted
from autosci.store.records import Execution, Gpu

_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.05, 1.0
_READINGS_WHILE_QUIET = 5
_SETTLING_INTERVAL = 0.1

_Obstacles = Callable[[str, Thresholds], str | None]


class ExecutionQueue:
    """A card is granted only on a reading that has just been taken."""

    def __init__(self, read_cards: Callable[[], list[Gpu]]) -> None:
        self.read_cards = read_cards
        """Blocks."""
        self.cards: dict[str, Card] = {}
        self.leases: list[Lease] = []
        self._turns: Turns[Claim, str | Core] = Turns()
        self._grants: dict[Claim, asyncio.Future[Lease]] = {}
        self._owners: Mapping[int, Owner] = {}
        self.sampler = Sampler(read_cards, self._take_in, self._interval)

    @cached_property
    def cores(self) -> list[Core]:
        return physical_cores()

    @asynccontextmanager
    async def turn(self, claim: Claim) -> AsyncIterator[Lease]:
        """Waits until what it claims is free, and holds that."""
        if not claim.cards and not claim.cores:
            yield Lease(claim)
            return
        granted = self._grants[claim] = asyncio.get_running_loop().create_future()
        self._turns.waiting[claim] = claim.run
        self.reconsider()
        try:
            yield await asyncio.shield(granted)
        finally:
            del self._grants[claim]
            if granted.done():
                self._release(granted.result())
            else:
                del self._turns.waiting[claim]
                self.reconsider()

    @contextmanager
    def holding(self, claim: Claim, execution: Execution, folder: Path) -> Iterator[Lease]:
        """For an execution that is under way already. All who hold one execution share its lease."""
        if lease := next((lease for lease in self.leases if lease.folder == folder), None):
            lease.users += 1
        else:
            cores = [core for core in self.cores if set(core) & set(execution.cores)] if execution.cores else []
            self._turns.hold(claim.run, [*execution.gpus, *cores])
            lease = self._lease(claim, [*execution.gpus, *cores], is_under_way=True)
            lease.folder = folder
            self.reconsider()
        try:
            yield lease
        finally:
            self._release(lease)

    async def settle(self, lease: Lease, was_killed: bool) -> None:
        """Once its processes have ended: looks at what is left on its cards."""
        for stay in lease.stays:
            stay.end(time.monotonic())
        while lease.stays:
            self.sampler.hurry()
            await self.sampler.next_reading()
            if all(stay.is_clear(time.monotonic()) for stay in lease.stays):
                break
            await asyncio.sleep(_SETTLING_INTERVAL)
        for stay in lease.stays:
            stay.conclude(self._owners, was_killed, time.monotonic())

    def reconsider(self) -> None:
        """After any change in who may have what."""
        if not self._interval():
            self._grant()
            return
        if not self.sampler.is_running:
            for card in self.cards.values():
                card.forget_strangers()
        self.sampler.hurry()

    def card(self, uuid: str) -> Card:
        if uuid not in self.cards:
            self.cards[uuid] = Card(uuid)
        return self.cards[uuid]

    def _lease(self, claim: Claim, things: Sequence[str | Core], is_under_way: bool = False) -> Lease:
        cards, now = [self.card(thing) for thing in things if isinstance(thing, str)], time.monotonic()
        stays = [Stay(card, claim.thresholds, now, is_under_way) for card in cards]
        self.leases.append(Lease(claim, stays, [thing for thing in things if not isinstance(thing, str)]))
        return self.leases[-1]

    def _release(self, lease: Lease) -> None:
        lease.users -= 1
        if not lease.users:
            self.leases.remove(lease)
            self._turns.release(lease.claim.run, [*lease.cards, *lease.cores])
            self.reconsider()

    def _interval(self) -> float | None:
        claims = [claim for claim in self._turns.waiting if claim.cards]
        claims += [lease.claim for lease in self.leases if lease.stays]
        if not claims:
            return None
        quiet = min(claim.thresholds.sharing.quiet for claim in claims)
        return min(_LONGEST_INTERVAL, max(_SHORTEST_INTERVAL, quiet / _READINGS_WHILE_QUIET))

    def _take_in(self, readings: Mapping[str, Gpu], owners: Mapping[int, Owner]) -> None:
        now, self._owners = time.monotonic(), owners
        wanted = {uuid for claim in self._turns.waiting for uuid in claim.allowed()}
        held = {uuid for lease in self.leases for uuid in lease.cards}
        for uuid in {*readings, *self.cards, *wanted}:
            self.card(uuid).read(readings.get(uuid), now)
            if uuid not in held:
                self.cards[uuid].see_vacant(owners, now)
        for lease in self.leases:
            for stay in lease.stays:
                stay.see(owners, lease.folder, now)
        self._grant()

    def _grant(self) -> None:
        if not self._turns.waiting:
            return
        now = time.monotonic()
        obstacles = cache(lambda uuid, thresholds: self.card(uuid).obstacle(thresholds, now))
        for claim, things in self._turns.grant(lambda claim: self._needs(claim, obstacles)):
            self._grants[claim].set_result(self._lease(claim, things))
        firsts = {run: claim for claim, run in reversed(self._turns.waiting.items())}
        for claim in firsts.values():
            claim.tell(self._why_it_waits(claim, obstacles))

    def _needs(self, claim: Claim, obstacles: _Obstacles) -> list[Need[str | Core]]:
        usable = [uuid for uuid in claim.allowed() if claim.cards and not obstacles(uuid, claim.thresholds)]
        usable.sort(key=lambda uuid: self.cards[uuid].has_strangers)
        # The first cores take most of the kernel's interrupts.
        return [Need(usable, claim.cards), Need(self.cores[::-1] if claim.cores else [], claim.cores)]

    def _why_it_waits(self, claim: Claim, obstacles: _Obstacles) -> str | None:
        """None where the run is at work, and only waits for experiments of ours to end."""
        allowed = claim.allowed() if claim.cards else []
        if len(allowed) < claim.cards:
            return (
                f"an experiment needs {counted(claim.cards, 'GPU')}, and the run has {len(allowed) or 'none'} left. "
                f"Add one with `autosci-tui cards {claim.run} --add N`"
            )
        reasons = [reason for uuid in allowed if (reason := obstacles(uuid, claim.thresholds))]
        if all(lease.claim.run != claim.run for lease in self.leases):
            reasons += [
                f"{lease.claim.run} has {stay.card.name}"
                for lease in self.leases
                for stay in lease.stays
                if stay.card.uuid in allowed
            ]
            if not reasons and (runs := sorted({lease.claim.run for lease in self.leases if lease.cores})):
                return f"waiting for cores of its own, which {' and '.join(runs)} must free"
        return f"waiting for a GPU: {'; '.join(sorted(reasons))}" if reasons else None
