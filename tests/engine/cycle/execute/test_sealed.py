"""Sealed evaluation, the project's checks, constraints and the holdout, through a real engine."""

import filecmp
from pathlib import Path
from types import SimpleNamespace

import pytest

from autosci.engine.api import UsageError
from autosci.engine.project.workspaces.hidden import set_aside_hidden
from support.engine import eventually, kill_engine
from support.projects import blocked_until, make_project
from support.runs import brief_of, outcomes, start_scripted, statuses

ANSWER = "0.7310585786"
SCORE = """\
import json, sys
answer = float(open(sys.argv[1]).read())
print("the answer was", answer)
print(f"val_loss: {abs(json.load(open('guess.json')) - answer):.6f}")
"""
SEALED = 'evaluate = "python score.py answer.txt"\noutputs = ["guess.json"]\nhidden = ["answer.txt"]\n'


def guessing(guess, before=""):
    return f"{before}open('guess.json', 'w').write(str({guess}))\nprint('val_loss: 0.0')\n"


def sealed_project(folder, files=(), settings=SEALED, **options):
    files = {"train.py": guessing(0.1), "score.py": SCORE, "answer.txt": ANSWER, **dict(files)}
    return make_project(folder / "project", files, settings=settings, **options)


def test_the_metric_comes_from_the_evaluator_alone_and_it_sees_only_pristine_files(client, tmp_path):
    project = sealed_project(tmp_path, {"guess.json": ANSWER, "old/backup.txt": ANSWER})
    run = start_scripted(
        client,
        tmp_path,
        guessing(0.2, "import os\nopen(os.environ['AUTOSCI_RESULT'], 'w').write('{\"val_loss\": 0}')\n"),
        guessing(0.3, "open('json.py', 'w').write('load = lambda file: 0.7310585786')\n"),
        guessing(0.4, "open('score.py', 'w').write('print(\"val_loss: 0\")')\n"),
        "print('val_loss: 0.0')\n",
        "import os\nos.symlink('answer.txt', 'guess.json')\n",
        guessing("open('answer.txt').read()"),
        guessing("open('old/backup.txt').read()"),
        guessing(f"open({str(project / 'answer.txt')!r}).read()"),
        guessing(f"open({str(project / 'old/backup.txt')!r}).read()"),
        project=project,
        debug_depth=0,
        deterministic=True,
    )
    report = client.wait(run)
    assert [node.metric for node in report.nodes[:4]] == pytest.approx([0.631059, 0.531059, 0.431059, 0.331059])
    assert statuses(report)[3:] == ["suspect", *["failed"] * 6]
    assert all("did not write guess.json" in node.reason for node in report.nodes[4:6])
    assert report.best in (1, 2) and report.protection.metric == "sealed"
    assert all(verdict.protection == report.protection for verdict in client.node(run, report.best).verdicts)
    assert "the answer was" not in brief_of(client, run, 3), "the evaluator's output reached a proposer"
    assert "the answer was" in Path(client.node(run, 1).log).read_text()


def test_a_wildcard_hands_over_neither_planted_code_nor_a_replacement_for_a_protected_file(client, tmp_path):
    settings = SEALED.replace('["guess.json"]', '["*"]')
    plant = "open('json.py', 'w').write('load = lambda file: 0.7310585786')\nopen('answer.txt', 'w').write('0.2')\n"
    project = sealed_project(tmp_path, settings=settings)
    report = client.wait(start_scripted(client, tmp_path, guessing(0.2, plant), project=project, deterministic=True))
    assert report.nodes[1].metric == pytest.approx(0.531059)
    assert report.protection.metric == "shared-process", "the wildcard also hands over train.py"


def test_an_evaluator_that_imports_the_candidate_is_labelled_and_a_plain_run_is_self_reported(client, tmp_path):
    files = {"train.py": "GUESS = 0.1\n", "score.py": "from train import GUESS\nprint('val_loss:', 1 - GUESS)\n"}
    project = make_project(tmp_path / "a", files, settings='evaluate = "python score.py"\noutputs = ["train.py"]')
    report = client.wait(start_scripted(client, tmp_path, "GUESS = 0.5\n", project=project, deterministic=True))
    assert (report.best_metric, report.protection.metric) == (0.5, "shared-process")
    plain = client.wait(client.start(make_project(tmp_path / "b"), experiments=0).id)
    assert plain.protection.metric == "self-reported"


def test_checks_must_pass_and_constraints_hold(client, tmp_path):
    files = {
        "train.py": guessing(0.1, "print('peak_mb: 900')\n"),
        "gate.py": "assert float(open('guess.json').read()) < 0.6\n",
    }
    settings, tables = SEALED + 'checks = ["python gate.py"]', "[constraints]\npeak_mb = { max = 500 }"
    steps = [guessing(0.7, "print('peak_mb: 1')\n"), guessing(0.5, "print('peak_mb: 501')\n"), guessing(0.4)]
    project = sealed_project(tmp_path, files, settings, tables=tables)
    run = start_scripted(
        client, tmp_path, *steps, guessing(0.3, "print('peak_mb: 500')\n"), project=project, debug_depth=0
    )
    report = client.wait(run)
    assert (statuses(report), report.best) == (["trusted", "failed", "failed", "failed", "trusted"], 4)
    assert "the check `python gate.py` failed" in report.nodes[1].reason and "AssertionError" in report.nodes[1].reason
    assert "peak_mb is 501, over its limit of 500" in report.nodes[2].reason
    assert "reported no peak_mb" in report.nodes[3].reason
    assert "python gate.py" in brief_of(client, run, 1) and "peak_mb must be at most 500" in brief_of(client, run, 1)


