"""Finds and removes what is no longer needed. All of it blocks, and none of it follows a link."""

import fcntl
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.execute.slurm.folder import ENDING, REPORT, SUBMISSION
from autosci.engine.files import remove_folder
from autosci.store.records import Setup

_RECLAIMED = "base-was-reclaimed"
_RECORDS = ("log", "stdout", "exit.json", "result.json")
_RECORD_SUFFIXES = (".log", ".out", ".err")
# The lock of a stage after `run` lies one level deeper.
_LOCKS = ("executions/*/lock", "executions/*/*/lock", "proposals/*/lock")
_SUBMISSIONS = (f"executions/*/slurm/{SUBMISSION}", f"executions/*/*/slurm/{SUBMISSION}")


def entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        if _is_folder(folder):
            return sorted(folder.iterdir())
    return []


def has_processes(folder: RunFolder) -> bool:
    """A supervisor holds its lock for as long as it lives, and a Slurm job is over once its end is written."""
    if any(map(has_processes, reruns(folder))):
        return True
    for submission in (file for pattern in _SUBMISSIONS for file in folder.root.glob(pattern)):
        if not any(submission.with_name(name).exists() for name in (ENDING, REPORT)):
            return True
    for file in (file for pattern in _LOCKS for file in folder.root.glob(pattern)):
        with suppress(OSError):
            lock = os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            finally:
                os.close(lock)
    return False


def own_scratch(folder: RunFolder) -> Path | None:
    """On a shared disk, anyone may have put a link in its place since the run."""
    return folder.scratch if folder.scratch and all(map(_is_folder, (folder.scratch, folder.scratch.parent))) else None


def workspaces(folder: RunFolder) -> list[Path]:
    return entries(folder.workspaces) if own_scratch(folder) == folder.scratch else []


def reruns(folder: RunFolder) -> list[RunFolder]:
    scratch = own_scratch(folder)
    return [RunFolder(own, scratch and scratch / "reruns" / own.name) for own in entries(folder.root / "reruns")]


def checkpoints(folder: RunFolder) -> list[Path]:
    """With all that its reruns left unfinished."""
    found = entries(folder.checkpoints) if own_scratch(folder) == folder.scratch else []
    return found + [entry for rerun in reruns(folder) for entry in (*checkpoints(rerun), *workspaces(rerun))]


def artifacts(folder: RunFolder) -> list[Path]:
    away = entries(folder.scratch_artifacts) if own_scratch(folder) else []
    return [*entries(folder.artifacts), *away, *(entry for rerun in reruns(folder) for entry in artifacts(rerun))]


def agent_copies(folder: RunFolder) -> list[Path]:
    return [entry for proposal in entries(folder.proposals) for entry in entries(proposal) if entry.name == "scratch"]


def leftovers(folder: RunFolder) -> list[Path]:
    """All in the executions' folders but logs, exit statuses and results."""
    found = []
    for entry in _everything_in(folder.executions):
        # Slurm's files keep a job from running again, should the scheduler ever bring it back.
        is_record = entry.name in _RECORDS or entry.name.endswith(_RECORD_SUFFIXES) or entry.parent.name == "slurm"
        with suppress(OSError):
            if not is_record and stat.S_ISREG((status := entry.lstat()).st_mode) and status.st_size:
                found.append(entry)
    return found


def project_copy(folder: RunFolder, setup: Setup) -> list[Path]:
    """Without what `apply --branch` reads: the edits that were uncommitted, and the editable files' modes."""
    needed = {folder.base / path for path in [*setup.uncommitted, *setup.editable]}
    above = {parent for path in needed for parent in path.parents}
    hidden = [folder.hidden] if os.path.lexists(folder.hidden) else []
    return [*_all_but(folder.base, needed, above), *hidden]


def mark_as_reclaimed(folder: RunFolder) -> None:
    """Before the first file goes, so that no run is ever resumed on half of its project."""
    (folder.root / _RECLAIMED).touch()


def is_reclaimed(folder: RunFolder) -> bool:
    return (folder.root / _RECLAIMED).exists()


def has_project_copy(folder: RunFolder) -> bool:
    return not is_reclaimed(folder) and folder.base.is_dir()


def size_of(path: Path) -> int:
    return sum(status.st_blocks * 512 for status in _statuses(path))


def last_change(path: Path) -> float:
    return max((status.st_mtime for status in _statuses(path)), default=0.0)


def holds_a_mount(path: Path) -> bool:
    """What is mounted there is not ours to remove."""
    with suppress(OSError):
        points = [line.split(b" ")[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines()]
        real = os.fsencode(path.parent.resolve() / path.name)
        for raw, escaped in ((b"\\", b"\\134"), (b" ", b"\\040"), (b"\t", b"\\011"), (b"\n", b"\\012")):
            real = real.replace(raw, escaped)
        return any(point == real or point.startswith(real + b"/") for point in points)
    return False


def remove(path: Path) -> None:
    if _is_folder(path):
        remove_folder(path)
    else:
        with suppress(OSError):
            path.unlink()


def _is_folder(path: Path) -> bool:
    try:
        return stat.S_ISDIR(path.lstat().st_mode)
    except OSError:
        return False


def _all_but(folder: Path, needed: Collection[Path], above: Collection[Path]) -> Iterator[Path]:
    for entry in entries(folder):
        if entry in above:
            yield from _all_but(entry, needed, above)
        elif entry not in needed:
            yield entry


def _everything_in(path: Path) -> Iterator[Path]:
    waiting = [path]
    while waiting:
        yield (entry := waiting.pop())
        waiting += entries(entry)


def _statuses(path: Path) -> Iterator[os.stat_result]:
    for entry in _everything_in(path):
        with suppress(OSError):
            yield entry.lstat()
