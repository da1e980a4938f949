"""What a study's lifecycle needs of the engine that holds it."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from autosci.store.records import Budget, Deliverable, Study, StudyCall, StudyStep


class Keeper(Protocol):
    @property
    def study(self) -> Study: ...

    @property
    def deliverables(self) -> Sequence[Deliverable]:
        """Oldest first."""

    @property
    def steps(self) -> Mapping[str, StudyStep]: ...

    @property
    def budget(self) -> Budget:
        """All that it may use: its own budget, or its share of its programme's."""

    async def save(self, *parts: Deliverable | StudyStep | StudyCall, **fields: Any) -> None:
        """Stores the parts and the study's changed fields in one transaction. `study` shows them at once."""

    def add_to_next_save(self, step: StudyStep) -> None: ...

    def show(self, **fields: Any) -> None:
        """Changes what need not survive a crash."""

    async def changed(self) -> None:
        """Returns after the next change to any study."""

    async def related(self) -> list[tuple[Study, Sequence[Deliverable]]]:
        """The other studies of its programme."""