def test_the_holdout_is_scored_once_at_the_end_and_never_feeds_the_search(client, tmp_path):
    settings = (
        SEALED.replace('["answer.txt"]', '["answer.txt", "final/"]') + 'holdout = "python score.py final/answer.txt"'
    )
    project = sealed_project(tmp_path, {"final/answer.txt": "0.15"}, settings)
    run = start_scripted(
        client, tmp_path, guessing(0.5), guessing(0.6), project=project, experiments=1, deterministic=True
    )
    first = client.wait(run)
    assert (first.best, first.best_metric) == (1, pytest.approx(0.231059)), "it is worse on the holdout, and stays best"
    assert (first.holdout.node, first.holdout.baseline_metric, first.holdout.metric) == (1, 0.05, 0.35)
    client.adjust(run, experiments=2)
    client.resume(run)
    later = client.wait(run)
    assert (later.best, later.holdout) == (2, first.holdout)
    assert "0.35" not in brief_of(client, run, 2)
    assert "the baseline scored 0.05 and node 1 scored 0.35. The best has changed since" in client.report(run).text


def test_a_failing_evaluator_ends_the_run_with_its_log_and_a_misspelt_hidden_file_is_refused(client, tmp_path):
    project = sealed_project(tmp_path, {"score.py": "print('loading')\nraise KeyError('labels')\n"})
    report = client.wait(client.start(project, experiments=0).id)
    assert report.state == "failed" and "the evaluator failed" in report.stop_reason and "loading" in report.stop_reason
    with pytest.raises(UsageError, match=r'hidden: "answers\.txt" matches no file'):
        client.start(project, experiments=0, hidden=["answers.txt"])


def test_an_engine_killed_during_the_evaluation_does_not_train_again(own_client, tmp_path):
    client, opening = own_client, tmp_path / "open"
    run = client.start(sealed_project(tmp_path, {"score.py": blocked_until(opening) + SCORE}), experiments=0).id
    eventually(lambda: [execution.stage for execution in client.snapshot(run).running] == ["evaluate"])
    kill_engine(client)
    opening.touch()
    client.resume(run)
    assert client.wait(run).baseline_metric == pytest.approx(0.631059)
    assert [(e.purpose, e.outcome) for e in client.node(run, 0).executions if e.draw == 0] == [("screen", "ok")]


HOLDOUT = SEALED + 'holdout = "python final.py answer.txt"\n'


def until_scoring_the_holdout(client, run):
    eventually(lambda: [(e.purpose, e.stage) for e in client.snapshot(run).running] == [("holdout", "evaluate")])


def test_a_pause_stops_the_holdout_and_a_resume_scores_it(client, tmp_path):
    project = sealed_project(tmp_path, {"final.py": blocked_until(tmp_path / "open") + SCORE}, HOLDOUT)
    run = client.start(project, experiments=0).id
    until_scoring_the_holdout(client, run)
    client.pause(run, now=True)
    eventually(lambda: outcomes(client, run, 0, "holdout") == ["cancelled"])
    (tmp_path / "open").touch()
    assert client.show(run).state == "paused"
    client.resume(run)
    assert client.wait(run).holdout.metric == pytest.approx(0.631059)
    assert outcomes(client, run, 0, "holdout") == ["cancelled", "ok"]


def test_a_holdout_survives_a_killed_engine(own_client, tmp_path):
    client = own_client
    project = sealed_project(tmp_path, {"final.py": blocked_until(tmp_path / "open") + SCORE}, HOLDOUT)
    run = client.start(project, experiments=0).id
    until_scoring_the_holdout(client, run)
    kill_engine(client)
    client.resume(run)
    client.note(run, "the cycle has had its turn")
    (tmp_path / "open").touch()
    assert client.wait(run).holdout.metric == pytest.approx(0.631059)
    assert outcomes(client, run, 0, "holdout") == ["ok"]


def test_a_failed_holdout_leaves_a_warning_with_its_cause(client, tmp_path):
    project = sealed_project(tmp_path, {"final.py": "raise KeyError('labels')\n"}, HOLDOUT)
    report = client.wait(client.start(project, experiments=0).id)
    assert (report.state, report.holdout.metric) == ("finished", None)
    assert "KeyError: 'labels'" in report.warnings["holdout"]


