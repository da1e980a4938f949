"""A quick, seeded version of the benchmark, and the brief of a long run."""

import importlib
from pathlib import Path

import pytest

from autosci.engine.llm import render_sections
from autosci.engine.propose.sections import project_sections, target_sections
from autosci.engine.propose.tuner import Tuner


@pytest.fixture
def tasks(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return importlib.import_module("lesson_tasks")


def test_knobs_that_do_nothing_teach_nothing_and_real_ones_do(tasks):
    learned = {
        case.name: [(case, lesson) for _, lesson in case.run(0, 45).established()]
        for case in (*tasks.CASES[:2], tasks.BOWL, tasks.MEMORY)
    }

    assert [lesson.text for found in learned.values() for case, lesson in found if case.is_false(lesson)] == []
    assert any(lesson.effect == "hurts" for _, lesson in learned[tasks.BOWL.name])
    assert any(lesson.effect == "fails" and lesson.region for _, lesson in learned[tasks.MEMORY.name])


def test_the_brief_stays_the_same_size_and_the_tuner_heeds_it(tasks, monkeypatch):
    briefs, propose = [], Tuner.propose
    monkeypatch.setattr(Tuner, "propose", lambda tuner, brief: briefs.append(brief) or propose(tuner, brief))

    tree = tasks.BOWL.run(0, 160).tree

    texts = [render_sections([*project_sections(brief), *target_sections(brief)]) for brief in briefs]
    assert max(map(len, texts[120:])) < 1.25 * max(map(len, texts[40:80]))
    assert briefs[-1].lessons
    assert all(f"\n- {one.text}" in texts[-1].partition("## Established lessons")[2] for one in briefs[-1].lessons)
    moves = [
        (value, brief.narrowed["LR"])
        for brief in briefs
        if brief.operation == "improve" and "LR" in brief.narrowed and brief.node in tree.sources
        if (value := tree.sources[brief.node].knobs["LR"]) != brief.parent.knobs.get("LR")
    ]
    assert moves
    assert all((bounds.min or 0) <= value <= (bounds.max or 1) for value, bounds in moves)
