"""Experiments that crash, hang, diverge or misbehave, under a real engine."""

import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from support.engine import eventually, until_status
from support.nvml import build_nvml, card_uuid
from support.projects import TRAIN, blocked_until, make_project, scripted_agent, with_lr

FOR_EVER = "import time\ntime.sleep(600)\n"


def run_steps(client, folder, *steps, **settings):
    project = make_project(folder / "project")
    agent = scripted_agent(folder / "agent", *steps)
    return client.wait(
        client.start(project, agent_command=agent, experiments=len(steps), debug_depth=0, ahead=0, **settings).id
    )


def outcomes(client, report):
    return [client.node(report.id, node.id).executions[0].outcome for node in report.nodes]


def processes_of(project):
    """Seen from outside, since a sandbox may number its processes anew."""
    psutil.process_iter.cache_clear()
    found = psutil.process_iter(["environ"])
    return [process for process in found if (process.info["environ"] or {}).get("AUTOSCI_PROJECT") == str(project)]


def until_tidied(client, run):
    """A run's workspaces go just after its end is told."""
    eventually(lambda: not (client.home.runs / run / "workspaces").exists())


def log_of(client, run, node):
    log = client.node(run, node).log
    return Path(log).read_text() if log and Path(log).exists() else ""


def test_a_candidate_that_dies_fails_with_the_cause_and_the_run_goes_on(client, tmp_path):
    causes = {
        "import os\nos._exit(1)\n": "exit status 1",
        "import ctypes, resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nctypes.string_at(0)\n": "SIGSEGV",
        "import resource\nresource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))\nbytes(2**32)\n": "out of memory",
        "import os\nos.kill(os.getpid(), 9)\n": "SIGKILL, most likely for running out of memory",
        "import os\nos.killpg(0, 15)\n": "SIGTERM",
        "{}['lr']\n": "exit status 1: KeyError: 'lr'",
    }
    report = run_steps(client, tmp_path, *causes, with_lr(0.03))
    for node, cause in zip(report.nodes[1:], causes.values(), strict=False):
        assert node.status == "failed"
        assert cause in node.reason
    assert (report.state, report.best) == ("finished", 7)


def test_a_value_that_is_not_finite_or_is_followed_by_a_crash_is_never_ranked(client, tmp_path):
    report = run_steps(
        client,
        tmp_path,
        "print('val_loss: nan')",
        "print('val_loss: -inf')",
        "print('val_loss: 0.01')\nraise SystemExit(3)",
        "print('val_loss: 0.01')\nprint('val_loss: nan')",
        "import os\nopen(os.environ['AUTOSCI_RESULT'], 'w').write('{\"val_loss\": -Infinity}')",
    )
    assert [(node.status, node.metric) for node in report.nodes[1:]] == [("failed", None)] * 5
    assert (report.state, report.best, report.gain) == ("finished", 0, None)


def test_nan_and_divergence_are_killed_at_once_but_an_infinite_gradient_norm_is_harmless(client, tmp_path):
    report = run_steps(
        client,
        tmp_path,
        "print('train_loss: 2.0')\nprint('train_loss: nan')\n" + FOR_EVER,
        "for step in range(12):\n    print('train_loss:', 30.0 ** step)\n" + FOR_EVER,
        with_lr(0.03, before="print('train_loss: 0.5 grad_norm: inf')\n"),
    )
    assert outcomes(client, report) == ["ok", "diverged", "diverged", "ok"]
    assert "train_loss became nan" in report.nodes[1].reason
    assert "train_loss diverged" in report.nodes[2].reason
    assert report.best == 3


def test_all_of_a_candidate_is_gone_after_its_deadline_and_a_stranger_is_never_signalled(client, tmp_path):
    ready, signals = tmp_path / "ready", tmp_path / "signals"
    (tmp_path / "train.py").write_text(
        "import signal\n"
        "for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:\n"
        f"    signal.signal(number, lambda *_: open({str(signals)!r}, 'w'))\n"
        f"open({str(ready)!r}, 'w')\n" + FOR_EVER
    )
    deaf = "import os, signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
    daemon = (
        "if os.fork() == 0:\n    os.setsid()\n    if os.fork():\n        os._exit(0)\n    open('detached', 'w')\n"
        "    os.execve('/bin/sleep', ['sleep', '600'], {'AUTOSCI_PROJECT': os.environ['AUTOSCI_PROJECT']})\n"
        "while not os.path.exists('detached'):\n    time.sleep(0.02)\nprint('detached')\n"
    )
    with subprocess.Popen(["python", "train.py"], cwd=tmp_path) as stranger:
        try:
            eventually(ready.exists)
            report = run_steps(client, tmp_path, deaf + daemon + FOR_EVER, deaf + daemon + TRAIN, timeout="4s")
            assert stranger.poll() is None
        finally:
            stranger.kill()
    assert not signals.exists()
    assert outcomes(client, report) == ["ok", "timeout", "ok"]
    assert report.nodes[1].reason == "timeout: still running after 4s"
    assert all("detached" in log_of(client, report.id, node) for node in (1, 2))
    assert processes_of(tmp_path / "project") == []


