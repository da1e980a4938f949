"""Checkpoints come back to the try that follows, and artifacts stay for the nodes that matter."""

import random
from pathlib import Path

import pytest

from autosci.engine.project.globs import Globs
from autosci.engine.project.workspaces import harvest
from autosci.engine.project.workspaces.layers import Layers
from support.engine import eventually, kill_engine, until_status
from support.projects import make_project, with_lr
from support.runs import Barrier, outcomes, start_scripted

_SAVING = """\
import glob, os, pathlib, time
own = pathlib.Path(os.environ["AUTOSCI_CHECKPOINT"], "state")
found = sorted(glob.glob("outputs/*/ckpt/last.pt")) + [str(path) for path in [own] if path.exists()]
print("found", [pathlib.Path(path).read_text() for path in found])
"""
_FIRST_TRY = """\
if not found:
    time.sleep(0.3)
    print("val_loss: 0.5")
    folder = pathlib.Path(f"outputs/{time.time_ns()}/ckpt")
    folder.mkdir(parents=True)
    (folder / "step-3.pt").write_text("dated")
    (folder / "last.pt").symlink_to((folder / "step-3.pt").absolute())
    own.write_text("own")
"""


def _halt(client, run):
    client.pause(run, now=True)
    eventually(lambda: not client.snapshot(run).running)


def _log(client, run, execution):
    return (client.home.runs / run / "executions" / str(execution.id) / "log").read_text()


def _held(barrier):
    return "if not found:\n" + "".join(f"    {line}\n" for line in barrier.code.splitlines())


@pytest.mark.parametrize("place", ["copy", "overlay-on-scratch"])
def test_only_the_next_try_gets_a_checkpoint_and_counts_the_earlier_work(client, tmp_path, place):
    barrier = Barrier(tmp_path / "barrier")
    files = {"train.py": with_lr(0.1, _SAVING), "outputs/old/ckpt/last.pt": "the user's own"}
    files |= {f"lib/{n}.py": "" for n in range(50)} if place != "copy" else {}
    scratch = {} if place == "copy" else {"scratch": str(tmp_path / "scratch")}
    project = make_project(
        tmp_path / "project", files, settings='checkpoints = ["outputs/*/ckpt"]', tables='take = "best"'
    )
    steps = with_lr(0.5, _SAVING + _FIRST_TRY + _held(barrier)), with_lr(0.6, _SAVING)
    run = start_scripted(client, tmp_path, *steps, project=project, **scratch)
    barrier.reached()

    _halt(client, run) if place == "copy" else client.stop(run)
    client.resume(run)
    eventually(lambda: len(outcomes(client, run, 1)) == 2 and len(client.show(run).nodes) == 3)
    until_status(client, run, 2, "trusted")
    client.stop(run)

    first, second = client.node(run, 1).executions[:2]
    assert (first.outcome, second.outcome, second.resumed.execution) == ("cancelled", "ok", first.id)
    assert "found ['dated', 'own']" in _log(client, run, second)
    assert 0.25 < second.resumed.seconds <= first.seconds
    assert second.longest_stage == second.seconds > second.resumed.seconds
    assert second.metric == 0.5  # which only the first try printed
    for other in (client.node(run, 0).executions[0], client.node(run, 2).executions[0]):
        assert "found []" in _log(client, run, other)
    assert not [*tmp_path.rglob("checkpoints/*screen*"), *client.home.runs.glob(f"{run}/checkpoints/*screen*")]


