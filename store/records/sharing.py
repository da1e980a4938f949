"""Sharing a machine: the table `[sharing]`, and which cards the user has given back or added."""

from autosci.store.records.base import Record
from autosci.store.records.units import Section


class Sharing(Section):
    timing: bool | None = None
    """Whether the metric is a time. None leaves that to its name."""


class CardChanges(Record):
    """By UUID, against the cards that the run's environment allows."""

    given_back: list[str] = []
    added: list[str] = []
