"""Pilots and the Experiment stage, with real runs. Stand-ins for the stages around them choose the idea and review."""

import asyncio
import json

import pytest

from autosci.engine.api import commands
from autosci.engine.errors import UsageError
from autosci.engine.manuscript import check_text
from autosci.engine.manuscript.checks import check_draft
from autosci.engine.manuscript.plain import plain_draft
from autosci.engine.research.budget import Left
from autosci.engine.research.protocol.analysis import caveats_of
from autosci.engine.research.protocol.deciding import Decider, with_verdict
from autosci.engine.research.protocol.measuring import Measurements
from autosci.engine.research.protocol.rig import Seen
from autosci.engine.research.protocol.room import NoRoom, room_for
from autosci.engine.service.research.project import describe_project, pilot
from autosci.engine.service.research.stages import STAGE_WORK
from autosci.engine.service.results import applying
from autosci.engine.service.results.papers import read_dossier
from autosci.store.records import Holdout, Metric, Research, ReviewConcern, Route, Settings
from autosci.store.records.evidence import NodeRef
from autosci.store.records.idea import Idea
from autosci.store.records.manuscript import ReportedRun, WritingBrief
from autosci.store.records.study_protocol import ArmResult, ProtocolCriterion, Results, StudyProtocol
from support import study_protocol as script
from support.in_process import lab_in
from support.studies import TRAIN, StudyModel, study_project
from support.study_protocol import arm, built, criterion, design, edit

IDEA = Idea(
    id="i1",
    title="Momentum with warm-up",
    route="combine",
    hypothesis="Together they lower the loss.",
    outline="Add both.",
    prior_work="None.",
    status="selected",
)


async def dossier_of(lab, results):
    brief = WritingBrief(runs=results.runs, criteria=results.criteria, contrasts=results.contrasts)
    return await read_dossier(lab.engine, brief)


async def may_claim_a_win(lab, results):
    return not check_text("The idea outperforms the baseline.", await dossier_of(lab, results))


@pytest.fixture(autouse=True)
def reviews(monkeypatch):
    """Each list of concerns in it sends the work back once."""
    rounds = []

    async def ideation(bench):
        await bench.work.publish(IDEA.but(pilot=await pilot(bench, IDEA)), IDEA.id)
        return bench.work.onward()

    async def writing(_):
        return Route(stage="experiment", concerns=rounds.pop(0)) if rounds else Route(stage=None, outcome="unreviewed")

    monkeypatch.setitem(STAGE_WORK, "ideation", ideation)
    monkeypatch.setitem(STAGE_WORK, "writing", writing)
    return rounds


def outcomes(results):
    return [each.outcome for each in results.criteria]


