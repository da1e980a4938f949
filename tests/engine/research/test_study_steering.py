"""Pauses, stops and resumes that come at the worst moment, and what a resume asks again."""

import asyncio
import json

import pytest

from autosci.engine.api.commands import research
from autosci.engine.llm import Gateway, Prompt
from autosci.engine.research.books import StudyBooks
from autosci.engine.service.research import steering
from autosci.engine.service.research.project import describe_project
from autosci.engine.service.research.stages import STAGE_WORK
from autosci.engine.skills import load_skill
from autosci.store.records import Route
from support.engine import cli, eventually
from support.in_process import lab_in, until
from support.projects import blocked_until
from support.studies import TRAIN, StudyModel, study_project
from support.study_protocol import SIMULATION


@pytest.fixture(autouse=True)
def described(monkeypatch):
    """The study only makes its project and runs the baseline. This holds what an ideator would be told."""
    told = []

    async def ideation(bench):
        told[:] = await describe_project(bench)
        return Route(stage=None, cause="described")

    monkeypatch.setitem(STAGE_WORK, "ideation", ideation)
    return told


@pytest.mark.asyncio
async def test_a_run_follows_its_study_whenever_that_is_steered(tmp_path, described):
    project = study_project(tmp_path / "project")
    (project / "train.py").write_text(blocked_until(go := tmp_path / "go") + TRAIN)
    with StudyModel() as model:
        async with lab_in(tmp_path) as lab:
            engine = lab.engine
            await lab.start(project, model, sandbox={"mechanism": "none"})
            await until(engine.studies.turns["s1"].locked, pause=0)  # the run is being started
            await steering.pause(engine, research.PauseStudy(study="s1", now=True))
            assert engine.runs["r1"].state == "paused"

            await lab.go_on(time="0.001s")
            assert "time budget" in (await lab.ended()).stop_reason and engine.runs["r1"].state == "stopped"

            await lab.go_on(time="1h", tokens=1)
            assert (await lab.ended()).stop_reason == "budget of tokens reached" and not engine.live

            await lab.go_on(tokens=100_000)
            await until(lambda: "r1" in engine.live, pause=0)  # it is launched, and still stored as stopped
            assert (await lab.stop()).state == "stopped" and not engine.live

            go.touch()
            assert (await lab.resume()).state == "finished" and list(engine.runs) == ["r1"]

    assert "val_loss is 2.1" in str(described) and "8 seeds" in str(described) and "3 ablations" in str(described)


@pytest.mark.asyncio
async def test_a_stop_while_a_failure_is_recorded_leaves_no_live_study(tmp_path, monkeypatch):
    closing, close = asyncio.Event(), Gateway.close

    async def close_slowly(gateway):
        closing.set()
        await asyncio.sleep(0.05)
        await close(gateway)

    async def ideation(_):
        await until(lambda: started)
        monkeypatch.setattr(Gateway, "close", close_slowly)
        raise RuntimeError("a slip")

    started = False
    monkeypatch.setitem(STAGE_WORK, "ideation", ideation)
    with StudyModel() as model:
        async with lab_in(tmp_path) as lab:
            await lab.start(study_project(tmp_path / "project"), model)
            started = True
            await closing.wait()
            assert (await lab.stop()).state == "failed" and not lab.engine.studies.live


@pytest.mark.asyncio
async def test_a_reply_that_is_in_the_books_is_not_paid_for_again(tmp_path, monkeypatch):
    close = StudyBooks.close

    async def close_and_die(books, note, call):
        await close(books, note, call)
        if call.skill == "critic":
            raise OSError("the engine ends here")

    async def ideation(bench):
        return Route(stage=None, cause=(await bench.work.ask("research", Prompt.of(load_skill("critic"), []))).text)

    monkeypatch.setitem(STAGE_WORK, "ideation", ideation)
    monkeypatch.setattr(StudyBooks, "close", close_and_die)
    with StudyModel(critic=lambda _: "Once.") as model:
        async with lab_in(tmp_path) as lab:
            assert (await lab.carry(study_project(tmp_path / "project"), model)).state == "interrupted"
            assert (await lab.resume()).stop_reason == "Once." and len(model.asked) == 1


@pytest.mark.asyncio
async def test_a_new_simulation_is_not_judged_by_the_run_of_a_failed_one(tmp_path):
    (folder := tmp_path / "question").mkdir()
    with StudyModel(simulation=lambda _: json.dumps(SIMULATION | {"evaluator": "print(undefined)"})) as model:
        async with lab_in(tmp_path) as lab:
            assert (await lab.carry(folder, model, research={"question": "A mean?"})).state == "failed"
            model.replies["simulation"] = lambda _: json.dumps(SIMULATION)
            assert (await lab.resume()).state == "finished" and list(lab.engine.runs) == ["r1", "r2"]


@pytest.mark.asyncio
async def test_a_project_from_data_keeps_to_the_budget_and_is_asked_afresh_after_a_failure(tmp_path):
    (folder := tmp_path / "question").mkdir()
    (data := folder / "houses.csv").write_text("area,price\n" + "".join(f"{n},{3 * n + 7}\n" for n in range(60)))
    with StudyModel(frame=lambda _: '{"impossible": "No prices."}') as model:
        async with lab_in(tmp_path) as lab:
            study = await lab.carry(folder, model, research={"question": "Price?", "data": str(data)}, tokens=500)
            assert study.state == "stopped" and "500 tokens" in study.stop_reason and not model.asked

            study = await lab.resume(tokens=100_000)
            assert study.state == "failed" and "No prices." in study.stop_reason

            task = {"source": "houses.csv", "metric": "rmse", "target": "price"}
            model.replies["frame"] = lambda _: json.dumps({"task": task})
            assert (await lab.resume()).state == "finished"
            assert [each.call.skill for each in await lab.engine.studies.calls("s1")].count("frame") == 2


def test_a_programme_stops_and_resumes_as_a_whole(own_client, tmp_path):
    client, project = own_client, study_project(tmp_path / "project")
    (project / "train.py").write_text(blocked_until(tmp_path / "never") + TRAIN)
    (project / "seed.md").write_text("# A seed\n\nMomentum helps.\n")
    members = [("low", 1), ("high", 3), ("middle", 2)]
    (file := tmp_path / "programme.toml").write_text(
        'parallel = 1\n[budget]\nuntil = "2200-01-01 00:00"\n'
        + "".join(f'[[study]]\nname = "{n}"\nquestion = "Why?"\npath = "project"\npriority = {p}\n' for n, p in members)
    )

    def steered(*words):
        done = cli("research", *words, cwd=project)
        assert done.returncode == 0, done.stderr
        return client.studies.show_programme("g1").studies

    with StudyModel() as model:
        assert "begin at literature" in cli("research", file, *model.flags, "--only", "ideation").stderr
        steered(file, *model.flags, "--detach")
        eventually(lambda: client.studies.show("high").runs)
        stopped = steered("stop", "g1")
        assert [(each.state, bool(each.visits)) for each in stopped] == [("stopped", p == 3) for _, p in members]
        assert [run.state for run in client.runs()] == ["stopped"]

        resumed = steered("resume", "g1", "--until", "+24h", "--paper", "seed.md")
        assert {(each.stop_at - stopped[0].stop_at).days for each in resumed} == {1}
        assert all(each.settings.research.papers == [str(project / "seed.md")] for each in resumed)
        assert not any(each.live for each in steered("stop", "g1")) and all(run.ended for run in client.runs())
