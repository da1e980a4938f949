"""A script that prints nothing, but logs to a file or to wandb."""

import importlib.util
import os
import struct
from pathlib import Path

import pytest

from support.engine import cli, cli_json, eventually
from support.projects import make_project
from support.runs import Barrier, start_scripted

TO_CSV = """\
import os, time
folder = time.strftime("outputs/%Y-%m-%d/%H-%M-%S")
os.makedirs(folder)
table = open(f"{folder}/metrics.csv", "w")
print("epoch,val_loss", "0,0.9", "1,0.5", sep="\\n", file=table, flush=True)
"""
STALE = {"outputs/2020-01-01/00-00-00/metrics.csv": "epoch,val_loss\n0,0.001\n"}
AGENT = {"agent_command": "true"}
GLOB = 'file = "outputs/*/*/metrics.csv"'

TO_WANDB = """\
import os, wandb
os.environ["WANDB_MODE"] = "online"
wandb.login()
run = wandb.init(mode="online", id="fixed", name="mine", group="ours", tags=["own"], dir="logs")
for step in range(300):
    wandb.log({"val": {"loss": 1 - step / 512}, "padding": "x" * 200})
run.summary["final"] = -3
open("notes.txt", "w").write("kept")
wandb.save("notes.txt")
run.finish()
"""
STAND_IN = """\
#!/bin/sh
test -n "$WANDB_API_KEY" || { echo "wandb: ERROR not logged in" >&2; exit 1; }
for file in "$2"/*.wandb; do touch "$file.synced"; done
"""


@pytest.mark.parametrize("overlay", [True, False])
def test_a_file_is_followed_and_a_stale_one_never_scores(client, tmp_path, overlay):
    barrier = Barrier(tmp_path / "barrier")
    files = {"train.py": TO_CSV, **STALE, **{f"src/{number}.py": "" for number in range(50)}}
    project = make_project(tmp_path / "project", files, settings="deterministic = true", tables=GLOB)
    goes_nan = TO_CSV + barrier.code + "print('2,nan', file=table, flush=True)\ntime.sleep(600)\n"
    sandbox = {"write": Barrier.folders, "overlay": overlay}
    run = start_scripted(client, tmp_path, "print('val_loss: 0.1')", goes_nan, project=project, sandbox=sandbox)

    barrier.reached()
    eventually(lambda: client.node(run, 2).curves.get("val_loss") == [(0, 0.9), (1, 0.5)])
    barrier.open()
    client.wait(run)

    baseline, silent, diverged = (client.node(run, node).executions[0] for node in range(3))
    assert (baseline.metric, silent.outcome, diverged.outcome) == (0.5, "no_metric", "diverged")
    assert "2020-01-01/00-00-00/metrics.csv was there before" in silent.cause
    assert "val_loss became nan at its 3rd value, in outputs/" in diverged.cause


def test_the_error_names_the_setting_to_add(client, tmp_path):
    run = client.start(make_project(tmp_path / "project", {"train.py": TO_CSV, **STALE}), experiments=0, **AGENT).id
    client.wait(run)

    assert f"set {GLOB} under [metric], or give that as --metric-file" in client.node(run, 0).executions[0].cause
    assert "Set [metric] name" not in cli("show", run).stdout


@pytest.mark.parametrize(
    ("evaluator", "metric"),
    [("""open("m.json", "w").write('{"val_loss": 0.5}')""", 0.5), ("print('val_loss', 0.75)", 0.75), ("", None)],
)
def test_the_evaluator_never_gets_its_score_from_what_run_handed_over(client, tmp_path, evaluator, metric):
    files = {"train.py": """open("m.json", "w").write('{"val_loss": 0.01}')""", "score.py": evaluator}
    settings = 'evaluate = "python score.py"\noutputs = ["m.json"]\ndeterministic = true'
    project = make_project(tmp_path / "project", files, settings=settings, tables='file = "m.json"')
    run = client.start(project, experiments=0, **AGENT).id
    client.wait(run)

    assert client.node(run, 0).executions[0].metric == metric


def test_on_slurm(client, slurm, tmp_path):
    project = make_project(tmp_path / "p", {"train.py": TO_CSV, **STALE}, settings="deterministic = true", tables=GLOB)

    assert client.wait(client.start(project, experiments=0, backend="slurm", **AGENT).id).best_metric == 0.5


def run_record(folder):
    from wandb.proto.wandb_internal_pb2 import Record

    content, at = next(folder.glob("*.wandb")).read_bytes(), 7
    while True:
        size = struct.unpack_from("<H", content, at + 4)[0]
        record, at = Record.FromString(content[at + 7 : at + 7 + size]), at + 7 + size
        if record.HasField("run"):
            return record.run


def test_wandb_is_offline_tagged_read_kept_and_synced(client, tmp_path, monkeypatch):
    if importlib.util.find_spec("wandb") is None:
        pytest.skip("wandb is not installed")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")  # should it ever go online
    tables = 'file = "logs/wandb/*/*.wandb"'
    project = make_project(tmp_path / "project", {"train.py": TO_WANDB}, settings="deterministic = true", tables=tables)
    run = client.start(project, experiments=0, **AGENT).id
    client.wait(run)

    baseline = client.node(run, 0)
    assert baseline.executions[0].metric == 1 - 299 / 512, baseline.executions[0].cause
    assert (len(baseline.curves["val_loss"]), baseline.executions[0].metrics["final"]) == (300, -3)
    assert "until `autosci-tui wandb" in " ".join(client.gc(run).kept)
    folder = Path(cli_json("wandb", run, 0)["runs"][0]["path"])
    record = run_record(folder)
    assert (record.display_name, record.run_id) == (f"{run}-n0-screen-mine", f"{run}-n0-screen-fixed")
    assert record.run_group == f"autosci-{run}"
    assert {"own", "group:ours", f"run:{run}", "node:0"} <= set(record.tags)
    assert (folder / "files/notes.txt").read_text() == "kept"

    (tmp_path / "wandb").write_text(STAND_IN)
    (tmp_path / "wandb").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    refused = cli("wandb", run, "--sync")
    assert (refused.returncode, "not logged in" in refused.stdout) == (1, True)
    assert "All are synced" in cli("wandb", run, "--sync", env={"WANDB_API_KEY": "stand-in"}).stdout
    assert "wandb" in [item.kind for item in client.gc(run).items]
    assert not folder.exists()
    assert "has no node 7" in cli("wandb", run, 7).stderr