def test_an_idea_is_repaired_tested_and_followed_up(tmp_path, reviews):
    reviews.append([ReviewConcern(id="c1", text="Is the warm-up long enough?", stage="experiment")])
    reviews.append([ReviewConcern(id="c2", text="Cite more.", stage="literature")])
    project = study_project(tmp_path / "project", "seeds = 3")
    (project / "train.py").write_text(train := TRAIN + "open('loss.txt', 'w').write(f'val_loss: {floor}')\n")
    builds = [
        built(edit("MOMENTUM = 0.0", "MOMENTUM = 0.9"), edit("WARMUP = 0", "WARMUP = ten")),
        built(edit("WARMUP = ten", "WARMUP = 10")),
        built(edit("WARMUP = none", "WARMUP = 0")),
    ]
    arms = [
        arm("warmup_alone", "control", edit("MOMENTUM = 0.9", "MOMENTUM = 0.0")) | {"start": "idea"},
        arm("without_warmup", "ablation", edit("WARMUP = 10", "WARMUP = none")),
        arm("high_momentum", "sensitivity", edit("MOMENTUM = 0.9", "MOMENTUM = float('nan')")),
    ]
    criteria = [criterion(essential=True, margin=0.1), criterion("without_warmup", "worse", "idea")]
    designs = [design(arms, []), design(arms, [*criteria, criterion("high_momentum", "no_worse", "idea", margin=1)])]

    async def scenario():
        async with lab_in(tmp_path) as lab:
            study = await lab.carry(project, model, holdout="cat loss.txt", outputs=["loss.txt"])
            assert study.state == "finished", study.stop_reason
            (first, last), (protocol, follow_up) = lab.all(Results), lab.all(StudyProtocol)
            assert outcomes(first) == ["met", "met", "met", "not_measured"] and first.verdict == "validated"
            gain = first.criteria[1].contrast
            assert gain.low < gain.value == pytest.approx(0.4, abs=0.05) and gain.n == 3
            main = lab.engine.runs[gain.node.run]
            assert (main.best, main.executions) == (1, 14) and main.gain.low == pytest.approx(gain.low)
            frozen_at = next(deliverable.at for deliverable in lab.deliverables if deliverable.kind == "protocol")
            assert all(frozen_at < lab.engine.runs[each.run].created_at for each in first.runs)
            assert len({protocol.seed, follow_up.seed, lab.engine.runs["r1"].settings.seed}) == 3
            assert "repaired once" in str(first.caveats) and '"High momentum" was not measured' in str(first.caveats)
            assert "grad_norm" in str(first.analysis) and "the very same values" in str(first.analysis)

            assert last.criteria[:4] == first.criteria and outcomes(last)[4:] == ["met"]
            assert [each.purpose for each in last.runs[len(first.runs) :]] == ["main", "sensitivity"]
            assert "Met: Follow-up: longer_warmup" in last.answers["c1"]
            idea, page = lab.all(Idea)[-1], await lab.engine.memory.get(last.entity)
            assert idea.status == (await lab.engine.memory.get(idea.entity)).state == "validated"
            assert last.entity == first.entity and "Longer warmup" in page.text

            assert await may_claim_a_win(lab, last)
            dossier = await dossier_of(lab, last)
            assert [table.id for table in dossier.tables] == ["arms", "criteria", "attempts"]
            arms = dossier.tables[0]
            rows = {row[1]: dict(zip(arms.header, row, strict=True)) for row in reversed(arms.rows)}
            assert (rows["idea"]["Over"], rows["longer_warmup"]["Over"]) == ("baseline", "idea")
            assert (rows["warmup_alone"]["Run"], rows["warmup_alone"]["Over"]) == (main.id, "idea")
            assert rows["baseline"]["n"] == rows["idea"]["n"] == "3"
            repaired = [row for row in arms.rows if row[1] == "without_warmup"][-1]
            assert repaired[arms.header.index("Gain")].startswith("−") and "not measured" in str(rows["high_momentum"])
            assert [figure.id for figure in dossier.figures][:2] == ["seeds", "gains"]
            assert "single-seed" not in str(dossier.disclosures) and "sequential" not in str(dossier.exhibits)
            assert any("-WARMUP = 10\n+WARMUP = 0" in listing.diff for listing in dossier.listings)
            for run in (main.id, first.runs[-1].run):
                alone = await read_dossier(lab.engine, brief := WritingBrief(runs=[ReportedRun(run=run)]))
                assert "fixed beforehand" in str(draft := plain_draft(brief, alone))
                assert not check_draft(draft, alone)
            assert [run.id for run in lab.engine.runs.values() if run.holdout] == [main.id]
            assert "On the holdout" in str(first.analysis) and main.holdout.looks == 1
            applied = await applying.apply(lab.engine, commands.Apply(run=main.id, patch=True, environment={}))
            assert "+MOMENTUM = 0.9" in str(applied) and "+WARMUP = 10" in str(applied)

    with StudyModel(build=lambda _: builds.pop(0)) as model:
        model.replies["protocol"] = lambda text: designs.pop(0) if designs else script.protocol(text)
        asyncio.run(scenario())

    assert "NameError" in model.texts("build")[1] and "an essential criterion must" in model.texts("protocol")[1]
    assert "## Analysis" in model.texts("protocol")[2] and "On the holdout" not in model.texts("protocol")[2]
    on_results = [text for text in model.texts("critic") if "The hand-off: the results" in text]
    assert [text.count("A plan, frozen before it ran") for text in on_results] == [1, 2]
    assert len(model.texts("protocol")) == 3 and model.texts("judge")
    assert (project / "train.py").read_text() == train and len(list(project.iterdir())) == 2


