"""The options of sbatch."""

import math
import re
import sys
from collections.abc import Collection
from pathlib import Path

from autosci.engine.execute.slurm.folder import OUTPUT, SCRIPT, JobFolder
from autosci.store.records.slurm import Slurm

SCRIPT_TEXT = '#!/bin/sh\nexec "$@"\n'
"""All else arrives as arguments, which no shell reads."""

_MARGIN = 180.0
"""For starting and ending on a slow file system, so that our own timeout comes first."""


def time_limit(settings: Slurm, timeout: float | None, longest: float | None) -> float | None:
    """None leaves it to the partition."""
    return settings.time or (timeout and min(timeout + _MARGIN, longest or math.inf))


def asks_for_gpus(settings: Slurm) -> bool:
    return any(re.match(r"--gpus(-per-\w+)?=|--gres=(.*,)?gpu\b", option) for option in settings.options)


def _without_gpus(options: list[str]) -> list[str]:
    """For a job that gets no card, in a run whose other jobs do."""
    kept = []
    for option in options:
        name, _, value = option.partition("=")
        if name == "--gres":
            kept += [f"--gres={item}" for item in value.split(",") if not re.match(r"gpu\b", item)]
        elif "gpu" not in name and name != "--gres-flags":
            kept.append(option)
    return kept


def resources(settings: Slurm, gpus: int, seconds: float | None, avoided: Collection[str] = ()) -> list[str]:
    cards = ":".join(filter(None, ["gpu", settings.gpu_type, str(gpus)]))
    # Of two such options sbatch would keep only the last.
    lists = {"--gres": [cards] if gpus and not asks_for_gpus(settings) else [], "--exclude": sorted(avoided)}
    others = []
    for option in settings.options if gpus else _without_gpus(settings.options):
        name, _, value = option.partition("=")
        if name in lists and value:
            lists[name].append(value)
        else:
            others.append(option)
    values = {
        "--nodes": 1,
        "--partition": settings.partition,
        "--account": settings.account,
        "--qos": settings.qos,
        "--time": seconds and math.ceil(seconds / 60),
        "--cpus-per-task": settings.cpus,
        "--mem": settings.memory and f"{math.ceil(settings.memory / (1 << 20))}M",
        "--constraint": settings.constraint,
        **{name: ",".join(listed) for name, listed in lists.items()},
    }
    return [*(f"{name}={value}" for name, value in values.items() if value), *others]


def submission(name: str, folder: JobFolder, asked: list[str]) -> list[str]:
    return [
        "--parsable",
        f"--job-name={name}",
        "--no-requeue",  # the engine starts it again, in a clean workspace
        "--export=ALL",
        f"--chdir={folder.path}",
        f"--output={_literal(folder.path / OUTPUT)}",
        "--open-mode=append",
        *asked,
        str(folder.path / SCRIPT),
        *(sys.executable, "-P", "-m", "autosci.engine.execute.slurm.node", str(folder.execution), name),
    ]


def _literal(path: Path) -> str:
    """Slurm reads it as a pattern, also where it is relative to --chdir. Any backslash turns off all `%`."""
    text = str(path)
    return text.replace("\\", "\\\\") if "\\" in text else text.replace("%", "%%")
