"""The package changes under a running engine."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, permutations
from pathlib import Path

import pytest

import autosci.engine
import autosci.store
from autosci.engine.api import Client, EngineWarning
from autosci.engine.api.process.build import Build
from support.cockpit import cockpit
from support.engine import cli, cli_json
from support.projects import with_lr
from support.runs import Barrier, outcomes, start_scripted, stored_events, until_asked

pytestmark = pytest.mark.filterwarnings("ignore::autosci.engine.api.EngineWarning")


class Installation:
    """A copy of the package, which comes before the real one for processes that get `env`."""

    def __init__(self, folder, version):
        for package in (autosci.engine, autosci.store):
            shutil.copytree(package.__path__[0], folder / "autosci" / Path(package.__path__[0]).name)
        self._folder, self.env = folder, {"PYTHONPATH": str(folder)}
        self.set_version(version)

    def set_version(self, version):
        (self._folder / "autosci_tui.dist-info").mkdir(exist_ok=True)
        (self._folder / "autosci_tui.dist-info/METADATA").write_text(f"Name: autosci-tui\nVersion: {version}\n")

    def file(self, path):
        return self._folder / "autosci" / path

    def replace(self, path, old, new):
        text = self.file(path).read_text()
        assert old in text
        self.file(path).write_text(text.replace(old, new))


def engine_of(tmp_path, version):
    installation = Installation(tmp_path / "site", version)
    cli_json("engine", "start", env=installation.env)
    return installation


def test_a_restart_loses_nothing_and_each_run_keeps_its_state_and_environment(own_client, tmp_path, monkeypatch):
    installation, barrier = engine_of(tmp_path, "1.0"), Barrier(tmp_path / "barrier")
    needs_variable = "import os\nassert os.environ['FLAVOUR'] == 'only-in-memory'\n"
    with monkeypatch.context() as first_shell:
        first_shell.setenv("FLAVOUR", "only-in-memory")
        steps = with_lr(0.05, barrier.code), with_lr(0.03, needs_variable)
        busy = start_scripted(own_client, tmp_path / "busy", *steps, notify=f"echo $AUTOSCI_MESSAGE >> {tmp_path}/told")
    barrier.reached()
    paused = start_scripted(own_client, tmp_path / "paused", with_lr(0.03), with_lr(0.5), review=True)
    until_asked(own_client, paused, 1)
    own_client.pause(paused)
    own_client.adjust(paused, review=False)
    executions, pid = own_client.find(paused).executions, own_client.engine_status().pid
    waiter = subprocess.Popen([sys.executable, "-P", "-m", "autosci.tui.cli", "wait", busy], stdout=subprocess.DEVNULL)
    installation.set_version("1.1")
    installation.replace("store/records/settings.py", "    goal: str", "    new_setting: int = 1\n    goal: str")

    with ThreadPoolExecutor() as threads:
        follower = threads.submit(list, own_client.events(busy))
        told = cli("runs", "--json", env=installation.env)
        restarted = cli_json("engine", "restart", env=installation.env)
        barrier.open()

    assert "1.1 is installed, but the engine runs 1.0" in told.stderr and len(json.loads(told.stdout)) == 2
    assert [restarted[key] for key in ("version", "resumed", "paused", "failed")] == ["1.1", [busy], [paused], {}]
    assert restarted["pid"] != pid and cli("runs", env=installation.env).stderr == ""
    assert waiter.wait() == 0 and follower.result() == stored_events(own_client, busy)
    assert (outcomes(own_client, busy, 1), own_client.find(busy).best) == (["ok"], 2)
    assert (own_client.find(paused).state, own_client.find(paused).executions) == ("paused", executions)
    own_client.resume(paused)
    assert own_client.wait(paused).best == 1
    assert "finished" in (news := (tmp_path / "told").read_text()) and "interrupted" not in news


def test_changed_files_are_noticed_and_a_broken_installation_does_not_replace_the_engine(own_client, tmp_path):
    installation = engine_of(tmp_path, "1.0")
    pid = own_client.engine_status().pid
    os.utime(installation.file("engine/cycle/loop.py"), (0, 0))
    assert cli("runs", env=installation.env).stderr == ""

    installation.replace("engine/cycle/loop.py", "import asyncio", "import a_missing_library")

    assert "engine restart" in cli("engine", "status", env=installation.env).stderr
    assert "a_missing_library" in cli_json("engine", "restart", env=installation.env, status=1)["error"]
    assert own_client.engine_status().pid == pid


def test_an_older_client_replaces_a_newer_engine_only_when_told_to(own_client, tmp_path):
    engine_of(tmp_path, "99.0")
    with pytest.warns(EngineWarning, match="99.0, which is newer") as heard:
        own_client.runs()
        own_client.runs()
    assert [warning.filename for warning in heard] == [__file__]

    assert "--downgrade" in cli_json("engine", "restart", status=2)["error"]
    assert "went back from autosci-tui 99.0" in cli("engine", "restart", "--downgrade").stderr
    assert own_client.engine_status().outdated is None


def test_an_engine_that_cannot_hand_over_is_restarted_with_the_callers_environment(own_client, tmp_path):
    installation = Installation(tmp_path / "site", "0.0.1")
    installation.replace("engine/service/handlers.py", "    commands.HandOver: restarting.hand_over,\n", "")
    cli_json("engine", "start", env=installation.env)
    run = start_scripted(own_client, tmp_path, with_lr(0.03), review=True)
    own_client.pause(run)

    restarted = own_client.restart_engine()

    assert (restarted.previous_version, restarted.paused, own_client.find(run).state) == ("0.0.1", [run], "paused")
    assert "this shell's" in restarted.warnings[0]


def test_a_run_that_cannot_go_on_is_named_and_the_others_do(own_client, tmp_path):
    broken, sound = (start_scripted(own_client, tmp_path / name, with_lr(0.03), review=True) for name in "ab")
    until_asked(own_client, broken, 1)
    shutil.rmtree(own_client.home.runs / broken / "base")

    restarted = cli_json("engine", "restart", status=1)

    assert (list(restarted["failed"]), restarted["resumed"]) == ([broken], [sound])
    assert own_client.wait(broken).state == "interrupted"


async def test_the_ui_offers_the_restart(own_client, tmp_path):
    engine_of(tmp_path, "0.0.1")
    run = start_scripted(own_client, tmp_path, with_lr(0.03), review=True)
    until_asked(own_client, run, 1)
    async with cockpit(Client(), run, size=(80, 24)) as user:
        await user.sees("autosci-tui was upgraded", "0.0.1", "live runs go on")
        await user.press("2")
        await user.is_told(f"Running again: {run}")
        await user.no_longer_sees("engine away")
        await user.sees("▶ running")
        await user.press("a")
        await user.sees("✓ finished")
    assert own_client.engine_status().version != "0.0.1"


def test_versions_are_ordered_as_pip_orders_them():
    versions = ["0.9", "0.10.dev1", "0.10a1", "0.10rc1", "0.10rc2", "0.10", "0.10.post1", "0.10.1", "1"]

    *builds, local, plain, damaged = (Build(version, 1, 0, 0) for version in [*versions, "1.0.0+local", "1", "?"])
    assert all(older.is_older_than(newer) and not newer.is_older_than(older) for older, newer in pairwise(builds))
    assert not any(one.is_older_than(other) for one, other in permutations([local, plain, damaged], 2))
