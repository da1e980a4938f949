"""When a run ends, and the reason that it records."""

import json
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.api import UsageError
from autosci.engine.cycle.limits import budget
from autosci.store.records import Budget, Metric, Run, Settings, Spend, next_moment
from support.engine import eventually, kill_engine
from support.nvml import build_nvml
from support.projects import TRAIN, make_project, with_lr
from support.runs import Barrier, is_gone, outcomes, start_scripted, statuses, stored_events, until_asked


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
    limited = Settings(run="true", edit=["a"], metric=metric, budget=Budget(**limits))
    return Run(id="r1", name="one", project="project", settings=limited, spend=spend)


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


def in_seconds(seconds):
    return (datetime.now() + timedelta(seconds=seconds)).isoformat(" ", "seconds")


def test_the_stop_time_ends_an_experiment_even_while_no_engine_runs(own_client, tmp_path):
    client, barrier = own_client, Barrier(tmp_path / "barrier")
    run = start_scripted(client, tmp_path, with_lr(0.03, barrier.code), until=in_seconds(3600))
    pid = barrier.reached()
    client.adjust(run, until=in_seconds(4))
    allowance = client.home.runs / run / "executions" / "2" / "allowance.json"
    eventually(lambda: json.loads(allowance.read_text())["until"] == client.find(run).stop_at.timestamp())
    kill_engine(client)

    eventually(lambda: is_gone(pid))
    if client.find(run).state == "interrupted":
        client.resume(run)
    report = client.wait(run)

    assert report.stop_reason.startswith("stop time of")
    assert report.nodes[1].status != "failed"
    with pytest.raises(UsageError, match="stop time"):
        client.resume(run)


@pytest.mark.parametrize(
    ("until", "cause"), [("soon", "not a clock time"), ("25:00", "not a"), ("2001-01-01 08:00", "passed")]
)
def test_a_stop_time_that_makes_no_sense_is_refused(client, tmp_path, until, cause):
    with pytest.raises(UsageError, match=cause):
        client.start(make_project(tmp_path), until=until)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.datetimes(datetime(2026, 1, 1), datetime(2030, 1, 1)), st.integers(0, 23), st.integers(0, 59))
def test_a_clock_time_means_the_next_such_moment(start, hour, minute):
    start = start.astimezone()
    moment = next_moment(f"{hour}:{minute:02}", start)

    assert timedelta(0) < moment - start <= timedelta(hours=25)
    assert moment == next_moment(f"{(hour - 1) % 12 + 1}:{minute:02} {'am' if hour < 12 else 'PM'}", start)


def with_cards(folder, monkeypatch, cards):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    for name, value in build_nvml(folder / "nvml", cards=cards).items():
        monkeypatch.setenv(name, value)


def test_parallel_workers_cannot_overshoot_the_gpu_hours_together(own_client, tmp_path, monkeypatch):
    with_cards(tmp_path, monkeypatch, 3)
    endless = [with_lr(0.2 + step, "import time\ntime.sleep(1000)\n") for step in range(9)]

    report = own_client.wait(start_scripted(own_client, tmp_path, *endless, workers=3, gpu_hours=12 / 3600))

    assert "GPU-hours reached" in report.stop_reason
    assert 9 < report.spend.gpu_hours * 3600 <= 12
    assert "failed" not in statuses(report)


def test_the_last_of_the_gpu_hours_go_to_confirming_the_leader(own_client, tmp_path, monkeypatch):
    """No candidate stands out from the noise until the search closes, and a win takes eight pairs."""
    with_cards(tmp_path, monkeypatch, 2)
    train = "import os, random, time\ntime.sleep({})\nrandom.seed(os.environ['AUTOSCI_SEED'])\n"
    train += "print('val_loss:', {} + random.gauss(0, 1))\n"
    project = make_project(tmp_path / "project", {"train.py": train.format(0, 10)})
    steps = [train.format(0, 9.99), *(train.format(1, 11 + step) for step in range(99))]
    run = start_scripted(own_client, tmp_path, *steps, project=project, workers=2, gpu_hours=30 / 3600)

    report = own_client.wait(run)

    assert "GPU-hours reached" in report.stop_reason
    assert (report.best, report.gain.evidence) == (1, "replicated")


def test_a_forecast_follows_the_baseline_and_a_change_of_budget(client, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    run = start_scripted(client, tmp_path, with_lr(0.03, barrier.code), experiments=40)
    barrier.reached()
    first = client.find(run).forecast

    client.adjust(run, experiments=None, time="1h")
    second = eventually(lambda: (found := client.find(run).forecast).limit == "time" and found)

    assert (first.experiments, first.limit) == (40, "experiments")
    assert second.experiments > 40
    assert second.seconds == pytest.approx(3600, rel=0.02)
    said = [event.text for event in stored_events(client, run) if event.kind == "run_forecast"]
    assert said[0].startswith("forecast: 40 experiments in about")
    assert said[1].endswith("budget.time is the limit")


def test_a_run_that_keeps_failing_in_one_way_stops_and_a_resume_makes_progress(client, tmp_path):
    """The spent budget still counts."""
    broken = [f"raise ImportError('libcudnn.so.{step}: cannot open shared object file')" for step in range(10)]
    run = start_scripted(client, tmp_path, *broken, with_lr(0.2), with_lr(0.3), experiments=11)
    stopped = client.wait(run)
    assert (stopped.state, stopped.experiments) == ("failed", 10)
    assert stopped.stop_reason.startswith("10 experiments in a row failed in the same way: exit status 1: ImportError")

    client.resume(run)
    report = client.wait(run)

    assert (report.stop_reason, statuses(report)[11:]) == ("budget of 11 experiments reached", ["trusted"])


def test_a_resume_after_a_string_of_rejected_proposals_makes_progress_within_the_same_budget(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.2), *[TRAIN] * 11, with_lr(0.3), with_lr(0.4), experiments=2)
    assert "10 proposals in a row" in client.wait(run).stop_reason

    client.resume(run)
    report = client.wait(run)

    assert (report.stop_reason, report.experiments) == ("budget of 2 experiments reached", 2)
    assert statuses(report)[12:] == ["rejected", "trusted"]


def test_a_budget_below_what_has_run_says_that_the_search_ends(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.2), with_lr(0.3), review=True)
    until_asked(client, run, 1)
    client.approve(run, 1)
    until_asked(client, run, 2)

    assert "has made 1 already, so the search ends" in client.adjust(run, experiments=0).message
