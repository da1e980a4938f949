"""The Literature and Ideation stages, in a real engine, with real pilots."""

import json

from autosci.store.records.idea import Idea, Selection
from autosci.store.records.survey import Survey
from support import study_ideas as script
from support.engine import cli, eventually, kill_engine
from support.literature import ARXIV, Services, Status, entry, feed, pdf
from support.studies import StudyModel, study_project

SEED = "# Heavy balls roll further\n\n" + "Momentum carries the iterate across narrow valleys of the loss. " * 5


def bodies(report, kind):
    return [deliverable.read(kind) for deliverable in report.contents if deliverable.kind == kind.kind]


def ideas_of(report):
    return {idea.id: idea for idea in bodies(report, Idea)}


def statuses(report):
    return {id: idea.status for id, idea in ideas_of(report).items()}


def in_turn(*replies):
    """The last one repeats."""
    waiting = list(replies)
    return lambda text: (waiting.pop(0) if len(waiting) > 1 else waiting[0])(text)


def next_gate(client, study, last=None):
    def opened():
        report = client.studies.show(study)
        assert report.live, report.stop_reason
        return report if report.gate and report.gate != (last and last.gate) else None

    return eventually(opened)


def test_a_survey_cites_only_what_was_retrieved_and_bad_sources_are_warnings(own_client, tmp_path):
    # In a shared engine, the survey would also recall the papers of other tests.
    client, project = own_client, study_project(tmp_path / "project", "discover = 2")
    (file := project / "autosci.toml").write_text('hidden = ["tables/answers.csv"]\n' + file.read_text())
    (project / "tables").mkdir()
    (project / "tables/answers.csv").write_text("verdigris\n" + "".join(f"{n}\n" for n in range(30)))
    (project / "seed.md").write_text(SEED)
    (project / "broken.pdf").write_bytes(b"%PDF-1.4 nothing")
    (project / "tables/rows.csv").write_text("width,height\n" + "".join(f"{n},{n * n}\n" for n in range(30)))
    found = feed(*(entry(f"2001.0000{n}", f"Momentum and warm-up, part {n}", f"Finding {n}.") for n in (1, 2, 3)))
    routes = {ARXIV: found, "/semantic_scholar/graph/v1/paper/search": Status(403)}
    routes |= {f"/arxiv/pdf/2001.0000{n}": pdf([(10, f"The whole text of part {n}.")]) for n in (1, 2, 3)}
    objection = json.dumps({"objections": [{"aspect": "gaps", "text": "Say under which load.", "serious": True}]})
    with (
        Services(routes) as services,
        StudyModel(
            survey=in_turn(*[lambda text: script.survey(text, text="It works [@made2020up].")] * 3, script.survey),
            critic=in_turn(lambda _: objection, lambda _: '{"objections": []}'),
        ) as model,
    ):
        given = {"papers": [project / "seed.md", project / "broken.pdf"], "data": project / "tables"}
        literature = services.table(sources=["arxiv", "semantic_scholar", "github"])
        started = client.studies.start(project, last="literature", literature=literature, **given, **model.settings)
        failed = client.studies.wait(started.id)
        assert failed.state == "failed" and "[@made2020up]" in failed.stop_reason and not bodies(failed, Survey)
        report = client.studies.wait(client.studies.resume(started.id).id)

    assert (report.state, report.next.stage) == ("stopped", "ideation"), report.stop_reason
    [survey] = bodies(report, Survey)
    assert [(s.seed, bool(s.publication.arxiv)) for s in survey.sources] == [(True, False), *[(False, True)] * 2]
    assert "made2020up" not in survey.text and all(f"[@{s.key}]" in survey.text for s in survey.sources)
    first, corrected, _, _, revised = model.texts("survey")
    assert all(words in first for words in ("narrow valleys", "Finding 1.", "height"))
    assert "no retrieved record: [@made2020up]" in corrected and "Say under which load." in revised
    assert any("broken.pdf was left out" in warning for warning in report.warnings)
    assert any("Semantic Scholar" in warning for warning in report.warnings) and not services.asked("/github")
    assert len(model.texts("read")) == 1 and "width" in next(a.text for a in report.contents if a.kind == "data")
    assert "verdigris" not in f"{report.contents} {model.requests} {model.guard_requests}"
    page = json.loads(cli("memory", "show", survey.entity, "--json", cwd=project).stdout)
    assert survey.gaps[0] in json.dumps(page) and all(s.entity in json.dumps(page) for s in survey.sources)


