import os

import pytest

from autosci.engine.errors import UsageError
from autosci.engine.project.settings_file import load_settings
from autosci.engine.project.workspaces.base_copy import copy_project
from autosci.engine.project.workspaces.workspace import create_workspace, files_in, touched_files, written_files
from support.projects import make_project


def make_files(folder, sizes):
    for path, size in sizes.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (folder / path).open("wb") as file:
            file.truncate(size)


def many(folder):
    return {f"{folder}/{number}.png": 0 for number in range(501)}


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project")


def copy(project, tracked=(), **settings):
    base = project.parent / "base"
    loaded = load_settings(project / "autosci.toml", settings)
    result = copy_project(project, base, loaded, tracked, project / "state")
    return result, set(files_in(base)) - {"autosci.toml", "train.py"}


def test_code_and_weights_are_copied_data_is_linked_and_old_output_is_left_out(project):
    small = {"src/net.py": 9, "data/small.csv": 9, "logs/old.txt": 9, "model.pt": 9_000_000}
    large = {"corpus.bin": 9_000_000, "out/old.bin": 9_000_000, **many("images"), **many("wandb")}
    make_files(project, {**small, **large, "env/pyvenv.cfg": 0, ".env": 9, ".git/HEAD": 9, "state/store": 9})
    os.mkfifo(project / "pipe")
    result, copied = copy(project)
    assert copied == set(small)
    assert result.linked == [".env", "corpus.bin", "env", "images"]
    assert result.left_out == ["out/old.bin", "wandb"]
    assert list((project.parent / "base/wandb").iterdir()) == []


def test_a_tracked_folder_is_copied_unless_git_holds_only_its_place(project):
    make_files(project, {**many("assets"), **many("data"), "data/README.md": 1, "data/.gitkeep": 0})
    result, copied = copy(project, tracked=[*many("assets"), "data/README.md", "data/.gitkeep"])
    assert (copied, result.linked) == (set(many("assets")), ["data"])


def test_data_that_lies_beside_the_code_is_copied_only_up_to_a_bound(project):
    make_files(project, {**{f"shard{number:02}.npy": 7_000_000 for number in range(30)}, "utils.py": 50_000})
    result, copied = copy(project)
    assert (len(copied), len(result.linked)) == (11, 20)
    assert "utils.py" in copied


def test_include_links_an_input_that_looks_like_output(project):
    make_files(project, {"out/teacher.bin": 9_000_000, "out/old.bin": 9_000_000, **many("runs")})
    result, _ = copy(project, include=["out/teacher.bin", "runs/"])
    assert (result.linked, result.left_out) == (["out/teacher.bin", "runs"], ["out/old.bin"])


def test_hidden_and_excluded_files_are_absent_even_from_a_bulky_folder(project):
    make_files(project, {**many("data/images"), "data/labels.csv": 9, "notes/a.md": 9, "a.bak": 9})
    (project / "alias.csv").symlink_to(project / "data/labels.csv")
    result, copied = copy(project, hidden=["data/labels.csv"], exclude=["notes/", "*.bak"])
    assert (copied, result.linked) == (set(), ["data/images"])
    assert not (project.parent / "base/alias.csv").exists()


def test_a_link_within_the_project_stays_within_the_copy(project, tmp_path):
    (tmp_path / "datasets").mkdir()
    (project / "alias.py").symlink_to(project / "train.py")
    (project / "data").symlink_to("../datasets")
    copy(project)
    assert (tmp_path / "base/alias.py").resolve() == tmp_path / "base/train.py"
    assert (tmp_path / "base/data").resolve() == tmp_path / "datasets"


@pytest.mark.parametrize(
    ("edit", "editable"),
    [
        (["./train.py"], ["train.py"]),
        (["*.py", "new/*.py"], ["train.py"]),
        (["**/*.py", "!old/**"], ["src/a[1].py", "src/deep/b.py", "train.py"]),
        (["src"], ["src/a[1].py", "src/deep/b.py"]),
        (["src/a[1].py"], ["src/a[1].py"]),
    ],
)
def test_edit_globs(project, edit, editable):
    make_files(project, {"old/train.py": 0, "src/a[1].py": 0, "src/deep/b.py": 0, "src/binary.so": 9})
    assert sorted(copy(project, edit=edit)[0].editable) == editable


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("../train.py", "leaves the project"),
        ("src\\net.py", 'Did you mean "src/net.py"?'),
        ("*.cu", "matches no file"),
        ("binary.so", "is not a readable text file"),
        ("alias/net.py", "is reached through a link"),
        ("labels.csv", "is also listed in hidden or exclude"),
    ],
)
def test_an_edit_glob_that_gives_nothing_to_edit_says_why(project, pattern, message):
    make_files(project, {"src/net.py": 0, "binary.so": 9, "labels.csv": 0})
    (project / "alias").symlink_to("src")
    with pytest.raises(UsageError) as refusal:
        copy(project, edit=[pattern], hidden=["labels.csv"])
    assert message in str(refusal.value)


def test_a_workspace_has_the_nodes_files_and_shows_what_a_command_did_to_the_others(tmp_path):
    base, workspace = tmp_path / "base", tmp_path / "workspace"
    make_files(base, dict.fromkeys(["run.sh", "dropped.py", "changed", "removed", "same", "untouched"], 1))
    (base / "run.sh").chmod(0o555)
    os.utime(base / "same", (0, 0))
    changes = {"run.sh": b"echo", "dropped.py": None, "new/module.py": b""}
    create_workspace(base, workspace, changes)
    assert set(files_in(workspace)) == set(files_in(base)) - {"dropped.py"} | {"new/module.py"}
    assert os.access(workspace / "run.sh", os.X_OK)

    (workspace / "changed").write_bytes(b"other")
    (workspace / "removed").unlink()
    (workspace / "same").write_bytes(b"\0")
    assert touched_files(base, workspace, changes) == ["changed", "removed"]
    assert "same" in written_files(base, workspace)
    assert (base / "changed").read_bytes() == (base / "run.sh").read_bytes() == b"\0"


def test_other_data_in_the_place_of_a_link_counts_as_a_change(tmp_path):
    base, workspace = tmp_path / "base", tmp_path / "workspace"
    for folder in (base, tmp_path / "data"):
        folder.mkdir()
    for name in ("data", "left alone"):
        (base / name).symlink_to(tmp_path / "data")
    create_workspace(base, workspace, {})

    (workspace / "data").unlink()
    (workspace / "data").mkdir()

    assert touched_files(base, workspace, {}) == ["data"]
