"""Looks at a long execution now and then, for what its supervisor cannot know."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.execute.early_stop import Stopping
from autosci.engine.cycle.execute.head_start import HeadStart
from autosci.engine.cycle.execute.jobs import RUN
from autosci.engine.cycle.execute.stages import Stage
from autosci.engine.cycle.limits.allowances import Allowances
from autosci.engine.cycle.state.standing import standing_drop
from autosci.engine.cycle.state.tree import slot_of
from autosci.engine.execute.watch import Watch
from autosci.engine.text import duration
from autosci.store.records import BASELINE, Execution, Verdict

_LOOKS = 50
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 30.0

log = logging.getLogger(__name__)


class Oversight:
    def __init__(self, context: Context, allowances: Allowances) -> None:
        self._context, self._tree, self._allowances = context, context.tree, allowances
        self.head_start = HeadStart(context)
        self._overdue: dict[int, float] = {}
        """The timeout that an execution passed."""

    @contextmanager
    def following(self, stage: Stage, watch: Watch) -> Iterator[None]:
        execution, task = stage.execution, None
        if execution.purpose == "screen" and execution.node == BASELINE:
            task = asyncio.create_task(self._follow_baseline(stage, watch)) if execution.stage == RUN else None
        elif execution.purpose == "screen":
            stopping = Stopping(self._context, execution)
            if self._tree.screen(BASELINE) is None or execution.timeout is None or stopping.reference():
                task = asyncio.create_task(self._follow_candidate(execution, watch, stopping))
        try:
            yield
        finally:
            if task and not task.cancel() and (error := task.exception()):
                log.error("%s, overseeing node %d", self._tree.run.id, execution.node, exc_info=error)

    def explained(self, seen: Execution) -> Execution:
        """With its true outcome, where it was cancelled from here."""
        timeout = self._overdue.pop(seen.id, None)
        if seen.outcome != "cancelled" or seen.purpose != "screen":
            return seen
        if drop := standing_drop(self._tree.verdicts[seen.node]):
            return seen.but(outcome="hopeless", cause=drop.reason)
        if timeout:
            return seen.but(outcome="timeout", cause=f"timeout: still running after {duration(timeout)}")
        return seen

    async def _follow_baseline(self, stage: Stage, watch: Watch) -> None:
        long_after = self._context.settings.baseline.long_after
        while not self.head_start.is_open:
            await asyncio.sleep(max(_pause(long_after), long_after - self._age(stage.execution)))
            if (age := self._age(stage.execution)) >= long_after and self._context.settings.workers > 1:
                await self.head_start.consider(age, await asyncio.to_thread(watch.curves), stage.workspace)

    async def _follow_candidate(self, execution: Execution, watch: Watch, stopping: Stopping) -> None:
        context = self._context
        while True:
            await asyncio.sleep(_pause(self._tree.pace.seconds or context.settings.baseline.long_after))
            # One that began beside the baseline got no timeout.
            if execution.timeout is None and context.timeout and self._age(execution) > context.timeout:
                self._overdue[execution.id] = context.timeout
                await context.backend.cancel(execution.handle)
            elif execution.stage == RUN and (reference := stopping.reference()):
                reason = await stopping.reason(reference, await asyncio.to_thread(watch.curves), self._age(execution))
                # A human may have restored or vetoed it meanwhile.
                if reason and self._tree.nodes[execution.node].status == "running" and stopping.reference():
                    # The cycle cancels it on seeing the verdict, so that a restart in between changes nothing.
                    verdict = Verdict(node=execution.node, judge="curve", decision="dropped", reason=reason)
                    news = f"node {execution.node} {reason}"
                    context.ledger.commit(
                        "node_dropped", news, node=execution.node, verdicts=[verdict], in_passing=True
                    )

    def _age(self, execution: Execution) -> float:
        return self._allowances.elapsed(slot_of(execution))


def _pause(seconds: float) -> float:
    return min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, seconds / _LOOKS))
