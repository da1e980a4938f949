"""When a run ends, and the reason that it records."""

import pytest

from autosci.engine.api import UsageError
from autosci.engine.cycle import budget
from autosci.store.records import Budget, Metric, Run, Settings, Spend
from support.engine import eventually
from support.projects import TRAIN, make_project, with_lr
from support.runs import Barrier, is_gone, outcomes, start_scripted, statuses, until_asked


def test_a_budget_of_no_experiments_measures_the_baseline_only(client, tmp_path):
    report = client.wait(client.start(make_project(tmp_path), experiments=0).id)

    assert (report.state, report.stop_reason) == ("finished", "budget of 0 experiments reached")
    assert statuses(report) == ["trusted"]
    assert (report.best, report.gain, report.executions) == (0, None, 3), "the baseline is repeated for its noise"
    assert report.baseline_metric == pytest.approx(1.273402)


def test_only_candidates_that_ran_count_as_experiments(client, tmp_path):
    steps = ["def broken(:", with_lr(0.03), with_lr(0.03), with_lr(0.5), with_lr(0.6)]
    report = client.wait(start_scripted(client, tmp_path, *steps, experiments=2))

    assert statuses(report) == ["trusted", "rejected", "trusted", "rejected", "trusted"]
    assert (report.experiments, report.stop_reason) == (2, "budget of 2 experiments reached")
    assert report.executions == sum(node.executions for node in report.nodes) > 3


def test_parallel_workers_fill_the_budget_and_never_overshoot_it(client, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    steps = [with_lr(0.2 + step, barrier.code) for step in range(9)]
    run = start_scripted(client, tmp_path, *steps, experiments=5, workers=3)

    barrier.reached(3)
    assert statuses(client.show(run)) == ["trusted", "running", "running", "running"]
    barrier.open()
    report = client.wait(run)

    assert (report.experiments, len(report.nodes), len(barrier.arrivals)) == (5, 6, 5)


def test_the_time_budget_ends_the_experiment_in_flight(client, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    run = start_scripted(client, tmp_path, with_lr(0.03, barrier.code), experiments=9, time="1h")
    pid = barrier.reached()

    client.adjust(run, time=round(client.find(run).seconds + 1, 1))
    report = client.wait(run)

    assert report.state == "finished"
    assert report.stop_reason.startswith("time budget of")
    assert is_gone(pid)
    assert outcomes(client, run, 1) == ["cancelled"]
    with pytest.raises(UsageError, match="time budget"):
        client.resume(run)


def run_that_spent(spend, **limits):
    metric = Metric(name="loss", direction="minimize")
    settings = Settings(run="true", edit=["a"], metric=metric, budget=Budget(**limits))
    return Run(id="r1", name="one", project="project", settings=settings, spend=spend)


def test_the_gpu_budget_is_reached_when_it_is_spent():
    assert budget.out_of_compute(run_that_spent(Spend(gpu_hours=1.9), gpu_hours=2)) is None
    assert budget.out_of_compute(run_that_spent(Spend(gpu_hours=2), gpu_hours=2)) == "budget of 2 GPU-hours reached"


def test_a_dollar_cap_that_cannot_be_kept_is_not_called_reached():
    assert "no known price" in budget.out_of_proposals(run_that_spent(Spend(usd=None), usd=5))


def test_ten_rejections_in_a_row_end_the_run_and_a_usable_proposal_starts_the_count_again(client, tmp_path):
    run = start_scripted(client, tmp_path, TRAIN, TRAIN, with_lr(0.5), experiments=5)
    report = client.wait(run)

    assert statuses(report) == ["trusted", "rejected", "rejected", "trusted", *["rejected"] * 10]
    assert (report.state, report.experiments) == ("finished", 1)
    assert report.stop_reason == "10 proposals in a row were rejected; the last: it changes nothing"


def test_a_finished_run_goes_on_once_its_budget_is_raised(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.2), with_lr(0.3), experiments=1)
    client.wait(run)
    client.label(run, archived=True)
    with pytest.raises(UsageError, match="Raise it"):
        client.resume(run)

    client.adjust(run, experiments=2)
    resumed = client.resume(run).run

    assert (resumed.state, resumed.stop_reason, resumed.archived) == ("running", None, False)
    assert client.wait(run).stop_reason == "budget of 2 experiments reached"


def test_a_proposal_that_no_longer_fits_the_budget_does_not_hold_the_run_open(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.2), review=True)
    until_asked(client, run, 1)

    client.adjust(run, experiments=0)
    report = client.wait(run)

    assert (report.state, report.experiments, report.inbox) == ("finished", 0, [])


def test_a_restored_proposal_does_not_take_the_run_past_its_budget(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.2), with_lr(0.3), experiments=1, review=True, workers=2)
    until_asked(client, run, 1)
    client.veto(run, 1)
    until_asked(client, run, 2)
    client.restore(run, 1)

    client.adjust(run, review=False)

    assert eventually(lambda: client.find(run).ended)
    assert (client.find(run).experiments, statuses(client.show(run))) == (1, ["trusted", "trusted", "vetoed"])
