"""Whole studies, through the real engine and real runs, with a scripted model."""

import json
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from autosci.engine.api import UsageError
from support import study_paper as script
from support.engine import cli, cli_json, eventually, kill_engine
from support.studies import StudyModel, study_project
from support.study_paper import concern, review
from support.study_protocol import harmful_build, protocol

SMALL = 'papers = ["prior.md"]\ndiscover = 0\nread = 0\nideas = 2\npilots = 1\nseeds = 3\n'
PRIOR = "---\ntitle: Momentum for small models\nauthors: Ada Müller\nyear: 2020\n---\nMomentum smooths the steps.\n"
FIVE = ["literature", "ideation", "experiment", "writing", "rebuttal"]


def project_in(folder):
    project = study_project(folder, SMALL)
    (project / "prior.md").write_text(PRIOR, encoding="utf-8")
    return project


def scripted(**replies):
    """Only a follow-up protocol has an arm besides the idea's, which saves runs."""
    return StudyModel(
        protocol=lambda text: protocol(text + "At most 0 arms" * ("Results so far" not in text)), **replies
    )


def in_turn(*replies):
    """The last one repeats."""
    left = list(replies)
    return lambda text: (left.pop(0) if len(left) > 1 else left[0])(text)


def stages(study):
    return [visit.stage for visit in study.visits]


def bodies(study, kind):
    return [deliverable.body for deliverable in study.contents if deliverable.kind == kind]


def read(folder, name):
    return Path(folder, name).read_text(encoding="utf-8")


def ended(client, state="finished"):
    study = client.studies.wait("s1")
    assert study.state == state, study.stop_reason
    return study


def at_gate(client, choice):
    def opened():
        study = client.studies.show("s1")
        assert study.live, study.stop_reason
        return study.gate if study.gate and choice in study.gate.choices else None

    return eventually(opened, 240)


def test_reviews_send_work_back_until_the_rounds_run_out_and_real_reviews_follow(own_client, tmp_path):
    client, out = own_client, tmp_path / "out"
    reviews = in_turn(
        lambda text: review(text, concern("writing"), concern("ideation"), concern("literature", major=False)),
        lambda text: review(text, concern("experiment")),
        lambda text: review(text, resolved=False),
    )
    with scripted(peer_review=reviews) as model:
        done = cli("research", project_in(tmp_path / "project"), *model.flags, "--no-gates", "--out", out, "--json")
        assert done.returncode == 0, done.stderr
        shown, study = json.loads(done.stdout), client.studies.show("s1")

        assert stages(study) == [*FIVE, *FIVE[1:], *FIVE[2:]] and study.outcome == "not_accepted"
        assert [each.id for each in study.visits[5].concerns] == ["R1.1", "R1.2", "R1.3"]
        assert [each["decision"] for each in bodies(study, "review")] == ["sent_back", "sent_back", "not_accepted"]
        assert "R2.1 (major, experiment)" in (last := model.texts("peer_review")[2]) and "longer warm-up" in last
        assert "The previous draft" in model.texts("manuscript")[2] and "The previous draft" not in last
        assert "The previous draft" not in model.texts("manuscript")[1]  # it was about another idea
        assert (shown["paper"], shown["paper_copy"]) == (f"{study.folder}/paper/v3", str(out))
        assert "sent it back" in read(study.folder, "paper/v1/paper.md") and (out / "paper.pdf").stat().st_size
        paper, rebuttal = read(out, "paper.md"), read(out, "rebuttal.md")
        assert "was not accepted" in paper and "The experiment is too thin" in paper and "Müller" in paper
        assert f"4 ideas and {study.experiments} attempts" in paper and "also tested the idea" in paper
        gain = next(each["contrast"] for each in bodies(study, "results")[-1]["criteria"] if each["contrast"])
        numbers = {each["name"]: each for each in json.loads(read(out, "provenance.json"))["numbers"]}
        assert numbers["contrast1.gain"]["numbers"] == [gain["value"]]
        assert rebuttal.count(f"was {numbers['contrast1.gain']['text']} (") == 4 and "{{" not in rebuttal
        assert [signal.text for signal in client.signals.list().signals if signal.kind == "review"] == [
            "The writing is too thin. Add to it."
        ]

        said = "Très bien, mais.\r\nThe warm-up is “too short” to\r\nmatter. Which seeds were used?"
        (referee := tmp_path / "referee.txt").write_bytes(said.encode("utf-16"))
        real = [
            concern("experiment", quote='warm-up is "too short" to matter'),
            concern("rebuttal", quote="Which seeds"),
        ]
        model.replies["split_review"] = in_turn(
            lambda _: json.dumps({"concerns": [concern("experiment", quote="It is all made up.")]}),
            lambda _: json.dumps({"concerns": real}),
            lambda _: json.dumps({"concerns": [concern("rebuttal", quote="Why this metric?")]}),
        )
        model.replies["peer_review"] = review
        (out / "paper.tex").write_text("My own edits")
        with pytest.raises(UsageError, match="over 40,000 characters"):
            client.studies.review("s1", texts=["No. " * 20_000])
        shown = cli_json("research", "review", "s1", referee, "--headless")
        study = client.studies.show("s1")

        assert study.outcome == "accepted" and stages(study)[12:] == ["rebuttal", *FIVE[2:]]
        assert "Très bien" in model.texts("split_review")[0] and "word for word, and" in model.texts("split_review")[1]
        assert read(out, "paper.tex") == "My own edits" and shown["paper_copy"] == str(out / "s1-v4")
        assert '> warm-up is "too short" to matter' in (rebuttal := read(out, "s1-v4/rebuttal.md"))
        assert "R4.2, from referee.txt" in rebuttal and "R1.1" not in rebuttal
        assert script.LESSON in model.texts("manuscript")[-1]
        with pytest.raises(UsageError, match="taken that up already"):
            client.studies.review("s1", referee)

        asked = len(model.texts("peer_review"))
        command = [sys.executable, "-P", "-m", "autosci.tui.cli", "research", "review", "s1", "-", "--headless"]
        pasted = subprocess.run(command, input=b"Why this metric?", capture_output=True, check=True)
        assert b"Paper: " in pasted.stdout and len(model.texts("peer_review")) == asked
        assert stages(client.studies.show("s1"))[16:] == ["rebuttal"] and "pasted review" in read(
            study.paper, "rebuttal.md"
        )
        assert read(study.paper, "rebuttal-5.md") == rebuttal


