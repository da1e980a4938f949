"""What a user does with a run that has ended: more budget, another run from it, a rerun, and its files."""

import random
import venv
from pathlib import Path

import pytest

from autosci.engine.api import AutosciError, UsageError
from autosci.engine.cycle.steer.more_budget import spelt_out
from autosci.engine.project.returning.versions import nearest
from autosci.store.records import Run, Settings
from support.cockpit import cockpit
from support.engine import cli, cli_json, eventually, kill_engine
from support.git import commit_all, git
from support.projects import make_project, scripted_agent, with_lr
from support.runs import Barrier, is_gone, start_scripted

_WEIGHTS = "\nopen('model.pt', 'w').write(f'LR {LR}')\n"
_EXACT = 'deterministic = true\nartifacts = ["*.pt"]'
_SEALED = """
evaluate = "python score.py labels.txt"
holdout = "python score.py labels.txt"
outputs = ["model.pt"]
hidden = ["labels.txt"]
"""
_SCORE = """\
import sys
print("val_loss:", abs(float(open("model.pt").read()[3:]) - float(open(sys.argv[1]).read())))
"""


def _search_of(report):
    nodes = [node.but(reruns=()) for node in report.nodes]
    return report.state, report.best, report.gain, report.noise, report.executions, report.spend, nodes


def test_a_finished_run_gets_more_budget_a_rerun_a_checkout_and_a_cleanup(client, tmp_path):
    files = {"train.py": with_lr(0.1) + _WEIGHTS, "score.py": _SCORE, "labels.txt": "0.03000000"}
    project = make_project(tmp_path / "project", files, settings=_EXACT + _SEALED)
    steps = [with_lr(lr) + _WEIGHTS for lr in (0.05, 0.03)]
    run = start_scripted(client, tmp_path, *steps, project=project, experiments=1)
    assert client.wait(run).holdout.node == 1
    assert f"resume {run} --experiments +20" in cli("resume", run).stderr
    with pytest.raises(UsageError, match="budget of 1 experiment reached"):
        client.resume(run, time="+4h")
    assert client.find(run).settings.budget.time is None

    assert cli_json("resume", run, "--experiments", "+1", "--holdout-again")["settings"]["budget"]["experiments"] == 2
    before = client.wait(run)
    assert (before.best, before.holdout.node, before.holdout.looks) == (2, 2, 2)

    done = cli("rerun", run, 1)
    assert done.returncode == 0
    assert "it matches exactly: val_loss 0.02" in done.stdout
    assert "--- evaluate: python score.py" in done.stdout
    assert _search_of(client.show(run)) == _search_of(before)
    weights = client.last_rerun(run, 1).artifacts.path
    assert Path(weights).read_text() == "LR 0.05"
    assert weights in client.report(run).text.replace("\\", "")
    assert weights in cli("show", run, 1).stdout

    into = tmp_path / "a folder"
    assert client.checkout(run, 1, into).whole
    assert sorted(file.name for file in into.iterdir()) == ["autosci.toml", "score.py", "train.py"]
    with pytest.raises(UsageError, match=r"Nothing was written.*train.py"):
        client.checkout(run, 2, into, hidden=True)
    assert ((into / "train.py").read_text(), (into / "labels.txt").exists()) == (steps[0], False)
    client.checkout(run, 2, into, hidden=True, overwrite=True)
    assert ((into / "train.py").read_text(), (into / "labels.txt").exists()) == (steps[1], True)
    imported = client.import_run(client.export_run(run, tmp_path).path).run
    assert (imported.artifacts, client.node(imported.id, 1).node.reruns[0].log) == ([], None)
    assert not client.checkout(imported.id, 1, tmp_path / "imported").whole
    assert [file.read_text() for file in (tmp_path / "imported").iterdir()] == [steps[0]]

    client.keep(run, 0)
    assert [Path(i.path).name[:6] for i in client.gc(run, dry_run=True).items if i.kind == "artifacts"] == ["node-1"]
    client.gc(run, older_than=0)
    left = client.find(run).artifacts
    assert {each.node: Path(each.path).read_text() for each in left} == {0: "LR 0.1", 2: "LR 0.03"}
    assert not Path(weights).exists()
    client.keep(run, 0, keep=False)
    assert [Path(each.path).exists() for each in left] == [False, True]
    assert "of artifacts, of node 2 (best)" in cli("delete", run).stderr
    for refused in (client.rerun, client.start_from):
        with pytest.raises(UsageError, match="no longer has its copy"):
            refused(run, 2)


