"""Comparisons whose replicates are real runs."""

import json
import shlex
import sys

import pytest

from autosci.engine.api import AutosciError, UsageError
from support.engine import cli, cli_json, eventually, kill_engine
from support.projects import TRAIN, blocked_until, make_project, scripted_agent, with_lr

# It does what its prompt says, and reports the notes that it was given.
OBEDIENT = """\
import os, pathlib, re
brief, train = pathlib.Path(os.environ["AUTOSCI_BRIEF"]).read_text(), pathlib.Path("train.py")
rate = re.search(r"Set the rate to ([\\d.]+\\d)", brief)
train.write_text(train.read_text().replace("LR = 0.1", f"LR = {rate[1] if rate else 0.2}"))
print("notes:", *re.findall(r"\\w+-note", brief))
"""


def test_a_better_prompt_is_found_by_isolated_replicates(own_client, tmp_path):
    client, told = own_client, tmp_path / "told"
    project = make_project(
        tmp_path / "project", {"train.py": TRAIN, "NOTES.md": "early-note"}, settings="deterministic = true"
    )
    (tmp_path / "agent.py").write_text(OBEDIENT)
    (tmp_path / "patched").mkdir()
    (tmp_path / "patched" / "target.md").write_text("Set the rate to 0.03.")
    (tmp_path / "plan.toml").write_text(
        f"runs = 4\nconfidence = 0.8\nsolved_at = 1.01\nexperiments = 1\n"
        f"agent_command = {json.dumps(shlex.join([sys.executable, str(tmp_path / 'agent.py')]))}\n"
        '[[arms]]\nname = "usual"\n[[arms]]\nname = "<b>[new]"\nskills = "patched"\n'
    )
    hook = f'echo "$AUTOSCI_RUN $AUTOSCI_MESSAGE" >> {told}'

    started = cli("compare", project, "--plan", tmp_path / "plan.toml", "--notify", hook, "--parallel", 2, "--detach")
    assert started.stdout.index("In all: 8 runs, and at most 8 experiments") < started.stdout.index("Started c1")
    (project / "train.py").write_text(with_lr(0.5))
    (project / "NOTES.md").write_text("late-note")
    (project / "autosci.toml").write_text((project / "autosci.toml").read_text() + "[budget]\nexperiments = 3\n")
    (tmp_path / "patched" / "target.md").write_text("Set the rate to 0.9.")
    found = cli_json("compare", "wait", "c1")

    [contrast] = found["analysis"]["contrasts"]
    assert (found["state"], contrast["verdict"]) == ("finished", "better")
    assert contrast["differences"]["final"]["effect"]["value"] == pytest.approx(0.273402)
    assert [arm["hitting"]["times"] for arm in found["analysis"]["arms"]] == [[None] * 4, [2] * 4]
    shown = client.comparisons.show("c1")
    assert shown.plan.digest == shown.digest and shown.skills["usual"]["target"] != shown.skills["<b>[new]"]["target"]
    for replicate in shown.replicates:
        run, versions = client.show(replicate.run), shown.skills[replicate.arm]
        assert (run.settings.seed, run.experiments, run.comparison) == (replicate.seed, 1, "c1")
        assert (run.nodes[1].hypothesis, len(replicate.result.curve)) == ("notes: early-note", run.executions)
        assert replicate.result.skills == versions and client.node(run.id, 1).source.skill_version == versions["target"]
    assert cli_json("runs") == [] and len(client.runs()) == 8
    assert (
        eventually(lambda: told.exists() and told.read_text())
        == "c1 project-c1 finished: <b>[new] is better than usual\n"
    )
    query = (
        "SELECT arm, max(final), max(state) FROM replicates JOIN comparisons USING (comparison) GROUP BY 1 ORDER BY 2"
    )
    assert client.sql(query).rows == [["<b>[new]", 1.0, "finished"], ["usual", 1.273402, "finished"]]

    page, text = (client.comparisons.report("c1", html).text for html in (True, False))
    assert page.count('role="img"') == 3 and 'class="arm-1 band"' in page and "<b>" not in page
    assert "BBBB" in text and "permutation test" in text and shown.digest in text
    with pytest.raises(UsageError, match="its plan is frozen"):
        client.comparisons.resume("c1")
    assert cli("compare", "delete", "c1").returncode == 2
    cli_json("compare", "delete", "c1", "--yes")
    assert client.runs() == client.comparisons.list() == [*(client.home.root / "comparisons").iterdir()] == []


