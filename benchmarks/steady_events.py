"""Makes the engine commit events at a steady rate, each of which changes a node."""

import time
from collections.abc import Sequence
from pathlib import Path

from autosci.engine.api import Client


def overrule_steadily(home: Path, run: str, nodes: Sequence[int], rate: float, seconds: float) -> list[float]:
    """Doubts each node and then trusts it again, round and round. Returns when each event was stored."""
    client, stored, began = Client(home), list[float](), time.perf_counter()
    while time.perf_counter() < began + seconds:
        count = len(stored)
        time.sleep(max(0.0, began + count / rate - time.perf_counter()))
        client.overrule(run, nodes[count // 2 % len(nodes)], trust=count % 2 == 1, reason=reason_of(count))
        stored.append(time.perf_counter())
    return stored


def reason_of(event: int) -> str:
    return f"ruling {event}."
