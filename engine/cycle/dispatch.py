"""Starts the steps that a run's tree calls for, and drops those that it no longer does.

Only executions take a worker: proposals are made ahead of them, and results are judged behind them.
"""

import asyncio

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.course import Course
from autosci.engine.cycle.crew import Crew, Step
from autosci.engine.cycle.execute import reusing
from autosci.engine.cycle.execute.executing import Executing
from autosci.engine.cycle.execute.jobs import RUN
from autosci.engine.cycle.execute.preliminaries import ProxyGate, next_purpose
from autosci.engine.cycle.judge.confirm import later_repeats, next_move
from autosci.engine.cycle.judge.judging import Judging
from autosci.engine.cycle.limits.allowances import Allowances
from autosci.engine.cycle.limits.disk import DiskGuard, is_lack_of_space
from autosci.engine.cycle.limits.intake import Intake
from autosci.engine.cycle.propose.proposing import Proposing
from autosci.engine.cycle.state.ledger import unawaited
from autosci.engine.cycle.state.tree import Slot
from autosci.engine.llm import OverBudget
from autosci.store.records import BASELINE, Node, Verdict


class Dispatch:
    def __init__(
        self, context: Context, course: Course, executing: Executing, allowances: Allowances, disk: DiskGuard
    ) -> None:
        self._context, self._ledger, self._tree = context, context.ledger, context.tree
        self._course, self._executing, self._disk = course, executing, disk
        self._proposing, self.judging = Proposing(context), Judging(context)
        self.crew = Crew(self._finished)
        self.intake = Intake(context, self.crew, allowances, self._proposing, self.judging)
        self._proxy_gate, self._head_start = ProxyGate(context), executing.oversight.head_start
        self._crashed: set[Slot] = set()
        self._awaiting_room: set[Slot] = set()

    @property
    def is_idle(self) -> bool:
        return not self.crew and not self._awaiting_room

    def start_work(self) -> None:
        """Free workers go to confirming a leader, and then to the oldest proposal."""
        self._follow_up()
        self._proxy_gate.decide()
        if not self._course.may_start:
            return
        tree, crew, intake = self._tree, self.crew, self.intake
        if tree.is_eligible(BASELINE):
            while isinstance(move := next_move(tree, intake.is_closing()), Verdict):
                news = f"node {move.node}: {move.reason}"
                unawaited(self._ledger.commit("node_challenged", news, node=move.node, verdicts=[move]))
            for repeat in [*move, *(later_repeats(tree, intake.workers_to_spare()) if move else [])]:
                if (slot := Slot(repeat.node, repeat.draw)) not in crew and intake.has_free_worker():
                    crew.start(slot, "execute", self._executing.execute(slot, "confirm"))
        if tree.is_eligible(BASELINE) or self._head_start.wants_more:
            for _ in range(intake.places()):
                if not intake.no_more_proposals():
                    self._proposing.new_node()
        for node in intake.within_budget():
            if (slot := Slot(node.id)) in crew or slot in self._crashed:
                continue
            if node.status == "proposing" and not intake.unaffordable:
                crew.start(slot, "propose", self._proposing.propose(node))
            elif node.status == "proposed" and not tree.awaits_approval(node.id) and intake.has_free_worker():
                self._start_next_command(node)

    def _start_next_command(self, node: Node) -> None:
        slot, purpose = Slot(node.id), next_purpose(self._tree, node)
        if node.id == BASELINE and purpose == "screen" and reusing.is_due(self._context):
            self.crew.start(slot, "check", reusing.reuse_baseline(self._context))
        elif node.id == BASELINE or self._tree.is_eligible(BASELINE) or self._head_start.is_open:
            self.crew.start(slot, "execute", self._executing.execute(slot, purpose))

    def _follow_up(self) -> None:
        """What has run is collected and judged, also during a pause."""
        tree, crew = self._tree, self.crew
        if not self._disk.is_full or self._course.ending:
            self._awaiting_room.clear()
        for slot in sorted({*map(Slot, tree.unsettled), *tree.running} - self._crashed - self._awaiting_room):
            node = tree.nodes[slot.node]
            if slot in crew:
                continue
            if slot in tree.running:
                crew.start(slot, "execute", self._executing.collect(tree.running[slot]))
            elif node.status == "judging" and not self.judging.awaits_baseline(node.id):
                self._start_judging(slot, node)

    def _start_judging(self, slot: Slot, node: Node) -> None:
        if not self.judging.is_checked(node.id):
            self.crew.start(slot, "check", self.judging.check(node))
        elif self.judging.wants_review(node.id) and not (self._course.ending or self._course.is_halted):
            self.crew.start(slot, "review", self.judging.review(node))

    async def drop_unwanted_work(self) -> None:
        tree, crew, course = self._tree, self.crew, self._course
        is_finishing = course.ending is not None and course.ending.state == "finished"
        owes_holdout = is_finishing and not self.intake.all_spent()
        if course.scores_holdout and owes_holdout and not course.is_halted:
            return
        queued = self._executing.queued
        beyond = self.intake.beyond_budget() if queued else []
        for slot in crew.at["propose"] | crew.at["review"] | queued:
            is_held = slot in queued and (
                not course.may_start or tree.awaits_approval(slot.node) or slot.node in beyond
            )
            if is_held or course.is_halted or self._is_unwanted(tree.nodes[slot.node]):
                crew.cancel(slot)
        for execution in list(tree.running.values()):
            is_owed = owes_holdout and execution.purpose == "holdout"  # an earlier engine started it
            # One that finished its training all the same, as while no engine ran, is worth its evaluation.
            is_dropped = execution.stage == RUN and tree.nodes[execution.node].status == "dropped"
            if course.is_halted or is_dropped or (self._is_unwanted(tree.nodes[execution.node]) and not is_owed):
                await self._context.backend.cancel(execution.handle)

    def _is_unwanted(self, node: Node) -> bool:
        is_refused = node.status in ("vetoed", "suspect") or (node.pruned and node.status == "trusted")
        return is_refused or self._course.ending is not None

    def _finished(self, slot: Slot, step: Step, seconds: float, error: BaseException | None) -> None:
        if error is None:
            self.intake.step_done(step, seconds)
        elif isinstance(error, OverBudget):
            self.intake.unaffordable = str(error)
        elif is_lack_of_space(error) and not self._course.ending:
            self._awaiting_room.add(slot)
            self._executing.streaks.excuse(slot)
            self._disk.alarm(f"a file could not be written ({error})")
        elif not isinstance(error, asyncio.CancelledError):
            self._crashed.add(slot)
            self._course.crash(f"node {slot.node}, step {step}", error)
        self._ledger.changed.set()
