"""The pure side of lessons: what is drawn, what falls, what binds the tuner and what is carried over."""

import random
import re
from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosci.engine.errors import UsageError
from autosci.engine.lessons import by_user, life
from autosci.engine.lessons.carry import carried_over, taken_from
from autosci.engine.lessons.claims import Results, merged
from autosci.engine.lessons.extract import extract
from autosci.engine.lessons.narrow import narrowed
from autosci.engine.lessons.observations import Finding, Observation
from autosci.engine.lessons.regions import edge
from autosci.store.records import Knob, Lesson, Narrowing, Region, Run, now
from support.books import settings_with

DROPOUT = Knob(name="DROPOUT", file="a.py", line=1, value=0.1, group="other", min=0.0, max=1.0)
ACT = Knob(name="ACT", file="a.py", line=2, value="relu", group="other", choices=["relu", "gelu", "tanh"])
HIGH_DROPOUT = Lesson(
    id=1,
    text="DROPOUT over 0.3 makes it worse",
    status="established",
    effect="hurts",
    region=Region(knob="DROPOUT", side="over", value=0.3),
    evidence=[1, 2, 3],
)


def scattered(count, result):
    """`result` gives a score, the cause of a failure, or None for a dropped node."""
    chance, seen = random.Random(0), []
    for node in range(count):
        knobs = {"DROPOUT": round(chance.random(), 3), "IDLE": chance.random(), "ACT": chance.choice(ACT.choices)}
        value = result(knobs)
        if isinstance(value, str):
            seen.append(Observation(node, "failed", knobs=knobs, cause=value, reference=0))
        else:
            score = None if value is None else value + chance.gauss(0, 0.01)
            seen.append(Observation(node, "dropped" if value is None else "scored", score, knobs, reference=0))
    return seen


def after(rounds, seen, lessons=()):
    for _ in range(rounds):
        lessons = extract(seen, lessons)
    return lessons


@pytest.mark.parametrize(
    ("result", "text"),
    [
        (lambda knobs: -(knobs["DROPOUT"] > 0.6), r"DROPOUT over 0\.(6|5[5-9]) makes it worse"),
        (lambda knobs: None if knobs["DROPOUT"] > 0.6 else 0, r"DROPOUT over 0\.(6|5[5-9]) makes it worse"),
        (lambda knobs: -(knobs["ACT"] == "tanh"), "ACT = tanh makes it worse"),
        (lambda knobs: f"no memory for {knobs['IDLE']} GiB" if knobs["DROPOUT"] > 0.6 else 0, "DROPOUT over 0.6 fails"),
        (lambda knobs: "KeyError: 'x'" if int(knobs["IDLE"] * 1000) % 5 == 0 else 0, "Experiments keep failing"),
    ],
    ids=["worse", "dropped", "choice", "crash", "error"],
)
def test_an_effect_is_tentative_for_two_extractions_and_then_established(result, text):
    seen = scattered(40, result)

    assert {lesson.status for lesson in after(2, seen)} == {"tentative"}
    [lesson] = [lesson for lesson in after(3, seen) if lesson.status == "established"]
    assert re.match(text, lesson.text)
    assert len(lesson.evidence) >= 3
    assert all(result(seen[node].knobs) != 0 for node in lesson.evidence)


