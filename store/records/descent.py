"""Where a run's baseline came from, if not from the checkout."""

from autosci.store.records.base import Record


class Descent(Record):
    run: str
    name: str
    """That run's, which may have been deleted since."""
    node: int
    status: str
    metric: float | None = None

    def __str__(self) -> str:
        return f"node {self.node} of {self.run} ({self.name})"
