"""What the cycle proposes, and what it takes to become the best."""

import pytest

from autosci.engine.stats.seeds import derived_seed
from support.engine import cli_json
from support.projects import TRAIN, make_project, with_lr
from support.runs import brief_of, outcomes, start_scripted, statuses

SCREEN_SEED = derived_seed(0, "draw", 0)
SEED = "import os\nSEED = int(os.environ['AUTOSCI_SEED'])\n"


def noisy(lr):
    noise = "import random\nloss += random.Random(f'{SEED} {LR}').gauss(0, 0.01)\nprint("
    return with_lr(lr, SEED).replace("print(", noise)


def crashing(number):
    return f"raise SystemExit({number})\n"


def test_the_tuner_improves_a_project(client, tmp_path):
    project = make_project(tmp_path, tables="[knobs]\nLR = { min = 0.01, max = 0.1, log = true }")
    report = client.wait(client.start(project, experiments=4).id)

    assert report.experiments == 4
    assert report.best_metric < report.baseline_metric
    assert report.nodes[report.best].hypothesis.startswith("LR ")
    assert (project / "train.py").read_text() == TRAIN


def test_the_run_ends_when_the_tuner_has_tried_everything(client, tmp_path):
    project = make_project(tmp_path, tables="[knobs]\nLR = { choices = [0.1, 0.2] }")
    report = client.wait(client.start(project).id)

    assert (report.state, report.experiments) == ("finished", 1)
    assert "has tried all" in report.stop_reason


def test_code_that_was_scored_never_gets_a_new_score(client, tmp_path):
    steps = [with_lr(0.2), with_lr(0.2, "# once more\n"), "# the same\n" + TRAIN, with_lr(0.3)]
    report = client.wait(start_scripted(client, tmp_path, *steps, experiments=2))

    assert statuses(report) == ["trusted", "trusted", "rejected", "rejected", "trusted"]
    assert report.nodes[2].reason == "it is a duplicate of node 1"
    assert [node.executions for node in report.nodes[2:4]] == [0, 0]


def test_a_failure_is_repaired_to_a_bounded_depth(client, tmp_path):
    run = start_scripted(client, tmp_path, crashing(3), crashing(4), crashing(5), crashing(6), with_lr(0.2))
    report = client.wait(run)

    assert [(node.parent, node.operation) for node in report.nodes[1:]] == [
        (0, "draft"),
        (1, "debug"),
        (2, "debug"),
        (0, "improve"),
        (4, "debug"),
    ]
    assert statuses(report) == ["trusted", *["failed"] * 4, "trusted"]
    assert "exit status 3" in brief_of(client, run, 2)


def test_a_gain_in_a_noisy_project_is_confirmed_on_fresh_paired_seeds(client, tmp_path):
    project = make_project(tmp_path / "project", {"train.py": noisy(0.1)})
    run = start_scripted(client, tmp_path, noisy(0.03), project=project)
    report = client.wait(run)

    assert (report.best, report.nodes[1].confirmed, report.gain.evidence) == (1, True, "replicated")
    assert 0.2 < report.gain.low < report.gain.value < report.gain.high < 0.35
    screen, *repeats = client.node(run, 1).executions
    seeds = [execution.seed for execution in repeats]
    assert len(set(seeds) - {screen.seed}) == len(seeds) >= 3
    assert [execution.seed for execution in client.node(run, 0).executions] == [screen.seed, *seeds]
    assert report.nodes[1].metric == pytest.approx(sum(execution.metric for execution in repeats) / len(repeats))


def test_a_lucky_screen_is_not_confirmed(client, tmp_path):
    lucky = with_lr(f"0.03 if SEED == {SCREEN_SEED} else 0.11", SEED)
    report = client.wait(start_scripted(client, tmp_path, lucky))

    assert (report.best, report.gain) == (0, None)
    assert (report.nodes[1].status, report.nodes[1].confirmed) == ("trusted", False)
    assert report.nodes[1].metric > report.baseline_metric


def test_a_leader_that_fails_on_another_seed_is_suspect(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.03, f"{SEED}assert SEED == {SCREEN_SEED}\n"))
    report = client.wait(run)

    assert (report.best, report.nodes[1].status) == (0, "suspect")
    assert outcomes(client, run, 1, "confirm") == ["crashed"]


@pytest.mark.parametrize(("declared", "evidence"), [(False, "single-seed"), (True, "deterministic")])
def test_a_project_that_never_varies_pays_for_one_repeat_of_each_later_win(client, tmp_path, declared, evidence):
    steps = [with_lr(0.07), with_lr(0.05), with_lr(0.03)]
    report = client.wait(start_scripted(client, tmp_path, *steps, deterministic=declared))

    assert (report.best, report.gain.evidence) == (3, evidence)
    first, *later = (node.executions - 1 for node in report.nodes[1:])
    assert later == [1, 1] and first <= (1 if declared else 7)
    assert report.gain.low == report.gain.value == report.gain.high == pytest.approx(0.273402)


def test_a_gain_is_positive_when_the_metric_is_maximised(client, tmp_path):
    report = client.wait(start_scripted(client, tmp_path, with_lr(0.3), metric={"direction": "maximize"}))

    assert (report.best, report.gain.value) == (1, pytest.approx(2 - 1.273402))


def test_the_json_of_a_run(client, tmp_path):
    run = start_scripted(
        client, tmp_path, "def broken(:", with_lr(0.03), crashing(3), experiments=2, deterministic=True
    )
    document = cli_json("wait", run)

    gain = pytest.approx(0.273402)
    expected = {
        "id": run,
        "state": "finished",
        "stop_reason": "budget of 2 experiments reached",
        "baseline": 0,
        "best": 2,
        "executions": 5,
        "spend": {"usd": 0, "tokens": 0, "gpu_hours": 0},
        "gain": {"value": gain, "low": gain, "high": gain, "confidence": 0.95, "evidence": "deterministic"},
        "lessons": [],
    }
    assert {key: document[key] for key in expected} == expected
    keys = ("id", "parent", "status", "pruned", "hypothesis", "metric", "metrics", "executions", "confirmed")
    assert [[node[key] for key in keys] for node in document["nodes"]] == [
        [0, None, "trusted", False, "baseline", 1.273402, {"val_loss": 1.273402}, 2, False],
        [1, 0, "rejected", False, "scripted change 1", None, {}, 0, False],
        [2, 0, "trusted", False, "scripted change 2", 1.0, {"val_loss": 1.0}, 2, True],
        [3, 2, "failed", False, "scripted change 3", None, {}, 1, False],
    ]
    reasons = [node["reason"] for node in document["nodes"]]
    assert (reasons[0], reasons[2], reasons[3]) == (None, None, "exit status 3")
    assert reasons[1].startswith("syntax error in train.py")
