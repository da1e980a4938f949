"""`client.suites`."""

import os
from collections.abc import Iterator
from typing import Any

from autosci.engine.api.asking import absolute, expanded
from autosci.engine.api.client.channel import FilePath, Subject
from autosci.engine.api.commands.suites import (
    DeleteSuite,
    FindProblems,
    FindSuite,
    ListSuites,
    ReportSuite,
    ResumeSuite,
    ShowSuite,
    StartSuite,
    StopSuite,
)
from autosci.engine.api.replies import Document
from autosci.store.records import KernelSuite, KernelSuiteReport


class Suites(Subject):
    """Folders of KernelBench problems. `suite` is an id or a name."""

    def problems(self, path: FilePath = ".", **settings: Any) -> list[str]:
        """The files that `start` would run. Empty where the path is no suite."""
        folder = expanded(path)
        if not os.path.isdir(folder) or os.path.lexists(f"{folder}/autosci.toml"):  # noqa: PTH112 - it never raises
            return []
        return self._channel.send(FindProblems(path=folder, settings=settings)).files

    def start(self, path: FilePath = ".", *, name: str | None = None, **settings: Any) -> KernelSuiteReport:
        """Gives each KernelBench problem in a folder a run. `workers` is the number of problems at once."""
        started = self._channel.send(
            StartSuite(path=expanded(path), name=name, settings=settings, environment=dict(os.environ))
        )
        self._channel.notices.check_logout()
        return started

    def show(self, suite: str) -> KernelSuiteReport:
        """With each problem's result and the totals, as they now stand."""
        return self._channel.send(ShowSuite(suite=suite))

    def follow(self, suite: str) -> Iterator[KernelSuite]:
        """Now and whenever a problem begins, until it is no longer running. A restart of the engine is no end."""
        return self._follow([suite], lambda name: FindSuite(suite=name), lambda it: it.state == "running")

    def wait(self, suite: str) -> KernelSuiteReport:
        """Waits until it is no longer running."""
        *_, last = self.follow(suite)
        return self.show(last.id)

    def stop(self, suite: str) -> KernelSuiteReport:
        """Stops its runs too. It can be resumed."""
        return self._channel.send(StopSuite(suite=suite))

    def resume(self, suite: str) -> KernelSuiteReport:
        """In this process's environment."""
        resumed = self._channel.send(ResumeSuite(suite=suite, environment=dict(os.environ)))
        self._channel.notices.check_logout()
        return resumed

    def delete(self, suite: str) -> KernelSuite:
        """Removes one that is not running, with its runs, for good."""
        return self._channel.send(DeleteSuite(suite=suite))

    def report(
        self, suite: str, html: bool = False, *, out: FilePath | None = None, overwrite: bool = False
    ) -> Document:
        """In Markdown or as one HTML page. With `out`, it is also written there."""
        path = None if out is None else absolute(out)
        return self._channel.send(ReportSuite(suite=suite, html=html, path=path, overwrite=overwrite))

    def list(self) -> list[KernelSuite]:
        """Oldest first."""
        return self._channel.send(ListSuites()).suites
