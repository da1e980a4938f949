"""Commands that change nothing. They answer from what is stored."""

import asyncio

from autosci.engine.api import commands
from autosci.engine.api.replies import EventPage, NodeFiles, NodeReport, Overview, RunList, RunReport
from autosci.engine.cycle.state.files import RunFolder, files_of
from autosci.engine.errors import UsageError
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.source_text import decode_all
from autosci.engine.service.engine import Engine
from autosci.store.database import Store
from autosci.store.records import BASELINE, Execution, Node, PatchItem, Run, Snapshot


async def overview(engine: Engine, _: object) -> Overview:
    return Overview(
        runs=list(engine.runs.values()),
        inbox=list(engine.inbox.values()),
        patches=engine.patches.waiting,
        quarantine=engine.memory.quarantine,
        studies=list(engine.studies.all.values()),
    )


async def events(engine: Engine, command: commands.GetEvents) -> EventPage:
    run = engine.find(command.run).id
    return EventPage(events=await engine.store(lambda store: store.events(run, command.after)))


async def files(engine: Engine, command: commands.GetFiles) -> NodeFiles:
    run = engine.find(command.run).id

    def read(store: Store) -> NodeFiles:
        node = stored_node(store, run, command.node)
        if store.source(run, node.id) is None:
            raise UsageError(f"Node {node.id} is {node.status}, and has no files of its own.")
        own, parent = files_of(store, run, node.id), files_of(store, run, node.parent or BASELINE)
        return NodeFiles(files=decode_all(own), changed=[path for path in own if own[path] != parent.get(path)])

    return await engine.store(read)


def stored_node(store: Store, run: str, number: int) -> Node:
    if (node := store.node(run, number)) is None:
        raise UsageError(f"{run} has no node {number}. `autosci-tui show {run}` lists its nodes.")
    return node


async def runs(engine: Engine, _: commands.ListRuns) -> RunList:
    return RunList(runs=list(engine.runs.values()))


async def find_run(engine: Engine, command: commands.FindRun) -> Run:
    return engine.find(command.run)


async def snapshot(engine: Engine, command: commands.GetSnapshot | commands.ShowRun) -> Snapshot:
    run = engine.find(command.run).id
    if run in engine.live:
        # The store works in order, so this read follows exactly the commits that the tree has taken in.
        ledger = engine.ledgers[run]
        nodes = list(ledger.tree.nodes.values())
        state = await engine.store(lambda store: store.snapshot(run, nodes))
        if not ledger.failure:
            return state
    return await engine.store(lambda store: store.snapshot(run))


async def show_run(engine: Engine, command: commands.ShowRun) -> RunReport:
    if not engine.find(command.run).live:
        await engine.forge.settled()  # or the end of a run would be shown just before the patch that it raises
    state = await snapshot(engine, command)
    return RunReport(
        **dict(state.run),
        nodes=state.nodes,
        inbox=[item for item in state.inbox if item.closed_at is None],
        patches=[PatchItem.of(patch) for patch in engine.patches.waiting if state.run.id in patch.runs],
        seeds=state.setup.seeds,
        knobs=state.setup.knobs,
        suggestions=state.setup.suggestions,
    )


async def show_node(engine: Engine, command: commands.ShowNode) -> NodeReport:
    run = engine.find(command.run).id
    report, (baseline, parent, own) = await engine.store(
        lambda store: _read_node(store, engine.folder(run), run, command.node)
    )
    diff, baseline_diff = await asyncio.to_thread(lambda: (readable_diff(parent, own), readable_diff(baseline, own)))
    report = report.but(diff=diff, baseline_diff=baseline_diff) if report.source else report
    report = report.but(artifacts=[each for each in engine.find(run).artifacts if each.node == command.node])
    screen, live = _latest_screen(report.executions), engine.live.get(run)
    if screen and live and (watch := live.cycle.executing.watches.get(screen.id)):
        return report.but(curves=await asyncio.to_thread(watch.curves))
    return report


def _read_node(store: Store, folder: RunFolder, run: str, number: int) -> tuple[NodeReport, list[dict[str, bytes]]]:
    node = stored_node(store, run, number)
    executions = store.executions(run, number)
    screen, agent_log = _latest_screen(executions), folder.agent_log(number)
    report = NodeReport(
        node=node,
        source=store.source(run, number),
        diff="",
        baseline_diff="",
        executions=executions,
        verdicts=store.verdicts(run, number),
        calls=store.calls(run, number),
        curves=store.curves(run, screen.id) if screen else {},
        log=str(folder.log(screen.id)) if screen else str(agent_log) if agent_log.exists() else None,
    )
    return report, [files_of(store, run, version) for version in (BASELINE, node.parent or BASELINE, number)]


def _latest_screen(executions: list[Execution]) -> Execution | None:
    return next((e for e in reversed(executions) if e.purpose == "screen" or e.is_preliminary), None)
