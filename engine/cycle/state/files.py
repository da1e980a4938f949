"""Where a run keeps its files, and how a node's version of the project is put together."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from autosci.engine.files import remove_folder
from autosci.engine.project.seeds import SEED_SUFFIXES, may_hold_seed
from autosci.engine.project.source_text import LARGEST_EDITABLE, changed, decode
from autosci.engine.project.workspaces.workspace import files_in
from autosci.engine.sandbox.process import log_tail
from autosci.engine.text import printable
from autosci.store.database import Store
from autosci.store.records import BASELINE, Execution, Settings, Setup

_LONGEST_LOG_LINE = 400
_TAIL_BYTES = 16_000
_ALIVE = "alive"


@dataclass(frozen=True)
class RunFolder:
    root: Path
    scratch: Path | None = None
    """The run's own folder on another disk, which then holds its workspaces."""

    @property
    def base(self) -> Path:
        """The project as it was when the run began."""
        return self.root / "base"

    @property
    def hidden(self) -> Path:
        """The files that only the evaluator gets."""
        return self.root / "hidden"

    @property
    def skills(self) -> Path:
        """Where it exists, the run reads these in place of the built-in ones."""
        return self.root / "skills"

    @property
    def proposals(self) -> Path:
        return self.root / "proposals"

    @property
    def workspaces(self) -> Path:
        return (self.scratch or self.root) / "workspaces"

    @property
    def checkpoints(self) -> Path:
        """On the disk of the workspaces, so that they are moved and not copied."""
        return (self.scratch or self.root) / "checkpoints"

    @property
    def artifacts(self) -> Path:
        return self.root / "artifacts"

    @property
    def scratch_artifacts(self) -> Path:
        """Where artifacts first go. Without a scratch disk, that is where they stay."""
        return (self.scratch or self.root) / "artifacts"

    def rerun(self, node: int, number: int) -> "RunFolder":
        name = f"reruns/node-{node}-{number}"
        return _RerunFolder(self.root / name, self.scratch and self.scratch / name)

    def remove_workspaces(self) -> None:
        """Blocks."""
        remove_folder(self.workspaces)
        for emptied in filter(None, (self.checkpoints, self.scratch_artifacts, self.scratch)):
            with suppress(OSError):
                emptied.rmdir()

    @property
    def scratch_disk(self) -> Path | None:
        """Our folder on the scratch disk, with those of all runs."""
        return self.scratch and self.scratch.parent

    def mark_alive(self) -> None:
        """So that the time since the last event still counts, if the engine is killed."""
        with suppress(OSError):
            (self.root / _ALIVE).touch()

    def last_alive(self) -> datetime | None:
        with suppress(OSError):
            return datetime.fromtimestamp((self.root / _ALIVE).stat().st_mtime, UTC)
        return None

    @property
    def executions(self) -> Path:
        return self.root / "executions"

    def execution(self, number: int) -> Path:
        return self.executions / str(number)

    def log(self, number: int) -> Path:
        return self.execution(number) / "log"

    def agent_log(self, node: int) -> Path:
        return self.proposals / str(node) / "log"

    def log_end(self, execution: Execution | None, lines: int, with_evaluator: bool = True) -> str:
        """The evaluator has seen the hidden files, so what it printed is not for a prompt."""
        if execution is None:
            return ""
        end = execution.log_size if execution.stage == "evaluate" and not with_evaluator else None
        tail = printable(_text_before(self.log(execution.id), end))
        return "\n".join(line[:_LONGEST_LOG_LINE] for line in tail.rstrip().splitlines()[-lines:])

    def protected(self, setup: Setup) -> list[str]:
        """Shallow paths first."""
        paths = [path for path in [*files_in(self.base), *setup.linked] if path not in setup.editable]
        return sorted(paths, key=lambda path: (path.count("/"), path))


class _RerunFolder(RunFolder):
    """Lies within its run's folder, and uses that run's copy of the project."""

    @property
    def base(self) -> Path:
        return RunFolder(self.root.parents[1]).base

    @property
    def hidden(self) -> Path:
        return RunFolder(self.root.parents[1]).hidden

    @property
    def scratch_disk(self) -> Path | None:
        return self.scratch and self.scratch.parents[2]


def _text_before(log: Path, end: int | None) -> str:
    if end is None or not log.exists():
        return log_tail(log)
    with log.open("rb") as file:
        return file.read(end - file.seek(max(0, end - _TAIL_BYTES))).decode(errors="replace")


def files_with_seeds(base: Path, settings: Settings) -> dict[str, bytes]:
    """The evaluator's own scripts define the exam, and are left out."""
    examiners = f"{settings.evaluate} {settings.holdout}".split()
    paths = [path for path in files_in(base) if Path(path).suffix.lower() in SEED_SUFFIXES]
    small = [path for path in paths if (base / path).stat().st_size <= LARGEST_EDITABLE]
    contents = {path: (base / path).read_bytes() for path in small if path not in examiners or path in settings.run}
    return {path: content for path, content in contents.items() if may_hold_seed(path, decode(content))}


def changes_of(store: Store, run: str, node: int) -> dict[str, bytes | None]:
    """How a node's files differ from the baseline's."""
    source = store.source(run, node)
    return store.files(run, source.files) if source else {}


def files_of(store: Store, run: str, node: int) -> dict[str, bytes]:
    """All of a node's editable files."""
    return changed({}, {**store.files(run, store.setup(run).editable), **changes_of(store, run, node)})


def versions_of(store: Store, run: str) -> list[dict[str, bytes]]:
    """In a run from a node: the editable files as the runs before it had them, oldest first."""
    earlier = store.setup(run).earlier
    baseline = files_of(store, run, BASELINE) if earlier else {}
    return [changed(baseline, store.files(run, digests)) for digests in earlier]
