import random
import subprocess

import pytest

from autosci.engine.errors import UsageError
from autosci.engine.project.placeholders import fill, first_values, misfit
from autosci.engine.project.settings_file import load_settings
from autosci.store.records import KnobRange
from support.engine import cli
from support.git import commit_all
from support.projects import make_project, scripted_agent

SCRIPT = """\
import math, sys
assert sys.argv[2] == "it's $HOME"
open("out.txt", "w").write(sys.argv[1])
print("val_loss:", 1 + math.log10(float(sys.argv[1]) / 0.03) ** 2)
"""
KNOBS = """\
[knobs]
lr = { min = 1e-3, max = 1.0, log = true, value = 0.9 }  # mine
"a.note" = { choices = ["it's $HOME", "other"], value = "it's $HOME" }
"""


def project_with(folder, run="python train.py {lr} {a.note}", knobs=KNOBS, settings=""):
    make_project(folder, {"train.py": SCRIPT}, run=run, settings=settings, tables=knobs)
    file = folder / "autosci.toml"
    file.write_text(file.read_text().replace('edit = ["train.py"]\n', ""))
    return folder


def test_any_value_reaches_the_program_as_it_is():
    draw = random.Random(0)
    values = {f"v{n}": "".join(draw.choices("a '\"$`\\;*{}#!~\n", k=draw.randint(0, 6))) for n in range(40)}
    forms = ["{%s}", '"{%s}"', "'{%s}'", "\"'\"'{%s}'"]
    command = "printf '%s\\0' " + " ".join(form % name for name in values for form in forms)
    printed = subprocess.run(["bash", "-c", fill(command, values)], capture_output=True, text=True).stdout
    assert printed.split("\0")[:-1] == [start + value for value in values.values() for start in ("", "", "", "'")]


def test_other_braces_are_left_alone():
    command = "a ${lr} ${X:-1} {other} \\{lr} {a,b} {lr} {on} | awk '{print}' | awk -v n={lr} '{lr}'; b '{lr}'"
    expected = "a ${lr} ${X:-1} {other} \\{lr} {a,b} 1e-05 true | awk '{print}' | awk -v n=1e-05 '{lr}'; b '1e-05'"
    assert fill(command, {"lr": 1e-5, "on": True, "print": 1}) == expected


@pytest.mark.parametrize(
    ("run", "knob", "message"),
    [
        ("a {lr}", "lr = { min = 1, max = 2, value = 1 }\nb = { min = 1, max = 2, value = 1 }", "no command has {b}"),
        ("a {lr} {b}", "lr = { min = 1, max = 2, value = 1 }\nb = { min = 1, max = 2 }", "needs the baseline's value"),
        ("a {lr}", 'lr = { min = 1, max = 2, value = "1" }', "a value that is not a number"),
        ("a {seed}", "seed = { min = 1, max = 2, value = 1 }", "is set for each execution"),
    ],
)
def test_knobs_and_commands_must_agree(tmp_path, run, knob, message):
    with pytest.raises(UsageError, match=message):
        first_values(load_settings(project_with(tmp_path, run, f"[knobs]\n{knob}") / "autosci.toml", {}), tmp_path)


@pytest.mark.parametrize(
    ("after", "problem"),
    [
        ("lr = 0.5", None),
        ("lr = 7", "lr must be a number from 0 to 1"),
        ('lr = "; rm x"', "lr must be a number from 0 to 1"),
        ("lr = nan", "lr must be a number from 0 to 1"),
        ("lr = 0.5\nwd = 1", "no command has {wd}"),
        (None, "lr needs a value"),
    ],
)
def test_a_proposal_stays_within_what_the_user_allows(after, problem):
    assert misfit({"lr": KnobRange(min=0, max=1, value=0.1)}, "lr = 0.1", after) == problem


def test_a_switch_does_not_pass_for_the_number_that_it_equals():
    assert misfit({"n": KnobRange(choices=[1, 2], value=2)}, "n = 2", "n = true") == "n must be one of 1, 2"
    assert misfit({"on": KnobRange(choices=[True, False], value=True)}, "on = true", "on = 0")
    assert not misfit({"on": KnobRange(choices=[True, False], value=True)}, "on = true", "on = false")


def test_placeholders_are_tuned_and_applied_to_the_settings(client, tmp_path):
    knobs = KNOBS.partition('"a.note"')[0]
    checks = 'outputs = ["out.txt"]\nchecks = ["test $(cat out.txt) = {lr}"]\ndeterministic = true'
    project = project_with(tmp_path / "p", 'python train.py {lr} "it\'s \\$HOME"', knobs, checks)
    commit_all(project)
    report = client.wait(client.start(project, experiments=3).id)
    assert report.best != 0
    best = client.node(report.id, report.best).node.hypothesis.rpartition(" ")[2]
    assert f"python train.py {best} " in cli("report", report.id).stdout

    file = project / "autosci.toml"
    file.write_text(before := file.read_text() + "# edited meanwhile\n")
    assert f"+lr = {{ min = 1e-3, max = 1.0, log = true, value = {best} }}" in client.apply(report.id, patch=True).patch
    assert client.apply(report.id, branch="won").files == ["autosci.toml"]
    assert client.apply(report.id).files == ["autosci.toml"]
    assert file.read_text() == before.replace("0.9", best)
    assert client.wait(client.start(project, experiments=0).id).baseline_metric == report.best_metric
    client.apply(report.id, 0)
    assert file.read_text() == before

    onward = client.wait(client.start_from(report.id, experiments=0).id)
    assert onward.baseline_metric == report.best_metric
    assert client.apply(onward.id).files == ["autosci.toml"]
    assert file.read_text() == before.replace("0.9", best)


def test_an_agent_sets_a_placeholder_that_only_a_flag_declares(client, tmp_path):
    project = make_project(tmp_path / "p", {"train.py": SCRIPT}, run="python train.py {lr} {note}")
    knobs = {"lr": {"min": 0.001, "max": 1.0, "value": 0.9}, "note": {"choices": ["a", "b"], "value": "it's $HOME"}}
    steps = [{"autosci.knobs.toml": f'lr = {lr}\nnote = "it\'s $HOME"\n'} for lr in (5, 0.03)]
    options = {"knobs": knobs, "deterministic": True}
    report = client.wait(
        client.start(project, agent_command=scripted_agent(tmp_path, *steps), experiments=1, **options).id
    )
    assert "lr must be a number from 0.001 to 1" in client.node(report.id, 1).node.reason
    applied = client.apply(report.id)
    assert (report.best, applied.files) == (2, ["autosci.knobs.toml"])
    assert "the command is: python train.py 0.03 " in applied.message
    assert client.wait(client.start(project, experiments=0, **options).id).baseline_metric == 1.0
