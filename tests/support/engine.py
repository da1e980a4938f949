"""Drives a real engine, as a user would."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from autosci.engine.api import Client
from autosci.engine.api.process.connection import engine_holds_lock


@contextmanager
def running_engine(home):
    client = Client(home)
    try:
        yield client
    finally:
        if client.home.lock.exists():
            _end_runs(client)
            client.stop_engine()


def _end_runs(client):
    try:
        runs = client.runs()
    except Exception:  # a test has made the store unreadable
        return
    for run in runs:
        if not run.ended and not run.imported:
            client.stop(run.id)


def kill_engine(client):
    os.kill(client.engine_status().pid, signal.SIGKILL)
    eventually(lambda: not engine_holds_lock(client.home))


def eventually(condition, patience=90):
    """Returns the first true value of `condition()`. The patience only bounds a hang."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def status_of(client, run, node):
    nodes = client.show(run).nodes
    return nodes[node].status if node < len(nodes) else None


def until_status(client, run, node, status):
    eventually(lambda: status_of(client, run, node) == status)


def cli(*arguments, cwd=None, env=None):
    """Runs the command line against the AUTOSCI_HOME that the client fixtures set."""
    command = [sys.executable, "-P", "-m", "autosci.tui.cli", *map(str, arguments)]
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "Traceback (most recent call last)" not in done.stderr or "The end of its log" in done.stderr, done.stderr
    return done


def cli_json(*arguments, status=0, **options):
    done = cli(*arguments, "--json", **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)