def test_it_survives_a_kill_a_stop_and_a_restart(own_client, tmp_path):
    client, gate = own_client, tmp_path / "gate"
    project = make_project(tmp_path / "project", settings="deterministic = true")
    arms = [
        {"name": "quick", "agent_command": scripted_agent(tmp_path / "a", with_lr(0.05))},
        {"name": "held", "agent_command": scripted_agent(tmp_path / "b", with_lr(0.03, blocked_until(gate)))},
    ]
    client.comparisons.start(project, arms, runs=2, experiments=1)

    def until_held():
        eventually(
            lambda: [run for run in client.comparisons.show("c1").under_way if run.id == "r2" and run.experiments]
        )

    until_held()
    kill_engine(client)
    assert cli_json("compare", "wait", "c1", status=1)["state"] == "interrupted"
    frozen = client.home.root / "comparisons" / "c1" / "project" / "base" / "train.py"
    frozen.write_text(with_lr(0.03))
    with pytest.raises(AutosciError, match="has changed"):
        client.comparisons.resume("c1")
    frozen.write_text(TRAIN)
    client.comparisons.resume("c1")
    with pytest.raises(UsageError, match="has not ended"):
        client.comparisons.delete("c1")
    assert (client.comparisons.stop("c1").state, client.find("r2").state) == ("stopped", "stopped")
    client.comparisons.resume("c1")
    client.restart_engine()
    client.note("r2", "a hint")
    gate.touch()
    shown = client.comparisons.wait("c1")

    assert (shown.state, [each.run for each in shown.replicates]) == ("finished", ["r1", "r2", "r3", "r4"])
    assert shown.replicates[1].result.curve == shown.replicates[2].result.curve
    assert shown.analysis.contrasts[0].too_small and "steered 1 replicate" in shown.analysis.warnings[0]
    assert client.comparisons.quote(project, arms, runs=6, experiments=2).cost.seconds > 10 * client.find("r4").seconds


def test_lessons_are_frozen_and_none_flow_back(client, tmp_path):
    project = make_project(tmp_path, settings="deterministic = true")
    earlier = client.wait(client.start(project, experiments=0).id).id
    client.add_lesson(earlier, "LR over 0.3 makes it worse")

    started = client.comparisons.start(project, ["default", "lessons=off"], runs=2, experiments=0)
    client.add_lesson(earlier, "LR under 0.001 makes it worse")
    client.add_lesson(started.replicates[0].run, "Small batches are noisy")
    shown = client.comparisons.wait(started.id)

    assert [len(client.lessons(each.run)) for each in shown.replicates] == [2, 0, 0, 1]
    assert not any(client.show(each.run).reuse for each in shown.replicates), "each measures its own baseline"
    later = client.start(project, experiments=0)
    assert [lesson.text[:6] for lesson in later.lessons] == ["LR ove", "LR und"]


@pytest.mark.parametrize("steering", ["pin", "edit"])
def test_a_pin_or_a_reworded_lesson_is_steering(client, tmp_path, steering):
    gate = tmp_path / "gate"
    project = make_project(tmp_path / "project", settings="deterministic = true")
    client.add_lesson(client.wait(client.start(project, experiments=0).id).id, "Small batches are noisy")
    agent = scripted_agent(tmp_path / "agent", with_lr(0.05, blocked_until(gate)), with_lr(0.04))
    arms = [{"name": name, "agent_command": agent, "ahead": 0} for name in ("steered", "left alone")]
    started = client.comparisons.start(project, arms, runs=1, experiments=2)
    run = started.replicates[0].run
    eventually(lambda: [node for node in client.show(run).nodes[1:] if node.status == "running"])
    client.pin(run, 0) if steering == "pin" else client.edit_lesson(run, 1, "Large batches are noisy")
    gate.touch()

    assert [each.result.steered for each in client.comparisons.wait(started.id).replicates] == [True, False]


def test_a_project_that_cannot_run_costs_one_round(client, tmp_path):
    project = make_project(tmp_path, {"train.py": f"{TRAIN}raise SystemExit(3)\n"})

    found = cli_json("compare", project, "--arm", "default", "--arm", "workers=2", status=1)

    assert (found["state"], found["ended"]) == ("failed", 2) and "exit status 3" in found["stop_reason"]


@pytest.mark.parametrize(
    ("arm", "options", "problem"),
    [
        ("experiments=5", {}, "differ in budget"),
        ("metric.name=accuracy", {}, "different metrics"),
        ("confidence=0.6", {}, "by the same rule"),
        ("seed=3", {}, "The plan chooses the seeds"),
        ("workrs=2", {}, 'In the arm "workrs=2": workrs: unknown key. Did you mean "workers"'),
        ("greedy", {}, "is not like KEY=VALUE"),
        ("skills=nowhere", {}, "is not a folder with any of"),
        ("name=idle,edit=autosci.none", {}, 'In the arm "idle": edit: matches no file'),
        ("workers=2", {"until": "08:30"}, "which a clock time is not"),
        ("workers=2", {"review": True}, "without a human"),
        ("workers=2", {"runs": 0}, "runs: must be greater than or equal to 1"),
        ("workers=2", {"measure": "hitting_time"}, "needs solved_at"),
    ],
)
def test_a_plan_that_is_unfair_or_wrong_leaves_nothing(client, tmp_path, arm, options, problem):
    before = client.comparisons.list(), sorted(client.home.runs.iterdir())

    with pytest.raises(UsageError) as refusal:
        client.comparisons.start(make_project(tmp_path), ["default", arm], **options)

    assert problem in str(refusal.value)
    assert (client.comparisons.list(), sorted(client.home.runs.iterdir())) == before