def test_a_kill_in_each_stage_costs_only_the_request_under_way(own_client, tmp_path):
    client, held, reached, killed = own_client, [], threading.Semaphore(0), threading.Semaphore(0)
    subjects = ["the survey", "the idea", "the results", "version 1", "the rebuttal"]

    def critic(text):
        if len(held) < len(subjects) and f"The hand-off: {subjects[len(held)]}" in text:
            held.append(("critic", text))
            reached.release()
            killed.acquire(timeout=240)
        return '{"objections": []}'

    with scripted(critic=critic, peer_review=lambda text: review(text, concern("writing", major=False))) as model:
        client.studies.start(project_in(tmp_path / "project"), gates=False, **model.settings)
        for stage in FIVE:
            eventually(lambda: reached.acquire(timeout=0.2) or not client.studies.show("s1").live, 240)
            kill_engine(client)
            killed.release()
            study = client.studies.show("s1")
            assert (study.state, study.visit.stage) == ("interrupted", stage), study.stop_reason
            client.studies.resume("s1")
        study = ended(client)

    assert stages(study) == FIVE and study.outcome == "accepted" and not study.warnings
    assert {request: times for request, times in Counter(model.asked).items() if times > 1} == dict.fromkeys(held, 2)
    assert len(client.runs()) == len(study.runs) and len(model.guard_requests) == len(
        set(map(str, model.guard_requests))
    )
    assert "R1.1" in read(study.paper, "rebuttal.md") and "Left open by the review (minor)" in read(
        study.paper, "paper.md"
    )
    pages = {each.kind: client.memory.history(each.entity)[-1] for each in study.contents if each.entity}
    assert (pages["manuscript"].state, pages["review"].state) == ("final", "decided")
    assert script.LESSON in pages["review"].summary and pages["review"].trust == "pass"


