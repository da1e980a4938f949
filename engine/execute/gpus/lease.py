"""What an execution asks for, and what it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autosci.engine.execute.gpus.card import Thresholds
from autosci.engine.execute.gpus.cores import Core
from autosci.engine.execute.gpus.meter import usage_of
from autosci.engine.execute.gpus.stay import Disturbance, Stay
from autosci.store.records import Usage


@dataclass(frozen=True, eq=False)
class Claim:
    run: str
    node: int
    thresholds: Thresholds
    allowed: Callable[[], Sequence[str]] = list
    """The run's cards, which the user may change while this waits."""
    cards: int = 0
    cores: int = 0
    tell: Callable[[str | None], None] = lambda _: None
    """Hears again and again why it waits."""


@dataclass(eq=False)
class Lease:
    claim: Claim
    stays: list[Stay] = field(default_factory=list)
    cores: list[Core] = field(default_factory=list)
    folder: Path | None = None
    """Its execution's, by which its processes are known."""
    users: int = 1

    @property
    def cards(self) -> list[str]:
        return [stay.card.uuid for stay in self.stays]

    @property
    def threads(self) -> list[int]:
        return sorted(thread for core in self.cores for thread in core)

    @property
    def usage(self) -> Usage | None:
        return usage_of([stay.meter for stay in self.stays])

    def reason_to_leave(self, now: float) -> Disturbance | None:
        return _surest([stay.reason_to_leave(now) for stay in self.stays])

    def disturbance(self, has_failed: bool) -> Disturbance | None:
        return _surest([stay.disturbance(has_failed) for stay in self.stays])


def _surest(found: Sequence[Disturbance | None]) -> Disturbance | None:
    return max(filter(None, found), key=lambda disturbance: disturbance.is_certain, default=None)
