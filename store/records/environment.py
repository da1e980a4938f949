"""The Python that a run's command uses, and what is installed in it. No environment variable is kept."""

import hashlib
import json
from typing import Literal

from autosci.store.records.base import Record

EnvironmentKind = Literal["system", "venv", "conda", "uv"]


class Environment(Record):
    python: str
    """The interpreter's path, behind any shim."""
    version: str = ""
    """Empty if it could not be asked."""
    kind: EnvironmentKind = "system"
    """`uv` is for one that `uv run` builds anew. Its packages are those of the lock file, or else as required."""
    packages: dict[str, str] = {}
    """The version of each. A conda package that is not Python's is named `conda:NAME`."""
    folders: list[str] = []
    """Where the packages were listed."""
    launchers: list[str] = []
    """The programs through which the command reaches Python, such as torchrun or conda."""

    builders: list[str] = []
    """For `uv`: what builds the project's own package, if it is one."""

    @property
    def uv_needs(self) -> tuple[tuple[str, str], ...]:
        return (*self.packages.items(), *((name, "") for name in self.builders)) if self.builders else ()

    @property
    def digest(self) -> str:
        """Equal for the same Python version with the same packages, wherever they are installed."""
        described = json.dumps([self.version or self.python, self.packages], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:16]
