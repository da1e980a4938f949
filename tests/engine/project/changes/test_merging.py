import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.project.changes.merging import Conflict, carried_over


def merged(before, after, onto):
    return carried_over({"a": before}, {"a": after}, {"a": onto}).get("a", onto)


@pytest.mark.parametrize(
    ("before", "after", "onto", "result"),
    [
        ("A = 1\nB = 2\n", "A = 5\nB = 2\n", "A = 1\nB = 7\n", "A = 5\nB = 7\n"),
        ("o = SGD(lr=0.1)\n", "o = Adam(lr=0.1)\n", "o = SGD(lr=3e-2)\n", "o = Adam(lr=3e-2)\n"),
        ("LR = 0.1\nf()\n", "LR = 0.2\ng()\n", "LR = 0.3\nf()\n", "LR = 0.3\ng()\n"),
        ("A = 1\nMIX = 0.2\nf()\n", "A = 1\nf()\n", "A = 1\nMIX = 0.7\nf()\n", "A = 1\nf()\n"),
        ("A = 1\nMIX = 0.2\nf()\n", "A = 1\nf()\n", "A = 4\nMIX = 0.7\nf()\n", "A = 4\nf()\n"),
        ("f()", "f()\ng()", "e()\nf()", "e()\nf()\ng()"),
    ],
)
def test_a_change_is_carried_past_neighbouring_and_tuned_lines(before, after, onto, result):
    assert merged(before, after, onto) == result


@pytest.mark.parametrize(
    ("after", "onto"),
    [("o = Adam()\n", "o = Lion()\n"), ("o = SGD()\nclip()\n", "o = SGD()\ndecay()\n"), (None, "o = Lion()\n")],
)
def test_two_ideas_for_one_place_are_a_conflict(after, onto):
    with pytest.raises(Conflict, match="a"):
        carried_over({"a": "o = SGD()\n"}, {} if after is None else {"a": after}, {"a": onto})


def test_files_are_added_and_deleted():
    assert carried_over({"old": "x"}, {"new": "y"}, {"old": "x", "own": "z"}) == {"new": "y", "old": None}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["same", "ours", "theirs", "theirs_drop"]), max_size=12))
def test_changes_to_different_lines_all_arrive_and_can_be_taken_out_again(fates):
    def text(*sides):
        lines = ((f"{'xyz'[n % 3] * (n + 1)}_{n}", fate) for n, fate in enumerate(fates))
        return "".join(
            f"{name} = {fate if fate in sides else 'base'}\n"
            for name, fate in lines
            if not (fate == "theirs_drop" and "theirs" in sides)
        )

    both = merged(text(), text("theirs"), text("ours"))
    assert both == text("ours", "theirs")
    assert merged(text("theirs"), text(), both) == text("ours")
