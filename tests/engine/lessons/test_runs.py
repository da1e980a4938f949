"""Lessons in real runs: drawn, heeded, steered, carried over and exported."""

import json
import re
import threading

import pytest

from autosci.engine.api import UsageError
from support.cockpit import cockpit
from support.engine import cli, cli_json, eventually, running_engine, until_status
from support.model_server import Answer, ModelServer, text_of
from support.projects import make_project, scripted_agent

TUNED = """\
import math

LR = 0.001
IDLE = 0.5

print(f"val_loss: {1 + math.log10(LR / 0.03) ** 2:.6f}")
"""
KNOBS = "[knobs]\nLR = { min = 1e-5, max = 1.0, log = true }\nIDLE = { min = 0.0, max = 1.0 }"


@pytest.fixture
def tuned(client, tmp_path):
    project = make_project(tmp_path / "project", {"train.py": TUNED}, settings="deterministic = true", tables=KNOBS)
    return client.wait(client.start(project, experiments=30).id)


async def test_from_a_first_run_through_the_users_hands_to_the_next(client, tuned, tmp_path):
    run = tuned.id
    lesson = next(one for one in tuned.lessons if one.status == "established" and one.region.side == "under")
    assert lesson.text == f"LR under {lesson.region.value:g} makes it worse"
    assert lesson.region.value < 0.03
    assert all(one.region.knob == "LR" for one in tuned.lessons if one.status == "established")

    shown = cli_json("lessons", "show", run, lesson.id)
    assert [cited["node"]["id"] for cited in shown["citations"] if cited["supports"]] == lesson.evidence
    assert all(cited["value"] < lesson.region.value for cited in shown["citations"])
    assert [one["lesson"]["version"] for one in shown["versions"]] == list(range(1, lesson.version + 1))
    assert shown["versions"][0]["lesson"]["status"] == "tentative"
    assert lesson.text in client.report(run).text

    async with cockpit(client, run) as user:
        await user.press("L")
        await user.sees("Evidence", "first drawn")
        await user.press(*"j" * tuned.lessons.index(lesson))
        await user.sees(f"for  node {lesson.evidence[0]} ")
        await user.press("enter")
        await user.until(lambda: user.app.focused.id == "evidence")
        await user.press("enter")
        await user.until(lambda: user.scope == "node" and user.node == lesson.evidence[0])
        await user.press("escape")
        await user.until(lambda: user.scope == "lessons")
        await user.press("+")
        await user.sees("Add a lesson")
        await user.submit("IDLE over [b]x makes it worse")
        await user.sees("names none of its values")
        await user.press("escape")
        await user.press("+")
        await user.sees("Add a lesson")
        await user.submit("[b]Keep it simple")
        await user.is_told("heeds only")
        await user.sees("pinned       [b]Keep it simple")
    own = next(one for one in client.lessons(run) if one.author == "user")
    client.reject_lesson(run, own.id)
    bound = cli_json("lessons", "add", run, "idle under 0.7 makes it worse")
    assert bound["region"] == {"knob": "IDLE", "side": "under", "value": 0.7}
    assert "is about that already" in cli("lessons", "add", run, "IDLE < 0.2 hurts").stderr

    second = client.wait(client.start(tuned.project, experiments=5, seed=1).id)
    carried = {one.text: one for one in second.lessons}
    assert (carried[lesson.text].earlier.run, carried[lesson.text].earlier.evidence) == (run, lesson.evidence)
    assert carried[own.text].status == "rejected"
    assert carried[bound["text"]].pinned
    assert {cited.run for cited in client.lesson(second.id, carried[lesson.text].id).citations} >= {run}

    elsewhere = make_project(tmp_path / "moved", {"train.py": f"{TUNED}# changed\n"}, tables=KNOBS)
    named = cli_json("run", elsewhere, "--lessons-from", run, "--experiments", 0, "--headless")
    assert [one.earlier.run for one in client.lessons(named["id"]) if one.text == lesson.text] == [run]

    off = cli_json("run", tuned.project, "--no-lessons", "--experiments", 0, "--headless")
    assert off["lessons"] == []
    with pytest.raises(UsageError, match="turned off"):
        client.add_lesson(off["id"], "Anything")

    for node in set(lesson.evidence) - {0}:
        client.veto(run, node)
    fallen = client.lesson(run, lesson.id)
    assert (fallen.status, fallen.versions[-1].lesson.status) == ("retired", "retired")
    assert "no longer believed" in fallen.why

    with running_engine(tmp_path / "elsewhere") as other:
        copy = other.import_run(client.export_run(run, tmp_path).path).run.id
        assert other.lesson(copy, lesson.id).versions == fallen.versions
        query = f"SELECT status FROM lesson_versions WHERE id = {lesson.id} ORDER BY version"
        assert [status for (status,) in other.sql(query).rows] == [one.lesson.status for one in fallen.versions]
        assert other.sql("SELECT text FROM lessons WHERE pinned").rows == [[bound["text"]]]


