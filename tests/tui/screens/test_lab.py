"""The lab's screens."""

import random

import pytest

from autosci.engine.compare import Arm, Plan, Result, analyse, run_plan
from autosci.engine.results.comparison_report import write_comparison_report
from autosci.store.records import Budget, ComparisonReport, Cost, Metric
from autosci.tui.views import lab
from autosci.tui.views.lines import length, plain
from support.cockpit import SMALL, cockpit
from support.projects import make_project


async def test_from_the_home_screen_to_a_verdict_and_a_replicates_run(own_client, tmp_path):
    project = make_project(tmp_path / "p", settings="deterministic = true")
    async with cockpit(own_client, size=SMALL) as user:
        await user.press("L")
        await user.sees("No comparisons yet")
        await user.press("n", "ctrl+u", *str(project), "tab", "tab", *"experiments=2", "tab", "1", "tab", "1", "enter")
        await user.sees("differ in budget")
        await user.press("shift+tab", "shift+tab", "ctrl+u", *"name=[b]two,workers=2", "enter")
        await user.sees("In all: 2 runs")
        await user.press("enter")
        await user.sees("finished", "2/2 runs", "Too small to tell", "━ [b]two", "interval of the mean")
        await user.press("]")
        await user.sees("Mean val_loss", "[b]two against default")
        await user.press("]", "j", "enter")
        await user.until(lambda: user.scope == "run" and user.app.last_run == "r2")
        await user.press("escape", "escape")
        await user.sees("cannot tell [b]two from default")
        await user.press("escape")
        await user.sees("No runs here", "2 in the lab (L)")
        await user.press("L")
        await user.sees("p-c1")
        await user.press("X", "2")
        await user.sees("No comparisons yet")
    assert own_client.runs() == []


@pytest.mark.parametrize("scale", [0, 1e-9, 1e250])
@pytest.mark.parametrize(("arms", "runs"), [(2, 1), (8, 9)])
def test_any_result_fits_a_small_screen_and_makes_a_report(arms, runs, scale):
    def run(arm, seed):
        chance = random.Random(f"{seed}{arm.name}")
        curve = sorted(scale * chance.uniform(-1, 1) for _ in range(chance.randrange(0, 300)))
        return Result(curve=curve if chance.random() < 0.9 else curve[:1], noise=scale / 9, repeats=3)

    plan = Plan(
        arms=[Arm(name=f"{number} 模型 model=some-provider/a-rather-long-name") for number in range(arms)],
        metric=Metric(name="accuracy", direction="maximize"),
        budget=Budget(experiments=9),
        runs=runs,
        solved_at=scale / 2,
    )
    replicates, cost = run_plan(plan, run), Cost(runs=arms * runs, limits=Budget(usd=1.0))
    given = {"id": "c1", "name": "n", "project": "/p", "digest": plan.digest, "ended": cost.runs, "under_way": []}
    shown = ComparisonReport(**given, plan=plan, cost=cost, replicates=replicates, analysis=analyse(plan, replicates))

    chart = lab.curves(shown, 76, 12)
    assert max(map(length, [*lab.header(shown, 76), *chart, *lab.tests(shown, 74)])) <= 76 and len(chart) <= 12
    assert sum("│" in plain(line) for line in chart) >= 6
    for text in (write_comparison_report(shown, html) for html in (True, False)):
        assert "nan" not in text and " inf" not in text
