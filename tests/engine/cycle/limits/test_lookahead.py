"""Workers do not wait for a model or a human."""

import json
import threading
from textwrap import indent

import pytest

from autosci.engine.cycle.limits.lookahead import Lookahead
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.stats.seeds import seed_of
from autosci.store.records import History, Metric, Node, Run, Settings, Setup
from support.engine import eventually, until_status
from support.model_server import ModelServer
from support.projects import make_project, with_lr
from support.runs import Barrier, start_scripted, statuses, until_asked

LOSS = Metric(name="loss", direction="minimize")


def test_the_next_proposal_is_ready_while_the_worker_is_busy(client, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    steps = with_lr(0.2, barrier.code), with_lr(0.3), with_lr(0.4)
    run = start_scripted(client, tmp_path, *steps, ahead=None)

    barrier.reached()
    until_status(client, run, 2, "proposed")

    assert statuses(client.show(run)) == ["trusted", "running", "proposed"]
    barrier.open()
    assert statuses(client.wait(run)) == ["trusted"] * 4


def test_experiments_go_on_while_the_judge_thinks_until_it_is_too_far_behind(client, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdefghijklmn")
    answer = threading.Event()
    with ModelServer(lambda _: answer.wait(200) and json.dumps({"trust": True, "confidence": 0.9})) as server:
        steps = [with_lr(0.2 + step) for step in range(7)]
        judge = {"judge_model": "openai/slow", "api_base": server.api_base}
        run = start_scripted(client, tmp_path, *steps, ahead=None, **judge)

        eventually(lambda: len(server.requests) >= 3 and set(statuses(client.show(run))[1:]) == {"judging"})
        assert len(client.show(run).nodes) < 8
        answer.set()
        assert statuses(client.wait(run)) == ["trusted"] * 8


@pytest.mark.parametrize("act", ["prune", "overrule"])
def test_a_queued_proposal_is_dropped_with_its_parent(client, tmp_path, act):
    barrier = Barrier(tmp_path / "barrier")
    steps = with_lr(0.2), with_lr(0.3, barrier.code), with_lr(0.4), with_lr(0.5)
    run = start_scripted(client, tmp_path, *steps, experiments=3)
    barrier.reached()
    client.pin(run, 1)
    client.adjust(run, ahead=1)
    until_status(client, run, 3, "proposed")

    client.prune(run, 1) if act == "prune" else client.overrule(run, 1, trust=False)
    barrier.open()
    report = client.wait(run)

    assert (report.nodes[3].parent, report.nodes[3].status, report.nodes[3].executions) == (1, "vetoed", 0)
    assert (report.nodes[4].status, report.experiments) == ("trusted", 3)


def test_approved_work_and_repeats_go_on_while_a_proposal_awaits_approval(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.03), with_lr(0.3), review=True, ahead=None)
    until_asked(client, run, 1)
    client.approve(run, 1)
    until_asked(client, run, 2)

    eventually(lambda: client.find(run).best == 1)

    assert statuses(client.show(run)) == ["trusted", "trusted", "proposed"]


def lookahead(experiment, proposal, **settings):
    settings = Settings(run="true", edit=["a"], metric=LOSS, **settings)
    run, baseline = (
        Run(id="r1", name="n", project="p", settings=settings),
        Node(id=0, parent=None, operation="baseline"),
    )
    tree = Tree(History(event=0, run=run, setup=Setup(editable={}), nodes=[baseline], inbox=[]))
    tree.pace.seconds = tree.pace.shortest = experiment
    planner = Lookahead(tree)
    planner.took("propose", proposal)
    return planner


def test_a_proposal_is_made_as_late_as_will_do():
    planner = lookahead(600, 30, model="m")

    assert planner.wanted([100, 400]) == (0, 139)
    assert planner.wanted([100, 550]) == (1, 439)


def test_where_the_wait_would_not_show_a_proposal_sees_the_last_result():
    assert lookahead(3 * 3600, 30, model="m").wanted([3 * 3600]) == (0, None)
    assert lookahead(1, 0.1).wanted([1]) == (0, None), "the tuner"
    assert lookahead(3 * 3600, 30, model="m", ahead=2).wanted([0]) == (2, None)


def test_at_the_end_idle_workers_repeat_the_leader_side_by_side(client, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    noisy = "import os, random\nrandom.seed(os.environ['AUTOSCI_SEED'])\nprint('val_loss:', {} + random.random())\n"
    project = make_project(tmp_path / "project", {"train.py": noisy.format(10)})
    first_seed = seed_of(Settings(run="true", edit=["a"], metric=LOSS), "screen", 0)
    waits = f"import os\nif os.environ['AUTOSCI_SEED'] != '{first_seed}':\n{indent(barrier.code, '    ')}"
    run = start_scripted(client, tmp_path, waits + noisy.format(8), project=project, workers=6)

    barrier.reached(6)
    assert sorted(e.draw for e in client.snapshot(run).running if e.node == 1) == [1, 2, 3, 4, 5, 6]
    barrier.open()
    report = client.wait(run)

    assert (report.best, report.gain.evidence, report.nodes[1].executions) == (1, "replicated", 9)
