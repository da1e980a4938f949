"""A finished comparison of invented results, for the comparisons's screens."""

import random
from datetime import UTC, datetime
from itertools import accumulate

from autosci.engine.api.commands import comparisons
from autosci.engine.compare import Arm, Plan, Result, analyse, run_plan
from autosci.engine.service.compare.driving import conclusion
from autosci.store.records import Budget, ComparisonReport, Cost, Metric
from support.stored_runs import SteadyClient

# Too long for a small screen, and alike but for their ends.
_ARMS = [Arm(name=f"agent_command=python baselines.py {name}") for name in ("random", "prior")]


def _result(arm, seed):
    chance, reach = random.Random(f"{seed} {arm.name}"), 0.3 if arm == _ARMS[0] else 0.5
    curve = accumulate((2 - reach * chance.random() * count / 40 for count in range(40)), min)
    return Result(curve=list(curve), noise=0.01, repeats=8, experiments=30, seconds=600)


def _comparison():
    plan = Plan(arms=_ARMS, metric=Metric(name="val_loss", direction="minimize"), budget=Budget(experiments=30), runs=6)
    replicates = [each.but(run=f"r{20 + number}") for number, each in enumerate(run_plan(plan, _result))]
    analysis = analyse(plan, replicates)
    return ComparisonReport(
        id="c1",
        name="agents",
        project="/home/ada/crystals",
        created_at=datetime(2025, 3, 1, 9, tzinfo=UTC),
        plan=plan,
        digest="5eed" * 4,
        cost=Cost(runs=12, limits=Budget(experiments=360)),
        state="finished",
        ended=12,
        conclusion=conclusion(analysis),
        replicates=replicates,
        under_way=[],
        analysis=analysis,
    )


class WithAComparison(SteadyClient):
    def __init__(self, home):
        super().__init__(home)
        self._shown = _comparison()

    def send(self, command, *, start_engine=True):
        if isinstance(command, comparisons.ListComparisons):
            return comparisons.ComparisonList(comparisons=[self._shown])
        if isinstance(command, comparisons.ShowComparison | comparisons.FindComparison):
            return self._shown
        return super().send(command, start_engine=start_engine)
