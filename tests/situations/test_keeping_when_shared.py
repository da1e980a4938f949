"""Checkpoints, artifacts and reruns where others want the machine too: on Slurm, and on shared GPUs."""

from pathlib import Path

from support.cards import HeldRun
from support.engine import eventually
from support.nvml import Scene, card_uuid
from support.projects import TRAIN, make_project

_RESUMING = """\
import os, time
if not os.path.exists("ckpt/last.pt") and "/workspaces/1/" in os.getcwd():
    os.mkdir("ckpt")
    open("ckpt/last.pt", "w").write("first try")
    print("saved", flush=True)
    time.sleep(600)
open("model.pt", "w").write(open("ckpt/last.pt").read() if os.path.exists("ckpt/last.pt") else "afresh")
"""


def test_a_preempted_job_gets_its_checkpoint_and_a_rerun_is_a_job(slurm, client, tmp_path):
    settings = 'checkpoints = ["ckpt"]\nartifacts = ["model.pt"]\ngpus = 0\ndeterministic = true'
    script = _RESUMING + TRAIN
    project = make_project(tmp_path / "project", {"train.py": script}, settings=settings)
    run = client.start(project, experiments=0, backend="slurm", slurm={"poll": 0.2, "partition": "main"}).id
    log = client.home.runs / run / "executions/1/log"
    eventually(lambda: log.exists() and "saved" in log.read_text())
    urgent = slurm.occupy("urgent")
    eventually(lambda: client.node(run, 0).executions[0].outcome)
    slurm.run("scancel", urgent)

    report = client.wait(run)
    submitted = slurm.calls("sbatch")
    again = client.rerun(run, 0, seed=7)

    first, second, *_ = client.node(run, 0).executions
    assert ("pre-empted" in first.cause, second.resumed.execution) == (True, first.id)
    assert Path(report.artifacts[0].path).read_text() == "first try"
    assert (again.match, Path(again.artifacts.path).read_text()) == ("exact", "afresh")
    assert slurm.calls("sbatch") == submitted + 1


def test_a_rerun_waits_for_a_card_and_heeds_the_runs_cards(own_client, tmp_path, monkeypatch):
    (tmp_path / "nvml").mkdir()
    client, scene = own_client, Scene(tmp_path / "nvml", cards=2)
    for name, value in {**scene.variables, "CUDA_VISIBLE_DEVICES": "0"}.items():
        monkeypatch.setenv(name, value)
    run = HeldRun(client, tmp_path / "run")
    run.experiment()

    client.rerun(run.id, 1, wait=False)
    assert client.cancel_rerun(run.id, 1).executions == ()
    client.rerun(run.id, 1, wait=False)
    client.cards(run.id, add=[1])
    again = run.experiment(2)

    assert again.visible == card_uuid(1)
    assert sorted(each.gpus for each in client.machine().occupants) == sorted([[card_uuid(0)], [card_uuid(1)]])
    again.finish()
    eventually(lambda: client.last_rerun(run.id, 1).state == "ended")
    assert (client.node(run.id, 1).node.status, len(run.executions())) == ("running", 1)
