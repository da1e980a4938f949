"""`client.comparisons`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from autosci.engine.api.asking import absolute
from autosci.engine.api.client.channel import FilePath, Subject
from autosci.engine.api.commands.comparisons import (
    DeleteComparison,
    FindComparison,
    ListComparisons,
    QuoteComparison,
    ReportComparison,
    ResumeComparison,
    ShowComparison,
    StartComparison,
    StopComparison,
)
from autosci.engine.api.replies import Document
from autosci.store.records import Comparison, ComparisonReport, Quote

_Arms = Sequence[str | Mapping[str, Any]]


class Comparisons(Subject):
    """Replicated A/B runs. `comparison` is an id or a name."""

    def quote(self, path: FilePath = ".", arms: _Arms = (), *, plan: FilePath | None = None, **options: Any) -> Quote:
        """Checks what `start` would be given, and says what it would cost. Nothing runs."""
        return self._channel.send(QuoteComparison(**_asking(path, arms, plan, options)))

    def start(
        self,
        path: FilePath = ".",
        arms: _Arms = (),
        *,
        plan: FilePath | None = None,
        name: str | None = None,
        parallel: int = 1,
        **options: Any,
    ) -> ComparisonReport:
        """Starts a comparison. An arm is a dict of settings, or text as for --arm. The first is the control.

        `options` are the plan's (`runs`, `measure` and so on), or else settings for every arm (`experiments`).
        """
        started = self._channel.send(
            StartComparison(**_asking(path, arms, plan, options), name=name, parallel=parallel)
        )
        self._channel.notices.check_logout()
        return started

    def show(self, comparison: str, *, curves: bool = True) -> ComparisonReport:
        """With its replicates and their analysis. Without `curves`, each replicate's has only its last value."""
        return self._channel.send(ShowComparison(comparison=comparison, curves=curves))

    def follow(self, comparison: str) -> Iterator[Comparison]:
        """Its summary now and as it changes, until it is no longer running. A restart of the engine is no end."""
        return self._follow(
            [comparison], lambda name: FindComparison(comparison=name), lambda it: it.state == "running"
        )

    def wait(self, comparison: str) -> ComparisonReport:
        """Waits until it is no longer running."""
        *_, last = self.follow(comparison)
        return self.show(last.id)

    def stop(self, comparison: str) -> Comparison:
        """Returns once its replicates' processes are gone. It can be resumed."""
        return self._channel.send(StopComparison(comparison=comparison))

    def resume(self, comparison: str) -> Comparison:
        """In this process's environment."""
        resumed = self._channel.send(ResumeComparison(comparison=comparison, environment=dict(os.environ)))
        self._channel.notices.check_logout()
        return resumed

    def delete(self, comparison: str) -> Comparison:
        """Removes one that has ended, with its replicates' runs, for good."""
        return self._channel.send(DeleteComparison(comparison=comparison))

    def report(
        self, comparison: str, html: bool = False, *, out: FilePath | None = None, overwrite: bool = False
    ) -> Document:
        """In Markdown or as one HTML page. With `out`, it is also written there."""
        path = None if out is None else absolute(out)
        return self._channel.send(ReportComparison(comparison=comparison, html=html, path=path, overwrite=overwrite))

    def list(self) -> list[Comparison]:
        """Oldest first."""
        return self._channel.send(ListComparisons()).comparisons


def _asking(path: FilePath, arms: _Arms, plan: FilePath | None, options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "path": absolute(path),
        "folder": absolute("."),
        "arms": [arms] if isinstance(arms, str) else list(arms),
        "plan": plan and absolute(plan),
        "options": options,
        "environment": dict(os.environ),
    }