def step(number):
    """Odd steps smooth, which does harm. Even ones change nothing that matters."""
    loss = 2 + number / 100 if number % 2 else 1 + number / 1e4
    return f"{'smooth' if number % 2 else 'tidy'} = {number}\nloss = sum([{loss}])\nprint('val_loss:', loss)\n"


def start_with_model(client, tmp_path, server, experiments, **settings):
    project = make_project(tmp_path / "project", {"train.py": step(0)}, settings="deterministic = true")
    agent = scripted_agent(tmp_path / "agent", *map(step, range(1, 30)))
    agent = f'grep -q "Established lessons" "$AUTOSCI_BRIEF" && cat "$AUTOSCI_BRIEF"; {agent}'
    model = {"model": "openai/scripted", "api_base": server.api_base, "judge_model": "none"}
    return client.start(project, agent_command=agent, experiments=experiments, ahead=0, **model, **settings).id


def test_a_model_generalises_over_diffs_and_code_checks_it(client, tmp_path):
    wordings = iter(["Smoothing hurts", "Any smoothing does harm", "Do not smooth"])

    def lessons(body):
        worse = [int(node) for node in re.findall(r"(?m)^\+smooth = (\d+)", text_of(body))]
        claims = [
            {"text": next(wordings), "effect": "hurts", "for": [*worse, 999], "against": []},
            {"text": "Smoothing is a boon", "effect": "helps", "for": worse},
            {"text": "Invented", "effect": "fails", "for": [70, 71, 72]},
            "nonsense",
        ]
        return json.dumps({"lessons": claims})

    with ModelServer(lambda _: "unused", lessons=lessons) as server:
        run = start_with_model(client, tmp_path, server, 17, review=True)
        for node in range(1, 18):
            until_status(client, run, node, "proposed")
            eventually(lambda node=node: sum(one.version for one in client.lessons(run)) >= (node - 1) // 5)
            client.approve(run, node)
        report = client.wait(run)

    [lesson] = report.lessons
    assert (lesson.id, lesson.text, lesson.status, lesson.author) == (1, "Do not smooth", "established", "model")
    assert all(node % 2 and node < 16 for node in lesson.evidence)
    assert [one.lesson.text for one in client.lesson(run, 1).versions][:2] == [
        "Smoothing hurts",
        "Any smoothing does harm",
    ]
    brief = (client.home.runs / run / "proposals" / "17" / "log").read_text()
    assert re.search(r"## Established lessons.*\n```\n- Do not smooth\n```", brief)
    assert client.sql(f"SELECT count(*) FROM calls WHERE run = '{run}' AND skill = 'lessons'").rows == [[3]]


def test_a_model_that_fails_or_hangs_holds_nothing_up(client, tmp_path):
    released = threading.Event()

    def lessons(_):
        if len(server.lesson_requests) > 1:
            released.wait(120)
        return Answer(status=503)

    with ModelServer(lambda _: "unused", lessons=lessons) as server:
        run = start_with_model(client, tmp_path, server, 12, review=True)
        for node in range(1, 13):
            until_status(client, run, node, "proposed")
            eventually(lambda node=node: len(server.lesson_requests) >= (node - 1) // 5)
            if node == 6:
                next(event for event in client.events(run) if event.kind == "learning_skipped")
            client.approve(run, node)
        assert client.wait(run).state == "finished"
        released.set()

    events = list(client.events(run))
    assert not any(event.run.waits for event in events)
    assert sum(event.kind == "learning_skipped" for event in events) == 1
