"""A state folder that lasts for one benchmark, with a small project to run in it."""

import os
import shlex
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autosci.engine.api import Client, commands
from autosci.store.records import Event

COMMAND = str(Path(sys.executable).with_name("autosci-tui"))
KEEP_TRAINING = "BENCHMARK_KEEP_TRAINING"

_SETTINGS = """\
run = "python train.py"
edit = ["train.py"]
gpus = 0
timeout = "1h"

[metric]
name = "val_loss"
direction = "minimize"
"""
# It prints like a training script, and leaves the cores to what is being measured.
SCRIPT = f"""\
import os
import time

LEARNING_RATE = 0.01

for step in range(1, 72_000 if "{KEEP_TRAINING}" in os.environ else 5):
    print(f"step {{step}} train_loss={{1 + 2 / step:.6f}} val_loss={{2 + 4 / step:.6f}}", flush=True)
    time.sleep(0.05)
"""


@contextmanager
def scratch_engine() -> Iterator[Client]:
    """Commands that this process starts use it too. Its runs, engine and files go at the end."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="autosci-bench-") as folder:
        root = Path(folder)
        os.environ.update(AUTOSCI_HOME=str(root / "home"), XDG_CONFIG_HOME=str(root / "config"))
        # An installed package has its bytecode, so a checkout must be allowed to keep some too.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        client = Client()
        try:
            yield client
        finally:
            try:
                for run in client.engine_status().live_runs:
                    client.stop(run)
            finally:
                client.stop_engine()


def finished_run(client: Client) -> str:
    """A new run that has measured its baseline and nothing else."""
    project = client.home.root.with_name("project")
    project.mkdir(exist_ok=True)
    (project / "autosci.toml").write_text(_SETTINGS, encoding="utf-8")
    (project / "train.py").write_text(SCRIPT, encoding="utf-8")
    started = client.start(project, experiments=0, run=f"{shlex.quote(sys.executable)} train.py")
    report = client.wait(started.id)
    if report.state != "finished":
        raise RuntimeError(f"The baseline did not run: {report.stop_reason}")
    return report.id


def stored_events(client: Client, run: str, after: int = 0) -> list[Event]:
    events: list[Event] = []
    while page := client.send(commands.GetEvents(run=run, after=events[-1].number if events else after)).events:
        events += page
    return events
