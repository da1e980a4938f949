"""Markers, what is recognised, and the script that calls an OpenEvolve evaluator."""

import json
import os
import random
import subprocess

import pytest

from autosci.engine.errors import UsageError
from autosci.engine.judge.case import Case
from autosci.engine.judge.checks.verdicts import judge_by_checks
from autosci.engine.project.changes.evolve_blocks import Blocks
from autosci.engine.project.formats import recognise, source_of
from autosci.engine.sandbox.environment import PYTHON_HOOK
from autosci.store.records import Execution, now
from support import foreign
from support.foreign import write_files
from support.projects import make_project

COMMENTS = [
    "# {}",
    "    #{}",
    "// {}",
    "/* {} */",
    "-- {}",
    "% {}",
    "; {}",
    "! {}",
    "<!-- {} -->",
    "(* {} *)",
    "REM {}",
    "{}",
]


@pytest.mark.parametrize("comment", COMMENTS)
def test_only_edits_between_the_markers_pass(comment):
    start, end, draw = comment.format("EVOLVE-BLOCK-START"), comment.format("EVOLVE-BLOCK-END"), random.Random(comment)
    lines = ["a", start, "b", "c", end, "d", start, "e", end, "f"]
    blocks, inside = Blocks({"p": "\n".join(lines)}), {2, 3, 7}
    for _ in range(60):
        at, changed = draw.randrange(len(lines)), list(lines)
        kind = draw.choice(["replace", "delete", "insert", "marker", "swap"])
        if kind == "swap":
            changed[at], changed[at - 1] = changed[at - 1], changed[at]
        else:
            new = {"replace": ["x"], "delete": [], "insert": ["x", lines[at]], "marker": [end, start, lines[at]]}
            changed[at : at + 1] = new[kind]
        allowed = {"insert": inside | {4, 8}, "marker": set(), "swap": {3}}.get(kind, inside)
        assert (blocks.objection("p", "\n".join(changed) + "\n") is None) == (at in allowed), changed


def test_markers_hold_for_the_whole_project_and_cannot_be_brought_in():
    marked = "# EVOLVE-BLOCK-START\nx = 1\n# EVOLVE-BLOCK-END\n"
    mentions = 'tag = "# EVOLVE-BLOCK-START"\n# EVOLVE-BLOCK-START and EVOLVE-BLOCK-END mark it\n'
    blocks = Blocks({"a.py": marked, "b.py": "y = 1\n"})

    assert blocks.objection("b.py", "y = 2\n").startswith("it changes b.py")
    assert blocks.objection("c.py", marked).startswith("it adds c.py")
    assert blocks.objection("a.py", None).startswith("it deletes a.py")
    assert Blocks({"b.py": mentions}).objection("b.py", mentions + "y = 2\n") is None
    assert Blocks({"b.py": mentions}).objection("b.py", marked) == "it adds an EVOLVE-BLOCK marker to b.py"
    with pytest.raises(UsageError, match=r"a\.py, line 4: EVOLVE-BLOCK-START has no EVOLVE-BLOCK-END"):
        Blocks({"a.py": marked + "# EVOLVE-BLOCK-START\n"}).check_are_paired()


def test_a_file_and_flags_win_over_recognition(tmp_path):
    project = foreign.openevolve_project(tmp_path)

    settings = source_of(project, {}, os.environ).load({"goal": "mine", "timeout": "1h"})
    assert (settings.format, settings.goal, settings.timeout) == ("openevolve", "mine", 3600)
    assert recognise(project, {"run": "python mine.py"}, os.environ) is None
    assert source_of(make_project(project), {}, os.environ).load({}).format is None


