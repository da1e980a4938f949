"""The table `[metric]`."""

from typing import Literal

from pydantic import field_validator

from autosci.store.records.units import Section, Text


class Metric(Section):
    name: Text
    direction: Literal["minimize", "maximize"]
    take: Literal["last", "best"] = "last"
    min: int | float | None = None
    max: int | float | None = None
    """A value beyond these is impossible."""
    file: Text | None = None
    """A glob for the files that hold it, where it is not read from the log."""

    @field_validator("file")
    @classmethod
    def _stays_in_the_project(cls, glob: str | None) -> str | None:
        if glob and (glob.startswith(("/", "~")) or ".." in glob.split("/")):
            raise ValueError(f'"{glob}" leaves the project. Give a path relative to its folder')
        return glob

    def score(self, value: float) -> float:
        """The value with its sign turned so that higher is better."""
        return value if self.direction == "maximize" else -value
