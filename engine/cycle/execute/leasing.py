"""A run's side of sharing the machine: it gets each execution its cards and cores, and says what came between."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.state.ledger import unawaited
from autosci.engine.execute.gpus.card import Thresholds
from autosci.engine.execute.gpus.lease import Claim, Lease
from autosci.engine.execute.gpus.stay import Disturbance
from autosci.store.records import BASELINE, Execution, Settings, Spend

_KILLED = ("timeout", "stalled", "diverged", "over_limit", "cancelled", "lost", "interrupted", "hopeless")
_BACKOFF, _LONGEST_BACKOFF = 4, 64
_MOST_DOUBTFUL_REPEATS = 2
_NEXT_REQUEST = 3.0
_WITHHELD, _UNCLEAR = "gpu-memory", "gpu-owner"


def thresholds_of(settings: Settings, disturbed: int = 0) -> Thresholds:
    """Someone who keeps coming back must stay away for longer and longer."""
    sharing = settings.sharing
    backoff = min(_LONGEST_BACKOFF, _BACKOFF ** max(0, disturbed - 1))
    return Thresholds(sharing, sharing.is_timing(settings.metric.name), sharing.quiet * backoff)


def cores_each(context: Context) -> int:
    """How many cores one execution has to itself. With 0, it runs on any."""
    wanted, cards_each = context.settings.sharing.cores, context.caller.cards_each
    if (
        not context.backend.is_local
        or wanted == 0
        or (wanted is None and not thresholds_of(context.settings).is_timing)
    ):
        return 0
    cores = context.queue.cores
    # Times compare only on equally many cores, so the first execution decides, whatever becomes of `workers`.
    first = next(iter(context.tree.executions(BASELINE)), None)
    as_before = sum(core[0] in first.cores for core in cores) if first else 0
    side_by_side = len(context.caller.cards) // cards_each if cards_each else 1
    return wanted or as_before or max(1, len(cores) // max(context.settings.workers, side_by_side))


class Leasing:
    def __init__(self, context: Context) -> None:
        self._context, self._ledger, self._queue = context, context.ledger, context.queue
        self._thresholds = thresholds_of(context.settings)
        self.cards_each = context.caller.cards_each if context.backend.is_local else 0
        self._waiting = 0
        self._taken_off: dict[int, Disturbance | str] = {}
        """By execution: why we cancelled it."""
        self._all_clear: asyncio.TimerHandle | None = None
        self._paused_because: str | None = None

    @property
    def cards(self) -> list[str]:
        """Those that the run may use now."""
        return self._context.tree.run.cards.applied_to(self._context.caller.cards) if self.cards_each else []

    @property
    def given_back(self) -> list[str]:
        return self._context.tree.run.cards.given_back

    def obstacle(self, card: str) -> str | None:
        return self._queue.card(card).obstacle(self._thresholds, time.monotonic())

    def spend(self, execution: Execution, seconds: float) -> Spend | None:
        in_job = 0 if execution.purpose == "smoke" else self._context.caller.cards_each
        cards = len(execution.gpus) if self._context.backend.is_local else in_job
        return Spend(gpu_hours=cards * seconds / 3600) if cards else None

    @asynccontextmanager
    async def turn(self, node: int, needs_cards: bool) -> AsyncIterator[Lease]:
        thresholds, run = self._thresholds, self._context.tree.run.id
        if self.cards_each and (disturbed := self._disturbed_in_a_row(node)):
            thresholds = thresholds_of(self._context.settings, disturbed)
        cards = self.cards_each if needs_cards else 0
        claim = Claim(run, node, thresholds, lambda: self.cards, cards, cores_each(self._context), self._tell)
        lease = self._paused_because = None
        self._waiting += 1
        try:
            async with self._queue.turn(claim) as lease:
                self._stop_waiting()
                self._warn_of_withheld_cards()
                async with self._guarding(lease):
                    yield lease
        finally:
            if lease is None:
                self._stop_waiting()

    @asynccontextmanager
    async def holding(self, execution: Execution) -> AsyncIterator[Lease]:
        """For an execution that an earlier engine started."""
        claim = Claim(self._context.tree.run.id, execution.node, self._thresholds)
        with self._queue.holding(claim, execution, self._context.folder.execution(execution.id)) as lease:
            async with self._guarding(lease):
                yield lease

    async def take_off(self, execution: Execution, why: Disturbance | str) -> None:
        """Ends it, to be done again."""
        self._taken_off.setdefault(execution.id, why)
        await self._context.backend.cancel(execution.handle)

    async def conclude(self, lease: Lease, ended: Execution) -> Execution:
        """With its usage, and as `disturbed` where its outcome may be someone else's doing."""
        if not lease.stays:
            return ended
        await self._queue.settle(lease, was_killed=ended.outcome in _KILLED)
        self._warn_of_withheld_cards()
        ended, why = ended.but(usage=lease.usage), self._taken_off.pop(ended.id, None)
        if isinstance(why, str) and ended.outcome == "cancelled":
            return ended.but(outcome="interrupted", cause=why)
        if isinstance(why, Disturbance) and ended.outcome == "cancelled":
            return _disturbed(ended, f"{why.cause}, so it was stopped")
        disturbance = lease.disturbance(has_failed=ended.outcome != "ok") if ended.conclusive else None
        if disturbance is None:
            return ended
        if self._heeds(disturbance, ended.node):
            return _disturbed(ended, disturbance.cause + (f", which ended with: {ended.cause}" if ended.cause else ""))
        if _UNCLEAR not in self._context.tree.run.warnings:
            self._ledger.warn(
                _UNCLEAR,
                f"On every try of node {ended.node}, {disturbance.cause}, and the experiment's own process was not "
                "seen. That may be the experiment's work, so such results now stand, although they may be disturbed.",
            )
        return ended

    def pause_if_crowded_out(self, ended: Execution) -> None:
        """Called as `ended` has been recorded. A disturbed result must not count, so the repeats end in a pause."""
        run = self._context.tree.run
        if ended.outcome == "disturbed" and not self._disturbed_in_a_row(ended.node) and run.state == "running":
            times = run.settings.sharing.repeats + 1
            news = self._paused_because = (
                f"paused, since node {ended.node} was disturbed {times} times in a row: {ended.cause}. "
                "Resume when the machine is quieter, or give that GPU back"
            )
            unawaited(self._ledger.commit("run_paused", news, run={"state": "paused"}))
            self._tell(news)

    @asynccontextmanager
    async def _guarding(self, lease: Lease) -> AsyncIterator[None]:
        guard = asyncio.create_task(self._make_way(lease)) if lease.stays else None
        try:
            yield
        finally:
            if guard:
                guard.cancel()

    async def _make_way(self, lease: Lease) -> None:
        node = lease.claim.node
        while True:
            await self._queue.sampler.next_reading()
            running = self._context.tree.running.values()
            if execution := next((e for e in running if self._context.folder.execution(e.id) == lease.folder), None):
                disturbance = lease.reason_to_leave(time.monotonic())
                heeded = disturbance if disturbance and self._heeds(disturbance, node) else None
                # Said again after each reading, since the execution may have gone on to its next stage.
                if why := self._taken_off.get(execution.id) or heeded:
                    await self.take_off(execution, why)

    def _heeds(self, disturbance: Disturbance, node: int) -> bool:
        most = min(_MOST_DOUBTFUL_REPEATS, self._context.settings.sharing.repeats)
        has_doubts = _UNCLEAR in self._context.tree.run.warnings or self._disturbed_in_a_row(node) >= most
        return disturbance.is_certain or not has_doubts

    def _disturbed_in_a_row(self, node: int) -> int:
        """Since the last result or the last pause for that reason."""
        count = 0
        for execution in self._context.tree.executions(node):
            count = 0 if execution.conclusive else count + (execution.outcome == "disturbed")
        return count % (self._context.settings.sharing.repeats + 1)

    def _tell(self, reason: str | None) -> None:
        if self._all_clear:
            self._all_clear.cancel()
        self._ledger.wait_for("gpu", self._paused_because or reason)

    def _stop_waiting(self) -> None:
        self._waiting -= 1
        run = self._context.tree.run
        if self._waiting or self._paused_because or "gpu" not in run.waits:
            return
        self._tell(run.waits["gpu"] if self._is_short_of_cards() else None)
        if "gpu" in self._context.tree.run.waits:
            # The next execution is about to wait for the same reason, which should not be news each time.
            self._all_clear = asyncio.get_running_loop().call_later(_NEXT_REQUEST, self._tell, None)

    def _is_short_of_cards(self) -> bool:
        run, usable = self._context.tree.run, [card for card in self.cards if not self.obstacle(card)]
        return run.state == "running" and len(usable) < min(len(self.cards), run.settings.workers * self.cards_each)

    def _warn_of_withheld_cards(self) -> None:
        names = [card.name for card in map(self._queue.card, self.cards) if card.residue]
        text = (
            f"Memory on {' and '.join(names)} was not freed when an experiment ended. Nothing starts there until it "
            f"is. Look at nvidia-smi, or go on regardless with `autosci-tui cards {self._context.tree.run.id} --add N`."
        )
        self._ledger.warn(_WITHHELD, text if names else None, all_clear="the GPUs' memory is free again")


def _disturbed(ended: Execution, cause: str) -> Execution:
    return ended.but(outcome="disturbed", cause=cause, metric=None, metrics={}, logged_metric=None)
