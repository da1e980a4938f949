"""What the engine and a job's node tell each other, through files. All of this blocks.

Locks may not reach across hosts, so who gets to start a job is settled by creating one file: the node does so to
run the command, and the engine to withdraw it. However often Slurm starts the job, the command runs at most once.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from autosci.engine.files import replacing

SUBMISSION = "submission.json"
"""The job's name and its cluster, written before sbatch is called."""
RECEIPT = "receipt"
"""What sbatch printed. It is locked for as long as sbatch runs, which may be longer than the engine does."""
CLAIM = "claim.json"
CANCEL = "cancel"
REPORT = "report.json"
"""The node's account of the end."""
ENDING = "ending.json"
"""The engine's, which stands once it is written."""
OUTPUT = "output"
"""Slurm's messages and our own errors. The command's output goes to its log."""
SCRIPT = "job.sh"


class JobFolder:
    def __init__(self, execution: Path) -> None:
        self.execution = execution
        self.path = execution / "slurm"

    def names(self) -> set[str]:
        """Opening a folder makes NFS check it again. Asking for a name may get an answer that is a minute old."""
        try:
            os.scandir(self.execution).close()
            with os.scandir(self.path) as entries:
                return {entry.name for entry in entries}
        except FileNotFoundError:
            return set()

    def read(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.path / name).read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}

    def write(self, name: str, content: dict[str, Any]) -> None:
        self.path.mkdir(exist_ok=True)
        with replacing(self.path / name, sync=True) as file:
            file.write(json.dumps(content).encode())

    def clear(self) -> None:
        """Of an earlier job that has ended. A request to cancel stays, since it is meant for any try."""
        for name in (RECEIPT, CLAIM, REPORT, OUTPUT, ENDING):
            (self.path / name).unlink(missing_ok=True)

    def has_given_up(self, name: str) -> bool:
        """Whether the engine is done with this job, which may be queued still, or on a node that was only cut off."""
        return ENDING in self.names() or self.read(SUBMISSION).get("name", name) != name

    def claim(self, **claimant: object) -> bool:
        """Whether this was the first claim."""
        self.path.mkdir(exist_ok=True)
        try:
            with (self.path / CLAIM).open("x") as file:
                json.dump({**claimant, "at": time.time()}, file)
        except FileExistsError:
            return False
        self.show_life()
        return True

    def show_life(self) -> None:
        """By this host's clock, so that `seconds_alive` compares like with like."""
        with suppress(OSError):
            os.utime(self.path / CLAIM, (time.time(), time.time()))

    def seconds_alive(self) -> float:
        """For a node that left no report."""
        began = self.read(CLAIM).get("at")
        return max(0.0, (self.path / CLAIM).stat().st_mtime - began) if began else 0.0
