"""The planned runs of a study, whose idea did nothing for a maximised metric."""

from datetime import UTC, datetime

import pytest

from autosci.engine.api.process.home import Home
from autosci.engine.manuscript import Filler, check_text
from autosci.engine.manuscript.plain import plain_draft
from autosci.store.database import Store
from autosci.store.records import Metric, Run, Settings
from autosci.store.records.evidence import NodeRef
from autosci.store.records.manuscript import Criterion, NodeContrast, ReportedArm, ReportedRun, WritingBrief
from support.papers import dossiers
from support.scribe import Scribe

METRIC = "tokens_per_second"
BASELINE, IDEA, CONTROL, FLAKY = (NodeRef(run="r1", node=node) for node in range(4))
ABLATED = NodeRef(run="r2", node=1)
RESULTS = {
    "main": [[70, 100, 102, 98], [100, 101, 99, 100], [120, 120, 123, 117], [150, 150, 151]],
    "ablation": [[70], [80, 81, 80, 79]],
    "pilot": [[70], [90]],
    "baseline": [[70, 100, 102, 98]],
}
"""By run and node: the screen, and then each fresh seed."""
STUDY = WritingBrief(
    runs=[
        ReportedRun(
            run="r1",
            arms=[
                ReportedArm(node=0, name="baseline", label="The project"),
                ReportedArm(node=1, name="idea", label="The idea", base=BASELINE),
                ReportedArm(node=2, name="control", label="A control", base=FLAKY),
                ReportedArm(node=3, name="flaky", label="One that was cut off", base=BASELINE),
            ],
        ),
        ReportedRun(run="r2", purpose="ablation", arms=[ReportedArm(node=1, name="less", label="Less", base=IDEA)]),
    ],
    criteria=[
        Criterion(
            text="The part matters",
            outcome="met",
            contrast=NodeContrast(node=ABLATED, against=IDEA, value=-20, low=-23, high=-17, n=3),
        )
    ],
    contrasts=[
        NodeContrast(node=IDEA, against=BASELINE, value=0, low=-6, high=6, n=3),
        NodeContrast(node=CONTROL, against=BASELINE, value=20, low=17, high=23, n=3),
    ],
    attempts=9,
)


@pytest.fixture(scope="module")
def planned_home(tmp_path_factory):
    home = Home.find(folder := tmp_path_factory.mktemp("arms") / "home")
    home.create()
    store = Store(home.store)
    settings = Settings(run="python train.py", edit=["train.py"], metric=Metric(name=METRIC, direction="maximize"))
    for step, nodes in RESULTS.items():
        repeats = [3 if len(values) > 1 else 0 for values in nodes]
        run = Run(id="", name=step, project="/p", settings=settings, study=f"s1/3/{step}", repeats=repeats)
        scribe = Scribe(store, home, datetime(2026, 3, 1, tzinfo=UTC), "SIZE = 0\n", run)
        for node, values in enumerate(nodes):
            if node:
                scribe.propose(scribe.target(0, operation="improve"), f"Size {node}", {"0": str(node)})
            for draw, value in enumerate(values):
                ok = {"outcome": "ok", "metric": value, "metrics": {METRIC: value, "memory": value}}
                scribe.execute(node, draw, 1.0, "", {}, **ok)
            scribe.rule(node, "checks", "trusted", "")
        scribe.end("finished", "done")
    store.close()
    return folder


@pytest.fixture(scope="module")
def failed_study(planned_home):
    return dossiers(planned_home, STUDY)[0]


def test_an_arm_that_missed_a_seed_has_no_number_and_each_gain_is_over_what_the_table_says(failed_study):
    table = next(table for table in failed_study.tables if table.id == "arms")
    rows = {row[1]: dict(zip(table.header, row, strict=True)) for row in table.rows}

    assert "2 of 3 seeds" in rows["flaky"]["What it is"] and rows["flaky"][METRIC] == rows["flaky"]["Gain"] == "–"
    assert (rows["control"]["Over"], float(rows["control"]["Gain"])) == ("baseline", 20)
    assert [block.kind for block in check_text("It reached {{r1.n3.mean}}.", failed_study)] == ["suspect"]


def test_the_baseline_s_screen_is_in_none_of_its_numbers(failed_study):
    assert Filler(failed_study).plain("{{r1.n0.metric.memory}}, {{r1.n2.percent}}") == "100, 20.0%"


def test_neither_a_control_nor_an_ablation_makes_the_idea_a_win(failed_study):
    for text in ("Our method outperforms the baseline.", "The idea raises tokens per second."):
        assert [block.kind for block in check_text(text, failed_study)] == ["win"], text
    for text in ("The control beat the baseline by {{contrast3.gain}}.", "The ablation lowers tokens_per_second."):
        assert check_text(text, failed_study) == [], text


@pytest.mark.parametrize("run", ["r1", "r2", "r3", "r4"])
def test_one_run_of_a_study_says_that_it_is_no_more(planned_home, failed_study, run):
    brief = WritingBrief(runs=[ReportedRun(run=run)])
    [dossier] = dossiers(planned_home, brief)
    text = Filler(dossier).plain(" ".join(section.text for section in plain_draft(brief, dossier).sections))

    assert "one step of the study s1" in dossier.effort and "one step" not in failed_study.effort
    assert "nothing was searched for" in text and "tuner" not in text