def test_a_missing_seed_is_an_error_before_anything_starts(client, tmp_path):
    with StudyModel() as model:
        done = cli("research", study_project(tmp_path / "project"), "--paper", "lost.pdf", *model.flags)

    assert done.returncode == 2 and "lost.pdf does not exist" in done.stderr and not model.asked


def test_the_funnel_the_gate_and_a_kill(own_client, tmp_path):
    client, project = own_client, study_project(tmp_path / "project", "pilots = 1")

    def novelty(text):
        id, is_revised = script.id_in(text), "Sharpened" in text.rpartition("The idea to score")[2]
        if id == "i2" or (id == "i3" and not is_revised):
            return script.scores(1, 1, 1, 0)
        return script.scores(3 if id in ("i4", "i6") else 2)

    with StudyModel(novelty=novelty) as model:
        study = client.studies.start(project, last="ideation", **model.settings).id
        first = next_gate(client, study)
        ideas = ideas_of(first)
        assert statuses(first) == {"i1": "deferred", "i2": "eliminated", "i3": "deferred", "i4": "selected"}
        assert first.gate.choices == ["i4", "i1", "i3", "again"] and len({i.route for i in ideas.values()}) == 4
        assert [id for id, idea in ideas.items() if idea.revised] == ["i2", "i3"] and "3 of 10" in ideas["i2"].reason
        assert [id for id, idea in ideas.items() if idea.pilot] == ["i4"] and ideas["i4"].pilot.gain > 0.2
        assert all(words in first.gate.detail for words in (ideas["i3"].hypothesis, "8/10", "i2 Averaging"))

        asked = len(model.asked)
        kill_engine(client)
        client.studies.resume(study)
        eventually(lambda: client.studies.show(study).state == "waiting")
        client.studies.answer(study, "again", "Nothing with momentum")
        second = next_gate(client, study, first)
        assert model.asked[asked][0] == "ideas" and len(model.texts("ideas")) == 2
        assert "Nothing with momentum" in model.texts("ideas")[1] and ideas["i2"].reason in model.texts("novelty")[-1]
        assert second.gate.choices == ["i6", "i5", "i7", "i8", "i4", "i1", "i3", "again"]

        client.studies.answer(study, "i1", "On second thoughts")
        report = client.studies.wait(study)
        ideas = ideas_of(report)
        assert [id for id, status in statuses(report).items() if status == "selected"] == ["i1"]
        assert ideas["i1"].pilot.feasible and "On second thoughts" in ideas["i1"].reason
        assert bodies(report, Selection)[-1].by_human and report.next.stage == "experiment"
        pages = {hit.id: hit for hit in client.memory.search("", project=project, kinds=["idea"], limit=50).hits}
        assert all((pages[i.entity].state, pages[i.entity].trust) == (i.status, "pass") for i in ideas.values())

        model.replies["ideas"] = lambda text: script.ideas(text, bring_back=["i6"])
        client.studies.restart(study, "ideation", last="ideation", gates=False, ideas=1)
        ideas = ideas_of(client.studies.wait(study))
        assert [id for id, idea in ideas.items() if idea.status == "selected"] == ["i6"]
        assert ideas["i1"].status == "deferred" and "set aside" in ideas["i1"].reason


def test_with_no_survivor_there_is_no_paper_and_the_next_study_knows_why(client, tmp_path):
    project = study_project(tmp_path / "project", "ideas = 1\ngates = false")
    with StudyModel(novelty=lambda text: script.scores(0 if script.id_in(text) == "i1" else 3)) as model:
        model.replies["build"] = lambda _: json.dumps(
            {"edits": [{"file": "train.py", "find": "WARMUP = 0", "replace": "WARMUP = 1 / 0"}]}
        )
        report = client.studies.wait(client.studies.start(project, **model.settings).id)
        ideas = ideas_of(report)
        assert (report.state, report.outcome) == ("finished", "no_paper"), report.stop_reason
        assert "repeats known work" in ideas["i1"].reason and ideas["i2"].reason.startswith("Not feasible")
        assert ideas["i1"].reason in model.texts("ideas")[1]

        model.asked.clear()
        model.replies["novelty"] = lambda _: script.scores(0)
        client.studies.wait(client.studies.start(project, **model.settings).id)
        assert ideas["i1"].title in model.texts("ideas")[0] and "repeats known work" in model.texts("novelty")[0]
