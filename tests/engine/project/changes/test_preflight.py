import pytest

from autosci.engine.project.changes.preflight import Objection, Preflight
from autosci.engine.project.settings_file import load_settings
from autosci.engine.secrets import Secrets
from support.projects import make_project

PARENT = {
    "train.py": b"\xef\xbb\xbfLR = 0.1\r\nprint(LR)\r\n",
    "src/a.yaml": b"lr: !custom 0.1\n",
    "src/a.json": b'{"lr": 0.1}',
    "src/a.toml": b"lr = 0.1\n",
    "src/old.py": b"print 'caf\xe9'\r\n",
    "src/added/by_parent.py": b"",
}


@pytest.fixture(scope="module")
def preflight(tmp_path_factory):
    files = {path: content for path, content in PARENT.items() if "added" not in path}
    files |= {"score.py": "", "src/kernel.so": b"\0", "src/deleted_by_parent.py": "", "src/folder/a.txt": ""}
    base = make_project(tmp_path_factory.mktemp("base"), files, edit=["train.py", "src/**"])
    (base / "src/data").symlink_to(tmp_path_factory.mktemp("data"))
    settings = load_settings(base / "autosci.toml", {"hidden": ["src/labels.csv"]})
    return Preflight(settings, base, Secrets({"HF_TOKEN": "0123456789"}))


@pytest.mark.parametrize(
    "path",
    [
        *("score.py", "autosci.toml", "new.py", "/src/a.py", "src/../score.py", "src//a.py", "src/.git/config", ""),
        *("src/labels.csv", "src/data/a.py", "src/kernel.so", "src/folder", "src/a.json/b.py", "src/a\n.py"),
        pytest.param("src/" + "long/" * 1000 + "a.py", id="too long"),
    ],
)
def test_a_change_outside_the_editable_files_is_refused(preflight, path):
    with pytest.raises(Objection, match=r"is protected: only train\.py, src/\*\* may be edited"):
        preflight.check(PARENT, {"train.py": "LR = 1\n", path: "A = 1\n"})


@pytest.mark.parametrize(
    ("changes", "objection"),
    [
        ({}, "it changes nothing"),
        ({"train.py": "LR = 0.1\nprint(LR)\n", "src/absent.py": None}, "it changes nothing"),
        ({"train.py": "LR = 1e-1  # tuned\n\nprint( LR )\n"}, "nothing but comments or layout"),
        ({"src/a.yaml": "# tuned\nlr:   !custom 0.1\n"}, "nothing but comments or layout"),
        ({"src/a.json": '{\n  "lr": 0.1\n}\n', "src/a.toml": "lr=0.1 # tuned"}, "nothing but comments or layout"),
        ({"train.py": "LR = 0.1\nif LR\n"}, "syntax error in train.py: line 2: expected ':': if LR"),
        ({"train.py": "LR = 0.1\nreturn LR\n"}, "line 2: 'return' outside function"),
        ({"src/a.json": "{lr: 1}"}, "syntax error in src/a.json"),
        ({"src/a.yaml": "lr: [1"}, "syntax error in src/a.yaml"),
        ({"src/a.toml": "lr ="}, "syntax error in src/a.toml"),
        ({"train.py": "\0"}, "would be binary"),
        ({"train.py": "TOKEN = '0123456789'"}, "it writes the value of HF_TOKEN"),
        ({"src/old.py": "\n\n\n\n# →"}, r"cannot hold '\u2192'"),
        ({"src/b": "", "src/b/c.py": ""}, "src/b would be both a file and a folder"),
        ({"src/added": ""}, "src/added would be both a file and a folder"),
    ],
)
def test_an_invalid_change_is_refused_with_the_reason(preflight, changes, objection):
    with pytest.raises(Objection) as refusal:
        preflight.check(PARENT, changes)
    assert objection in str(refusal.value)


def test_a_valid_change_may_edit_add_and_delete_and_keeps_each_files_form(preflight):
    changes = {
        "train.py": "LR = 0.2\nprint(LR)\n",
        "src/old.py": "print 'thé'\n",  # we cannot parse its parent either
        "src/new/module.py": "A = 1\n",
        "src/deleted_by_parent.py": "B = 1\n",
        "src/a.json": None,
    }
    files = preflight.check(PARENT, changes).files
    assert files["train.py"] == b"\xef\xbb\xbfLR = 0.2\r\nprint(LR)\r\n"
    assert files["src/old.py"] == b"print 'th\xe9'\r\n"
    assert set(files) == {*PARENT, *changes} - {"src/a.json"}


def test_candidates_with_the_same_meaning_share_a_fingerprint(preflight):
    first, same, other = (
        preflight.check(PARENT, {"train.py": text}).fingerprint for text in ("LR = 0.2", "LR=.2 # again", "LR = 0.3")
    )
    assert first == same != other