def test_a_run_from_a_node_applies_to_a_checkout_with_or_without_that_node(client, tmp_path):
    files = {"train.py": with_lr(0.1), "notes.py": "A = 1\n\n\n\nB = 1\n"}
    project = make_project(tmp_path / "project", files, edit=["*.py"], settings="deterministic = true")
    commit_all(project)
    first = {"train.py": with_lr(0.05), "notes.py": "A = 2\n\n\n\nB = 1\n", "extra.py": "C = 1\n"}
    old = client.wait(start_scripted(client, tmp_path, first, project=project)).id
    agent = scripted_agent(tmp_path / "second", with_lr(0.03))

    new = cli_json("run", "--from", f"{old}:1", "--agent-command", agent, "--headless")

    assert (new["started_from"]["run"], new["started_from"]["node"], new["best"]) == (old, 1, 1)
    assert new["baseline_metric"] == client.find(old).best_metric
    assert f"Its baseline is node 1 of {old}" in cli("show", new["id"]).stdout
    wanted, new = {**first, "train.py": with_lr(0.03)}, new["id"]
    assert client.apply(new, patch=True).files == ["extra.py", "notes.py", "train.py"]
    client.apply(old)
    client.delete(old)
    assert client.apply(new, patch=True).files == ["train.py"]
    (project / "notes.py").write_text("A = 2\n\n\n\nB = 5\n")
    assert client.apply(new).files == ["train.py"]
    assert (project / "notes.py").read_text() == "A = 2\n\n\n\nB = 5\n"

    git(project, "checkout", ".")
    (project / "extra.py").unlink()
    (project / "notes.py").write_text("A = 1\n\n\n\nB = 5\n")
    with pytest.raises(AutosciError, match=r"you have edited notes.py"):
        client.apply(new)
    client.apply(new, merge=True)
    assert {path: (project / path).read_text() for path in wanted} == {**wanted, "notes.py": "A = 2\n\n\n\nB = 5\n"}
    assert sorted(client.apply(new, branch="both").files) == sorted(wanted)
    assert git(project, "show", "both:notes.py").startswith("A = 2")


def test_a_rerun_beside_a_live_run_survives_the_engine_and_can_be_cancelled(own_client, tmp_path):
    client, search, again = own_client, Barrier(tmp_path / "search"), Barrier(tmp_path / "again")
    held = "import os\nif os.environ['AUTOSCI_SEED'] in ('7', '8'):\n" + "".join(
        f"    {line}\n" for line in again.code.splitlines()
    )
    script = held + with_lr(0.1) + "print('val_loss:', 5 if os.environ['AUTOSCI_SEED'] == '7' else loss)" + _WEIGHTS
    project = make_project(tmp_path / "project", {"train.py": script}, settings="deterministic = true")
    run = start_scripted(client, tmp_path, with_lr(0.5, search.code), project=project, scratch=str(tmp_path / "fast"))
    search.reached()

    client.rerun(run, 0, seed=8, wait=False)
    process = again.reached()
    with pytest.raises(UsageError, match="unfinished rerun"):
        client.rerun(run, 0, seed=7)
    assert client.cancel_rerun(run, 0).state == "cancelled"
    assert is_gone(process)

    client.rerun(run, 0, seed=7, artifacts=["model.pt"], wait=False)
    again.reached(2)
    search.open()
    assert client.wait(run).state == "finished"
    kill_engine(client)
    assert client.last_rerun(run, 0).state == "interrupted"
    with pytest.raises(UsageError, match="unfinished rerun"):
        client.delete(run)
    again.open()
    report = cli_json("rerun", run, 0, status=1)

    assert (report["id"], report["seed"], report["match"], len(again.arrivals)) == (2, 7, "differs", 2)
    assert Path(report["artifacts"]["folder"]).is_relative_to(client.home.runs)
    assert not [file for file in (tmp_path / "fast").rglob("*") if file.is_file()]
    assert client.find(run).rerunning == []


