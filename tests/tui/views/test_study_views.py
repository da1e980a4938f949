"""How a study's deliverables are listed and laid out."""

from datetime import timedelta

import pytest

from autosci.store.records import Visit
from autosci.tui.views import pipeline
from autosci.tui.views.lines import length, plain
from autosci.tui.views.markdown import markdown
from autosci.tui.wording.studies import next_steps
from support.stored_studies import _contents, _study

PAPER = """\
**Table 1.** Known since \\[1\\], for 2\\*3 in `val_loss`.

| Change | Gain | Standing |
| --- | ---: | --- |
| A warm-up of ten steps, then a \\| b | -0.39291 | confirmed |
| None | 1 | |
"""


def read(text, width, is_escaped=True):
    return [plain(line).rstrip() for line in markdown(text, width, is_escaped)]


def test_a_paper_reads_without_its_markup_and_a_table_wraps_in_its_cells():
    assert read(PAPER, 48)[:7] == [
        "Table 1. Known since [1], for 2*3 in val_loss.",
        "",
        "Change                           Gain  Standing",
        "─" * 48,
        "A warm-up of ten steps,      -0.39291  confirmed",
        "then a | b",
        "None                                1",
    ]


@pytest.mark.parametrize("width", [20, 29, 40, 200])
def test_no_number_of_a_table_is_cut(width):
    assert max(map(length, markdown(PAPER, width, is_escaped=True))) <= width
    assert any("-0.39291" in line for line in read(PAPER, width))


def test_a_models_own_text_stays_as_written():
    lines = ["Use a*b*c in __init__, \\[x\\] [b]", "| not | a table |", "|"]
    assert read("\n".join(lines), 60, is_escaped=False) == lines


def test_a_real_review_is_listed_where_it_is_answered():
    study = _study(1, "s", "Why?", ["writing", "rebuttal"])
    at = study.updated_at + timedelta(days=30)
    review = _contents()[0].but(kind="received", visit=1, at=at)
    assert pipeline.steps(study, [review]) == [*study.visits, review]
    later = [Visit(number=number, stage="rebuttal", began_at=at + timedelta(seconds=number)) for number in (3, 4)]
    assert pipeline.steps(study.but(visits=[*study.visits, *later]), [review])[2:] == [later[0], review, later[1]]


@pytest.mark.parametrize(
    ("reason", "advice"),
    [
        ("budget of $2.5 reached", "--usd +5"),
        ("budget of usd reached", "--usd +5"),
        ("budget of 9,000 tokens reached", "--tokens +500000"),
        ("budget of gpu_hours reached", "--gpu-hours +8"),
        ("time budget of 8h reached", "--time +4h"),
        ("stop time reached", "--until +4h"),
        ("the protocol does not fit: the budget has no experiment left", "--experiments +20"),
        ("a pilot and a protocol need 2 experiments, and the budget has 1 left", "--experiments +20"),
        ("the experiment stage is done", "resume s1"),
    ],
)
def test_a_stopped_study_is_told_to_raise_the_limit_that_stopped_it(reason, advice):
    assert f"{advice}`" in next_steps(
        _study(1, "first", "Why?", ["literature"]).but(state="stopped", stop_reason=reason)
    )
