"""The commands on templates and traces."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from autosci.engine.api.commands import Command
from autosci.engine.api.commands import operator_graphs as api
from autosci.engine.api.commands.signals import Forged
from autosci.engine.errors import UsageError
from autosci.engine.service.engine import Engine
from autosci.engine.text import one_line
from autosci.store import standalone, traces
from autosci.store.records import Record, Trace, TraceOutputs, TraceReport


async def _list(engine: Engine, command: api.ListTemplates) -> api.TemplateList:
    graphs = engine.graphs
    return api.TemplateList(
        templates=[await graphs.with_record(graphs.templates.current(name)) for name in graphs.templates.names]
    )


async def _show(engine: Engine, command: api.ShowTemplate) -> api.TemplateReport:
    return await _report(engine, command.name, command.version)


async def _add(engine: Engine, command: api.AddTemplate) -> api.TemplateReport:
    await engine.graphs.templates.add(command.name, command.text)
    return await _changed(engine, command.name)


async def _roll_back(engine: Engine, command: api.RollBackTemplate) -> api.TemplateReport:
    await engine.graphs.templates.roll_back(command.name, command.to, command.expected)
    return await _changed(engine, command.name)


async def _remove(engine: Engine, command: api.RemoveTemplate) -> api.TemplateReport:
    await engine.graphs.templates.remove(command.name)
    return await _changed(engine, command.name)


async def _traces(engine: Engine, command: api.ListTraces) -> api.TraceList:
    run = command.run and engine.find(command.run).id
    study = command.study and engine.studies.find(command.study).id
    if command.template:
        engine.graphs.templates.versions(command.template)  # raises for an unknown name
    wanted = {"run": run, "node": command.node, "study": study, "template": command.template}
    live = set(engine.graphs.live)
    found = await engine.store(lambda store: traces.find(store, command.latest, **wanted))
    return api.TraceList(traces=[_as_it_stands(trace, live | engine.graphs.live) for trace in found])


async def _trace(engine: Engine, command: api.ShowTrace) -> TraceReport:
    id, live = f"t{command.trace.removeprefix('t')}", set(engine.graphs.live)
    if (trace := await engine.store(lambda store: standalone.read_one(store, "graph_traces", Trace, id))) is None:
        raise UsageError(f'There is no trace "{one_line(command.trace, 40)}". `autosci-tui graphs traces` lists them.')
    texts = await engine.store(partial(standalone.read_one, table="graph_outputs", kind=TraceOutputs, id=id))
    return TraceReport(**dict(_as_it_stands(trace, live | engine.graphs.live)), outputs=texts.outputs if texts else {})


async def _morph(engine: Engine, command: api.Morph) -> Forged:
    looks = [
        await engine.graphs.morph(name) for name in ([command.name] if command.name else engine.graphs.templates.names)
    ]
    return Forged(patches=[p for raised, _ in looks for p in raised], notes=[n for _, notes in looks for n in notes])


async def _changed(engine: Engine, name: str) -> api.TemplateReport:
    await engine.patches.review()
    return await _report(engine, name, None)


async def _report(engine: Engine, name: str, version: str | None) -> api.TemplateReport:
    graphs = engine.graphs
    history = [await graphs.with_record(each) for each in graphs.templates.versions(name)]
    usual = next((each for each in history if each.in_force), history[-1])
    shown = await graphs.with_record(graphs.templates.version(name, version)) if version else usual
    return api.TemplateReport(**dict(shown), history=history)


def _as_it_stands(trace: Trace, live: set[str]) -> Trace:
    return trace.but(state="interrupted") if trace.state == "running" and trace.id not in live else trace


OPERATOR_GRAPH_HANDLERS: dict[type[Command[Any]], Callable[[Engine, Any], Awaitable[Record]]] = {
    api.ListTemplates: _list,
    api.ShowTemplate: _show,
    api.AddTemplate: _add,
    api.RollBackTemplate: _roll_back,
    api.RemoveTemplate: _remove,
    api.ListTraces: _traces,
    api.ShowTrace: _trace,
    api.Morph: _morph,
}
