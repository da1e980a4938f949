"""The command line, as a script would use it."""

import json
import shlex
import signal
import subprocess
import sys
from functools import partial

import pytest

from support.engine import cli, cli_json, until_status
from support.projects import make_project, scripted_agent, with_lr
from support.runs import start_scripted, statuses, until_asked


def editor(folder, code):
    """The environment for an $EDITOR that runs `code`, with `file` as the first file that it was given."""
    script = folder / "my editor.py"
    script.write_text(f"import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\nprint('saved')\n{code}\n")
    return {"VISUAL": "", "EDITOR": shlex.join([sys.executable, str(script)])}


def replacing(old, new):
    return f"file.write_text(file.read_text().replace({old!r}, {new!r}))"


def test_a_run_is_steered_from_start_to_deletion_and_each_step_prints_one_json_document(client, tmp_path):
    project, agent = make_project(tmp_path / "project"), scripted_agent(tmp_path, with_lr(0.03), with_lr(0.2))
    run = cli_json("run", project, "--detach", "--review", "--agent-command", agent, "--name", "by shell")["id"]
    until_asked(client, run, 1)

    assert cli_json("approve", "by shell", 1)["id"] == run
    item = until_asked(client, run, 2)
    assert (run, item.id) in [(found["run"], found["id"]) for found in cli_json("inbox")]
    assert cli_json("pause", run, "--now")["state"] == "paused"
    assert cli_json("answer", run, item.id, "veto", "--reason", "dull")["nodes"][2]["reason"] == "dull"
    assert cli_json("restore", run, 2)["nodes"][2]["status"] == "proposed"
    assert cli_json("prune", run, 2)["nodes"][2]["pruned"]
    assert cli_json("overrule", run, 1, "suspect")["nodes"][1]["status"] == "suspect"
    assert cli_json("veto", run, 1)["nodes"][1]["status"] == "vetoed"
    assert cli_json("pin", run, 0)["pinned"] == 0
    assert cli_json("note", run, "two", "words")["id"] == run
    settings = cli_json("adjust", run, "--veto-window", "1h", "--time", "2h", "--lift", "experiments")["settings"]
    assert (settings["review"], settings["veto_window"]) == (False, 3600)
    assert (settings["budget"]["time"], settings["budget"]["experiments"]) == (7200, None)
    assert cli_json("resume", run)["state"] == "running"
    assert cli_json("stop", run)["state"] == "stopped"
    assert cli_json("adjust", run, "--automatic")["settings"]["veto_window"] is None
    assert cli_json("attach", run) == cli_json("wait", run)
    assert "+LR = 0.03" in cli_json("show", run, 1)["diff"]
    assert "+LR = 0.03" in cli_json("apply", run, 1, "--patch", "--force")["patch"]
    assert (run, 1) in [(hit["run"], hit["node"]["id"]) for hit in cli_json("search", "scripted", "0.03")]
    assert cli_json("label", run, "--tags", "a,b")["tags"] == ["a", "b"]
    assert cli_json("archive", run)["archived"]
    assert run not in [listed["id"] for listed in cli_json()]
    assert run in [listed["id"] for listed in cli_json("runs", "--all")]
    assert "--yes" in cli_json("delete", run, status=2)["error"]
    assert cli_json("delete", run, "--yes")["run"]["id"] == run


def test_headless_prints_its_progress_beside_the_document(client):
    done = cli("demo", "--headless", "--experiments", 0, "--json")

    assert (done.returncode, json.loads(done.stdout)["state"]) == (0, "finished")
    assert "the baseline trusted" in done.stderr


def test_a_failed_run_gives_exit_status_one(client, tmp_path):
    project = make_project(tmp_path, {"train.py": "raise SystemExit(3)\n"})

    document = cli_json("run", project, "--headless", "--experiments", 0, status=1)

    assert document["state"] == "failed"
    assert cli("wait", document["id"]).returncode == 1
    assert "Mend the project" in cli_json("resume", document["id"], status=2)["error"]


