"""What pilots and the Experiment stage need of the engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from autosci.engine.llm import Section
from autosci.store.records import Entity, Holdout, Operation, Record, Settings, Status, Write, Written
from autosci.store.records.execution import Outcome

Texts = Mapping[str, str]
"""The text of each editable file that differs from the project's."""


class Reserve(Record):
    """What runs must leave."""

    usd: float = 0.0
    tokens: float = 0.0
    gpu_hours: float = 0.0
    seconds: float = 0.0


@dataclass(frozen=True)
class Version:
    hypothesis: str
    files: Texts
    operation: Operation = "improve"


@dataclass(frozen=True)
class Order:
    """One run. Its nodes are the baseline and then `versions`."""

    key: str
    label: str
    versions: Sequence[Version]
    repeats: Mapping[int, int]
    """Fresh seeds, by node. Every node is also screened once."""
    seed: int
    reserve: Reserve
    scores_holdout: bool = False


class Seen(Record):
    """What a node came to."""

    status: Status
    reason: str = ""
    outcome: Outcome | None = None
    """Of its screen."""
    screen: float | None = None
    values: dict[int, float] = {}
    """By fresh seed. One on which it failed is missing."""
    metrics: dict[str, float] = {}
    quarters: dict[str, list[float]] = {}
    """Each logged curve after each quarter of its length, averaged over the fresh seeds."""
    seconds: float = 0.0
    cards: int = 0
    log: str = ""
    """The end of a failed one's."""


class Ran(Record):
    run: str
    ending: str
    nodes: list[Seen]
    holdout: Holdout | None = None


class Rig(Protocol):
    @property
    def settings(self) -> Settings:
        """The project's."""

    @property
    def files(self) -> Mapping[str, str]:
        """The editable ones."""

    @property
    def varies_seed(self) -> bool: ...

    @property
    def description(self) -> str:
        """Its goal, its commands, and the protected files that bear on them."""

    def sections(self, files: Texts | None = None) -> list[Section]:
        """The project for a prompt, with these files in place of its own."""

    async def fingerprint(self, files: Texts) -> str:
        """Raises preflight's `Objection`."""

    async def run(self, order: Order) -> Ran | str:
        """Starts it once, and waits for its end. Or says why the budget does not allow it."""

    async def known_baseline(self) -> Ran | None:
        """The study's latest run that measured the baseline."""

    async def recall(self, run: str, node: int) -> tuple[Texts, Ran] | None:
        """A node's files, unless its run has been deleted."""

    async def page(self, id: str) -> Entity | None: ...

    async def remember(self, write: Write) -> Written: ...
