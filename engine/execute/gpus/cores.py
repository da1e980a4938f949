"""The processor's physical cores."""

import os
from collections import defaultdict
from pathlib import Path

Core = tuple[int, ...]
"""Its hardware threads, by the numbers that an affinity takes."""

_TOPOLOGY = Path("/sys/devices/system/cpu")


def physical_cores(threads: set[int] | None = None, topology: Path = _TOPOLOGY) -> list[Core]:
    """By default those of this process's affinity. Threads of one core share its units, so they go together."""
    by_siblings = defaultdict(list)
    for thread in sorted(os.sched_getaffinity(0) if threads is None else threads):
        try:
            siblings = (topology / f"cpu{thread}/topology/thread_siblings_list").read_text()
        except OSError:
            siblings = str(thread)
        by_siblings[siblings].append(thread)
    return [tuple(core) for core in by_siblings.values()]
