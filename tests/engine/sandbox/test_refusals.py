"""A real refusal's log leads to the setting that allows it, and that setting does."""

import re
import socket
import tomllib
from dataclasses import replace

import pytest

from autosci.engine.sandbox.refusals import explain_refusal

pytestmark = pytest.mark.parametrize("user", ["current"])


@pytest.fixture
def explained(machine, monkeypatch):
    monkeypatch.setenv("HOME", str(machine.home))
    machine.write(machine.home, {".aws/credentials": "", "outputs/old": "", "code/project/notes.txt": ""})

    def explain(command):
        ending, log = machine.run(command)
        assert ending.status
        return explain_refusal(log, machine.confinement)

    return explain


def test_the_setting_that_a_refusal_names_allows_it(machine, explained):
    with socket.create_server(("127.0.0.1", 0)) as server:
        for command, setting in {
            machine.script("open('data/cache.npy', 'w')"): 'write = ["data"]',
            f"echo > {machine.home}/outputs/new": 'write = ["~/outputs"]',
            "touch ~/outputs/other": 'write = ["~/outputs"]',
            "cat ~/.aws/credentials": 'read = ["~/.aws/credentials"]',
            machine.script(f"open('{machine.project}/notes.txt')"): 'read = ["notes.txt"]',
            machine.script(f"import socket; socket.create_connection({server.getsockname()})"): "network = true",
        }.items():
            assert re.search(r"\[sandbox\] (.*) allows it", explained(command))[1] == setting
            machine.output(command, settings=tomllib.loads(setting))


def test_no_setting_is_offered_for_a_hidden_file(machine, explained):
    assert explained(f"cat {machine.hidden[0]}") == "The sandbox refused it labels.csv, which is listed in hidden."


def test_other_failures_are_not_blamed_on_the_sandbox(machine, explained):
    for command in ["cat absent.csv", "cat data/absent.csv", "./train.py", machine.script("{}['lr']")]:
        assert explained(command) is None


def test_a_miss_in_an_offline_cache_names_the_network(machine):
    machine.output("true")
    log = "huggingface_hub.errors.LocalEntryNotFoundError: Cannot find the requested files in the disk cache"
    assert "[sandbox] network = true" in explain_refusal(log, machine.confinement)
    assert explain_refusal(log, replace(machine.confinement, users_own_code=True)) is None
    assert explain_refusal(log, replace(machine.confinement, mechanism="none")) is None