def test_a_gain_from_code_is_not_put_down_to_the_knobs_that_drifted_with_it():
    chance = random.Random(0)
    seen = [
        Observation(node, "scored", node // 10 + chance.gauss(0, 0.05), {"IDLE": node + chance.random()}, node // 10)
        for node in range(40)
    ]

    assert [lesson for lesson in after(3, seen) if lesson.status == "established"] == []


def test_a_lesson_stands_without_news_and_falls_when_the_evidence_turns_unless_it_is_pinned():
    heeded = [seen for seen in scattered(40, lambda _: 0) if seen.knobs["DROPOUT"] <= 0.3]
    turned = scattered(40, lambda knobs: knobs["DROPOUT"])

    assert after(1, heeded, [HIGH_DROPOUT])[0].status == "established"
    fallen = next(lesson for lesson in after(1, turned, [HIGH_DROPOUT]) if lesson.id == 1)
    assert (fallen.status, fallen.version, bool(fallen.against)) == ("retired", 2, True)
    assert after(1, turned, [by_user.pinned(HIGH_DROPOUT)])[0].status == "established"


def test_the_users_words_and_rejections_outlast_extractions():
    seen = scattered(40, lambda knobs: -(knobs["DROPOUT"] > 0.6))
    edited = by_user.edited(HIGH_DROPOUT, "Go easy on dropout", [DROPOUT], lambda node: seen[node].knobs)
    rejected = by_user.rejected(HIGH_DROPOUT)
    edited = edited.but(region=Region(knob="DROPOUT", side="over", value=0.7))

    assert [(one.text, one.region) for one in after(3, seen, [edited])] == [("Go easy on dropout", edited.region)]
    assert after(3, seen, [rejected]) == [rejected]


@pytest.mark.parametrize(("edge", "evidence", "against"), [(0.75, [2], []), (0.05, [1, 2], [3])])
def test_an_edit_that_moves_the_edge_keeps_only_the_nodes_beyond_it(edge, evidence, against):
    values, lesson = {1: 0.7, 2: 0.8, 3: 0.72}, HIGH_DROPOUT.but(evidence=[1, 2], against=[3])
    edited = by_user.edited(lesson, f"DROPOUT over {edge} hurts", [DROPOUT], lambda node: {"DROPOUT": values[node]})
    assert (edited.region.value, edited.evidence, edited.against) == (edge, evidence, against)


def test_the_tuner_is_mostly_kept_out_and_now_and_then_sent_in():
    tanh = by_user.added([HIGH_DROPOUT], "act = TANH hurts", [], [ACT])
    draws = [narrowed([HIGH_DROPOUT, tanh], [DROPOUT, ACT], seed) for seed in range(400)]
    counts = Counter(draw.get("DROPOUT") for draw in draws)

    assert set(counts) == {Narrowing(max=0.3), Narrowing(min=0.3), None}
    assert counts[Narrowing(max=0.3)] > 330
    assert all(draw["ACT"].choices == ["relu", "gelu"] for draw in draws)
    assert narrowed([HIGH_DROPOUT.but(status="tentative")], [DROPOUT], 0) == {}
    assert narrowed([HIGH_DROPOUT.but(pinned=True)], [DROPOUT.but(min=0.5)], 0) == {}


def changes(*gains):
    return [Observation(node, "scored", gain, code=node, reference=0) for node, gain in enumerate(gains, start=1)]


def test_a_model_cannot_teach_noise_revive_a_rejected_lesson_or_borrow_a_rank():
    results = Results(changes(-1, -1, -1, -0.01, -0.02, -0.01, -1, -1), noise=0.01)
    claim = Finding("Smoothing does harm", "hurts", [1, 2, 3], [], 0)
    lessons = []
    for _ in range(3):
        lessons = merged(lessons, [claim, Finding("Tidying is bad", "hurts", [4, 5, 6], [], 0)], results)
    assert [(one.text, one.status) for one in lessons] == [("Smoothing does harm", "established")]

    borrowed = merged(lessons, [Finding("Avoid wide layers", "hurts", [7, 8], [], 0, lesson=1)], results)
    assert [(one.id, one.status) for one in borrowed] == [(1, "established"), (2, "tentative")]
    rejected = [by_user.rejected(lessons[0])]
    assert merged(rejected, [Finding("Never blur the labels", "hurts", [1, 2, 3, 7], [], 0)], results) == rejected
    doubted = Finding(claim.text, "hurts", [1, 2, 3], [4, 5, 6], 0, lesson=1)
    assert merged(lessons, [doubted], results)[0].status == "retired"


def test_a_fix_needs_repairs_that_ran():
    repairs = [Observation(node, "scored", 0, code=node, reference=0, is_repair=node < 3) for node in (1, 2, 3)]

    [lesson] = merged([], [Finding("Cast to float first", "fixes", [1, 2, 3], [], 0)], Results(repairs, None))

    assert (lesson.evidence, lesson.against) == ([1, 2], [])


def run_of(number, lessons, **fields):
    made = now() + timedelta(seconds=number)
    given = {"project": "/p", "settings": settings_with(), "created_at": made} | fields
    return Run(id=f"r{number}", name=f"r{number}", lessons=lessons, **given)


def test_what_carries_over():
    first, ours = run_of(1, [HIGH_DROPOUT, Lesson(id=2, text="Maybe", status="tentative")]), settings_with()
    rejecting = run_of(0, [by_user.rejected(HIGH_DROPOUT)])
    other_way = settings_with(metric={"name": "loss", "direction": "maximize"})

    [carried] = carried_over([first], "/p", ours)
    assert (carried.evidence, carried.earlier.run, carried.earlier.evidence) == ([], "r1", [1, 2, 3])
    assert [one.status for one in carried_over([first, rejecting], "/p", ours)] == ["rejected"]
    taken_back = run_of(2, [by_user.unpinned(by_user.pinned(carried_over([rejecting], "/p", ours)[0]))])
    assert [one.status for one in carried_over([taken_back, rejecting], "/p", ours)] == ["established"]
    for barred in ({"project": "/q"}, {"comparison": "c1"}, {"imported": True}, {"settings": other_way}):
        assert carried_over([first.but(**barred)], "/p", ours) == []
    assert carried_over([first], "/p", settings_with(lessons={"carry_over": False})) == []
    with pytest.raises(UsageError, match="minimize loss"):
        taken_from(first, other_way)
    [foreign] = taken_from(run_of(3, [HIGH_DROPOUT.but(author="user", text="a\x1b[2J\n" * 999)], imported=True), ours)
    assert (foreign.is_users, foreign.text.isprintable(), len(foreign.text)) == (False, True, 200)


@given(*[st.one_of(st.integers(-(10**9), 10**9), st.floats(-1e12, 1e12, allow_subnormal=False))] * 2)
@settings(max_examples=100, derandomize=True, deadline=None)
def test_an_edge_parts_the_two_values(outside, inside):
    if outside != inside:
        region = Region(knob="K", side="over" if inside > outside else "under", value=edge(outside, inside))
        assert (region.holds(inside), region.holds(outside)) == (True, False)


def test_however_much_is_claimed_few_lessons_are_kept_and_no_number_is_used_twice():
    chance, lessons, texts = random.Random(0), [], {}
    results = Results(changes(*[-1] * 60), noise=0)
    for _ in range(60):
        kinds = chance.sample(range(20), 8)
        claims = [Finding(f"kind{kind}", "hurts", [3 * kind + 1, 3 * kind + 2, 3 * kind + 3], [], 0) for kind in kinds]
        lessons = merged(lessons, claims, results)

        assert sum(lesson.stands for lesson in lessons) <= life.MOST_STANDING
        assert len(lessons) <= 2 * life.MOST_STANDING + life.MOST_RETIRED
        assert all(texts.setdefault(lesson.id, lesson.text) == lesson.text for lesson in lessons)
