"""The agent proposer's contract."""

import json
import shlex
import sys

from support.engine import eventually, until_status
from support.projects import TRAIN, make_project, with_lr
from support.runs import Barrier, is_gone, statuses, stored_events

KEY = "sk-agent-0123456789abcdefghij"
PRELUDE = """\
import json, os, sys
from pathlib import Path
node, train = int(os.environ["AUTOSCI_NODE"]), Path("train.py")
def set_lr(lr):
    train.write_bytes(train.read_bytes().replace(b"LR = ", b"LR = %g # " % lr, 1))
"""


def start(client, folder, code, project=None, **settings):
    (folder / "agent.py").write_text(PRELUDE + code)
    command = shlex.join([sys.executable, str(folder / "agent.py")])
    settings["sandbox"] = {"write": [str(folder)]}
    return client.start(project or make_project(folder / "project"), agent_command=command, ahead=0, **settings).id


def test_what_an_agent_is_given_and_what_is_taken_from_it(client, tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", KEY)
    files = {"train.py": TRAIN, "labels.csv": "1,2\n", "data.txt": "x\n"}
    project = make_project(tmp_path / "project", files, settings='hidden = ["labels.csv"]\ngoal = "Tame the loss"')
    code = f"""
seen = dict(key=os.environ.get("ACME_API_KEY"), files=sorted(os.listdir()), train=train.read_text())
seen["brief"] = Path(os.environ["AUTOSCI_BRIEF"]).read_text()
Path({str(tmp_path)!r}, f"seen-{{node}}").write_text(json.dumps(seen))
set_lr([0.05, 0.2, 0.3][node - 1])
Path("agent-history.txt").write_text("litter")
print("thinking with", os.environ["ACME_API_KEY"])
print(f"\\x1b[1mIdea {{node}} for y[i]\\x1b[0m\\n")
print("tokens used: 12", file=sys.stderr)
"""
    run = start(client, tmp_path, code, project, experiments=3)
    report = client.wait(run)

    first, third = (json.loads((tmp_path / f"seen-{node}").read_text()) for node in (1, 3))
    assert (first["key"], first["files"]) == (KEY, ["autosci.toml", "data.txt", "train.py"])
    assert all(part in first["brief"] for part in ("Tame the loss", "val_loss", "train.py", "Your target"))
    assert (report.nodes[3].parent, third["train"]) == (1, client.files(run, 1).files["train.py"])
    assert "Idea 1" in third["brief"] and "Idea 2" in third["brief"]
    assert [node.hypothesis for node in report.nodes[1:]] == [f"Idea {node} for y[i]" for node in (1, 2, 3)]
    assert list(client.node(run, 1).source.files) == ["train.py"]
    assert (project / "train.py").read_text() == TRAIN
    folder = client.home.runs / run / "proposals"
    assert not [file for file in folder.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]
    assert not list(folder.glob("*/scratch"))


def test_an_agent_that_fails_or_oversteps_has_its_proposal_rejected(client, tmp_path):
    project = make_project(tmp_path / "project", {"train.py": TRAIN, "score.py": "SCALE = 1\n"})
    code = """
set_lr(0.2)
if node == 1:
    sys.exit("out of credit")
if node == 2:
    Path("score.py").write_text("SCALE = 0\\n")
if node == 3:
    Path("score.py").unlink()
"""
    run = start(client, tmp_path, code, project, experiments=1)
    report = client.wait(run)

    assert statuses(report) == ["trusted", "rejected", "rejected", "rejected", "trusted"]
    assert report.nodes[1].reason == "the agent ended with exit status 1: out of credit"
    assert all("score.py, which is protected" in node.reason for node in report.nodes[2:4])
    assert report.nodes[4].hypothesis == "(no hypothesis was given)"
    assert client.node(run, 1).log.endswith("log")


def test_an_agent_that_overruns_its_time_is_killed(client, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    run = start(client, tmp_path, barrier.code, agent_timeout=0.5)

    until_status(client, run, 1, "rejected")
    client.stop(run)

    assert "agent_timeout" in client.show(run).nodes[1].reason
    assert all(map(is_gone, barrier.arrivals))


def test_an_agent_may_try_a_command_that_rewrites_its_results_file(client, tmp_path):
    writes = 'open("scores.txt", "w").write(str(LR))\n'
    project = make_project(tmp_path / "project", {"train.py": TRAIN + writes, "scores.txt": "old"})
    run = start(client, tmp_path, "set_lr(0.2)\nos.system('python train.py')\n", project, experiments=1)

    assert statuses(client.wait(run)) == ["trusted", "trusted"]


def test_files_are_added_and_deleted_and_keep_their_line_ends(client, tmp_path):
    crlf = b"\xef\xbb\xbf" + with_lr(0.1).replace("\n", "\r\n").encode()
    project = make_project(tmp_path / "project", {"train.py": crlf, "lib/old.py": "A = 1\n"}, edit=["**/*.py"])
    code = """
assert train.read_bytes().startswith(b"\\xef\\xbb\\xbfimport math\\r\\n")
if node == 1:
    train.write_text(train.read_text(encoding="utf-8-sig").replace("0.1", "0.03"))
    Path("lib/old.py").unlink()
    Path("lib/new.py").write_text("B = 2\\n")
else:
    set_lr(node)
print(*os.listdir("lib"))
"""
    run = start(client, tmp_path, code, project, experiments=3)
    report = client.wait(run)

    assert [(node.parent, node.hypothesis) for node in report.nodes[2:]] == [(0, "old.py"), (1, "new.py")]
    assert sorted(client.files(run, 3).files) == ["lib/new.py", "train.py"]
    client.apply(run, 1)
    assert (project / "train.py").read_bytes() == crlf.replace(b"0.1", b"0.03")
    assert [file.name for file in (project / "lib").iterdir()] == ["new.py"]


def test_a_proposal_survives_being_stopped_and_started_again_at_any_moment(client, tmp_path):
    barrier, files = Barrier(tmp_path / "barrier"), {f"code/part{number}.py": "" for number in range(300)}
    project = make_project(tmp_path / "project", {"train.py": TRAIN, **files})
    run = start(client, tmp_path, barrier.code + "set_lr(0.2)\n", project, experiments=1)
    until_status(client, run, 1, "proposing")

    for _ in range(15):
        client.pause(run, now=True)
        client.resume(run)
    barrier.open()

    assert statuses(client.wait(run)) == ["trusted", "trusted"]
    assert all(map(is_gone, barrier.arrivals))
    assert not list((client.home.runs / run / "proposals").glob("*/scratch"))


def test_an_agent_at_work_is_stopped_by_a_veto_by_pausing_now_and_by_stop(client, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    run = start(client, tmp_path, barrier.code + "set_lr(0.2)\n", experiments=1)
    barrier.reached()

    client.veto(run, 1)
    second = barrier.reached(2)
    assert is_gone(barrier.arrivals[0])
    client.pause(run, now=True)
    eventually(lambda: is_gone(second))
    client.resume(run)
    third = barrier.reached(3)
    client.stop(run)
    assert is_gone(third)
    barrier.open()
    client.resume(run)

    assert statuses(client.wait(run)) == ["trusted", "vetoed", "trusted"]
    assert "node_rejected" not in [event.kind for event in stored_events(client, run)]