def test_ctrl_c_gives_exit_status_130_and_leaves_the_run_going(client, tmp_path):
    command = [sys.executable, "-P", "-m", "autosci.tui.cli", "run", make_project(tmp_path), "--headless", "--review"]
    # A shell has its background jobs ignore the signal, and their children inherit that.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heeding) as shell:
        run = shell.stdout.readline().split()[1]
        shell.send_signal(signal.SIGINT)
        shell.communicate()

    assert (shell.returncode, client.find(run).state) == (130, "running")
    client.stop(run)


def test_a_path_may_begin_with_a_tilde_that_no_shell_has_expanded(client, tmp_path):
    project = make_project(tmp_path / "project")

    added = cli_json("signals", "add", "Report the variance", "--project=~/project", env={"HOME": str(tmp_path)})

    assert added["project"] == str(project)


@pytest.mark.parametrize(
    ("arguments", "explanation"),
    [
        (["shwo", "r1"], "Did you mean 'show'"),
        (["veto", "r1", "first"], "invalid int"),
        (["show", "nowhere"], "There is no run"),
        (["adjust", "r1", "--automatic", "--review"], "one mode"),
        (["adjust", "r1", "--gpu-hours", 2, "--lift", "gpu-hours"], "Give one of them"),
        (["write", "r1", 0], "--hypothesis"),
    ],
)
def test_a_wrong_call_gives_exit_status_two_and_still_one_document(client, arguments, explanation):
    assert explanation in cli_json(*arguments, status=2)["error"]


def test_an_edit_that_is_refused_is_kept_and_opens_next_time(client, tmp_path):
    project = make_project(tmp_path / "project", edit=["*.py"])
    run = start_scripted(client, tmp_path, with_lr(0.2), project=project, review=True)
    until_asked(client, run, 1)
    adds_files = "file.with_name('extra.py').write_text('A = 1'); file.with_name('train.py~').write_text('old')"

    assert "status 4" in cli_json("edit", run, 1, env=editor(tmp_path, "sys.exit(4)"), status=1)["error"]
    assert cli_json("edit", run, 1, env=editor(tmp_path, ""), status=2)["error"] == "Nothing was changed."
    refusal = cli_json("edit", run, 1, env=editor(tmp_path, f"{replacing('0.2', '(0.03')}; {adds_files}"), status=2)
    assert "syntax error" in refusal["error"] and "unsent edit is kept" in refusal["error"]
    assert client.files(run, 1).files == {"train.py": with_lr(0.2)}
    edited = cli_json("edit", run, 1, "--hypothesis", "mine", env=editor(tmp_path, replacing("(0.03", "0.03")))

    assert edited["nodes"][1]["hypothesis"] == "mine"
    assert client.files(run, 1).files == {"train.py": with_lr(0.03), "extra.py": "A = 1"}
    assert not list((client.home.root / "unsent").glob(f"{run}-*"))


def test_nodes_are_written_and_edited_from_a_folder_or_in_the_editor(client, tmp_path):
    run = start_scripted(client, tmp_path, with_lr(0.2), experiments=3, review=True)
    until_asked(client, run, 1)
    mine = tmp_path / "mine"
    assert "not a folder" in cli_json("edit", run, 1, "--files", mine, status=2)["error"]

    make_project(mine, {"train.py": with_lr(0.3).replace("\n", "\r\n")})
    cli_json("edit", run, 1, "--files", "mine", cwd=tmp_path)
    make_project(mine, {"train.py": with_lr(0.4)})
    cli_json("write", run, 0, "--files", mine, "--hypothesis", "from a folder")
    until_status(client, run, 2, "trusted")
    cli_json("write", run, 2, "--hypothesis", "typed", env=editor(tmp_path, replacing("0.4", "0.5")))
    client.approve(run, 1)
    report = client.wait(run)

    assert (statuses(report), report.nodes[3].parent) == (["trusted"] * 4, 2)
    assert [client.files(run, node).files["train.py"] for node in (1, 2, 3)] == list(map(with_lr, (0.3, 0.4, 0.5)))
