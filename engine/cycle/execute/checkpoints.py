"""Passes the checkpoint of an execution that was cut off to the next try of the same node, purpose and seed."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from autosci.engine.cycle.limits.disk import NO_ROOM
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.cycle.state.standing import ENDED_FIRST, RESTORED
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.files import remove_folder, replacing
from autosci.engine.project.globs import Globs
from autosci.engine.project.workspaces import harvest
from autosci.engine.project.workspaces.layers import Layers
from autosci.engine.sandbox.job_folder import DISK_FULL, EXIT, LOCK
from autosci.store.records import BASELINE, Curves, Execution, Record, Resumed, Settings

OWN_FOLDER = ".autosci-checkpoint"
"""What AUTOSCI_CHECKPOINT names. It lies in the workspace, so that a script can rename files into it."""

_AFRESH = "it starts afresh, since "
_MOST_FRESH_STARTS = 2
_CUT_OFF = ("cancelled", "lost", "interrupted", "disturbed")
_MAYBE_ITS_FAULT = ("crashed", "no_metric", "stalled", "diverged", "check_failed")


class _Progress(Record):
    resumed: Resumed
    best: float | None = None
    """Under `take = "best"`, the earlier tries may have seen the best value."""


@dataclass(frozen=True)
class Checkpoint:
    """Its methods block. Each can be repeated after a crash."""

    folder: Path
    base: Path

    @classmethod
    def of(cls, run: RunFolder, execution: Execution) -> "Checkpoint":
        return cls(run.checkpoints / name_of(execution), run.base)

    def save(
        self, ended: Execution, workspace: Path, ours: set[str], job: Path, settings: Settings, curves: Curves
    ) -> bool:
        """`job` is the folder of the supervisor of `run`. Tells whether there is a checkpoint."""
        files, links = harvest.written(self.base, workspace, Globs([*settings.checkpoints, OWN_FOLDER]), ours)
        before = self._progress()
        if files and not (before and before.resumed.execution == ended.id):
            seconds = max(0.0, ended.seconds - _seconds_since_saved([workspace / path for path in files], job))
            values = [value for _, value in curves.get(settings.metric.name, [])]
            values += [before.best] if before and before.best is not None else []
            progress = _Progress(
                resumed=Resumed(execution=ended.id, seconds=seconds + (before.resumed.seconds if before else 0.0)),
                best=max(values, key=settings.metric.score, default=None),
            )
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(self.folder / "progress.json") as file:
                file.write(progress.model_dump_json().encode())
        if files:
            harvest.move(workspace, files, links, Layers(self.folder / "files", None))
        return self.folder.is_dir()

    def restore(self, workspace: Path) -> Resumed | None:
        if (progress := self._progress()) is None:
            return None
        if not harvest.sizes_in(self.folder / "files"):  # its last try removed it, or its disk was wiped
            self.discard()
            return None
        harvest.move_all(self.folder / "files", Layers.of(self.base, workspace))
        remove_folder(self.folder / "files")
        return progress.resumed

    def completed(self, ended: Execution, settings: Settings) -> Execution:
        """A resumed execution as if it had run in one piece, or else as one to be done again from the start."""
        assert ended.resumed
        if doubt := _reason_to_start_afresh(ended, settings):
            return ended.but(outcome="interrupted", cause=_AFRESH + doubt, metric=None, metrics={}, logged_metric=None)
        seconds, progress, metric = ended.seconds + ended.resumed.seconds, self._progress(), settings.metric
        ended = ended.but(
            seconds=seconds,
            longest_stage=max(ended.longest_stage, seconds),
            total_seconds=ended.total_seconds + ended.resumed.seconds,
        )
        is_from_curve = ended.protection and ended.protection.metric == "self-reported" and ended.logged_metric is None
        earlier = progress.best if progress and metric.take == "best" and is_from_curve else None
        if earlier is not None and ended.metric is not None and metric.score(earlier) > metric.score(ended.metric):
            return ended.but(metric=earlier, metrics=ended.metrics | {metric.name: earlier})
        return ended

    def discard(self) -> None:
        remove_folder(self.folder)

    def _progress(self) -> _Progress | None:
        with suppress(OSError, ValueError):
            return _Progress.model_validate_json((self.folder / "progress.json").read_bytes())
        return None


def name_of(execution: Execution) -> str:
    return f"node-{execution.node}-{execution.purpose}-{execution.seed}"


def is_worth_saving(tree: Tree, ended: Execution, ran_to_its_end: bool) -> bool:
    if ended.outcome not in _CUT_OFF or tree.run.settings.sharing.is_timing(tree.run.settings.metric.name):
        return False
    if ended.cause == DISK_FULL or (ended.cause or "").startswith(NO_ROOM):
        return False  # it may be what fills the disk, and the run would then wait for ever
    if ended.outcome == "disturbed" and ran_to_its_end:
        return False  # to go on from its last checkpoint would only report the disturbed result again
    # A fault of the node's own can look like one of its checkpoints, and must come out in the end.
    tries = [other for other in tree.executions(ended.node) if name_of(other) == name_of(ended)]
    return sum((other.cause or "").startswith(_AFRESH) for other in tries) < _MOST_FRESH_STARTS


def is_still_wanted(tree: Tree, name: str) -> bool:
    number = name.split("-")[1] if name.startswith("node-") else ""
    if not number.isdecimal() or (node := tree.nodes.get(int(number))) is None:
        return False
    tries = [execution for execution in tree.executions(node.id) if name_of(execution) == name]
    if any(execution.outcome is None for execution in tries):
        return True
    if not tries or any(execution.conclusive for execution in tries):
        return False
    if tries[0].purpose not in ("confirm", "holdout"):
        return node.id in tree.unsettled or node.reason in (ENDED_FIRST, RESTORED)
    return tree.is_eligible(node.id) and node.id in (BASELINE, tree.best, tree.challenger, *tree.to_repeat)


def _reason_to_start_afresh(ended: Execution, settings: Settings) -> str | None:
    assert ended.resumed
    if ended.outcome in _MAYBE_ITS_FAULT:
        return f"its checkpoint may be damaged: {ended.cause}"
    # A script may ignore its checkpoint, so in one piece it takes anything between these two.
    least, most = ended.seconds, ended.seconds + ended.resumed.seconds
    bounds = [b for name, c in settings.constraints.items() if name.lower() == "seconds" for b in (c.min, c.max)]
    is_bound = ended.outcome == "ok" and ended.purpose == "screen" and ended.node != BASELINE
    if is_bound and any(bound is not None and least <= bound <= most for bound in bounds):
        return "only a run in one piece can show whether it keeps the constraint on seconds"
    return None


def _seconds_since_saved(files: list[Path], job: Path) -> float:
    """The work that the next try does again. Small files, such as logs, say nothing about that."""
    statuses = [file.lstat() for file in files]
    largest = max(status.st_size for status in statuses)
    saved = max(status.st_ctime for status in statuses if 2 * status.st_size >= largest)
    ends = [(job / name).stat().st_mtime for name in (EXIT, LOCK) if (job / name).exists()]
    return max(0.0, max(ends, default=saved) - saved)