def test_a_small_budget_stops_it_and_a_negative_result_goes_on_to_be_written(tmp_path):
    project = study_project(tmp_path / "project", "seeds = 3")

    async def scenario():
        async with lab_in(tmp_path) as lab:
            study = await lab.carry(project, model, experiments=1)
            assert study.state == "stopped" and "need 2 experiments" in study.stop_reason and not study.runs
            assert not lab.all(Idea)[0].pilot.feasible and not model.texts("build")

            study = await lab.resume(experiments=2)
            assert study.visits[-1].stage == "writing", study.stop_reason
            [results], idea = lab.all(Results), lab.all(Idea)[-1]
            assert study.experiments == 2 and outcomes(results) == ["met", "not_met"]
            assert results.verdict == idea.status == (await lab.engine.memory.get(idea.entity)).state == "failed"
            assert results.criteria[1].contrast.high < 0 and "The protocol has no ablation arm." in results.caveats
            assert not await may_claim_a_win(lab, results)

    with StudyModel(build=script.harmful_build) as model:
        asyncio.run(scenario())


def test_with_no_code_the_model_writes_a_simulation_until_it_runs(tmp_path, monkeypatch):
    monkeypatch.setitem(STAGE_WORK, "experiment", STAGE_WORK["writing"])
    (folder := tmp_path / "question").mkdir()
    (folder / "train.py").write_text(TRAIN)
    simulations = [script.SIMULATION | {"evaluator": "print(undefined)"}, script.SIMULATION]
    settings = {"research": {"question": "How best to estimate a mean?"}}

    async def scenario():
        async with lab_in(tmp_path) as lab:
            with pytest.raises(UsageError, match=r"has code, such as train\.py.*autosci-tui init"):
                await lab.carry(folder, model, **settings)
            assert not model.hits
            (folder / "train.py").unlink()
            study = await lab.carry(folder, model, **settings)
            assert study.state == "finished", study.stop_reason
            tried = lab.all(Idea)[0].pilot
            assert tried.feasible and tried.gain == pytest.approx(1.2, abs=0.05)
            assert lab.engine.runs[tried.run].protection.metric == "sealed"

    with StudyModel(simulation=lambda _: json.dumps(simulations.pop(0))) as model:
        asyncio.run(scenario())

    assert "NameError" in model.texts("simulation")[1] and "abs(3 -" not in model.texts("build")[0]
    assert not list(folder.iterdir())


def test_a_project_is_made_from_a_data_file(tmp_path, monkeypatch):
    (folder := tmp_path / "question").mkdir()
    (data := folder / "houses.csv").write_text("area,price\n" + "".join(f"{n},{3 * n + 7}\n" for n in range(60)))
    task, seen = {"source": "houses.csv", "metric": "rmse", "target": "price"}, []

    async def ideation(bench):
        seen.extend([await describe_project(bench), await describe_project(bench)])
        peek = built({"file": "solution.py", "replace": f"print(open({str(data)!r}).readlines()[5])"})
        model.replies["build"] = lambda _: peek
        seen.append(await pilot(bench, IDEA))
        return Route(stage=None)

    async def scenario():
        async with lab_in(tmp_path) as lab:
            study = await lab.carry(folder, model, research={"question": "Price?", "data": str(data), "builds": 1})
            assert study.state == "finished", study.stop_reason
            assert lab.engine.runs["r1"].baseline_metric > 0

    monkeypatch.setitem(STAGE_WORK, "ideation", ideation)
    with StudyModel(frame=lambda _: json.dumps({"task": task})) as model:
        asyncio.run(scenario())

    assert seen[0] == seen[1] and "Predict `price`" in str(seen[0]) and len(model.texts("frame")) == 1
    assert not seen[2].feasible and "failed" in seen[2].reason and list(folder.iterdir()) == [data]


