"""The second step of a node, and each repeat of it: one execution, stage by stage."""

import asyncio
from contextlib import suppress

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.execute.jobs import EVALUATE, RUN
from autosci.engine.cycle.execute.keeping import Keeping
from autosci.engine.cycle.execute.leasing import Leasing
from autosci.engine.cycle.execute.oversight import Oversight
from autosci.engine.cycle.execute.preliminaries import timeout_for
from autosci.engine.cycle.execute.stages import Changes, Stage
from autosci.engine.cycle.judge.warnings import warnings_after
from autosci.engine.cycle.limits.allowances import Allowances
from autosci.engine.cycle.limits.disk import NO_ROOM, DiskGuard, mentions_lack_of_space
from autosci.engine.cycle.limits.streaks import Streaks
from autosci.engine.cycle.state.tree import Slot, slot_of
from autosci.engine.errors import AutosciError
from autosci.engine.execute.gpus.lease import Lease
from autosci.engine.execute.watch import Watch
from autosci.engine.files import remove_folder, size_of
from autosci.engine.kernels.project import refusal_in
from autosci.engine.project.kinds import holds_keys
from autosci.engine.project.workspaces.outputs import MissingOutput
from autosci.engine.sandbox.job_folder import DISK_FULL
from autosci.engine.sandbox.process import log_tail
from autosci.engine.sandbox.refusals import explain_refusal
from autosci.engine.stats.seeds import seed_of
from autosci.engine.text import duration
from autosci.store.database import Attachments
from autosci.store.records import BASELINE, Curves, Execution, Protection, Purpose, Verdict, now

_MOST_LOSSES = _MOST_TRIES = 3
_WATCHED_LINKS = 200
_QUEUE_LOOK = 1.0


