"""The cycle of one run. After every change, it compares what should be going on with what is.

All of its state is in the tree, so a human's action is only a record, and a restart loses nothing.
"""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from autosci.engine.cycle import budget
from autosci.engine.cycle.confirm import holdout_move, next_move
from autosci.engine.cycle.context import Context
from autosci.engine.cycle.endings import Ending, baseline_failure, crash
from autosci.engine.cycle.executing import Executing
from autosci.engine.cycle.judging import Judging
from autosci.engine.cycle.proposing import Proposing
from autosci.engine.project.workspace import remove_folder
from autosci.engine.stats.referee import SCREEN
from autosci.store.records import BASELINE, Holdout, Node, Verdict, now

Step = Literal["propose", "execute", "check", "review"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    step: Step
    task: asyncio.Task[None]


class Cycle:
    def __init__(self, context: Context) -> None:
        self._context, self._ledger, self._tree = context, context.ledger, context.tree
        self._proposing, self._judging = Proposing(context), Judging(context)
        self.executing = Executing(context)
        self._work: dict[int, Work] = {}
        self._crashed: set[int] = set()
        self._ending: Ending | None = None
        self._halted = self._scores_holdout = False

    async def run(self) -> None:
        """Returns when the run has ended. If this is cancelled, executions go on under their supervisors."""
        try:
            while not self._ledger.failure:
                self._ledger.changed.clear()
                await self._close_veto_windows()
                await self._confirm_or_propose()
                self._start_steps()
                await self._drop_unwanted_work()
                is_idle = not self._work and not self._ledger.changed.is_set()
                if is_idle and (ending := self._due_ending()) and await self._is_holdout_done(ending):
                    await self._end(ending)
                    return
                await self._next_change()
        finally:
            for work in self._work.values():
                work.task.cancel()
            await asyncio.gather(*(work.task for work in self._work.values()), return_exceptions=True)

    def end(self, ending: Ending) -> None:
        """Cancels the work in flight, and then ends the run."""
        if self._ending is None or self._ending.state == "finished":  # which may be scoring the holdout
            self._ending = ending
        self._ledger.changed.set()

    def halt(self) -> None:
        """While the run is paused, the work in flight is stopped too. It starts again on resume."""
        self._halted = True
        self._ledger.changed.set()

    def resume(self) -> None:
        """After a pause."""
        self._halted = False
        self._judging.try_again()
        self._ledger.changed.set()

    async def _close_veto_windows(self) -> None:
        due = [item.node for item in self._tree.inbox.values() if item.due and item.due <= now()]
        if due and self._may_start:
            reason = "nobody vetoed it in time"
            verdicts = [Verdict(node=node, judge="gate", decision="approved", reason=reason) for node in due if node]
            await self._ledger.commit("window_closed", verdicts=verdicts)

    async def _confirm_or_propose(self) -> None:
        """Free workers go to the nodes under way, then to confirming a leader, then to a new node."""
        tree = self._tree
        if spent := budget.out_of_compute(tree.run):
            self._ending = self._ending or Ending("finished", spent)
        self._start_steps()
        if not self._may_start or not tree.is_eligible(BASELINE):
            return
        expected = [node for node in tree.unsettled if node in self._work or tree.nodes[node].status != "judging"]
        closing = bool(self._no_more_proposals()) and not any(map(self._is_within_budget, expected))
        move = next_move(tree, closing)
        if isinstance(move, Verdict):
            news = f"node {move.node}: {move.reason}"
            await self._ledger.commit("node_compared", news, node=move.node, verdicts=[move])
            return
        for repeat in move:
            if repeat.node not in self._work and self._has_free_worker:
                self._spawn(repeat.node, "execute", self.executing.execute(repeat.node, "confirm", repeat.draw))
        waiting = sum(node not in self._work for node in tree.promised)
        if len(self._work) + waiting < self._context.settings.workers and not self._no_more_proposals():
            await self._proposing.new_node()

    def _start_steps(self) -> None:
        tree = self._tree
        for number in sorted((tree.unsettled | set(tree.running)) - set(self._work) - self._crashed):
            node = tree.nodes[number]
            if number in tree.running:
                self._spawn(number, "execute", self.executing.collect(tree.running[number]))
            elif node.status == "judging" and not self._judging.is_checked(number):
                self._spawn(number, "check", self._judging.check(node))
            elif self._ending or self._halted or not self._has_free_worker:
                continue
            elif node.status == "judging" and self._judging.wants_review(number):
                self._spawn(number, "review", self._judging.review(node))
            elif node.status == "proposing" and self._may_start and self._is_within_budget(number):
                self._spawn(number, "propose", self._proposing.propose(node))
            elif node.status == "proposed" and self._may_start and self._is_cleared(node):
                self._spawn(number, "execute", self.executing.execute(number, "screen", SCREEN))

    async def _drop_unwanted_work(self) -> None:
        tree = self._tree
        is_finishing = self._ending is not None and self._ending.state == "finished"
        if self._scores_holdout and is_finishing and not self._halted:
            return
        for number, work in self._work.items():
            node = tree.nodes[number]
            waiting = work.step in ("propose", "review") or number in self.executing.queued
            held = self._halted or (work.step == "execute" and (not self._may_start or self._awaits_approval(number)))
            if waiting and (held or self._is_unwanted(node)) and not work.task.cancelling():
                work.task.cancel()
        for execution in list(tree.running.values()):
            is_owed = is_finishing and execution.purpose == "holdout"  # an earlier engine started it
            if self._halted or (self._is_unwanted(tree.nodes[execution.node]) and not is_owed):
                await self._context.backend.cancel(execution.handle)

    def _is_unwanted(self, node: Node) -> bool:
        return bool(self._ending) or node.status in ("vetoed", "suspect") or (node.pruned and node.status == "trusted")

    def _is_cleared(self, node: Node) -> bool:
        return self._is_within_budget(node.id) and not self._awaits_approval(node.id)

    def _is_within_budget(self, node: int) -> bool:
        """More can be promised than fits: a node was restored, or the budget was lowered."""
        limit, promised = self._context.settings.budget.experiments, self._tree.promised
        ahead = sum(other < node or other in self.executing.queued for other in promised - {node})
        return limit is None or node not in promised or self._tree.run.experiments + ahead < limit

    def _awaits_approval(self, node: int) -> bool:
        return node in self._tree.inbox and self._tree.inbox[node].kind == "approval"

    def _due_ending(self) -> Ending | None:
        """Asked only when nothing is in flight."""
        tree = self._tree
        if self._ending:
            return self._ending
        if tree.nodes[BASELINE].status == "failed":
            return baseline_failure(self._context)
        awaits_approval = any(self._awaits_approval(node) and self._is_within_budget(node) for node in tree.promised)
        reason = self._no_more_proposals()
        return Ending("finished", reason) if reason and self._may_start and not awaits_approval else None

    async def _is_holdout_done(self, ending: Ending) -> bool:
        """Starts it if need be. It is scored once in a run's life, when the search has finished."""
        run = self._tree.run
        if (
            ending.state != "finished"
            or not run.settings.holdout
            or run.holdout
            or not self._tree.is_eligible(BASELINE)
        ):
            return True
        self._ending, self._scores_holdout, move = ending, True, holdout_move(self._tree)
        if isinstance(move, Holdout):
            await self._ledger.commit("holdout_scored", run={"holdout": move})
            return True
        if run.state == "running" and not self._halted:
            for node in move[: run.settings.workers]:
                self._spawn(node, "execute", self.executing.execute(node, "holdout", 0))
        return False

    def _no_more_proposals(self) -> str | None:
        run, baseline = self._tree.run, self._tree.screen(BASELINE)
        return (
            budget.out_of_proposals(run, len(self._tree.promised))
            or budget.kept_for_confirming(
                run, baseline.longest_stage if baseline else 0, self._context.caller.cards_each
            )
            or self._proposing.given_up
        )

    @property
    def _may_start(self) -> bool:
        return self._tree.run.state == "running" and not self._ending

    @property
    def _has_free_worker(self) -> bool:
        return len(self._work) < self._context.settings.workers

    def _spawn(self, node: int, step: Step, coroutine: Coroutine[Any, Any, None]) -> None:
        def finished(task: asyncio.Task[None]) -> None:
            del self._work[node]
            if not task.cancelled() and (error := task.exception()):
                log.error("%s, node %d, step %s", self._tree.run.id, node, step, exc_info=error)
                self._crashed.add(node)
                self.end(crash(error, self._context.secrets))
            self._ledger.changed.set()

        self._work[node] = Work(step, asyncio.create_task(coroutine))
        self._work[node].task.add_done_callback(finished)

    async def _next_change(self) -> None:
        timers = [(item.due - now()).total_seconds() for item in self._tree.inbox.values() if item.due]
        timers += [] if (left := budget.seconds_left(self._tree.run)) is None else [left]
        with suppress(TimeoutError):
            async with asyncio.timeout(min(timers, default=None) if self._may_start else None):
                await self._ledger.changed.wait()

    async def _end(self, ending: Ending) -> None:
        headline = ending.reason.partition("\n")[0]
        await self._ledger.commit(
            "run_ended",
            f"{ending.state}: {headline}",
            by_human=ending.state == "stopped",
            run={"state": ending.state, "stop_reason": ending.reason},
        )
        await asyncio.to_thread(remove_folder, self._context.folder.workspaces)
