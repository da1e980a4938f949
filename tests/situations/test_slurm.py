"""Whole runs with `--backend slurm`, on a real Slurm."""

import pytest

from support.engine import cli, cli_json, eventually, kill_engine, until_status
from support.projects import TRAIN, blocked_until, make_project, with_lr
from support.runs import outcomes, start_scripted, statuses

FAST = {"backend": "slurm", "slurm": {"poll": 0.2, "partition": "main"}, "gpus": 0, "deterministic": True}


def until_waiting(client, run, words):
    eventually(lambda: words in client.find(run).waits.get("slurm", ""))


def until_running(client, slurm, run, execution):
    log = client.home.runs / run / "executions" / str(execution) / "log"
    eventually(lambda: log.exists() and "val_loss" in log.read_text())
    return slurm.jobs("running")[-1]


def test_a_sealed_run_is_sandboxed_scored_and_charged_for_its_gpus(slurm, client, tmp_path):
    files = {
        "train.py": "import os\nprint(os.environ['CUDA_VISIBLE_DEVICES'], file=open('cards', 'w'))\n"
        "assert not os.path.exists('answer')\n",
        "score.py": "print('val_loss:', len(open('cards').read().split(',')) * float(open('answer').read()))\n",
        "answer": "0.125",
    }
    settings = (
        'evaluate = "python score.py"\noutputs = ["cards"]\nhidden = ["answer"]\ngpus = 2\ndeterministic = true\n'
    )
    project = make_project(tmp_path / "project", files, settings=settings, tables='[slurm]\npartition = "gpu"')
    run = cli_json("run", project, "--backend", "slurm", "--experiments", 0, "--headless")
    assert (run["state"], run["nodes"][0]["metric"]) == ("finished", 0.25)
    assert run["protection"]["metric"] == "sealed" and run["spend"]["gpu_hours"] > 0
    assert slurm.calls("sbatch") == 2 * run["executions"]


def test_a_wrong_partition_leaves_no_run(slurm, client, tmp_path):
    before = client.runs()
    done = cli("run", make_project(tmp_path, tables='[slurm]\npartition = "mian"'), "--backend", "slurm", "--detach")
    assert done.returncode == 2 and "The partitions are main" in done.stderr
    assert client.runs() == before


def test_curves_show_while_a_job_runs_and_a_veto_or_divergence_ends_it(slurm, client, tmp_path):
    forever = blocked_until(tmp_path / "never")
    steps = (
        with_lr(0.2, f"print('val_loss: 9.5')\n{forever}"),
        with_lr(0.3, f"print('val_loss: nan\\n' * 50)\n{forever}"),
    )
    run = start_scripted(client, tmp_path, *steps, **FAST, debug_depth=0)
    until_status(client, run, 1, "running")
    eventually(lambda: client.node(run, 1).curves.get("val_loss") == [(0, 9.5)])
    client.veto(run, 1)
    until_status(client, run, 2, "failed")
    assert (outcomes(client, run, 1), outcomes(client, run, 2)) == (["cancelled"], ["diverged"])


def test_after_preemption_and_a_lost_node_the_execution_is_done_again(slurm, client, tmp_path):
    script = f"import os\nprint('val_loss: 9')\nif not os.path.exists({str(tmp_path / 'data' / 'open')!r}):\n"
    (tmp_path / "data").mkdir()
    project = make_project(tmp_path / "project", {"train.py": f"{script}    os.system('sleep 600')\n{TRAIN}"})
    run = client.start(project, experiments=0, sandbox={"read": [str(tmp_path / "data")]}, **FAST).id
    until_running(client, slurm, run, 1)
    urgent = slurm.occupy("urgent")
    until_waiting(client, run, "is queued (")
    slurm.run("scancel", urgent)
    job = until_running(client, slurm, run, 2)
    eventually(lambda: not client.find(run).waits)
    slurm.run("scontrol", "update", "PartitionName=main", "State=DOWN")
    slurm.lose_node_of(job)
    (tmp_path / "data" / "open").touch()
    slurm.run("scontrol", "update", "PartitionName=main", "State=UP")

    report = client.wait(run)

    assert (report.state, statuses(report)) == ("finished", ["trusted"])
    assert outcomes(client, run, 0) == ["interrupted", "interrupted", "ok"]
    causes = [execution.cause for execution in client.node(run, 0).executions]
    assert "pre-empted" in causes[0] and "node was lost" in causes[1]


def test_a_preempted_evaluator_is_started_again_and_the_training_is_kept(slurm, client, tmp_path):
    files = {
        "train.py": "print(0.25, file=open('model', 'w'))\n",
        "score.py": "print('val_loss: 9', flush=True)\n"
        f"{blocked_until(tmp_path / 'data' / 'open')}\nprint('val_loss:', open('model').read())\n",
    }
    (tmp_path / "data").mkdir()
    project = make_project(tmp_path / "project", files, settings='evaluate = "python score.py"\noutputs = ["model"]\n')
    run = client.start(project, experiments=0, sandbox={"read": [str(tmp_path / "data")]}, **FAST).id
    until_running(client, slurm, run, "1/evaluate")
    urgent = slurm.occupy("urgent")
    until_waiting(client, run, "is queued (")
    (tmp_path / "data" / "open").touch()
    slurm.run("scancel", urgent)

    assert statuses(client.wait(run)) == ["trusted"]

    executions = client.node(run, 0).executions
    assert {(execution.outcome, execution.metric) for execution in executions} == {("ok", 0.25)}
    assert slurm.calls("sbatch") == 2 * len(executions) + 1


@pytest.mark.parametrize("instant", ["before", "during", "after"])
def test_a_kill_around_sbatch_never_submits_a_job_twice(slurm, own_client, tmp_path, instant):
    client, reached, go = own_client, tmp_path / "reached", tmp_path / "go"
    wait = f"touch {reached}; until [ -e {go} ] || [ ! -e {slurm.bin} ]; do sleep 0.05; done"
    call = {"before": f"{wait}; exit 1", "during": f'{wait}; exec "$@"', "after": f'"$@" >/dev/null; {wait}'}[instant]
    slurm.wrap("sbatch", f'case "$*" in *--test-only*) exec "$@";; esac\n{call}')
    before = set(slurm.jobs("all"))
    run = client.start(make_project(tmp_path / "project"), experiments=0, **FAST).id
    eventually(reached.exists)

    kill_engine(client)

    slurm.wrap("sbatch")
    client.resume(run)
    if instant != "after":
        until_waiting(client, run, "being submitted")
    go.touch()
    assert statuses(client.wait(run)) == ["trusted"]
    assert outcomes(client, run, 0) == (["interrupted", "ok"] if instant == "before" else ["ok"])
    assert len(set(slurm.jobs("all")) - before) == len([e for e in client.node(run, 0).executions if e.conclusive])


def test_an_engine_that_knows_nothing_of_slurm_still_ends_a_queued_job(slurm, own_client, tmp_path, monkeypatch):
    client = own_client
    slurm.occupy()
    run = client.start(make_project(tmp_path / "project"), experiments=0, **FAST).id
    until_waiting(client, run, "(Resources): the nodes are busy")
    kill_engine(client)
    monkeypatch.delenv("SLURM_CONF")
    monkeypatch.setenv("PATH", str(tmp_path))

    assert client.stop(run).run.state == "stopped"

    eventually(lambda: not slurm.jobs())
    assert outcomes(client, run, 0) == ["cancelled"]
    assert not client.find(run).waits
