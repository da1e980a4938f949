"""What the steps of a live run work with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autosci.engine.cycle.judge.learning import Learning
from autosci.engine.cycle.propose.data_report import DataBriefing
from autosci.engine.cycle.propose.recalling import Viewer
from autosci.engine.cycle.state.cache import Cache
from autosci.engine.cycle.state.files import RunFolder, files_with_seeds
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.execute.backend import Backend
from autosci.engine.execute.gpus.queue import ExecutionQueue
from autosci.engine.llm import Gateway
from autosci.engine.project.source_text import Files, decode_all
from autosci.engine.project.workspaces.workspace import context_files
from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.secrets import Secrets, without_secrets
from autosci.store.records import BASELINE, Mechanism, Settings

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
    mechanism: Mechanism = "none"
    sandbox_warning: str | None = None
    backend_warning: str | None = None

    @property
    def warnings(self) -> dict[str, str]:
        found = {"sandbox": self.sandbox_warning, "backend": self.backend_warning}
        return {about: text for about, text in found.items() if text}


@dataclass(frozen=True)
class Context:
    ledger: Ledger
    folder: RunFolder
    caller: Caller
    gateway: Gateway
    backend: Backend
    queue: ExecutionQueue
    state_folder: Path
    memory: Viewer | None = None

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
        """For one command of an execution. Unless one is set, the baseline has none."""
        baseline = self.tree.screen(BASELINE)
        usual = max(_SHORTEST_DEFAULT_TIMEOUT, _TIMEOUT_FACTOR * baseline.longest_stage) if baseline else None
        return self.settings.timeout or usual

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.caller.environment)

    @cached_property
    def protected(self) -> list[str]:
        """Blocks on first use."""
        return self.folder.protected(self.tree.setup)

    @cached_property
    def seeded_files(self) -> dict[str, bytes]:
        """The baseline's files that may hold a seed. Blocks on first use."""
        return files_with_seeds(self.folder.base, self.settings)

    def confinement(
        self,
        scratch: Path,
        writable: Sequence[Path] = (),
        readable: Sequence[Path] = (),
        sees_hidden: bool = False,
        users_own_code: bool = False,
        agent: bool = False,
    ) -> Confinement:
        setup = self.tree.setup
        hidden = [self.project / path for path in setup.hidden]
        return Confinement(
            mechanism=self.caller.mechanism,
            settings=self.settings.sandbox,
            project=self.project,
            linked=[*(self.project / path for path in setup.linked), *(hidden if sees_hidden else [])],
            state=self.state_folder,
            hidden=[] if sees_hidden else hidden,
            scratch=scratch,
            writable=writable,
            readable=readable,
            scratch_disk=self.folder.scratch_disk,
            users_own_code=users_own_code,
            uv_needs=setup.environment.uv_needs if setup.environment else (),
            agent=agent,
        )

    @cached_property
    def cache(self) -> Cache:
        return Cache(self.ledger)

    @cached_property
    def data_report(self) -> DataBriefing:
        return DataBriefing(self.folder, self.state_folder)

    @cached_property
    def learning(self) -> Learning:
        return Learning(self.ledger, self.gateway, self.files)

    @cached_property
    def environment_without_secrets(self) -> Mapping[str, str]:
        return without_secrets(self.caller.environment, self.settings.pass_env)

    async def files(self, node: int) -> Files:
        return await self.cache.files(node)

    def related_files(self, files: Mapping[str, str]) -> dict[str, str]:
        """Protected files that help to understand these. Blocks."""
        mentions = " ".join(
            [self.settings.run, self.settings.evaluate or "", *self.settings.checks, *files, *files.values()]
        )
        mentions += f" {self.settings.kernel.reference}" if self.settings.kernel else ""
        return decode_all(context_files(self.folder.base, self.protected, mentions))
