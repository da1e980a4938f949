"""The table `[metric]`."""

from typing import Literal

from autosci.store.records.units import Section, Text


class Metric(Section):
    name: Text
    direction: Literal["minimize", "maximize"]
    take: Literal["last", "best"] = "last"
    min: int | float | None = None
    max: int | float | None = None
    """A value beyond these is impossible."""

    def score(self, value: float) -> float:
        """The value with its sign turned so that higher is better."""
        return value if self.direction == "maximize" else -value