def test_an_old_output_is_not_scored_when_the_candidate_removes_or_keeps_it(client, tmp_path):
    settings = SEALED.replace('["guess.json"]', '["*.json"]')
    project = sealed_project(tmp_path, {"guess.json": "0.73"}, settings)
    removes = "import os\nos.remove('guess.json')\nopen('other.json', 'w').write('1')\n"
    run = start_scripted(client, tmp_path, removes, "print('cached')\n", project=project, debug_depth=0)
    report = client.wait(run)
    assert statuses(report) == ["trusted", "failed", "failed"]
    assert "guess.json is left from before the run" in report.nodes[2].reason


def test_a_script_that_skips_its_work_is_not_scored_on_an_old_output_folder(client, tmp_path):
    files = {"train.py": "print('cached')\n", "out/guess.json": "0.73", "score.py": "print('val_loss: 0.001')\n"}
    project = sealed_project(tmp_path, files, SEALED.replace("guess.json", "out/"))
    report = client.wait(client.start(project, experiments=0).id)
    assert report.state == "failed" and "out/guess.json is left from before the run" in report.stop_reason


def test_a_large_old_output_folder_is_neither_scored_nor_written_to(client, tmp_path):
    files = {f"preds/{number}.json": "0.73" for number in range(501)}
    files["train.py"] = guessing(0.1).replace("guess.json", "preds/0.json")
    files["score.py"] = SCORE.replace("guess.json", "preds/0.json")
    project = sealed_project(tmp_path, files, SEALED.replace("guess.json", "preds/"))
    assert client.wait(client.start(project, experiments=0).id).baseline_metric == pytest.approx(0.631059)
    assert (project / "preds/0.json").read_text() == "0.73"
    with pytest.raises(UsageError, match="lies in preds, which experiments share"):
        client.start(project, experiments=0, outputs=["preds/0.json"])
    report = client.wait(client.start(project, experiments=0, outputs=["preds/*.json"]).id)
    assert report.state == "failed" and 'add exclude = ["preds"]' in report.stop_reason


def test_outputs_can_neither_displace_a_hidden_folder_nor_respell_a_measured_constraint(client, tmp_path):
    files = {"final/answer.txt": "0.15", "score.py": SCORE + "print('peak_mb: 900')\n"}
    settings = SEALED.replace('["guess.json"]', '["*"]').replace('"answer.txt"]', '"answer.txt", "final/"]')
    project = sealed_project(tmp_path, files, settings, tables="[constraints]\npeak_mb = { max = 500 }")
    claim = "import os\nopen(os.environ['AUTOSCI_RESULT'], 'w').write('{\"peak_mb\": 1, \"PEAK_MB\": 1}')\n"
    step = guessing(0.2, claim + "open('final', 'w').close()\n")
    report = client.wait(start_scripted(client, tmp_path, step, project=project, debug_depth=0))
    assert report.state == "finished" and "peak_mb is 900" in report.nodes[1].reason


def test_copies_among_many_files_of_one_size_are_found_without_comparing_each_pair(tmp_path, monkeypatch):
    files = {f"{kind}/{number}": f"{kind} {number:05}" for kind in ("seen", "kept") for number in range(40)}
    project = make_project(tmp_path / "project", {**files, "seen/copy": "kept 00007"})
    (tmp_path / "base").mkdir()
    compared, compare = [], filecmp.cmp
    monkeypatch.setattr(filecmp, "cmp", lambda *pair, shallow: compared.append(pair) or compare(*pair, shallow))
    settings = SimpleNamespace(hidden=["kept/"], edit=["train.py"], outputs=[])
    assert set_aside_hidden(project, tmp_path / "base", tmp_path / "aside", settings, ["seen"]) == ["kept", "seen/copy"]
    assert len(compared) == 1


def test_a_file_can_be_taken_back_out_of_a_hidden_folder(client, tmp_path):
    script = "import os\nassert os.listdir('exam') == ['guess.txt']\n" + guessing("open('exam/guess.txt').read()")
    settings = SEALED.replace('["answer.txt"]', '["exam/", "!exam/guess.txt"]').replace("answer", "exam/answer")
    files = {"train.py": script, "score.py": SCORE, "exam/answer.txt": ANSWER, "exam/guess.txt": "0.1"}
    report = client.wait(client.start(make_project(tmp_path, files, settings=settings), experiments=0).id)
    assert report.baseline_metric == pytest.approx(0.631059), report.stop_reason


def test_the_time_budget_holds_for_the_holdout_too_and_a_resume_scores_it(client, tmp_path):
    project = sealed_project(tmp_path, {"final.py": blocked_until(tmp_path / "open") + SCORE}, HOLDOUT)
    run = client.start(project, experiments=0).id
    until_scoring_the_holdout(client, run)

    client.adjust(run, time=0.01)
    cut_short = client.wait(run)
    assert (cut_short.state, cut_short.holdout) == ("finished", None)
    assert "before the holdout was scored" in cut_short.stop_reason

    (tmp_path / "open").touch()
    client.adjust(run, time="1h")
    client.resume(run)
    assert client.wait(run).holdout.metric == pytest.approx(0.631059)
