"""What the engine holds of operator graphs: it chooses and runs them, keeps their traces, and lets Morph look."""

import asyncio
import hashlib
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.llm import Reply
from autosci.engine.llm.replying import OfRun, Request, graphs_of
from autosci.engine.operator_graphs import choosing
from autosci.engine.operator_graphs.running import Durable, GraphRun, Place, afresh
from autosci.engine.operator_graphs.sandboxed import Scripts
from autosci.engine.operator_graphs.template import AUTO, PLAIN
from autosci.engine.research.work import Work
from autosci.engine.service.operator_graphs.templates import Templates
from autosci.engine.service.patches.patches import Patches
from autosci.store import standalone, traces
from autosci.store.errors import StoreError
from autosci.store.records import (
    UNSETTLED,
    Event,
    Patch,
    Proposed,
    Record,
    Run,
    Settings,
    Target,
    Template,
    TemplateVersion,
    Trace,
    TraceOutputs,
)
from autosci.store.standalone import Row
from autosci.store.threaded import ThreadedStore

KIND = "template"

_REMEMBERED = 100
"""A version's record, and Morph, rest on its latest traces."""
_BETWEEN_LOOKS = 4
_OUTCOMES = {"failed": "failed", "trusted": "ran", "suspect": "ran"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Caller:
    table: Mapping[str, str]
    scripts: Scripts
    run: Run | None
    work: Work | None


class _Choice(Record):
    trace: Trace
    template: Template


class Graphs:
    def __init__(self, store: ThreadedStore, state: Path, patches: Callable[[], Patches]) -> None:
        self._store, self._state, self._patches = store, state, patches
        self.templates = Templates(store)
        self.live: set[str] = set()
        self._latest: dict[tuple[str, str], dict[str, Trace]] = {}
        """By template and version, once it has been needed."""
        self._awaiting: dict[tuple[str, int], Trace] = {}
        """Proposals, by run and node, whose experiment has not ended."""
        self._news = Counter[str]()
        self._tasks: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def check(self, settings: Settings) -> None:
        choosing.check_table(settings.graphs, self.templates.names)
        for setting in settings.graphs.values():
            if choosing.AT in setting:
                self._named(setting)

    async def frozen(self, settings: Settings) -> Settings:
        """With the version that each entry gives now, whatever becomes of the templates and their records."""
        table = dict(settings.graphs)
        for key, setting in settings.graphs.items():
            if setting != PLAIN:
                version, _ = await self._version_for(key, setting)
                table[key] = f"{version.name}{choosing.AT}{version.version}"
        return settings.but(graphs=table)

    def using(
        self, settings: Settings, environment: Mapping[str, str], run: Run | None = None, work: Work | None = None
    ) -> AbstractContextManager[None]:
        """Within it, skills run as the settings say."""
        table = {**(choosing.DEFAULTS if work else {}), **settings.graphs}
        caller = _Caller(table, Scripts(self._state, settings.sandbox, environment), run, work)
        return graphs_of(partial(self._reply, caller) if table else None)

    def observe(self, event: Event) -> None:
        for node in event.nodes if self._awaiting else ():
            trace = None if node.status in UNSETTLED else self._awaiting.pop((event.run.id, node.id), None)
            if trace and (outcome := _OUTCOMES.get(node.status)):
                self._aside(self._keep(trace.but(outcome=outcome)))

    async def forget(self, owner: str) -> None:
        """The traces of a run or a study that is deleted."""
        await self.close()
        await self._store(partial(traces.delete, owner=owner))
        self._latest.clear()

    async def with_record(self, version: TemplateVersion) -> TemplateVersion:
        return version.but(record=choosing.record_of(list((await self._traces_of(version)).values())))

    async def morph(self, name: str) -> tuple[list[Patch], list[str]]:
        """The patches that now wait, and why any others were not raised."""
        from autosci.engine.operator_graphs.morph import changes_for  # tomlkit is slow to load

        version, raised, notes = self.templates.current(name), [], []
        seen = list((await self._traces_of(version)).values())
        for change in await asyncio.to_thread(changes_for, version, seen):
            proposed = Proposed(target=Target(kind=KIND, name=name), base_version=version.version, **vars(change))
            try:
                raised.append(await self._patches().submit(proposed.but(run=change.evidence[-1].run)))
            except UsageError as error:
                notes.append(f"{change.title}: {error}")
        return raised, notes

    async def _reply(self, caller: _Caller, request: Request) -> Reply | None:
        if (setting := choosing.setting_for(request.prompt.skill, caller.table)) == PLAIN:
            return None
        durable = _stored_in(caller.work, request) if caller.work else afresh
        choice: _Choice = await durable("choice", _Choice, partial(self._choose, caller, request, setting))
        self.live.add(choice.trace.id)
        try:
            return await GraphRun(
                choice.template, request, choice.trace, Place(caller.scripts, self._keep, durable)
            ).run()
        finally:
            self.live.discard(choice.trace.id)

    async def _choose(self, caller: _Caller, request: Request, setting: str) -> _Choice:
        skill, run = request.prompt.skill, caller.run
        version, why = await self._version_for(skill, setting)
        trace = Trace(
            id=f"t{await self._store(partial(standalone.next_number, counter='trace'))}",
            skill=skill,
            template=version.name,
            version=version.version,
            chosen=why,
            run=run and run.id,
            node=request.models.node if isinstance(request.models, OfRun) else None,
            study=caller.work.study.id if caller.work else run and run.study and run.study.partition("/")[0],
        )
        return _Choice(trace=trace, template=version.template)

    def _named(self, setting: str) -> TemplateVersion:
        name, is_pinned, version = setting.partition(choosing.AT)
        return self.templates.version(name, version) if is_pinned else self.templates.current(name)

    async def _version_for(self, skill: str, setting: str) -> tuple[TemplateVersion, str]:
        """With the reason."""
        if setting != AUTO:
            with suppress(UsageError):
                return self._named(setting), "named in the settings"
        every, stage = [self.templates.current(name) for name in self.templates.names], choosing.stage_of(skill)
        suited = [each for each in every if each.template.stage == stage] or every
        version, why = choosing.best_of([await self.with_record(each) for each in suited])
        return version, why if setting == AUTO else f"{why}, as {setting} was removed"

    async def _keep(self, trace: Trace, outputs: dict[str, str] | None = None) -> None:
        rows = [Row("graph_traces", trace.id, trace, trace.template)]
        if outputs:
            rows.append(Row("graph_outputs", trace.id, TraceOutputs(outputs=dict(outputs)), trace.template))
        with suppress(StoreError):  # a full disk must not cost a reply that is paid for
            await self._store(partial(standalone.write, rows=rows))
        if trace.state != "finished":
            return
        if (latest := self._latest.get((trace.template, trace.version))) is not None:
            latest[trace.id] = trace
            if len(latest) > _REMEMBERED:
                del latest[next(iter(latest))]
        if not self._awaits(trace):
            self._news[trace.template] += 1
            if self._news[trace.template] % _BETWEEN_LOOKS == 0 or latest is None:
                self._aside(self.morph(trace.template))

    def _awaits(self, trace: Trace) -> bool:
        if trace.skill != "propose" or trace.run is None or trace.node is None or trace.outcome or not trace.result:
            return False
        self._awaiting[trace.run, trace.node] = trace
        return True

    async def _traces_of(self, version: TemplateVersion) -> dict[str, Trace]:
        if (key := (version.name, version.version)) not in self._latest:
            found = await self._store(partial(traces.find, latest=_REMEMBERED, template=key[0], version=key[1]))
            self._latest.setdefault(key, {trace.id: trace for trace in found})
        return self._latest[key]

    def _aside(self, work: Awaitable[object]) -> None:
        async def quietly() -> None:
            try:
                await work
            except (AutosciError, StoreError) as error:
                log.warning("Morph could not look at the traces: %s", error)

        self._tasks.add(task := asyncio.create_task(quietly()))
        task.add_done_callback(self._tasks.discard)


def _stored_in(work: Work, request: Request) -> Durable:
    """Each round becomes a step of the study, so that a resume pays for none again."""
    digest = hashlib.sha256(repr(request.prompt).encode(errors="replace")).hexdigest()[:24]
    graph = work.numbered(f"graph {digest}")
    return lambda key, kind, produce: work.step(f"{graph} {key}", kind, produce)
