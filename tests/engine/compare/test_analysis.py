"""Plans run with plain functions, and what the analysis makes of them."""

import random

import pytest
from pydantic import ValidationError

from autosci.engine.compare import Arm, Plan, Result, analyse, run_plan, schedule
from autosci.store.records import Metric

LOSS = Metric(name="loss", direction="minimize")


def plan(names="ab", **fields):
    return Plan(arms=[Arm(name=name) for name in names], metric=LOSS, **fields)


def falling(**drops):
    """Each arm falls from 10 by its drop, after a start that depends on the seed alone."""

    def run(arm, seed):
        luck = random.Random(seed).gauss(0, 1) + random.Random(f"{seed}{arm.name}").gauss(0, 0.1)
        return Result(curve=[10.0, 10.0, 5 + luck - drops[arm.name]], noise=0.2, repeats=4)

    return run


def test_arms_take_turns_and_share_seeds():
    replicates = schedule(plan("abc", runs=3))
    assert "".join(each.arm for each in replicates) == "abcbcacab"
    assert len({(each.index, each.seed) for each in replicates}) == len({each.seed for each in replicates}) == 3
    assert len({each.seed for each in schedule(plan("abc", runs=3, common_seeds=False))}) == 9


def test_the_digest_follows_the_plan_and_survives_storage():
    assert plan().digest == Plan.model_validate_json(plan().model_dump_json()).digest
    assert len({plan().digest, plan(runs=11).digest, plan(measure="area").digest, plan("ac").digest}) == 4


@pytest.mark.parametrize(
    ("fields", "problem"),
    [({"names": "a"}, "two arms or more"), ({"names": "aa"}, "are called"), ({"measure": "hitting_time"}, "solved_at")],
)
def test_a_plan_that_cannot_be_run_is_refused(fields, problem):
    with pytest.raises(ValidationError, match=problem):
        plan(**fields)


def test_common_seeds_show_what_the_spread_between_runs_hides():
    design = plan("abcd", min_effect=0.3)
    found = analyse(design, run_plan(design, falling(a=0, b=0.4, c=-0.4, d=0)))
    better, worse, same = found.contrasts
    assert [each.verdict for each in found.contrasts] == ["better", "worse", "cannot_tell"]
    final = better.differences["final"]
    assert final.effect.low < 0.4 < final.effect.high and final.welch_p > 0.05 and final.probability_better > 0.999
    assert better.differences["area"].effect.value == pytest.approx(final.effect.value / 3)
    assert worse.statement.startswith("c is worse than a by 0.") and same.negligible and not same.too_small
    control = found.arms[0]
    assert control.band.executions == [1, 2, 3] and control.band.low[2] < control.band.mean[2] < control.band.high[2]
    assert control.spread.evaluation == pytest.approx(0.1) and control.spread.run_to_run > 0.5


def test_it_says_when_it_is_too_small_and_how_many_runs_would_do():
    for runs in (1, 5):
        [tiny] = analyse(design := plan(runs=runs), run_plan(design, falling(a=0, b=3))).contrasts
        assert (tiny.verdict, tiny.too_small, tiny.runs_needed) == ("cannot_tell", True, 6)
    design = plan(runs=8, min_effect=0.02)
    [small] = analyse(design, run_plan(design, falling(a=0, b=0))).contrasts
    assert small.too_small and small.runs_needed > 100 and f"0.02 needs about {small.runs_needed}" in small.statement


def test_there_is_no_verdict_before_the_end():
    design = plan(runs=12)
    found = analyse(design, run_plan(design, falling(a=0, b=3))[:-1])
    assert (found.runs, found.complete, found.contrasts[0].verdict) == (11, False, "cannot_tell")
    assert analyse(design, schedule(design)).arms == []


@pytest.mark.parametrize("broken", [Result(failure="it crashed"), Result(curve=[float("nan")])])
def test_an_arm_gains_nothing_by_failing_where_it_would_have_done_badly(broken):
    def run(arm, seed):
        result = falling(a=0, b=0)(arm, seed)
        return broken if arm.name == "b" and result.curve[-1] > 5 else result

    found = analyse(design := plan(runs=30, solved_at=5.0), run_plan(design, run))
    assert found.contrasts[0].verdict == "worse" and found.arms[1].runs == 30
    assert found.arms[1].hitting.solved == 30 - found.arms[1].failed
    assert "ended early" in found.warnings[0]


def test_hitting_times_and_a_budget_of_executions():
    def run(arm, seed):
        solved_at = 2 + seed % 3 if arm.name == "b" else 9 + seed % 6
        return Result(curve=[1.0] * (solved_at - 1) + [0.0], confirmed=0.5)

    design = plan(runs=20, solved_at=0.0, measure="hitting_time", executions=10)
    found = analyse(design, run_plan(design, run))
    slow, fast = found.arms
    assert fast.hitting.solved == 20 and fast.hitting.median in (2, 3, 4) and slow.hitting.median is None
    assert max(slow.values["hitting_time"]) == 10 and 1.0 in slow.values["final"]
    assert slow.means["confirmed"].value == pytest.approx(0.5)
    [contrast] = found.contrasts
    assert contrast.verdict == "better" and contrast.log_rank_p < 1e-4 and contrast.probability_solves_more > 0.99
