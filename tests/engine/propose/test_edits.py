from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.propose.edits import EditError, apply_reply, hypothesis_of

TRAIN = """\
import math

LR = 0.1
STEPS = 100


def train():
    loss = 1.0
    for step in range(STEPS):
        loss *= math.exp(-LR)
    return loss


print("val_loss", train())
"""
MODEL = "WIDTH = 32\nDEPTH = 2\n"
ONE = {"train.py": TRAIN}
TWO = {"train.py": TRAIN, "src/model.py": MODEL}
TUNED = TRAIN.replace("LR = 0.1", "LR = 0.2")

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def block(search: str, replacement: str) -> str:
    lines = ["<<<<<<< SEARCH", search, "=======", replacement, ">>>>>>> REPLACE"]
    return "".join(f"{line}\n" for line in lines if line)


EDIT = block("LR = 0.1", "LR = 0.2")


def refusal(reply: str, files: dict[str, str] = TWO, partial: tuple[str, ...] = ()) -> str:
    with pytest.raises(EditError) as caught:
        apply_reply(reply, files, partial)
    return str(caught.value)


@pytest.mark.parametrize(
    "heading",
    [
        "train.py",
        "`train.py`",
        "**train.py**",
        "**`train.py`**:",
        "### train.py",
        "File: train.py",
        "**File:** `./train.py`",
        "1. train.py",
        "./train.py",
        "a/train.py",
        "/home/me/project/train.py",
        "In `train.py`, raise the rate:",
        "train.py\n\nThis raises the rate.\nIt should help.",
    ],
)
@pytest.mark.parametrize("layout", ["{}\n{}", "{}\n```python\n{}```\nDone.", "```\n{}\n{}```", "{}\n\n~~~\n{}~~~"])
def test_a_path_is_read_however_it_is_dressed(heading, layout):
    twins = {"other.py": TRAIN, "train.py": TRAIN}
    assert apply_reply("HYPOTHESIS: faster\n\n" + layout.format(heading, EDIT), twins) == {"train.py": TUNED}


@pytest.mark.parametrize(
    "reply",
    [
        f"```python:train.py\n{EDIT}```",
        f'```python title="train.py"\n{EDIT}```',
        f"```python\n# train.py\n{EDIT}```",
        EDIT.replace("SEARCH", "SEARCH train.py"),
        EDIT.replace("SEARCH", "SEARCH\ntrain.py"),
    ],
)
def test_a_path_may_be_part_of_the_fence_or_the_marker(reply):
    assert apply_reply(reply, {"other.py": TRAIN, "train.py": TRAIN}) == {"train.py": TUNED}


@pytest.mark.parametrize("path", ["my modèle/a b.py", "pkg/__init__.py", "Makefile", "run", ".env.example"])
def test_unusual_file_names(path):
    assert apply_reply(f"**{path}**\n{EDIT}", {"other.py": TRAIN, path: TRAIN}) == {path: TUNED}


def test_the_path_may_be_left_out_when_one_file_can_be_meant():
    assert apply_reply(EDIT, ONE) == apply_reply(EDIT, TWO) == {"train.py": TUNED}
    assert apply_reply("model.py\n" + block("DEPTH = 2", "DEPTH = 3"), TWO).keys() == {"src/model.py"}
    assert "names no file" in refusal(EDIT, {"a.py": TRAIN, "b.py": TRAIN})


def test_later_blocks_stay_in_the_file_last_named():
    reply = f"b.py\n{EDIT}\n{block('STEPS = 100', 'STEPS = 5')}"
    assert apply_reply(reply, {"a.py": TRAIN, "b.py": TRAIN}) == {"b.py": TUNED.replace("100", "5")}


def test_an_edit_for_another_file_is_not_diverted():
    message = refusal(f"tests/train.py\n{EDIT}", ONE)
    assert "tests/train.py is not a file that you can edit" in message
    assert "are: train.py" in message


