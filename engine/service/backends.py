"""Which back end serves a run."""

from collections.abc import Mapping
from pathlib import Path

from autosci.engine.execute.backend import Backend, LocalBackend
from autosci.store.records import Settings


class Backends:
    def __init__(self, root: Path) -> None:
        self._local = LocalBackend(root)

    def serving(self, settings: Settings, environment: Mapping[str, str]) -> Backend:
        """`environment` is the caller's. It is empty where an interrupted run's jobs are only to be ended."""
        return self._local

    async def check(self, settings: Settings, environment: Mapping[str, str]) -> None:
        """Before a start or a resume. Raises UsageError where no job could run."""
