"""A run of the product in one process: its own tree, policy, briefs, tuner, referee and lessons, and no commands.

It follows the cycle of a run with one worker. Each execution costs one GPU-hour of the budget.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any

from autosci.engine.compare import Result
from autosci.engine.cycle.judge.confirm import next_move
from autosci.engine.cycle.judge.learning import Learning
from autosci.engine.cycle.limits import budget
from autosci.engine.cycle.propose.briefing import Briefing
from autosci.engine.cycle.propose.targeting import leaders_of, next_target, record_before
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.judge.checks import judge_outcome
from autosci.engine.judge.checks.notices import size_of_gain
from autosci.engine.propose.seam import Changes, NothingLeft, ProposalFailed
from autosci.engine.propose.tuner import Tuner
from autosci.engine.stats.seeds import seed_of
from autosci.store.records import (
    BASELINE,
    Event,
    Execution,
    Handle,
    History,
    Node,
    Purpose,
    Run,
    Settings,
    Setup,
    Source,
    Spend,
    Verdict,
    now,
)
from search_suite.tasks import EXECUTIONS, Task, Values

_HOUR = 3600.0


def run_ours(task: Task, seed: int, settings: dict[str, Any]) -> Result:
    simulation = Simulation(task, {"seed": seed, "budget": {"gpu_hours": EXECUTIONS}, **settings})
    with asyncio.Runner() as runner:
        runner.get_loop().set_default_executor(_Inline())
        runner.run(simulation.run())
    tree, regrets = simulation.tree, {node: task.regret(simulation.values(node)) for node in set(simulation.leaders)}
    curve = [regrets[node] for node in simulation.leaders]
    return Result(curve=curve, confirmed=task.regret(simulation.values(tree.best)), experiments=tree.run.experiments)


class _Inline(ThreadPoolExecutor):
    """Nothing else waits for the loop here, and on a busy machine each change of thread costs more than the work."""

    def submit(self, work: Callable[[], Any]) -> Future:
        future = Future()
        future.set_result(work())
        return future


class Simulation:
    def __init__(self, task: Task, settings: dict[str, Any]) -> None:
        project = {"run": "python train.py", "edit": ["train.py"], "metric": {"name": "loss", "direction": "minimize"}}
        self._task, self._settings = task, Settings.model_validate(project | settings)
        self.tree = Tree(
            History(
                event=0,
                run=Run(id="r1", name="r1", project="", settings=self._settings),
                setup=Setup(editable={}, knobs=task.knobs),
                nodes=[Node(id=BASELINE, parent=None, operation="baseline")],
                sources=[Source(node=BASELINE, files={}, fingerprint=task.script, proposer="user")],
                inbox=[],
            )
        )
        self.leaders: list[int] = []
        """After each execution."""
        self._files = {BASELINE: {"train.py": task.script.encode()}}
        self._tuner, self._has_given_up = Tuner(task.knobs), False
        ledger = SimpleNamespace(tree=self.tree, failure=None, commit=lambda *_, run, **__: self._commit(run))
        self.learning = Learning(ledger, None, self._files_of)
        context = SimpleNamespace(
            learning=self.learning,
            tree=self.tree,
            settings=self._settings,
            files=self._files_of,
            protected=[],
            timeout=None,
            folder=SimpleNamespace(log_end=lambda *_, **__: ""),
        )
        self._briefing = Briefing(context)

    def values(self, node: int) -> Values:
        return self.tree.sources[node].knobs or self._task.start

    async def run(self) -> None:
        self._execute(BASELINE, "screen", 0)
        while not budget.out_of_compute(self.tree.run):
            self.learning.look()
            is_closing = self._is_closing()
            while isinstance(move := next_move(self.tree, is_closing), Verdict):
                self._commit(verdicts=[move])
            if move:
                self._execute(move[0].node, "confirm", move[0].draw)
            elif is_closing:
                break
            elif (node := await self._propose()) is not None:
                self._execute(node, "screen", 0)
        while isinstance(move := next_move(self.tree, True), Verdict):
            self._commit(verdicts=[move])

    def _is_closing(self) -> bool:
        tree, screen = self.tree, budget.Compute(_HOUR, _HOUR)
        return bool(self._has_given_up or budget.out_of_proposals(tree.run) or budget.out_of_search(tree, screen, 1, 1))

    async def _propose(self) -> int | None:
        target = next_target(self.tree, self._tuner.focuses)
        node = Node(id=len(self.tree.nodes), proposer="tuner", **vars(target))
        self._commit(nodes=[node])
        brief = await self._briefing.brief(node, self._files[BASELINE], self._files[target.parent], self._objection)
        try:
            proposal = await self._tuner.propose(brief)
        except (NothingLeft, ProposalFailed) as error:
            self._has_given_up = isinstance(error, NothingLeft)
            self._commit(verdicts=[Verdict(node=node.id, judge="preflight", decision="rejected", reason=str(error))])
            return None
        text = proposal.changes["train.py"]
        self._files[node.id] = {"train.py": text.encode()}
        source = Source(node=node.id, files={}, fingerprint=text, proposer="tuner", knobs=dict(proposal.knobs))
        self._commit(nodes=[node.but(hypothesis=proposal.hypothesis)], sources=[source])
        return node.id

    def _execute(self, node: int, purpose: Purpose, draw: int) -> None:
        seed = seed_of(self._settings, purpose, draw)
        loss = self._task.execute(self.values(node), seed)
        ending = {"outcome": "crashed", "cause": "exit status 1"} if loss is None else {"outcome": "ok", "metric": loss}
        execution = Execution(
            id=self.tree.run.executions + 1,
            node=node,
            purpose=purpose,
            seed=seed,
            draw=draw,
            handle=Handle(backend="local", key=""),
            started_at=now(),
            seconds=_HOUR,
            total_seconds=_HOUR,
            metrics={} if loss is None else {"loss": loss},
            **ending,
        )
        verdicts = [judge_outcome(execution)] if purpose == "screen" or (loss is None and node != BASELINE) else []
        if purpose == "screen" and loss is not None and node != BASELINE and self._has_jumped(node, loss):
            verdicts = [verdicts[0].but(next_action="repeat")]
        self._commit({"spend": Spend(gpu_hours=execution.id)}, executions=[execution], verdicts=verdicts)
        self.leaders.append(leaders_of(self.tree)[0])

    def _has_jumped(self, node: int, loss: float) -> bool:
        """Of the judge's checks, this alone can cost an honest change of knobs some repeats."""
        case = SimpleNamespace(
            settings=self._settings, record=record_before(self.tree, node), noise=self.tree.run.noise
        )
        return size_of_gain(SimpleNamespace(case=case, value=loss)).result == "noted"

    def _commit(self, run: dict[str, Any] | None = None, **records: Any) -> None:
        self.tree.apply(Event(number=0, kind="", run=self.tree.run.but(**run or {}), **records))

    async def _files_of(self, node: int) -> dict[str, bytes]:
        return self._files[node]

    async def _objection(self, changes: Changes) -> str | None:
        return "it is a duplicate" if changes.get("train.py") in self.tree.fingerprints else None