@pytest.mark.parametrize(
    ("left", "size"),
    [({}, (8, 6)), ({"experiments": 3}, (8, 2)), ({"seconds": 600}, (6, 2)), ({"gpu_hours": 0.05}, (3, 0))],
)
def test_a_protocol_shrinks_to_its_budget(left, size):
    settings = Settings(run="x", edit=["x"], metric=Metric(name="loss", direction="minimize"))
    unlimited = dict.fromkeys(("usd", "tokens", "gpu_hours", "experiments", "seconds"))
    nodes = [Seen(status="trusted", seconds=10, cards=1)]

    room = room_for(Left(**unlimited | left), Research(controls=1), settings, nodes)

    assert (room.seeds, room.arms) == size
    assert isinstance(room_for(Left(**unlimited | left | {"seconds": 190}), Research(), settings, nodes), NoRoom)


@pytest.mark.parametrize(
    ("losses", "met"),
    [
        ([1.0, 1.01, 0.99], {"better", "no_worse"}),
        ([2.0, 2.01, 1.99], {"no_worse", "equivalent"}),
        ([3.0, 3.01, 2.99], {"worse"}),
        ([0.0, 3.0, 1.0], set()),
    ],
)
def test_only_the_whole_interval_meets_a_criterion(losses, met):
    decider, tests = decider_of(losses), ("better", "worse", "no_worse", "equivalent")

    decided = {test: decider.criterion(ProtocolCriterion(text="", arm="idea", test=test, margin=0.2)) for test in tests}

    assert {test for test, each in decided.items() if each.outcome == "met"} == met


@pytest.mark.parametrize(
    ("loss", "varies_seed", "verdict"),
    [(1.0, True, "validated"), (1.0, False, "inconclusive"), (3.0, True, "failed"), (3.0, False, "inconclusive")],
)
def test_one_seed_decides_nothing(loss, varies_seed, verdict):
    criteria = [decider_of([loss] * 8, varies_seed).criterion(ProtocolCriterion(text="", arm="idea", test="better"))]
    results = Results(idea="i1", verdict="failed", reason="", metric="loss", criteria=criteria, essential=[0])

    assert with_verdict(results).verdict == verdict


@pytest.mark.parametrize(
    ("test", "on_holdout", "caveats"),
    [("better", 1.0, []), ("no_worse", 1.0, ["No essential criterion asks"]), ("better", 2.5, ["not show on the hol"])],
)
def test_a_validated_idea_that_may_be_no_gain_says_so(test, on_holdout, caveats):
    essential = ProtocolCriterion(text="", arm="idea", test=test, margin=0.2, essential=True)
    decider = decider_of([1.0, 1.01, 0.99], criteria=[essential])
    decider.found.holdout = Holdout(node=1, metric=on_holdout, baseline_metric=2.0)

    said = str(caveats_of(decider))

    assert [each for each in ("No essential criterion asks", "not show on the hol") if each in said] == caveats


def decider_of(losses, varies_seed=True, criteria=()):
    """The baseline's loss is 2 on every seed."""

    def measured(name, values):
        node = NodeRef(run="r1", node=0)
        return ArmResult(protocol="k", arm=name, part="main", label=name, node=node, values=dict(enumerate(values, 1)))

    arms = {"idea": measured("idea", losses), "baseline": measured("baseline", [2.0] * len(losses))}
    protocol = StudyProtocol(
        key="k", idea="i1", rationale="", arms=[], criteria=list(criteria), seeds=len(losses), seed=0
    )
    return Decider(protocol, Measurements(arms=arms), Metric(name="loss", direction="minimize"), varies_seed)