def test_a_fork_of_autoresearch_has_its_own_metric_and_time(tmp_path):
    program = foreign.PROGRAM_MD.replace("lowest", "highest").replace("val_bpb", "sharpe").replace("\n", "\r\n")
    files = {"program.md": program.encode("utf-8-sig"), "prepare.py": "TIME_BUDGET = 900\n", "train.py": "sharpe = 1\n"}
    table = recognise(write_files(tmp_path, files), {}, os.environ).table

    assert (table["metric"], table["timeout"]) == ({"name": "sharpe", "direction": "maximize"}, 1800)
    with pytest.raises(UsageError, match="pipx install uv"):
        recognise(tmp_path, {}, {"PATH": str(tmp_path)})


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ("evaluator: {timeout: soon}", "evaluator.timeout is 'soon', but must be a number of seconds"),
        ("evaluator: {cascade_thresholds: 0.5}", "must be a list of numbers"),
        ("prompt: [a]", "prompt must be a mapping"),
        ("a: 1\n\tb: 2", "config.yaml, line 2: this is not valid YAML"),
    ],
)
def test_a_wrong_config_is_named(tmp_path, config, problem):
    with pytest.raises(UsageError, match=problem):
        recognise(write_files(foreign.openevolve_project(tmp_path), {"config.yaml": config}), {}, os.environ)


def _stages(*results):
    return "".join(f"def evaluate_stage{n}(path):\n    return {result}\n" for n, result in enumerate(results, start=1))


@pytest.mark.parametrize(
    ("returns", "stages", "config", "expected"),
    [
        ("{'a': 0.2, 'b': 0.6, 'size': 90, 'note': 'hi'}", "", "database: {feature_dimensions: [size]}", 0.4),
        ("{'combined_score': len(open(path).read())}", "", "", 12),
        ("{'combined_score': 0.0}", "", "", 0),
        ("{'combined_score': 0.0, 'error': 'no main'}", "", "", "reported an error: no main"),
        ("{'error': 0.0, 'timeout': False}", "", "", "reported an error"),
        ("None", "", "", "returned NoneType"),
        ("exit(0)", "", "", "exited with 0 before it had a result"),
        ("__import__('time').sleep(600)", "", "evaluator: {timeout: 0.1}", "timeout: evaluate() was still running"),
        ("{'a': 9}", _stages({"a": 0.4}, {"b": 1}), "", 0.4),
        ("{'a': 9}", _stages({"a": 0.5}, {"b": 0.9}, {"c": 5}), "", 0.7),
        ("{'a': 9}", _stages({"a": 0.5}, {"b": 1}, {"c": 3}), "", 1.5),
        ("{'a': 9}", _stages({"a": 0.9}, "1 / 0"), "", "ZeroDivisionError"),
        ("{'a': 9}", _stages({"a": 0.9}), "evaluator: {cascade_evaluation: false}", 9),
    ],
)
def test_an_evaluator_is_scored_by_its_own_rules(tmp_path, returns, stages, config, expected):
    evaluator = f"def evaluate(path):\n    return {returns}\n{stages}"
    files = {"initial_program.go": "package main", "evaluator.py": evaluator, "config.yml": config}
    table = recognise(write_files(tmp_path, files), {}, os.environ).table
    environment = {**os.environ, "AUTOSCI_TOOLS": str(PYTHON_HOOK), "AUTOSCI_RESULT": str(tmp_path / "result.json")}

    command = f"{table['run']} && {table['evaluate']}"
    done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)

    if isinstance(expected, str):
        assert (done.returncode, expected in done.stderr.splitlines()[-1]) == (1, True), done.stderr
    else:
        assert json.loads((tmp_path / "result.json").read_text())["combined_score"] == pytest.approx(expected)


def test_a_score_from_an_earlier_stage_of_the_cascade_is_no_gain(tmp_path):
    settings = source_of(foreign.openevolve_project(tmp_path), {}, os.environ).load({})

    def scored(value, stages):
        known = {"id": 1, "node": 1, "purpose": "screen", "seed": 0, "handle": {"backend": "", "key": ""}}
        return Execution(**known, started_at=now(), outcome="ok", metric=value, metrics={"cascade_stages": stages})

    def verdict_on(execution):
        parent = scored(0.2, 2)
        return judge_by_checks(Case(1, settings, "", execution, parent, parent, "", {}, {}, "", ""))

    assert "that of the cascade's stage 1, and not of stage 2" in verdict_on(scored(0.25, 1)).reason
    assert verdict_on(scored(0.25, 2)).decision == "trusted"
