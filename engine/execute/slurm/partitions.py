"""What the partitions that a run may use have to offer."""

import re
from dataclasses import dataclass

from autosci.engine.execute.slurm.commands import Commands
from autosci.store.records.slurm import Slurm


@dataclass(frozen=True)
class Offer:
    names: list[str]
    """Of all partitions."""
    longest: float | None
    """Seconds that a job may ask for, where there is a limit."""
    has_gpus: bool
    hosts: set[str]


async def read_offer(commands: Commands, settings: Slurm) -> Offer:
    """Raises Refusal."""
    printed = await commands.run("sinfo", ["--noheader", "--all", "--format=%P|%l|%G|%n"])
    return parse_offer(printed, settings.partition or commands.environment.get("SBATCH_PARTITION"))


def parse_offer(printed: str, partition: str | None) -> Offer:
    rows = [row for line in printed.splitlines() if len(row := line.strip().split("|")) == 4]
    wanted = partition.split(",") if partition else [row[0][:-1] for row in rows if row[0].endswith("*")]
    usable = [row for row in rows if row[0].removesuffix("*") in wanted]
    limits = [_seconds(row[1]) for row in usable]
    return Offer(
        names=list(dict.fromkeys(row[0].removesuffix("*") for row in rows)),
        longest=max(filter(None, limits)) if limits and all(limits) else None,
        has_gpus=any(re.search(r"(^|,)gpu\b", row[2]) for row in usable),
        hosts={row[3].partition(".")[0] for row in usable},
    )


def _seconds(limit: str) -> float | None:
    if not (parts := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", limit)):
        return None
    return sum(int(part) * unit for part, unit in zip(parts.groups("0"), (86400, 3600, 60, 1), strict=True))
