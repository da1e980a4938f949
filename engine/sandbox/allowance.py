"""A job's share of the run's budgets. Its supervisor holds it to that, also while no engine is running."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from autosci.engine.files import replacing
from autosci.engine.sandbox.job_folder import ALLOWANCE


@dataclass(frozen=True)
class Allowance:
    seconds: float | None = None
    """From the command's start. Past this or `until`, the job ends as `interrupted`."""
    until: float | None = None
    """Seconds since the epoch."""
    disk: int | None = None
    """Bytes, of files and log together. Past this, it ends as `over_limit`."""

    def grant(self, folder: Path) -> None:
        """Before the start, or while the job runs. Blocks."""
        with replacing(folder / ALLOWANCE) as file:
            file.write(json.dumps(asdict(self)).encode())