def test_gates_a_negative_result_planted_falsehoods_and_one_budget(own_client, tmp_path):
    client, out = own_client, tmp_path / "out"
    planted = "The loss fell to 0.4242. This agrees with {{cite:smith2019}}."
    with scripted(build=harmful_build, manuscript=lambda text: script.manuscript(text, planted)) as model:
        client.studies.start(project_in(tmp_path / "project"), out=out, tokens=9000, **model.settings)
        stopped = ended(client, "stopped")
        assert "token" in stopped.stop_reason and stopped.spend.tokens <= 9000
        with pytest.raises(UsageError, match="has no paper yet"):
            client.studies.review("s1", texts=["Too early."])
        usable, model.replies["protocol"] = model.replies["protocol"], lambda _: "No JSON."
        client.studies.resume("s1", tokens="+2000000")

        client.studies.answer("s1", at_gate(client, "again").choices[0])
        assert "no usable reply for protocol" in ended(client, "failed").stop_reason
        model.replies["protocol"] = usable
        client.studies.resume("s1")
        gate = at_gate(client, "write")
        assert "is negative" in gate.title and "not met" in gate.detail and not model.texts("evidence_map")
        assert cli("research", "answer", "s1", "another", "idea", "--reason", "Leave decay alone.").returncode == 0
        client.studies.answer("s1", at_gate(client, "again").choices[0])
        assert "Leave decay alone." in model.texts("ideas")[-1]
        at_gate(client, "write")
        client.studies.answer("s1", "write", "Keep it short.")

        failed = ended(client, "failed")
        [blocked] = bodies(failed, "manuscript")
        assert {each["kind"] for each in blocked["manuscript"]["blocks"]} == {"number", "citation"}
        assert "0.4242" in failed.stop_reason and "smith2019" in failed.stop_reason
        assert not out.exists() and not failed.paper and not list(Path(failed.folder).rglob("paper.*"))

        objections = iter([[{"aspect": "bias", "text": "It hides the harm.", "serious": True}]])
        model.replies |= {
            "manuscript": script.manuscript,
            "critic": lambda _: json.dumps({"objections": next(objections, [])}),
            "peer_review": in_turn(lambda text: review(text, concern("writing")), review),
            "rebuttal": lambda text: script.rebuttal(text, planted),
        }
        client.studies.resume("s1")
        failed = ended(client, "failed")  # with no gate before the revision
        assert "0.4242" in model.texts("manuscript")[3] and "Keep it short." in model.texts("manuscript")[3]
        assert "It hides the harm." in model.texts("manuscript")[4]
        assert "No rebuttal was written" in failed.stop_reason and not (out / "rebuttal.md").exists()

        model.replies["rebuttal"] = script.rebuttal
        client.studies.resume("s1")
        study = ended(client)

    assert stages(study) == [*FIVE[:4], *FIVE[1:], *FIVE[3:]] and study.outcome == "accepted"
    assert [each["verdict"] for each in bodies(study, "results")] == ["failed", "failed"]
    assert "not met" in (paper := read(out, "paper.md")) and "a result that was negative" in paper
    assert "0.4242" not in paper + read(out, "rebuttal.md")
    assert study.spend.tokens > study.own_spend.tokens > stopped.spend.tokens


def test_a_programme_waits_for_results_and_warns_of_a_repeated_idea(own_client, tmp_path):
    client = own_client
    project_in(tmp_path / "project")
    (file := tmp_path / "programme.toml").write_text(
        '[budget]\nexperiments = 40\n[[study]]\nname = "first"\nquestion = "Does momentum help?"\npath = "project"\n'
        '[[study]]\nname = "second"\nquestion = "Does it last?"\npath = "project"\nafter = ["first"]\n'
    )
    refused = cli("research", tmp_path / "project")
    assert refused.returncode == 2 and "--model" in refused.stderr and not client.studies.list().studies

    halfway = "Halfway, grad_norm was {{analysis.protocol1.idea.grad_norm.q2}}."
    with scripted(manuscript=lambda text: script.manuscript(text, halfway)) as model:
        done = cli("research", file, *model.flags, "--judge-model", "none", "--no-gates", "--out", tmp_path / "out")
        assert done.returncode == 0, done.stderr

    first, second = client.studies.show("first"), client.studies.show("second")
    measured_at = next(each.at for each in first.contents if each.kind == "results")
    assert measured_at < second.visits[0].began_at and "validated" in bodies(second, "survey")[0]["earlier_results"]
    assert any("s1" in warning for idea in bodies(second, "idea") for warning in idea["warnings"])
    assert (first.outcome, second.outcome) == ("unreviewed", "unreviewed") and not model.texts("peer_review")
    assert "also scored their novelty" in str(first.warnings)
    assert "No model reviewed this version" in (paper := read(tmp_path, "out/second/paper.md"))
    assert "grad_norm was 1.1." in paper and "No search tuned the arms" in paper
