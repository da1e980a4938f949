"""The commands on operator graphs."""

from pydantic import Field

from autosci.engine.api.commands import Command
from autosci.engine.api.commands.signals import Forged
from autosci.store.records import Record, TemplateVersion, Trace, TraceReport


class TemplateList(Record):
    templates: list[TemplateVersion]


class TemplateReport(TemplateVersion):
    history: list[TemplateVersion]


class TraceList(Record):
    traces: list[Trace]


class ListTemplates(Command[TemplateList]):
    reply = TemplateList


class ShowTemplate(Command[TemplateReport]):
    reply = TemplateReport
    name: str
    version: str | None = None


class AddTemplate(Command[TemplateReport]):
    reply = TemplateReport
    name: str
    text: str


class RollBackTemplate(Command[TemplateReport]):
    reply = TemplateReport
    name: str
    to: str | None = None
    expected: str | None = None


class RemoveTemplate(Command[TemplateReport]):
    reply = TemplateReport
    name: str


class ListTraces(Command[TraceList]):
    reply = TraceList
    run: str | None = None
    node: int | None = None
    study: str | None = None
    template: str | None = None
    latest: int = Field(default=200, ge=1, le=100_000)


class ShowTrace(Command[TraceReport]):
    reply = TraceReport
    trace: str


class Morph(Command[Forged]):
    reply = Forged
    name: str | None = None