@pytest.mark.parametrize(
    ("sandbox", "disk", "log"), [({}, r"[\d.]+ GB", "256 MB"), ({"disk": "200MB", "log": "2MB"}, "200 MB", "2 MB")]
)
def test_a_candidate_that_writes_without_end_is_stopped_at_a_stated_cap(client, tmp_path, sandbox, disk, log):
    workers = 64  # which makes each one's default share of the disk small
    if not sandbox and not 4 << 30 < shutil.disk_usage(tmp_path).free < 500 << 30:
        pytest.skip("the default cap on this disk is too large to reach in a test")
    checkpoints = (
        "import os, signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "for step in range(300):\n"
        "    os.posix_fallocate(os.open(f'{step}.pt', os.O_WRONLY | os.O_CREAT), 0, 32 << 20)\n    time.sleep(0.02)\n"
    )
    lines = "while True:\n    print('still going ' * 5000)\n"
    steps = checkpoints, lines, with_lr(0.03)
    report = run_steps(client, tmp_path, *steps, workers=workers, sandbox=sandbox, deterministic=True)
    assert outcomes(client, report) == ["ok", "over_limit", "over_limit", "ok"]
    assert re.fullmatch(rf"it used more than {disk} of disk \(\[sandbox\] disk\)", report.nodes[1].reason)
    assert re.fullmatch(rf"it printed more than {log} \(\[sandbox\] log\)", report.nodes[2].reason)
    flood = Path(client.node(report.id, 2).log)
    assert flood.stat().st_size < (3 if sandbox else 257) << 20
    flood.unlink()
    until_tidied(client, report.id)


def test_an_idle_script_has_stalled_but_a_quiet_one_that_works_has_not(client, tmp_path):
    works = "import time\nfor _ in range(100):\n    sum(range(200_000))\n    time.sleep(0.03)\n"
    talks = "import time\nfor _ in range(30):\n    print('.', end='')\n    time.sleep(0.1)\n"
    report = run_steps(client, tmp_path, FOR_EVER, with_lr(0.2, works), with_lr(0.3, talks), stall="2s", workers=3)
    assert outcomes(client, report) == ["ok", "stalled", "ok", "ok"]
    assert report.nodes[1].reason == "stalled: no output and no work for 2s"


def test_the_result_file_wins_over_the_log_and_the_seed_reaches_the_command(client, tmp_path):
    script = (
        "import json, os, sys\nprint('val_loss: 0.41 val_acc: 0.9')\n"
        "result = {'val_loss': 0.41234, 'flag': int(sys.argv[1]), 'variable': int(os.environ['AUTOSCI_SEED'])}\n"
        "json.dump(result, open(os.environ['AUTOSCI_RESULT'], 'w'))\n"
    )
    project = make_project(tmp_path, {"train.py": script}, run="python train.py {seed}")
    first, again, other = (
        client.node(
            client.wait(client.start(project, experiments=0, seed=seed, baseline={"reuse": False}).id).id, 0
        ).executions[0]
        for seed in (1, 1, 2)
    )
    assert (first.metric, first.logged_metric) == (0.41234, 0.41)
    assert first.metrics == {"val_loss": 0.41234, "val_acc": 0.9, "flag": first.seed, "variable": first.seed}
    assert first.seed == again.seed != other.seed


