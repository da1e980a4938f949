"""`client.graphs`."""

from autosci.engine.api.client.channel import Subject
from autosci.engine.api.commands.operator_graphs import (
    AddTemplate,
    ListTemplates,
    ListTraces,
    Morph,
    RemoveTemplate,
    RollBackTemplate,
    ShowTemplate,
    ShowTrace,
    TemplateReport,
)
from autosci.engine.api.commands.signals import Forged
from autosci.store.records import TemplateVersion, Trace, TraceReport


class Graphs(Subject):
    """The templates and traces of operator graphs."""

    def show(self, name: str, version: str | None = None) -> TemplateReport:
        """The version in force, or another, with the template's history."""
        return self._channel.send(ShowTemplate(name=name, version=version))

    def add(self, name: str, text: str) -> TemplateReport:
        """A new template, or a new version of one."""
        return self._channel.send(AddTemplate(name=name, text=text))

    def rollback(self, name: str, to: str | None = None, *, expected: str | None = None) -> TemplateReport:
        """By one version, or to any. `expected` is the version that it must displace."""
        return self._channel.send(RollBackTemplate(name=name, to=to, expected=expected))

    def remove(self, name: str) -> TemplateReport:
        """Takes your versions out of use. They stay in its history."""
        return self._channel.send(RemoveTemplate(name=name))

    def traces(
        self,
        run: str | None = None,
        node: int | None = None,
        *,
        study: str | None = None,
        template: str | None = None,
        limit: int = 200,
    ) -> list[Trace]:
        """The latest, oldest first."""
        return self._channel.send(ListTraces(run=run, node=node, study=study, template=template, latest=limit)).traces

    def trace(self, trace: str) -> TraceReport:
        """With what each step wrote."""
        return self._channel.send(ShowTrace(trace=trace))

    def morph(self, name: str | None = None) -> Forged:
        """Raises patches now, from the traces of one template or of all."""
        return self._channel.send(Morph(name=name))

    def list(self) -> list[TemplateVersion]:
        """The versions in force, with their records."""
        return self._channel.send(ListTemplates()).templates
