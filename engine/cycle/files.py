"""Where a run keeps its files, and how a node's version of the project is put together."""

from dataclasses import dataclass
from pathlib import Path

from autosci.engine.project.source_text import changed
from autosci.engine.project.workspace import files_in
from autosci.engine.sandbox.process import log_tail
from autosci.engine.text import printable
from autosci.store.database import Store
from autosci.store.records import Execution, Setup

_LONGEST_LOG_LINE = 400


@dataclass(frozen=True)
class RunFolder:
    root: Path

    @property
    def base(self) -> Path:
        """The project as it was when the run began."""
        return self.root / "base"

    @property
    def proposals(self) -> Path:
        return self.root / "proposals"

    @property
    def workspaces(self) -> Path:
        return self.root / "workspaces"

    def execution(self, number: int) -> Path:
        return self.root / "executions" / str(number)

    def log(self, number: int) -> Path:
        return self.execution(number) / "log"

    def log_end(self, execution: Execution | None, lines: int) -> str:
        tail = printable(log_tail(self.log(execution.id))) if execution else ""
        return "\n".join(line[:_LONGEST_LOG_LINE] for line in tail.rstrip().splitlines()[-lines:])

    def protected(self, setup: Setup) -> list[str]:
        """Shallow paths first."""
        paths = [path for path in [*files_in(self.base), *setup.linked] if path not in setup.editable]
        return sorted(paths, key=lambda path: (path.count("/"), path))


def changes_of(store: Store, run: str, node: int) -> dict[str, bytes | None]:
    """How a node's files differ from the baseline's."""
    source = store.source(run, node)
    return store.files(run, source.files) if source else {}


def files_of(store: Store, run: str, node: int) -> dict[str, bytes]:
    """All of a node's editable files."""
    return changed({}, {**store.files(run, store.setup(run).editable), **changes_of(store, run, node)})