@pytest.mark.parametrize(
    "reply",
    [
        "<<<<< SEARCH\nLR = 0.1\n=====\nLR = 0.2\n>>>>>>>>> REPLACE",
        "<<<<<<<SEARCH  \nLR = 0.1   \n======== \nLR = 0.2\n>>>>>>>replace",
        "<<<<<<< SEARCH\nLR = 0.1\n=======\nLR = 0.2\n=======\n>>>>>>> REPLACE",
        "<<<<<<< SEARCH\n```python\nLR = 0.1\n```\n=======\n```python\nLR = 0.2\n```\n>>>>>>> REPLACE",
        "  <<<<<<< SEARCH\n  LR = 0.1\n  =======\n  LR = 0.2\n  >>>>>>> REPLACE",
        block("\n\nLR = 0.1\n", "\n\nLR = 0.2\n"),
        EDIT.replace("\n", "\r\n"),
        f"```\n{EDIT}",
        f"{EDIT}```",
        EDIT + EDIT,
        f"{EDIT}\nSo it reads:\n\ntrain.py\n```python\nLR = 0.2\n```",
    ],
)
def test_small_slips_are_forgiven(reply):
    assert apply_reply(reply, ONE) == {"train.py": TUNED}


def test_several_files_change_together_or_not_at_all():
    files = dict(TWO)
    good = f"train.py\n{EDIT}\nsrc/model.py\n{block('WIDTH = 32', 'WIDTH = 64')}"
    assert apply_reply(good, files) == {"train.py": TUNED, "src/model.py": "WIDTH = 64\nDEPTH = 2\n"}
    message = refusal(good.replace("WIDTH = 32", "WIDTH = 16"), files)
    assert "Edit 2 of 2" in message
    assert "Nothing was applied" in message
    assert files == TWO


@pytest.mark.parametrize(("outer", "step"), [("", "    "), ("      ", "    "), ("  ", "  "), ("\t", "\t")])
def test_the_replacement_takes_the_indentation_of_the_file(outer, step):
    loop = f"{outer}for step in range(STEPS):\n{outer}{step}"
    reply = block(f"{loop}loss *= math.exp(-LR)", f"{loop}if step:\n{outer}{step * 2}loss /= 2")
    expected = TRAIN.replace("loss *= math.exp(-LR)", "if step:\n            loss /= 2")
    assert apply_reply(reply, ONE) == {"train.py": expected}


def test_a_file_with_tabs_keeps_them():
    reply = block("    if x:\n        go()", "    if x:\n        if y:\n            go()")
    changed = apply_reply(reply, {"a.py": "def f():\n\tif x:\n\t\tgo()\n"})
    assert changed == {"a.py": "def f():\n\tif x:\n\t\tif y:\n\t\t\tgo()\n"}


def test_a_replacement_that_is_already_right_is_not_indented_twice():
    assert apply_reply(block("loss = 1.0", "    loss = 2.0"), ONE) == {"train.py": TRAIN.replace("1.0", "2.0")}


def test_inconsistent_indentation_does_not_match():
    assert "does not match" in refusal(block("for step in range(STEPS):\nloss *= math.exp(-LR)", "pass"))


def test_a_match_must_be_unique():
    files = {"a.py": "x = 1\ny = 2\nx = 1 \nif y:\n    x = 1\n"}
    assert "2 places in a.py, at lines 1, 3" in refusal(block("x = 1", "x = 5"), files)
    assert apply_reply(block("    x = 1", "    x = 5"), files)["a.py"].endswith("if y:\n    x = 5\n")


def test_part_of_a_line_does_not_match():
    assert "MIN_LR = 0.15" in refusal(EDIT, {"a.py": "MIN_LR = 0.15\n"})


def test_a_miss_shows_the_nearest_real_lines():
    padding = "".join(f"unrelated_{number} = None\n" for number in range(500))
    reply = block("for i in range(STEPS):\n    loss = loss * math.exp(-LR)", "pass")
    message = refusal(reply, {"src/model.py": MODEL, "train.py": padding + TRAIN + padding})
    assert "    for step in range(STEPS):\n        loss *= math.exp(-LR)\n" in message
    assert "train.py" in message
    assert "unrelated" not in message


def test_overlapping_blocks_are_explained():
    assert "earlier edit" in refusal(EDIT + block("LR = 0.1\nSTEPS = 100", "LR = 0.1\nSTEPS = 9"))


