"""The seeds that follow from a run's own."""

import hashlib

from autosci.store.records import Purpose, Settings


def derived_seed(run_seed: int, purpose: str, number: int) -> int:
    """Fits a signed 32-bit integer, which every library accepts."""
    return int.from_bytes(hashlib.sha256(f"{run_seed} {purpose} {number}".encode()).digest()[:4]) >> 1


def seed_of(settings: Settings, purpose: Purpose, draw: int) -> int:
    if purpose == "rerun":
        return draw  # the user's own seed
    return derived_seed(settings.seed, "holdout" if purpose == "holdout" else "draw", draw)