def test_a_damaged_checkpoint_and_a_time_that_cannot_be_told_each_get_a_clean_try(own_client, tmp_path):
    client, barriers = own_client, [Barrier(tmp_path / name) for name in "abc"]
    damaged = _SAVING + "assert not found, 'half written'\n" + _FIRST_TRY + _held(barriers[0])
    slow = _SAVING + _FIRST_TRY.replace("0.3", "3") + _held(barriers[1])
    steps = with_lr(0.5, damaged), with_lr(0.6, slow), with_lr(0.7, _SAVING + _FIRST_TRY + _held(barriers[2]))
    project = make_project(tmp_path / "project", tables="[constraints]\nseconds = { min = 2.9 }")
    run = start_scripted(client, tmp_path, *steps, project=project)
    for barrier in barriers[:2]:
        barrier.reached()
        _halt(client, run)
        barrier.open()
        kill_engine(client)
        client.resume(run)
    barriers[2].reached()
    _halt(client, run)
    saved = client.home.runs / run / "checkpoints"
    eventually(lambda: [entry.name[:6] for entry in saved.iterdir()] == ["node-3"])
    client.veto(run, 3)

    eventually(lambda: not list(saved.iterdir()))
    assert outcomes(client, run, 1) == ["cancelled", "interrupted", "ok"]
    _, crashed, clean = client.node(run, 1).executions
    assert "its checkpoint may be damaged" in crashed.cause
    assert crashed.resumed
    assert not clean.resumed
    _, resumed, *rest = client.node(run, 2).executions
    # On a slow machine even the resumed part may take that long.
    assert "in one piece" in (resumed.cause or "") if rest else resumed.seconds - resumed.resumed.seconds > 2.9


_WEIGHTS = """
import os, pathlib
pathlib.Path("out").mkdir(exist_ok=True)
pathlib.Path("out/model.pt").write_text(f"LR {LR}")
os.symlink("model.pt", "out/best.pt")
os.symlink(os.path.abspath("../../../../../../outside.txt"), "out/stolen.pt")
os.symlink("/etc", "out/etc")
"""


def test_artifacts_stay_for_the_best_the_pinned_and_the_leaders(client, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project = make_project(
        tmp_path / "project",
        {"train.py": with_lr(0.1) + _WEIGHTS, "out/old.pt": "old"},
        settings='artifacts = ["out"]\nartifact_leaders = 1\ndeterministic = true',
    )
    steps = [with_lr(lr, barrier.code if lr == 0.5 else "") + _WEIGHTS for lr in (0.9, 0.5, 0.03, 0.05)]
    run = start_scripted(client, tmp_path, *steps, project=project, scratch=str(tmp_path / "scratch"))
    barrier.reached()
    client.pin(run, 1)
    barrier.open()

    report = client.wait(run)

    kept = {each.node: Path(each.folder) for each in report.artifacts}
    assert (report.best, report.pinned, sorted(kept)) == (3, None, [1, 3, 4])
    assert sorted(file.name for file in (kept[3] / "out").iterdir()) == ["best.pt", "model.pt"]
    assert [(kept[node] / "out/best.pt").read_text() for node in (1, 3, 4)] == ["LR 0.9", "LR 0.03", "LR 0.05"]
    assert [node for node in sorted(kept) if kept[node].is_relative_to(client.home.runs)] == [1, 3]
    assert [*(tmp_path / "scratch").glob("*/*/*/*")] == [kept[4]]


@pytest.mark.parametrize("seed", range(30))
def test_whatever_the_links_nothing_outside_is_taken_or_changed(tmp_path, seed):
    choose, workspace, outside = random.Random(seed).choice, tmp_path / "workspace", tmp_path / "outside"
    for folder in (workspace / "a/b", outside):
        folder.mkdir(parents=True)
    (outside / "f").write_text("outside")
    paths = [f"{folder}{name}" for folder in ("", "a/", "a/b/") for name in "fgh"]
    targets = [*(workspace / path for path in [*paths, "a", "a/b", "."]), outside, outside / "f", "../outside", "g"]
    for path in paths:
        (workspace / path).write_text(path) if choose([0, 1]) else (workspace / path).symlink_to(choose(targets))
    inside = {path: (workspace / path).read_text() for path in paths if (workspace / path).is_file()}
    wanted = Globs([choose(["a", "**", "a/b/*", "f", "*/f", "g/f"])])

    harvest.move(workspace, *harvest.written(tmp_path / "base", workspace, wanted, []), Layers(tmp_path / "kept", None))
    harvest.move_all(tmp_path / "kept", Layers(tmp_path / "next", None))

    assert (outside / "f").read_text() == "outside"
    for path, _ in harvest.entries_below(tmp_path / "next"):
        assert (tmp_path / "next" / path).resolve(strict=True).is_relative_to(tmp_path / "next")
    for path, text in inside.items():
        if wanted.match(path) and text != "outside":
            assert (tmp_path / "next" / path).read_text() == text
