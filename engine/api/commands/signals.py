"""The commands on signals and Forge."""

from typing import Annotated, Literal

from pydantic import Field

from autosci.engine.api.commands import Command, WithEnvironment
from autosci.store.records import Patch, Record
from autosci.store.records.signal import Signal, SignalReport, SignalWeight

RUNS, EXPERIMENTS = 5, 10
"""Of a comparison that tries a patch, unless the user gives others."""


class Forged(Record):
    patches: list[Patch]
    notes: list[str] = []
    """Why a pattern gave no patch."""


class ListSignals(Command[SignalReport]):
    reply = SignalReport
    run: str | None = None


class AddSignal(Command[Signal]):
    reply = Signal
    text: str
    kind: Literal["paper", "review"] = "review"
    skill: str = "propose"
    project: str | None = None
    weight: SignalWeight = "medium"
    origin: str = ""


class ForgePatches(Command[Forged], WithEnvironment):
    reply = Forged
    run: str | None = None


class TryPatch(Command[Patch], WithEnvironment):
    reply = Patch
    patch: str
    compare: bool = False
    runs: int = RUNS
    experiments: Annotated[int, Field(ge=1)] = EXPERIMENTS