def test_a_rerun_names_the_packages_and_the_data_that_have_changed(client, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    project = make_project(tmp_path / "project", {"train.py": with_lr(0.1)})
    (project / "corpus.bin").write_bytes(bytes(9_000_000))
    run = client.wait(client.start(project, run=f"{tmp_path}/env/bin/python train.py", experiments=0).id).id
    assert client.rerun(run, 0).differences == []

    [site] = (tmp_path / "env/lib").glob("*/site-packages")
    (site / "fresh-2.0.dist-info").mkdir()
    (site / "fresh-2.0.dist-info/METADATA").write_text("Name: fresh\nVersion: 2.0\n")
    (project / "corpus.bin").unlink()
    packages, data = client.rerun(run, 0).differences
    assert "fresh 2.0" in packages
    assert data.startswith("corpus.bin, which is linked")


async def test_each_has_a_key(client, tmp_path):
    project = make_project(tmp_path / "project", {"train.py": with_lr(0.1) + _WEIGHTS}, settings=_EXACT)
    run = start_scripted(client, tmp_path, with_lr(0.5) + _WEIGHTS, project=project, experiments=0)
    client.wait(run)
    async with cockpit(client, run) as user:
        await user.press("r")
        await user.sees("Run node 0 again")
        await user.submit()
        await user.sees("Reruns", "it matches exactly")
        await user.press("w")
        await user.sees("[kept]")
        await user.press("C")
        await user.sees("into a folder")
        await user.submit()
        await user.is_told("Node 0 of")
        assert (tmp_path / f"project-{run}-node-0" / "train.py").is_file()
        await user.press("M")
        await user.sees("More budget")
        await user.submit("1")
        await user.until(lambda: client.find(run).experiments == 1 and client.find(run).ended)
        await user.go_to(1)
        await user.press("D")
        await user.sees("A new run from node 1")
        await user.submit("sequel")
        await user.sees("sequel (")
    assert eventually(lambda: client.find("sequel")).started_from.node == 1


def _run(**budget):
    table = {"run": "x", "edit": "x", "metric": {"name": "m", "direction": "minimize"}, "budget": budget}
    return Run(id="r1", name="r", project="/p", state="finished", settings=Settings.model_validate(table), seconds=100)


def test_an_increase_counts_from_the_limit_or_from_what_was_used():
    more = {"experiments": "+20", "time": "+1h", "usd": "+0.1", "disk": "+1GB", "workers": 2}
    raised = spelt_out(_run(experiments=5, usd=0.2, disk="1GB"), more)
    assert raised == {"experiments": 25, "time": 3700, "usd": 0.3, "disk": 2 << 30, "workers": 2}
    for key, text in [("experiments", "+1.5"), ("experiments", "+-3"), ("usd", "+nan"), ("until", "+9:30")]:
        with pytest.raises(UsageError, match="is not an increase"):
            spelt_out(_run(), {key: text})


@pytest.mark.parametrize("seed", range(20))
def test_an_edit_elsewhere_in_a_file_does_not_hide_its_version(tmp_path, seed):
    chance = random.Random(seed)
    versions = [[f"K{n} = {chance.randrange(3) if n < 4 else 0}" for n in range(8)] for _ in range(4)]
    own = chance.choice(versions)
    (tmp_path / "f").write_text("\n".join([*own[:5], "mine", *own[5 + chance.randrange(3) :]]))
    assert nearest(tmp_path, [{"f": "\n".join(lines).encode()} for lines in versions]) == {"f": "\n".join(own).encode()}
