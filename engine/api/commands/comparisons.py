"""The commands on comparisons."""

from typing import Annotated, Any

from pydantic import Field

from autosci.engine.api.commands import Command, WithEnvironment
from autosci.engine.api.replies import Document
from autosci.store.records import Comparison, ComparisonReport, Quote, Record


class ComparisonList(Record):
    comparisons: list[Comparison]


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


class FindComparison(Command[Comparison], _OnComparison):
    reply = Comparison


class ShowComparison(Command[ComparisonReport], _OnComparison):
    reply = ComparisonReport
    curves: bool = True


class ResumeComparison(Command[Comparison], _OnComparison, WithEnvironment):
    reply = Comparison


class StopComparison(Command[Comparison], _OnComparison):
    reply = Comparison


class DeleteComparison(Command[Comparison], _OnComparison):
    reply = Comparison


class ReportComparison(Command[Document], _OnComparison):
    reply = Document
    html: bool = False
    path: str | None = None
    overwrite: bool = False
