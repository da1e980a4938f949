"""The commands on comparisons, and the client's methods that send them."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field

from autosci.engine.api.commands import Command, R, WithEnvironment
from autosci.engine.api.connection import EngineGone, await_restart
from autosci.engine.api.home import Home
from autosci.engine.api.notices import Notices
from autosci.engine.api.replies import Document
from autosci.store.records import ComparisonReport, LabComparison, Quote, Record

_BETWEEN_LOOKS = 0.2

_Path = str | os.PathLike[str]
_Arms = Sequence[str | Mapping[str, Any]]


class ComparisonList(Record):
    comparisons: list[LabComparison]


class _Asking(WithEnvironment):
    path: str
    folder: str
    """The caller's working folder."""
    arms: list[str | dict[str, Any]] = []
    plan: str | None = None
    options: dict[str, Any] = {}


class _OnComparison(Record):
    comparison: str


class QuoteComparison(Command[Quote], _Asking):
    reply = Quote


class StartComparison(Command[ComparisonReport], _Asking):
    reply = ComparisonReport
    name: str | None = None
    parallel: Annotated[int, Field(ge=1, le=256)] = 1


class ListComparisons(Command[ComparisonList]):
    reply = ComparisonList


class FindComparison(Command[LabComparison], _OnComparison):
    reply = LabComparison


class ShowComparison(Command[ComparisonReport], _OnComparison):
    reply = ComparisonReport
    curves: bool = True


class ResumeComparison(Command[LabComparison], _OnComparison, WithEnvironment):
    reply = LabComparison


class StopComparison(Command[LabComparison], _OnComparison):
    reply = LabComparison


class DeleteComparison(Command[LabComparison], _OnComparison):
    reply = LabComparison


class ReportComparison(Command[Document], _OnComparison):
    reply = Document
    html: bool = False
    path: str | None = None
    overwrite: bool = False


class LabMethods(ABC):
    """Of `Client`. `comparison` is an id or a name."""

    home: Home
    notices: Notices

    @abstractmethod
    def send(self, command: Command[R], *, start_engine: bool = True) -> R: ...

    def quote_comparison(
        self, path: _Path = ".", arms: _Arms = (), *, plan: _Path | None = None, **options: Any
    ) -> Quote:
        """Checks what `compare` would be given, and says what it would cost. Nothing runs."""
        return self.send(QuoteComparison(**_asking(path, arms, plan, options)))

    def compare(
        self,
        path: _Path = ".",
        arms: _Arms = (),
        *,
        plan: _Path | None = None,
        name: str | None = None,
        parallel: int = 1,
        **options: Any,
    ) -> ComparisonReport:
        """Starts a comparison. An arm is a dict of settings, or text as for --arm. The first is the control.

        `options` are the plan's (`runs`, `measure` and so on), or else settings for every arm (`experiments`).
        """
        started = self.send(StartComparison(**_asking(path, arms, plan, options), name=name, parallel=parallel))
        self.notices.check_logout()
        return started

    def comparisons(self) -> list[LabComparison]:
        """Oldest first."""
        return self.send(ListComparisons()).comparisons

    def comparison(self, comparison: str, *, curves: bool = True) -> ComparisonReport:
        """With its replicates and their analysis. Without `curves`, each replicate's has only its last value."""
        return self.send(ShowComparison(comparison=comparison, curves=curves))

    def follow_comparison(self, comparison: str) -> Iterator[LabComparison]:
        """Its summary now and as it changes, until it is no longer running. A restart of the engine is no end."""
        last = self.send(FindComparison(comparison=comparison))
        yield last
        while last.state == "running":
            time.sleep(_BETWEEN_LOOKS)
            with suppress(EngineGone):  # the next engine reports the interruption
                found = self.send(FindComparison(comparison=last.id))
                if found.state == "interrupted":
                    await_restart(self.home)
                    found = self.send(FindComparison(comparison=last.id))
                if found != last:
                    yield (last := found)

    def wait_for_comparison(self, comparison: str) -> ComparisonReport:
        *_, last = self.follow_comparison(comparison)
        return self.comparison(last.id)

    def stop_comparison(self, comparison: str) -> LabComparison:
        """Returns once its replicates' processes are gone. It can be resumed."""
        return self.send(StopComparison(comparison=comparison))

    def resume_comparison(self, comparison: str) -> LabComparison:
        """In this process's environment."""
        resumed = self.send(ResumeComparison(comparison=comparison, environment=dict(os.environ)))
        self.notices.check_logout()
        return resumed

    def delete_comparison(self, comparison: str) -> LabComparison:
        """Removes one that has ended, with its replicates' runs, for good."""
        return self.send(DeleteComparison(comparison=comparison))

    def comparison_report(
        self, comparison: str, html: bool = False, *, out: _Path | None = None, overwrite: bool = False
    ) -> Document:
        path = None if out is None else _absolute(out)
        return self.send(ReportComparison(comparison=comparison, html=html, path=path, overwrite=overwrite))


def _asking(path: _Path, arms: _Arms, plan: _Path | None, options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "path": _absolute(path),
        "folder": _absolute("."),
        "arms": [arms] if isinstance(arms, str) else list(arms),
        "plan": plan and _absolute(plan),
        "options": options,
        "environment": dict(os.environ),
    }


def _absolute(path: _Path) -> str:
    return os.path.realpath(os.path.expanduser(path))  # noqa: PTH111 - pathlib raises for an unknown ~user