def test_rows_of_equal_signs_and_fences_in_a_file_are_text():
    notes = "Results\n=======\n```\nold\n```\n"
    reply = "```\n" + block(notes.strip(), notes.replace("old", "new").strip()) + "```"
    assert apply_reply(reply, {"notes.md": notes}) == {"notes.md": notes.replace("old", "new")}


def test_deleting_lines_and_the_end_of_a_file():
    assert apply_reply(block("WIDTH = 32", ""), TWO) == {"src/model.py": "DEPTH = 2\n"}
    assert apply_reply(EDIT, {"a.py": "s = '\x0c\u2028'\nLR = 0.1"}) == {"a.py": "s = '\x0c\u2028'\nLR = 0.2"}


def test_a_cut_off_block_applies_nothing():
    first, second = f"train.py\n{EDIT}", block("STEPS = 100", "STEPS = 5")
    for length in range(1, second.index(">")):
        assert "cut off" in refusal(first + second[:length])
    assert "cut off" in refusal(f"{first}\nnew.py\n```python\nimport")
    assert "cut off" in refusal(f"train.py\n```python\n{TUNED}")


@pytest.mark.parametrize("marker", ["<<<<<<< SEARCH\n", "=======\n", ">>>>>>> REPLACE\n"])
def test_a_missing_marker_applies_nothing(marker):
    assert "<<<<<<< SEARCH" in refusal(block("STEPS = 100", "STEPS = 5").replace(marker, "") + EDIT)


def test_an_empty_search_creates_a_file():
    reply = f"src/util.py\n```python\n{block('', 'A = 1')}```\n{block('A = 1', 'A = 2')}"
    assert apply_reply(reply, TWO) == {"src/util.py": "A = 2\n"}
    assert apply_reply("model.py\n" + block("", "A = 1"), TWO) == {"model.py": "A = 1\n"}
    assert "train.py exists" in refusal("train.py\n" + block("", "A = 1"))
    assert "outside the project" in refusal("src/../../x.py\n" + block("", "A = 1"))


@pytest.mark.parametrize(
    ("reply", "files"),
    [
        (f"train.py\n```python\n{TUNED}```", TWO),
        (f"```python\n# train.py\n{TUNED}```", TWO),
        (f"```python train.py\n{TUNED}```", TWO),
        (f"Here is the new `train.py`:\n\n```\n{TUNED}```", TWO),
        (f"Try this.\n```python\n{TUNED}```\nRun train.py with:\n```bash\npython train.py\n```", ONE),
    ],
)
def test_a_listing_is_the_whole_file(reply, files):
    assert apply_reply(reply, files) == {"train.py": TUNED}
    assert "only a part" in refusal(reply, files, partial=("train.py",))


def test_a_listing_may_be_a_new_file_or_a_rewrite():
    assert apply_reply(f"train.py\n{EDIT}\nutil.py\n```python\nA = 1\n```", ONE)["util.py"] == "A = 1\n"
    config = "path: data/a.csv\nlr: 1\n"
    assert apply_reply(f"```\n{config}wd: 0\n```", {"c.yaml": config}) == {"c.yaml": f"{config}wd: 0\n"}
    rewrite = 'def f():\n    """Use:\n    ```\n    f()\n    ```\n    """\n    return 0.5\n\nprint(f())\n'
    assert apply_reply(f"```python\n{rewrite}```", ONE) == {"train.py": rewrite}


@pytest.mark.parametrize(
    "listing",
    [
        "LR = 0.2\n",
        TUNED[TUNED.index("    loss = 1.0") :],
        TUNED[: TUNED.index("    return")],
        TUNED.replace("import math\n", ""),
        TUNED.replace("    loss = 1.0", "    # ... rest unchanged"),
        TUNED.replace("    loss = 1.0", "    # (the rest of the training code stays as it is)"),
        TUNED.replace("    loss = 1.0", "    # existing code here"),
        TUNED.replace("    loss = 1.0", "    ..."),
        TRAIN.replace("LR = 0.1", "-LR = 0.1\n+LR = 0.2"),
        "--- a/train.py\n+++ b/train.py\n@@ -1 +1 @@\n" + TUNED,
    ],
)
def test_snippets_diffs_and_elisions_never_replace_a_file(listing):
    assert "cannot stand for the whole of train.py" in refusal(f"train.py\n```python\n{listing}```")