class Executing:
    def __init__(self, context: Context, allowances: Allowances, disk: DiskGuard) -> None:
        self._context, self._tree = context, context.tree
        self._allowances, self._disk = allowances, disk
        self._tidying: set[asyncio.Task[None]] = set()
        self.streaks, self.leasing = Streaks(), Leasing(context)
        self.keeping = Keeping(context, allowances)
        self.oversight = Oversight(context, allowances)
        self.queued: set[Slot] = set()
        """Those whose execution has not begun, so that their task can simply be cancelled."""
        self.watches: dict[int, Watch] = {}

    async def execute(self, slot: Slot, purpose: Purpose) -> None:
        self.queued.add(slot)
        try:
            async with self.leasing.turn(slot.node, needs_cards=purpose != "smoke") as lease:
                self.queued.discard(slot)
                await self._see_through(await self._record_start(slot, purpose, lease), lease, is_started=False)
        finally:
            self.queued.discard(slot)

    async def collect(self, execution: Execution) -> None:
        """For an execution that an earlier engine started."""
        async with self.leasing.holding(execution) as lease:
            await self._context.backend.reattach(execution.handle)
            await self._see_through(execution, lease, is_started=True)

    async def watch_scheduler(self) -> None:
        """Says why jobs wait in a scheduler's queue."""
        backend = self._context.backend
        while not backend.is_local:
            reasons = {slot: backend.held_up_by(execution.handle) for slot, execution in self._tree.running.items()}
            for slot in filter(reasons.get, reasons):
                self._allowances.still_queued(slot)
            self._context.ledger.wait_for("slurm", next(filter(None, reasons.values()), None))
            await asyncio.sleep(_QUEUE_LOOK)

    async def tidied(self) -> None:
        await asyncio.gather(*self._tidying)
        await self.keeping.tidy()

    async def _record_start(self, slot: Slot, purpose: Purpose, lease: Lease) -> Execution:
        node, draw = slot
        context, number = self._context, self._tree.next_execution
        folder = lease.folder = context.folder.execution(number)
        folder.mkdir(parents=True, exist_ok=True)  # before the record, so that a cancel always has a place
        is_sealed = (context.settings.evaluate and purpose != "smoke") or purpose == "holdout"
        execution = Execution(
            id=number,
            node=node,
            purpose=purpose,
            seed=seed_of(context.settings, purpose, draw),
            draw=draw,
            handle=context.backend.handle_for(folder),
            started_at=now(),
            timeout=timeout_for(context, purpose),
            gpus=lease.cards,
            cores=lease.threads,
            interpreter=context.caller.interpreter,
            protection=Protection(sandbox=context.caller.mechanism, metric="sealed" if is_sealed else "self-reported"),
        )
        warnings = context.caller.warnings | self._tree.run.warnings  # a run may be resumed without a sandbox
        await context.ledger.commit("execution_started", node=node, executions=[execution], run={"warnings": warnings})
        return execution

    async def _see_through(self, execution: Execution, lease: Lease, is_started: bool) -> None:
        """Each stage is recorded before it starts, so that a restart takes it up where it was."""
        context, tries = self._context, 0
        changes = await context.cache.changes(execution.node)
        while execution.outcome is None:
            stage = Stage(context, execution)
            try:
                await self._allowances.open(execution, stage.folder, is_started)
                stage = stage if is_started else await self._start(stage, changes)
                seen, curves = await self._watch(stage)
                was_cut_off = seen.outcome == "interrupted" or (is_started and seen.outcome == "lost")
                if was_cut_off and (tries := tries + 1) < _MOST_TRIES and await self._can_try_again(stage):
                    execution = execution.but(total_seconds=execution.total_seconds + seen.seconds)
                else:
                    execution = await asyncio.to_thread(self._concluded, stage, seen, changes)
            except MissingOutput as error:
                seen, curves = execution.but(seconds=0.0), {}
                execution = execution.but(outcome="no_metric", cause=str(error), metric=None, metrics={})
            finally:
                self._allowances.close(slot_of(execution))
            if execution.outcome:
                execution = await self.leasing.conclude(lease, execution)
                execution = await self.keeping.settle(stage, execution, changes, seen, curves)
            await self._record(
                self._blamed_if_always_lost(execution), seen.seconds, curves if stage.execution.stage == RUN else None
            )
            is_started = False
        self.leasing.pause_if_crowded_out(execution)
        await self.keeping.take_artifacts(execution, changes)
        await self._tidy(stage)
        if self._tree.setup.linked:
            await asyncio.to_thread(self._check_linked_files, execution)

    async def _can_try_again(self, stage: Stage) -> bool:
        """A later stage by itself, so that what `run` made in hours is not thrown away."""
        if stage.execution.stage == RUN or self._allowances.is_used_up(slot_of(stage.execution)):
            return False
        return await asyncio.to_thread(lambda: stage.has_outputs_of_run and not self._disk.problem(probe=False))

    async def _tidy(self, stage: Stage) -> None:
        """The worker and its cards go on meanwhile, unless a disk budget counts on the room."""
        removal = asyncio.create_task(asyncio.to_thread(remove_folder, stage.all_workspaces))
        self._tidying.add(removal)
        removal.add_done_callback(self._tidying.discard)
        if self._context.settings.budget.disk:
            await asyncio.shield(removal)

    def _concluded(self, stage: Stage, seen: Execution, changes: Changes) -> Execution:
        """With the disk that it took. A failure on a full disk says nothing about the idea. Blocks."""
        execution = self._after(stage, seen, changes)
        if execution.outcome is None:
            return execution
        if (execution.node == BASELINE and not execution.is_preliminary) or self._context.settings.budget.disk:
            folders = stage.all_workspaces, self._context.folder.execution(execution.id)
            execution = execution.but(disk=sum(map(size_of, folders)))
        if execution.outcome not in ("ok", "over_limit", "cancelled", "hopeless"):
            was_refused = seen.cause == DISK_FULL or mentions_lack_of_space(log_tail(stage.folder / "log", 4000))
            if problem := self._disk.problem(probe=was_refused):
                return execution.but(outcome="interrupted", cause=f"{NO_ROOM}{problem}")
        return execution

    async def _start(self, stage: Stage, changes: Changes) -> Stage:
        job, protection = await asyncio.to_thread(stage.prepare, changes)
        resumed = await self.keeping.hand_back(stage)
        if (protection, resumed) != (stage.execution.protection, stage.execution.resumed):
            stage = Stage(self._context, stage.execution.but(protection=protection, resumed=resumed))
            await self._record(stage.execution, 0.0, None)
        await self._context.backend.start(stage.execution.handle, job)
        return stage

    async def _watch(self, stage: Stage) -> tuple[Execution, Curves]:
        context, execution = self._context, stage.execution
        watch = Watch(
            context.backend, execution, stage.folder, context.settings, execution.stage in (RUN, EVALUATE), stage.place
        )
        if execution.stage == RUN:
            self.watches[execution.id] = watch
        try:
            with self.oversight.following(stage, watch):
                seen = await watch.until_end()
            return self.oversight.explained(seen), watch.curves()  # nothing else reads the log now
        finally:
            self.watches.pop(execution.id, None)

    def _after(self, stage: Stage, seen: Execution, changes: Changes) -> Execution:
        """The execution once a stage has ended as `seen`: at its next stage, or with its outcome. Blocks."""
        execution, name = stage.execution, stage.execution.stage
        is_sealed = execution.protection is not None and execution.protection.metric != "self-reported"
        owes_metric = name == (EVALUATE if is_sealed else RUN)
        execution = execution.but(
            longest_stage=max(execution.longest_stage, seen.seconds),
            total_seconds=execution.total_seconds + seen.seconds,
        )
        if name == RUN:
            execution = execution.but(seconds=seen.seconds)
        else:
            stage.append_log()
        if execution.purpose == "smoke" and seen.outcome in ("ok", "no_metric"):
            return execution.but(outcome="ok")
        if seen.outcome != "ok" and (owes_metric or seen.outcome != "no_metric"):
            return self._failed(stage, execution, seen)
        if name == RUN:
            claim = seen.metric if is_sealed else seen.logged_metric
            execution = execution.but(metrics=seen.metrics, logged_metric=claim, touched=stage.touched(changes))
        if owes_metric:
            # Constraints ignore case, so another spelling from `run` must not stand in for the evaluator's value.
            measured = {key.lower() for key in seen.metrics}
            claimed = {key: value for key, value in execution.metrics.items() if key.lower() not in measured}
            execution = execution.but(metrics=claimed | seen.metrics, resolution=seen.resolution)
        if (following := stage.following) is None:
            return execution.but(outcome="ok", metric=execution.metrics[self._context.settings.metric.name])
        timeout = execution.timeout or (None if execution.node == BASELINE else self._context.timeout)
        upcoming = Stage(self._context, execution.but(stage=following, timeout=timeout))
        upcoming.folder.mkdir(exist_ok=True)
        size = self._context.folder.log(execution.id).stat().st_size
        return upcoming.execution.but(handle=self._context.backend.handle_for(upcoming.folder), log_size=size)

    def _failed(self, stage: Stage, execution: Execution, seen: Execution) -> Execution:
        outcome, cause = seen.outcome, seen.cause
        if seen.conclusive and (verdict := refusal_in(cause, self._context.settings)):
            cause = verdict
        elif seen.conclusive and execution.stage == EVALUATE:
            cause = f"the evaluator failed: {cause}"
        elif seen.conclusive and execution.stage != RUN:
            outcome, cause = "check_failed", f"the check `{stage.command}` failed: {cause}"
        elif seen.conclusive and execution.is_preliminary:
            cause = f"the {execution.purpose} command failed: {cause}"
        if seen.conclusive and (refusal := explain_refusal(log_tail(stage.folder / "log"), stage.confinement)):
            cause = f"{cause}. {refusal}"
        return execution.but(outcome=outcome, cause=cause, metrics={})

    async def _record(self, execution: Execution, seconds: float, curves: Curves | None) -> None:
        if has_ended := execution.outcome is not None:
            await self._allowances.add_kept(execution)
            self.streaks.observe(execution)
            if execution.outcome == "ok":
                self._disk.all_went_well()
            elif execution.cause and execution.cause.startswith(NO_ROOM):
                self._disk.alarm(execution.cause.removeprefix(NO_ROOM))
        if curves is not None and execution.purpose == "screen":
            self._context.cache.keep_curves(execution.id, curves)
        await self._context.ledger.commit(
            "execution_ended" if has_ended else "execution_advanced",
            self._news(execution) if has_ended else "",
            node=execution.node,
            executions=[execution],
            verdicts=self._bad_repeat(execution),
            run={"warnings": warnings_after(self._tree, execution), "disk": self._allowances.kept},
            spend=self.leasing.spend(execution, seconds),
            attachments=Attachments(curves={} if curves is None else {execution.id: curves}),
        )

    def _blamed_if_always_lost(self, ended: Execution) -> Execution:
        """A lost execution is run again, but code that keeps killing its supervisor must not loop for ever."""
        earlier = self._tree.executions(ended.node)
        losses = 1 + sum(other.outcome == "lost" and other.seed == ended.seed for other in earlier)
        return ended.but(outcome="crashed") if ended.outcome == "lost" and losses >= _MOST_LOSSES else ended

    def _news(self, ended: Execution) -> str:
        if ended.purpose == "screen" and ended.conclusive:
            return ""  # its verdict follows at once
        if ended.outcome == "hopeless" or (ended.is_preliminary and ended.conclusive):
            passed = ended.node == BASELINE and ended.outcome == "ok"
            return f"the {ended.purpose} command works, and takes {duration(ended.total_seconds)}" if passed else ""
        result = ended.cause or f"{self._context.settings.metric.name} {ended.metric:.5g}"
        occasion = " on the holdout" if ended.purpose == "holdout" else " repeated" if ended.conclusive else ""
        return f"node {ended.node}{occasion}: {result}"

    def _bad_repeat(self, ended: Execution) -> list[Verdict]:
        baseline = self._tree.screen(BASELINE)
        if ended.purpose != "confirm" or ended.node == BASELINE or not ended.conclusive or baseline is None:
            return []
        screen = self._tree.screen(ended.node) or baseline
        touched = sorted(set(ended.touched) - {*baseline.touched, *screen.touched})
        problem = f"failed: {ended.cause}" if ended.cause else f"changed {touched[0]}" if touched else None
        reason = f"a repeat with seed {ended.seed} {problem}"
        return [Verdict(node=ended.node, judge="repeats", decision="suspect", reason=reason)] if problem else []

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