def test_an_execution_whose_supervisor_is_killed_leaves_nothing_behind_and_is_run_again(client, tmp_path):
    release = tmp_path / "release"
    script = "print('waiting')\n" + blocked_until(release) + TRAIN
    project = make_project(tmp_path / "p", {"train.py": script})
    run = client.start(project, experiments=0).id
    until_status(client, run, 0, "running")
    eventually(lambda: "waiting" in log_of(client, run, 0))
    orphans = processes_of(project)
    [supervisor] = {process.parent() for process in orphans} - set(orphans)
    supervisor.kill()
    eventually(lambda: set(orphans).isdisjoint(processes_of(project)))
    release.touch()
    assert client.wait(run).nodes[0].status == "trusted"
    assert [execution.outcome for execution in client.node(run, 0).executions[:2]] == ["lost", "ok"]


def test_code_that_keeps_killing_its_supervisor_without_a_sandbox_fails(client, tmp_path):
    files, unconfined = {"train.py": "import os\nos.kill(os.getppid(), 9)\n"}, '[sandbox]\nmechanism = "none"'
    project = make_project(tmp_path, files, run="exec python train.py", tables=unconfined)
    report = client.wait(client.start(project, experiments=0).id)
    assert (report.state, report.executions) == ("failed", 3)
    assert "its supervisor was killed" in report.stop_reason


def test_keys_reach_neither_the_state_folder_nor_an_experiment_unless_passed_by_name(client, tmp_path, monkeypatch):
    keys = {"OPENAI_API_KEY": "sk-withheld-0123456789", "HF_TOKEN": "passed-0123456789", "ODD": "hf_" + "a1" * 16}
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    script = f"import os\nfor name in {list(keys)}:\n    print(name, 'is', os.environ.get(name))\n" + TRAIN
    files = {"train.py": script, ".env": f"A={keys['ODD']}", ".env.local": f"B={keys['OPENAI_API_KEY']}"}
    project = make_project(tmp_path / "p", files, settings='pass_env = ["HF_TOKEN"]')
    leaks = "import os\nraise RuntimeError(os.environ['HF_TOKEN'])"
    agent = scripted_agent(tmp_path / "agent", f"KEY = {keys['OPENAI_API_KEY']!r}\n" + TRAIN, leaks)
    report = client.wait(client.start(project, agent_command=f"{agent}; echo $OPENAI_API_KEY", experiments=1).id)

    log = Path(client.node(report.id, 0).log).read_text()
    assert log.startswith("OPENAI_API_KEY is None\nHF_TOKEN is <HF_TOKEN>\nODD is None\n")
    assert report.nodes[1].reason == "it writes the value of OPENAI_API_KEY into train.py"
    assert (report.nodes[2].hypothesis, report.nodes[2].reason) == (
        "<OPENAI_API_KEY>",
        "exit status 1: RuntimeError: <HF_TOKEN>",
    )
    until_tidied(client, report.id)
    state = [file for file in client.home.root.rglob("*") if file.is_file() and not file.is_symlink()]
    assert client.home.store in state
    assert not [
        (file, key) for file in state if file.exists() for key in keys.values() if key.encode() in file.read_bytes()
    ]


def test_runs_share_the_cards_through_one_queue_and_each_execution_is_pinned(own_client, tmp_path, monkeypatch):
    for name, value in build_nvml(tmp_path / "nvml", cards=2).items():
        monkeypatch.setenv(name, value)

    def start(name, visible, **settings):
        if visible is None:
            monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        else:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        note = "import os\nprint(os.environ['CUDA_VISIBLE_DEVICES'])\n"
        script = note + blocked_until(tmp_path / f"{name}.release") + TRAIN
        project = make_project(tmp_path / name, {"train.py": script})
        return own_client.start(project, experiments=0, **settings).id

    def finish(name, run):
        (tmp_path / f"{name}.release").touch()
        # Its repeats queue behind the other runs.
        eventually(lambda: any(execution.outcome == "ok" for execution in own_client.node(run, 0).executions))
        return log_of(own_client, run, 0).partition("\n")[0]

    second = start("second", "1")
    until_status(own_client, second, 0, "running")
    any_one = start("any", None)
    until_status(own_client, any_one, 0, "running")
    both = start("both", None, gpus=2)
    assert finish("none", start("none", None, gpus=0)) == ""
    assert finish("second", second) == card_uuid(1)
    assert own_client.show(both).executions == 0
    assert finish("any", any_one) == card_uuid(0)
    assert finish("both", both) == f"{card_uuid(0)},{card_uuid(1)}"
    assert [own_client.wait(run).state for run in (second, any_one, both)] == ["finished"] * 3
    assert own_client.show(both).spend.gpu_hours > 0