@pytest.mark.parametrize(
    "line",
    ["# keep the seed unchanged", "x = y[..., 0]", "# decay for the rest of training", "z = 1  # as before"],
)
def test_ordinary_comments_are_not_elisions(line):
    assert line in apply_reply(f"```\n{TUNED}{line}\n```", ONE)["train.py"]
    assert line in apply_reply(block("LR = 0.1", f"LR = 0.2\n{line}"), ONE)["train.py"]


def test_a_replacement_may_not_elide_either():
    assert "leaves code out" in refusal(block("LR = 0.1\nSTEPS = 100", "LR = 0.2\n# ... rest unchanged"))


@pytest.mark.parametrize("reply", ["", "I would lower the rate.", f"```python\n{TUNED}```", "```\n```"])
def test_no_edit(reply):
    assert "no edit" in refusal(reply)


@pytest.mark.parametrize(
    "reply",
    [block("LR = 0.1", "LR = 0.1 "), EDIT + block("LR = 0.2", "LR = 0.1"), f"train.py\n```\n{TRAIN}\n```"],
)
def test_no_change(reply):
    assert "change nothing" in refusal(reply)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (f"Sure.\nHYPOTHESIS: A higher rate helps.\ntrain.py\n{EDIT}", "A higher rate helps."),
        ("**Hypothesis:** 2**k steps\nare enough.\n\nMore.", "2**k steps are enough."),
        ("**hypothesis**: wider\nEDITS:", "wider"),
        ("**HYPOTHESIS: wider**", "wider"),
        ("## Hypothesis\n\nwider\n## Edit", "wider"),
        ("### HYPOTHESIS:\n`LR` is too low", "`LR` is too low"),
        (f"```\nHYPOTHESIS: wider\ntrain.py\n{EDIT}```", "wider"),
        (f"train.py\n```python\n{EDIT}```\nThis raises the rate.\nMore.", "This raises the rate."),
        ("Go on.\n" + block("a", "# hypothesis: not this"), "Go on."),
        (f"HYPOTHESIS:\n\n**train.py**\n{EDIT}", ""),
        ("", ""),
    ],
)
def test_hypothesis_of(reply, expected):
    assert hypothesis_of(reply) == expected


@seeded
@given(
    rows=st.lists(st.tuples(st.integers(0, 3), st.text("ab =#'\"<>[]é", max_size=8)), min_size=1, max_size=12),
    shift=st.integers(0, 5),
    data=st.data(),
)
def test_an_edit_changes_its_own_lines_and_no_others(rows, shift, data):
    lines = [f"{'    ' * depth}v{number}={text};" for number, (depth, text) in enumerate(rows)]
    start = data.draw(st.integers(0, len(lines) - 1))
    end = data.draw(st.integers(start + 1, len(lines)))
    new = [f"{line} more" for line in lines[start:end]]
    search, replacement = ("\n".join(" " * shift + line for line in part) for part in (lines[start:end], new))
    changed = apply_reply(f"a.txt\n{block(search, replacement)}", {"a.txt": "\n".join(lines) + "\n", **TWO})
    assert changed == {"a.txt": "\n".join([*lines[:start], *new, *lines[end:]]) + "\n"}


PIECES = [
    *EDIT.splitlines(),
    *TRAIN.splitlines(),
    *TWO,
    "```",
    "```python",
    "new.py",
    "../x.py",
    "HYPOTHESIS:",
]


@seeded
@given(
    pieces=st.lists(st.sampled_from([*PIECES, EDIT, block("", "x")]) | st.text(max_size=12), max_size=14),
    files=st.sampled_from([{}, {"train.py": ""}, ONE, TWO]),
)
def test_any_reply_gives_real_changes_or_an_edit_error(pieces, files):
    reply = "\n".join(pieces)
    assert "\n" not in hypothesis_of(reply)
    with suppress(EditError):
        changes = apply_reply(reply, files)
        assert changes
        assert all(text != files.get(path) and not path.startswith(("/", "../")) for path, text in changes.items())
