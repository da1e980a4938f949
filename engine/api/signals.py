"""The commands on signals and Forge, and the client's methods that send them."""

import os
from abc import ABC, abstractmethod
from typing import Annotated, Literal

from pydantic import Field

from autosci.engine.api.commands import Command, R, WithEnvironment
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


class SignalMethods(ABC):
    """Of `Client`."""

    @abstractmethod
    def send(self, command: Command[R], *, start_engine: bool = True) -> R: ...

    def signals(self, run: str | None = None) -> SignalReport:
        """The latest signals, or all of one run, and the patterns among them."""
        return self.send(ListSignals(run=run))

    def add_signal(
        self,
        text: str,
        *,
        kind: str = "review",
        skill: str = "propose",
        project: str | os.PathLike[str] | None = None,
        weight: str = "medium",
        origin: str = "",
    ) -> Signal:
        """The point of a `paper` or a `review`, for one project or for all. `origin` says where it is from."""
        folder = None if project is None else os.path.realpath(project)
        return self.send(AddSignal(text=text, kind=kind, skill=skill, project=folder, weight=weight, origin=origin))

    def forge(self, run: str | None = None) -> Forged:
        """Makes patches now, for the project of a run or for all. It may ask that run's model."""
        return self.send(ForgePatches(run=run, environment=dict(os.environ)))

    def try_patch(
        self, patch: str, *, compare: bool = False, runs: int = RUNS, experiments: int = EXPERIMENTS
    ) -> Patch:
        """Replays stored cases under both versions. With `compare`, it starts a comparison and returns at once."""
        asked = TryPatch(patch=patch, compare=compare, runs=runs, experiments=experiments, environment=dict(os.environ))
        return self.send(asked)
