from hypothesis import example, given, settings
from hypothesis import strategies as st

from autosci.engine.project.changes.diffs import patch, readable_diff
from autosci.engine.project.workspaces.workspace import files_in
from support.git import git

pieces = st.sampled_from([b"a", b"-- b", b"\n", b"\n", b"\r\n", b"\r", b"\xef\xbb\xbf", b"\xe9", b"\\", b" "])
paths = st.sampled_from(["train.py", "src/modèle neuf.py", "a'b.py"])
versions = st.dictionaries(paths, st.lists(pieces, max_size=12).map(b"".join))


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(old=versions, new=versions)
@example(old={"emptied": b"a\n", "removed": b"", "filled": b""}, new={"emptied": b"", "added": b"", "filled": b"a"})
def test_git_apply_turns_the_old_files_into_the_new(tmp_path_factory, old, new):
    folder = tmp_path_factory.mktemp("patched")
    for path, content in old.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes(content)
    if text := patch(old, new):
        git(folder, "apply", stdin=text)
    beyond_a_plain_diff = {path: b"" for path, content in old.items() if not content}
    assert {path: (folder / path).read_bytes() for path in files_in(folder)} == beyond_a_plain_diff | new


def test_a_readable_diff_has_no_bom_or_carriage_return_and_shows_an_empty_new_file():
    old, new = {"a.py": b"\xef\xbb\xbfA = 1\r\n"}, {"a.py": b"\xef\xbb\xbfA = 2\r\n", "b.py": b""}
    assert readable_diff(old, new) == "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-A = 1\n+A = 2\n--- /dev/null\n+++ b/b.py\n"
