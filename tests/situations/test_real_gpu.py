"""On a real card that nobody is using: `make test ARGS="-m gpu"`."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from autosci.engine.execute.machine import MachineMonitor
from support import cuda_load
from support.engine import eventually
from support.projects import TRAIN, make_project, with_lr
from support.runs import outcomes, start_scripted, statuses

pytestmark = pytest.mark.gpu

_DEVELOPERS_ENVIRONMENT = dict(os.environ)  # each test begins with the cards hidden


class RealCard:
    def __init__(self, monitor, uuid):
        self._monitor, self.uuid = monitor, uuid

    @property
    def reading(self):
        return next(gpu for gpu in self._monitor.gpus() if gpu.uuid == self.uuid)

    @property
    def is_loaded(self):
        return self.reading.memory_used >= self.idle_memory + cuda_load.MEMORY


@pytest.fixture
def card(monkeypatch):
    monitor = MachineMonitor()
    if problem := monitor.sample().gpu_problem:
        pytest.skip(f"needs an NVIDIA card: {problem}")
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests in parallel would take each other for colleagues
        usable = monitor.usable_gpus(_DEVELOPERS_ENVIRONMENT)
        whole = [gpu for gpu in monitor.gpus() if gpu.uuid in usable and None not in (gpu.utilisation, gpu.memory_used)]
        idle = [gpu for gpu in whole if not gpu.processes and gpu.memory_used < gpu.memory_total / 10]
        if not idle:
            pytest.skip("needs a whole card that nobody is using")
        card = RealCard(monitor, idle[0].uuid)
        card.idle_memory = idle[0].memory_used
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", card.uuid)
        yield card


def computing(seconds):
    return f"import cuda_load\ncuda_load.compute({seconds})\n"


def start(client, folder, *steps, **settings):
    files = {"train.py": TRAIN, "cuda_load.py": Path(cuda_load.__file__).read_text()}
    project = make_project(folder / "project", files)
    return start_scripted(client, folder, *steps, project=project, **{"timeout": "10m", **settings})


def test_sandboxed_experiments_take_turns_on_the_leased_card_and_their_usage_is_recorded(card, own_client, tmp_path):
    run = start(own_client, tmp_path, with_lr(1, computing(5)), with_lr(2, computing(5)), workers=2)
    report = own_client.wait(run)

    assert statuses(report) == ["trusted"] * 3, [node.reason for node in report.nodes]
    executions = [execution for node in (1, 2) for execution in own_client.node(run, node).executions]
    first, second = sorted(executions, key=lambda execution: execution.started_at)
    assert (second.started_at - first.started_at).total_seconds() >= first.seconds
    for execution in (first, second):
        log = (own_client.home.runs / run / "executions" / str(execution.id) / "log").read_text()
        assert (execution.outcome, execution.gpus) == ("ok", [card.uuid])
        assert f"sees 1 card, {card.uuid}" in log
        assert execution.usage.utilisation > 10
        assert execution.usage.peak_memory >= cuda_load.MEMORY
        if card.reading.power_watts is not None:
            assert 1 < execution.usage.joules / execution.seconds < 2000
    assert "gpu-owner" not in report.warnings
    if first.protection.sandbox == "none":
        pytest.skip("all else held, but this machine has no sandbox to use CUDA in")


def test_memory_is_free_after_a_kill(card, own_client, tmp_path):
    stubborn = "import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n" + computing(600)
    run = start(own_client, tmp_path, with_lr(1, stubborn), with_lr(2))
    eventually(lambda: card.is_loaded)
    own_client.veto(run, 1)
    report = own_client.wait(run)

    assert (outcomes(own_client, run, 1), statuses(report)[2]) == (["cancelled"], "trusted")
    assert not card.is_loaded
    assert "gpu-memory" not in report.warnings


def test_a_job_on_the_card_is_waited_for_and_left_alone(card, own_client, tmp_path):
    with subprocess.Popen([sys.executable, cuda_load.__file__], stdout=subprocess.PIPE) as colleague:
        try:
            assert card.uuid.encode() in colleague.stdout.readline()
            eventually(lambda: card.reading.utilisation > 50)
            run = start(own_client, tmp_path, with_lr(1, computing(1)), sharing={"quiet": 2})
            eventually(lambda: "is using GPU" in own_client.show(run).waits.get("gpu", ""))
            assert (own_client.show(run).executions, colleague.poll()) == (0, None)
        finally:
            colleague.kill()

    assert statuses(own_client.wait(run)) == ["trusted", "trusted"]
