"""What the steps of a live run work with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autosci.engine.cycle.files import RunFolder, files_of
from autosci.engine.cycle.ledger import Ledger
from autosci.engine.cycle.tree import Tree
from autosci.engine.execute.backend import Backend
from autosci.engine.execute.queue import ExecutionQueue
from autosci.engine.llm import Gateway
from autosci.engine.project.source_text import Files, decode_all
from autosci.engine.project.workspace import context_files
from autosci.engine.secrets import Secrets
from autosci.store.records import BASELINE, Settings

_SHORTEST_DEFAULT_TIMEOUT = 60.0
_TIMEOUT_FACTOR = 3


@dataclass(frozen=True)
class Caller:
    """What is known of whoever started or resumed a run. It is never stored."""

    environment: Mapping[str, str]
    interpreter: str | None
    cards: Sequence[str]
    """The GPUs that they may use."""
    cards_each: int


@dataclass(frozen=True)
class Context:
    ledger: Ledger
    folder: RunFolder
    caller: Caller
    gateway: Gateway
    backend: Backend
    queue: ExecutionQueue

    @property
    def tree(self) -> Tree:
        return self.ledger.tree

    @property
    def settings(self) -> Settings:
        return self.tree.run.settings

    @property
    def project(self) -> Path:
        return Path(self.tree.run.project)

    @property
    def timeout(self) -> float | None:
        """For one execution. Unless one is set, the baseline has none."""
        baseline = self.tree.screen(BASELINE)
        usual = max(_SHORTEST_DEFAULT_TIMEOUT, _TIMEOUT_FACTOR * baseline.seconds) if baseline else None
        return self.settings.timeout or usual

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.caller.environment)

    @cached_property
    def protected(self) -> list[str]:
        """Blocks on first use."""
        return self.folder.protected(self.tree.setup)

    async def files(self, node: int) -> Files:
        return await self.ledger.store(lambda store: files_of(store, self.tree.run.id, node))

    def related_files(self, files: Mapping[str, str]) -> dict[str, str]:
        """Protected files that help to understand these. Blocks."""
        mentions = " ".join([self.settings.run, *files.values()])
        return decode_all(context_files(self.folder.base, self.protected, mentions))
