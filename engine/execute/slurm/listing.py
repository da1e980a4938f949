"""What Slurm says of our jobs. One squeue serves all jobs on a cluster, and needs no accounting."""

import asyncio
import math
import os
import time
from dataclasses import dataclass

from autosci.engine.execute.slurm.commands import Commands, Refusal

NAME_PREFIX = "autosci-"
_FORMAT = "%j|%i|%T|%N|%S|%r"
_SLOWEST = 6
"""While nothing changes, or the controller does not answer, the interval grows to this many times its setting."""
_FINAL = (
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY"),
    *("NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE", "REVOKED"),
)


@dataclass(frozen=True)
class Entry:
    id: str
    state: str
    node: str
    start: str
    """For a pending job, Slurm's estimate."""
    reason: str

    @property
    def has_ended(self) -> bool:
        return self.state in _FINAL


def parse_entries(printed: str) -> dict[str, list[Entry]]:
    """By name. Two have the same name only where the controller acted on a request that had been given up."""
    entries: dict[str, list[Entry]] = {}
    for line in printed.splitlines():
        name, *fields = (field.strip() for field in line.split("|", 5))
        if name.startswith(NAME_PREFIX) and len(fields) == 5:
            entries.setdefault(name, []).append(Entry(*fields))
    return entries


class Listing:
    def __init__(self) -> None:
        self.entries: dict[str, list[Entry]] = {}
        self.as_of = -math.inf
        """When the last call that succeeded began, by the monotonic clock."""
        self.trouble: str | None = None
        """Why the latest call failed."""
        self._call: asyncio.Task[None] | None = None
        self._called = -math.inf
        self._slowness = 1.0

    def expect_change(self) -> None:
        if not self.trouble:
            self._slowness = 1.0

    def keep_fresh(self, commands: Commands, interval: float) -> None:
        """Calls squeue in the background, if that is due."""
        if self._call and self._call.done():
            self._call, self._called = None, time.monotonic()
        if not self._call and time.monotonic() - self._called >= interval * self._slowness:
            self._call = asyncio.create_task(self._refresh(commands))

    async def _refresh(self, commands: Commands) -> None:
        began, before = time.monotonic(), self._states()
        options = ["--noheader", "--all", "--states=all", f"--user={os.getuid()}", f"--format={_FORMAT}"]
        try:
            self.entries = parse_entries(await commands.run("squeue", options))
            self.as_of, self.trouble = began, None
        except Refusal as refusal:
            self.trouble = str(refusal)
        self._slowness = min(_SLOWEST, self._slowness * 1.5) if self._states() == before else 1.0

    def _states(self) -> set[tuple[str, str]]:
        return {(entry.id, entry.state) for entries in self.entries.values() for entry in entries}
