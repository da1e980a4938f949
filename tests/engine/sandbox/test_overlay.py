"""An overlay must be read afterwards exactly as a full copy is."""

import os
import random
from pathlib import Path
from types import SimpleNamespace

import pytest

from autosci.engine.project.workspaces.hidden import add_hidden
from autosci.engine.project.workspaces.layers import Layers, work_folder
from autosci.engine.project.workspaces.outputs import MissingOutput, hand_over_outputs
from autosci.engine.project.workspaces.workspace import create_workspace, files_in, touched_files, written_files
from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.mechanisms import overlay_works
from autosci.engine.sandbox.overlay import Overlay
from autosci.engine.sandbox.process import Job, SupervisedProcess
from autosci.store.records import Sandbox
from support.engine import eventually, kill_engine
from support.projects import TRAIN, make_project, with_lr
from support.runs import Barrier, outcomes, start_scripted, statuses

FILES = ["train.py", "score.py", "out/old.json", "out/deep/old.json", "lib/a.py", "lib/sub/b.py", "notes.txt"]
PLACES = [*FILES, "out", "out/deep", "lib", "lib/sub", "out/new.json", "new", "out/linked"]
STEPS = [
    "echo new > {0}",
    "echo more >> {0}",
    "touch -d 2001-01-01 {0}",
    "chmod +x {0}",
    "rm -r {0}",
    "rm -r {0}; mkdir {0}",
    "rm -r {0}; echo file > {0}",
    "rm -r {0}; ln -s nowhere {0}",
    "mv {0} {1}",
    "cp -a {0} kept; rm -r {0}; mv kept {0}",
]
LIST = "find . -type f | sort | xargs -r grep -H ''; find . -type l | sort"
MANY = {f"lib/module_{number}.py": "" for number in range(50)}


@pytest.fixture(autouse=True)
def _needs_overlays(tmp_path):
    if not overlay_works(os.environ["PATH"], tmp_path, tmp_path):
        pytest.skip("there is no bubblewrap with overlays for this disk")


def run_in(state, workspace, command):
    work = work_folder(workspace)
    overlay = Overlay(state / "base", work, state / "veto") if work.exists() else None
    project, scratch = state.with_name("project"), workspace.with_name("scratch")
    confinement = Confinement("bubblewrap", Sandbox(), project, [], state, [], scratch, overlay=overlay)
    process = SupervisedProcess(workspace.with_name("job"))
    process.start(Job(command, workspace, {"PATH": os.environ["PATH"], "HOME": str(project)}, confinement=confinement))
    eventually(process.poll)
    return process.log.read_text()


@pytest.mark.parametrize("seed", range(12))
def test_random_changes_are_seen_alike_in_an_overlay_and_in_a_copy(tmp_path, seed):
    chance, state = random.Random(seed), tmp_path / "state"
    base = make_project(state / "base", {path: f"{path}\n" for path in FILES})
    (base / "out/linked").symlink_to("old.json")
    make_project(state / "hidden", {"out/answers/a": "answer\n"})
    (tmp_path / "project").mkdir()
    steps = [chance.choice(STEPS).format(*chance.sample(PLACES, 2)) for _ in range(5)]
    changes = {"train.py": b"changed\n", chance.choice(FILES[4:]): None, "added/module.py": b"added\n"}
    settings = SimpleNamespace(outputs=["out"], edit=["train.py"], hidden=["out/answers"], evaluate="score")
    before = {path: (base / path).read_bytes() for path in files_in(base)}

    def observe(overlay):
        made, scored = state / f"made-{overlay}/project", state / f"scored-{overlay}/project"
        create_workspace(base, made, changes, overlay)
        seen = run_in(state, made, f"exec 2> /dev/null; {'; '.join(steps)}; {LIST}")
        create_workspace(base, scored, {}, overlay)
        try:
            handed = hand_over_outputs(Layers.of(base, made), Layers.of(base, scored), settings, ["out/old.json"])
        except MissingOutput as error:
            handed = str(error)
        add_hidden(state / "hidden", Layers.of(base, scored))
        return seen, touched_files(base, made, changes), written_files(base, made), handed, run_in(state, scored, LIST)

    in_overlay = observe(True)
    assert in_overlay == observe(False), steps
    assert "./added/module.py:added" in in_overlay[0] and "./out/answers/a:answer" in in_overlay[-1]
    assert {path: (base / path).read_bytes() for path in files_in(base)} == before


def test_an_old_bubblewrap_has_no_overlays_and_the_trial_leaves_nothing(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: Unknown option --overlay-src' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    assert not overlay_works(str(tmp_path), tmp_path, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["bwrap"]


def test_a_large_project_is_scored_and_guarded_in_an_overlay_also_across_a_restart(own_client, tmp_path):
    client, barrier = own_client, Barrier(tmp_path / "barrier")
    fetch = (
        "import os\nif not os.path.exists('data/set'):\n"
        "    os.makedirs('data')\n    open('data/set', 'w')\n    print('downloaded')\n"
        "open(os.environ['AUTOSCI_PROJECT'] + '/lib/module_1.py')\n"
    )
    save = "open('loss.txt', 'w').write(str(loss))\n"
    files = {**MANY, "train.py": fetch + TRAIN + save, "score.py": "print('val_loss:', open('loss.txt').read())"}
    sealed = 'evaluate = "python score.py"\noutputs = ["loss.txt"]\ndeterministic = true'
    project = make_project(tmp_path / "project", files, settings=sealed)
    wrecks = with_lr(0.2, barrier.code + "import shutil\nshutil.rmtree('lib')\nos.mkdir('lib')\n") + save
    run = start_scripted(client, tmp_path, wrecks, with_lr(0.03, fetch) + save, project=project, timeout="1h")
    barrier.reached()
    [upper] = (client.home.runs / run).glob("workspaces/*/run/workspace/project")
    assert sorted(path.name for path in upper.iterdir()) == [".autosci-checkpoint", "train.py"]
    kill_engine(client)
    barrier.open()
    client.resume(run)
    report = client.wait(run)
    assert (statuses(report), report.nodes[2].metric) == (["trusted", "suspect", "trusted"], 1.0)
    assert len(client.node(run, 1).executions[0].touched) == len(MANY)
    assert "downloaded" not in Path(client.node(run, 2).log).read_text()


@pytest.mark.parametrize(("setting", "tries"), [("true", ["interrupted", "ok"]), ("false", ["ok"])])
def test_a_script_that_renames_a_folder_gets_a_copy_and_no_blame(client, tmp_path, setting, tries):
    files = {**MANY, "train.py": "import os\nos.rename('lib', 'moved')\n" + TRAIN}
    project = make_project(tmp_path, files, settings="deterministic = true", tables=f"[sandbox]\noverlay = {setting}")
    run = client.wait(client.start(project, experiments=0).id).id
    assert outcomes(client, run, 0) == tries
