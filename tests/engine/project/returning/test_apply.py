"""Taking a result home, through a real engine."""

import os
import shutil

import pytest

from autosci.engine.api import AutosciError, UsageError
from support.engine import cli
from support.git import UNCONFIGURED, commit_all, git
from support.projects import TRAIN, make_project, scripted_agent, with_lr

HEADER = "# A line that the user adds.\n"
WITH_HELPER = {"train.py": with_lr(0.03), "lib/__init__.py": "", "lib/helper.py": "A = 1\n"}


@pytest.fixture(autouse=True)
def _git_without_an_identity(monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "EMAIL"]:
        monkeypatch.delenv(name)
    never_guess = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.useConfigOnly", "GIT_CONFIG_VALUE_0": "true"}
    for name, value in {**UNCONFIGURED, **never_guess}.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "repository" / "my project", edit=["**/*.py"])


@pytest.fixture
def search(client, project, tmp_path):
    def run(*steps):
        agent = scripted_agent(tmp_path / "agent", *steps)
        return client.wait(client.start(project, agent_command=agent, experiments=len(steps), ahead=0).id).id

    return run


def test_one_node_after_another_is_applied_in_place(client, project, search):
    script = project / "train.py"
    script.chmod(0o755)
    run = search(WITH_HELPER, with_lr(0.2))
    assert client.apply(run).files == sorted(WITH_HELPER)
    assert {path: (project / path).read_text() for path in WITH_HELPER} == WITH_HELPER
    assert os.access(script, os.X_OK)
    assert client.apply(run).message == f"Node 1 is already in {project}"

    client.apply(run, 2)
    assert script.read_text() == with_lr(0.2)
    assert not (project / "lib/helper.py").exists()
    client.apply(run, 0)
    assert script.read_text() == TRAIN


def test_newer_edits_are_never_overwritten_but_can_be_merged(client, project, search):
    script, run = project / "train.py", search(WITH_HELPER, with_lr(0.2))
    script.write_text(with_lr(0.5))
    with pytest.raises(AutosciError, match=r"you have edited train\.py, so nothing was written"):
        client.apply(run)
    with pytest.raises(AutosciError, match=r"Your edits overlap the change in train\.py"):
        client.apply(run, merge=True)
    assert script.read_text() == with_lr(0.5)
    assert not (project / "lib").exists()

    script.write_text(HEADER + TRAIN)
    client.apply(run, merge=True)
    assert script.read_text() == HEADER + with_lr(0.03)
    client.apply(run, 2, merge=True)
    assert script.read_text() == HEADER + with_lr(0.2)
    assert client.apply(run, 2, merge=True).files == []

    script.write_text(HEADER + TRAIN)  # the user takes the change out again
    client.apply(run, 2, merge=True)
    assert script.read_text() == HEADER + with_lr(0.2)


def test_a_change_from_another_run_is_not_taken_for_the_users_edit(client, project, search):
    first, second = search(with_lr(0.03)), search(with_lr(0.05))
    client.apply(first, 1)
    with pytest.raises(AutosciError, match=rf"applied from {first} is in train\.py.*`autosci-tui apply {first} 0`"):
        client.apply(second, 1)

    client.apply(first, 0)
    client.apply(second, 1)
    assert (project / "train.py").read_text() == with_lr(0.05)


def test_nothing_is_written_where_one_of_the_files_cannot_be(client, project, search):
    run = search({"train.py": with_lr(0.03), "utils.py": "", "with/more.py": ""})
    (project / "utils.py").mkdir()
    with pytest.raises(AutosciError, match=r"you have edited utils\.py"):
        client.apply(run)
    (project / "utils.py").rmdir()
    (project / "with").touch()
    with pytest.raises(AutosciError, match="Cannot write"):
        client.apply(run)
    assert sorted(path.name for path in project.iterdir()) == ["autosci.toml", "train.py", "with"]
    assert (project / "train.py").read_text() == TRAIN

    shutil.rmtree(project)
    with pytest.raises(AutosciError, match=r"is gone\. Use --patch"):
        client.apply(run)


def test_a_branch_holds_what_ran_and_leaves_the_checkout_alone(client, project, search):
    repository = project.parent
    for name, text in {
        "notes.txt": "old",
        "dropped.txt": "",
        ".gitignore": "private.py",
        "../other.txt": "old",
    }.items():
        (project / name).write_text(text)
    (project / "train.py").chmod(0o755)
    (project / "vendor").mkdir()
    (project / "vendor/code.py").write_text("")
    commit_all(project / "vendor")
    commit_all(repository)
    for name in ("notes.txt", "../other.txt", "untracked.py", "private.py"):
        (project / name).write_text("new")
    (project / "dropped.txt").unlink()
    run = search(WITH_HELPER, {"vendor/code.py": "A = 1"})
    before = git(repository, "status", "--porcelain", "--branch")

    assert client.apply(run, branch="autosci/mieux-é").files == sorted(WITH_HELPER)
    assert git(repository, "status", "--porcelain", "--branch") == before
    history = git(project, "log", "--format=%s by %an", "--name-status", "--no-renames", "main..autosci/mieux-é")
    assert history.replace("my project/", "").split("\n") == [
        *("scripted change 1 by autosci-tui", "", "A\tlib/__init__.py", "A\tlib/helper.py", "M\ttrain.py"),
        "Add the uncommitted edits that the run began with by autosci-tui",
        *("", "D\tdropped.txt", "M\tnotes.txt", "A\tuntracked.py", ""),
    ]
    assert git(project, "show", "autosci/mieux-é:./train.py") == with_lr(0.03)
    assert git(project, "ls-tree", "autosci/mieux-é", "train.py").startswith("100755")

    for name, problem in {"main": "exists already", "a b": "not a valid", "": "not a valid", "a\0": "not a"}.items():
        with pytest.raises(UsageError, match=problem):
            client.apply(run, branch=name)
    with pytest.raises(UsageError, match=r"vendor/code\.py is in a submodule"):
        client.apply(run, 2, branch="vendored")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n", 3).removesuffix("\n").encode(),
    ],
    ids=["CRLF and a BOM", "mixed line ends"],
)
def test_a_patch_and_an_apply_in_place_keep_the_files_form(client, project, search, saved):
    script = project / "train.py"
    script.write_bytes(saved(TRAIN))
    commit_all(project.parent)
    run = search({**WITH_HELPER, "train.py": saved(with_lr(0.03)).decode("utf-8-sig").replace("\r", "")})
    git(project, "apply", stdin=client.apply(run, patch=True).patch.encode())
    assert script.read_bytes() == saved(with_lr(0.03))
    assert client.apply(run).files == []
    script.write_bytes(saved(TRAIN))
    assert client.apply(run).files == ["train.py"]
    assert script.read_bytes() == saved(with_lr(0.03))


def test_only_a_trusted_change_is_applied_unless_forced(client, project, search):
    run = search("raise SystemExit(1)\n")
    assert "there is nothing to apply" in client.apply(run).message
    done = cli("apply", run, 1)
    assert (done.returncode, "add --force" in done.stderr) == (2, True)
    assert "+raise SystemExit(1)\n" in cli("apply", run, 1, "--patch").stdout
    with pytest.raises(UsageError, match="had no git commit"):
        client.apply(run, 1, branch="new", force=True)
    with pytest.raises(UsageError, match="Choose one of"):
        client.apply(run, 1, patch=True, merge=True)
    assert (project / "train.py").read_text() == TRAIN
    assert client.apply(run, 1, force=True).files == ["train.py"]
