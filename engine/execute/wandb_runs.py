"""Tags an execution's wandb runs, and keeps them once its workspace is gone. All of it blocks."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from autosci.engine.execute.metrics.files.finding import Place, find, opened
from autosci.engine.execute.metrics.files.rows import Unreadable
from autosci.engine.execute.metrics.files.staleness import Staleness
from autosci.engine.files import replacing
from autosci.engine.sandbox.job_folder import LOG
from autosci.store.records import Execution

KEPT = "wandb"
"""In a stage's folder."""
ABOUT = "execution.json"
"""Beside the kept runs."""
STAGING = "result/wandb-data"
"""Likewise. A run refers to its artifacts by their absolute paths in here, so these must never move."""

_LOG_ENDS = 32_000
_LARGEST_LINKED_FILE = 64 << 20


def wandb_variables(environment: Mapping[str, str], run: str, execution: Execution, folder: Path) -> dict[str, str]:
    """`folder` is the stage's. The hook in the script's Python applies them over the script's own arguments."""
    occasion = f"{execution.purpose}{execution.draw or ''}"
    name = "-".join([run, f"n{execution.node}", occasion, *([execution.stage] if execution.stage != "run" else [])])
    group, tags = f"autosci-{run}", ["autosci", f"run:{run}", f"node:{execution.node}", execution.purpose]
    theirs = [tag for tag in environment.get("WANDB_TAGS", "").split(",") if tag]
    theirs += [f"group:{own}"[:64]] if (own := environment.get("WANDB_RUN_GROUP")) else []
    variables = {
        "AUTOSCI_WANDB": json.dumps({"name": name, "group": group, "tags": tags}),
        "WANDB_MODE": "disabled" if environment.get("WANDB_MODE") == "disabled" else "offline",
        "WANDB_NAME": "-".join(filter(None, [name, environment.get("WANDB_NAME")])),
        "WANDB_RUN_GROUP": group,
        "WANDB_TAGS": ",".join(dict.fromkeys([*theirs, *tags])),
        "WANDB_DATA_DIR": str(folder / STAGING),
        "WANDB_ERROR_REPORTING": "false",
    }
    if fixed_id := environment.get("WANDB_RUN_ID"):
        variables["WANDB_RUN_ID"] = f"{name}-{fixed_id}"
    if environment.get("WANDB_DIR", "").startswith(("/", "~", "..")):
        variables["WANDB_DIR"] = "."
    return variables


def keep_wandb_runs(place: Place, execution: Execution, folder: Path) -> None:
    """Copies them, since after a restart the metric may be read from them again. Failing at it fails nothing."""
    if not _may_have_used_wandb(place, folder):
        return
    staleness = Staleness(place, None)
    about = {"execution": execution.id, **execution.model_dump(include={"node", "purpose", "interpreter"})}
    for root in filter(None, (place.workspace, place.scratch)):
        for path, status in find(root, "**/offline-run-*/*.wandb").files.items():
            if not staleness.is_stale(path, status):
                with suppress(OSError):
                    (folder / KEPT).mkdir(exist_ok=True)
                    (folder / KEPT / ABOUT).write_text(json.dumps(about))
                    _keep(root, Path(path), folder / KEPT)


def _may_have_used_wandb(place: Place, folder: Path) -> bool:
    """So that no other run pays for a search."""
    if (folder / STAGING).exists() or (place.workspace / "wandb").exists():
        return True
    with suppress(OSError), (folder / LOG).open("rb") as log:
        start = log.read(_LOG_ENDS)
        log.seek(max(log.tell(), os.fstat(log.fileno()).st_size - _LOG_ENDS))
        return b"offline-run-" in start + log.read()
    return False


def _keep(root: Path, record: Path, kept: Path) -> None:
    """It appears whole or not at all. No link survives, or syncing would send whatever that leads to."""
    run, partial = record.parent, kept / f".{record.parent.name}"
    if (kept / run.name).exists():
        return
    for path in [record, *_files_in(root, run / "files")]:
        copy = partial / path.relative_to(run)
        with suppress(Unreadable), opened(root, str(path)) as descriptor:
            status = os.fstat(descriptor)
            is_sparse = status.st_size > _LARGEST_LINKED_FILE + 8 * status.st_blocks * 512
            if not is_sparse and not ((root / path).is_symlink() and status.st_size > _LARGEST_LINKED_FILE):
                copy.parent.mkdir(parents=True, exist_ok=True)
                with os.fdopen(descriptor, "rb", closefd=False) as source, replacing(copy) as target:
                    shutil.copyfileobj(source, target)
    if (partial / record.name).exists():
        partial.rename(kept / run.name)
    shutil.rmtree(partial, ignore_errors=True)


def _files_in(root: Path, folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(root / folder) if not (root / folder).is_symlink() else ():
        yield from (Path(parent, name).relative_to(root) for name in names)


def kept_runs(executions: Path) -> list[Path]:
    """Of all stages, given the folder of a run's executions."""
    stages = ("*", "*/evaluate", "*/check-*")
    return sorted(run for stage in stages for run in executions.glob(f"{stage}/{KEPT}/offline-run-*"))


def is_synced(run: Path) -> bool:
    """By the mark that `wandb sync` leaves."""
    return any(run.glob("*.wandb.synced"))
