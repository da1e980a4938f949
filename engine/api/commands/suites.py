"""The commands on suites of kernel problems."""

from typing import Any

from autosci.engine.api.commands import Command, WithEnvironment
from autosci.engine.api.replies import Document
from autosci.store.records import KernelSuite, KernelSuiteReport, Record


class ProblemList(Record):
    files: list[str]


class SuiteList(Record):
    suites: list[KernelSuite]


class _OnSuite(Record):
    suite: str


class FindProblems(Command[ProblemList]):
    reply = ProblemList
    path: str
    settings: dict[str, Any] = {}


class StartSuite(Command[KernelSuiteReport], WithEnvironment):
    reply = KernelSuiteReport
    path: str
    name: str | None = None
    settings: dict[str, Any] = {}


class ListSuites(Command[SuiteList]):
    reply = SuiteList


class FindSuite(Command[KernelSuite], _OnSuite):
    reply = KernelSuite


class ShowSuite(Command[KernelSuiteReport], _OnSuite):
    reply = KernelSuiteReport


class StopSuite(Command[KernelSuiteReport], _OnSuite):
    reply = KernelSuiteReport


class ResumeSuite(Command[KernelSuiteReport], _OnSuite, WithEnvironment):
    reply = KernelSuiteReport


class DeleteSuite(Command[KernelSuite], _OnSuite):
    reply = KernelSuite


class ReportSuite(Command[Document], _OnSuite):
    reply = Document
    html: bool = False
    path: str | None = None
    overwrite: bool = False
