"""The table `[slurm]`."""

from autosci.store.records.units import Seconds, Section, Text


class Slurm(Section):
    partition: Text | None = None
    account: Text | None = None
    time: Seconds | None = None
