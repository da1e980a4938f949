"""The command `rerun`. A rerun belongs to its node, and goes on whether or not the run does."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.api.replies import RerunReport
from autosci.engine.cycle.context import Caller, Context
from autosci.engine.cycle.execute.reproduction import compared, original_of
from autosci.engine.cycle.execute.rerunner import PrivateLedger, Rerunner
from autosci.engine.cycle.state.calls import CallRecorder
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.cycle.steer.steering import find_node
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.files import remove_folder
from autosci.engine.llm import Gateway
from autosci.engine.project.environment import pinned
from autosci.engine.project.globs import Globs
from autosci.engine.service.cleanup import garbage
from autosci.engine.service.engine import Engine
from autosci.engine.service.runs.reading import stored_node
from autosci.engine.service.runs.starting import NO_CALLER, caller_of
from autosci.engine.stats.seeds import seed_of
from autosci.engine.text import one_line
from autosci.store.records import BASELINE, Artifacts, Execution, Node, Rerun, Settings

log = logging.getLogger(__name__)


async def rerun(engine: Engine, command: commands.RerunNode) -> RerunReport:
    """Answers once it is recorded. One that an earlier engine left is taken up where it was."""
    async with engine.ledger(command.run) as ledger:
        tree, node = ledger.tree, find_node(ledger, command.node)
        run, unended = tree.run, node.reruns[-1] if node.id in tree.run.rerunning else None
        if unended and command.seed not in (None, unended.seed):
            raise UsageError(
                f"Node {node.id} has an unfinished rerun, with seed {unended.seed}. "
                f"Wait for it, or end it with `autosci-tui rerun {run.id} {node.id} --cancel`."
            )
        if unended and (run.id, node.id) in engine.reruns:
            return RerunReport(**dict(unended), run=run.id)
        _check_can_run(engine, tree, node)
        seed = unended.seed if unended else command.seed
        original = original_of(tree.executions(node.id), seed) or original_of(tree.executions(node.id), None)
        settings = _settings_for(run.settings, original, command.artifacts or (unended.globs if unended else []))
        caller, differences = await _caller_for(engine, tree, settings, original, command.environment)
        if seed is None:
            seed = original.seed if original else seed_of(settings, "screen", 0)
        record = unended or Rerun(id=len(node.reruns) + 1, node=node.id, seed=seed)
        record = record.but(state="waiting", progress="", differences=differences, globs=settings.artifacts)
        news = f"node {node.id} is run again, with seed {seed}"
        await _commit(ledger, record, "rerun_started", news, by_human=True)
        _launch(engine, _rerunner(engine, tree, record, settings, caller))
        return RerunReport(**dict(record), run=run.id)


async def cancel(engine: Engine, command: commands.CancelRerun) -> RerunReport:
    async with engine.ledger(command.run) as ledger:
        run, node = ledger.tree.run, find_node(ledger, command.node)
        if node.id not in run.rerunning:
            raise UsageError(f"Node {node.id} has no rerun under way.")
        if (run.id, node.id) not in engine.reruns:  # this one only ends what its supervisor is still running
            ending = _rerunner(engine, ledger.tree, node.reruns[-1], run.settings, NO_CALLER)
            _launch(engine, ending)
        rerunner, task = engine.reruns[run.id, node.id]
        await rerunner.cancel()
    await asyncio.wait([task])
    return await show(engine, commands.ShowRerun(run=run.id, node=node.id))


async def show(engine: Engine, command: commands.ShowRerun) -> RerunReport:
    run = engine.find(command.run).id
    node = await engine.store(lambda store: stored_node(store, run, command.node))
    if not node.reruns:
        raise UsageError(f"Node {node.id} has not been run again. `autosci-tui rerun {run} {node.id}` does that.")
    latest = node.reruns[-1]
    own = (each for each in engine.find(run).artifacts if (each.node, each.rerun) == (node.id, latest.id))
    return RerunReport(**dict(latest), run=run, artifacts=next(own, None))


async def recover(engine: Engine) -> None:
    """Their commands go on, and keep their cards. What follows them needs an environment, which is never stored."""
    for run in [run for run in engine.runs.values() if run.rerunning and not run.imported]:
        async with engine.ledger(run.id) as ledger:
            for record in [ledger.tree.nodes[number].reruns[-1] for number in run.rerunning]:
                if record.execution and record.execution.outcome is None and run.settings.backend == "local":
                    folder = engine.folder(run.id).rerun(record.node, record.id).execution(record.execution.id)
                    engine.unattended.hold(run, record.execution, folder, engine.backends.serving(run.settings, {}))
                if record.is_under_way:
                    await _break_off(ledger, record, "the engine ended")


def _check_can_run(engine: Engine, tree: Tree, node: Node) -> None:
    run, folder = tree.run, engine.folder(tree.run.id)
    if engine.stopping.is_set():
        raise AutosciError("The engine is stopping. Try again.")
    if node.id not in tree.sources or node.status == "rejected":
        raise UsageError(f"Node {node.id} is {node.status}, and has nothing to run.")
    if not node.has_started:  # it could be edited under way, and may await approval
        raise UsageError(f"Node {node.id} has never run, so there is nothing to reproduce.")
    if tree.screen(BASELINE) is None:
        raise UsageError(f"The baseline of {run.id} has no result yet. Wait for it, or resume the run.")
    if not garbage.has_project_copy(folder):
        raise UsageError(
            f"{run.id} no longer has its copy of the project. "
            f"`autosci-tui checkout {run.id} {node.id} DIR` still gives the node's editable files."
        )


def _settings_for(settings: Settings, original: Execution | None, artifacts: Sequence[str]) -> Settings:
    Globs(artifacts, "artifacts")  # refuses a path that leaves the project
    settings = settings.but(artifacts=list(artifacts) or settings.artifacts)
    if original and original.protection and original.protection.sandbox != "none":
        return settings.but(sandbox=settings.sandbox.but(mechanism=original.protection.sandbox))
    return settings


async def _caller_for(
    engine: Engine, tree: Tree, settings: Settings, original: Execution | None, environment: Mapping[str, str]
) -> tuple[Caller, list[str]]:
    """With what differs from the original's environment."""
    project = Path(tree.run.project)
    environment, news = await asyncio.to_thread(pinned, tree.setup.environment, settings.run, project, environment)
    caller = await caller_of(engine, project, settings, environment)
    differences = [line.removesuffix(" Results may not be comparable.") for line in news if "comparable" in line]
    if original and original.protection and original.protection.sandbox != caller.mechanism:
        differences.append(f"The sandbox is {caller.mechanism}, and was {original.protection.sandbox}.")
    if original and settings.backend == "local" and len(original.gpus) != caller.cards_each:
        differences.append(f"It has {caller.cards_each} GPUs, and had {len(original.gpus)}.")
    if original and original.resumed:
        differences.append("The original was resumed from a checkpoint.")
    if original and (data := await asyncio.to_thread(_changed_since, project, tree.setup.linked, original)):
        differences.append(f"{one_line(data, 100)}, which is linked and not copied, has changed or is gone.")
    return caller, differences


def _changed_since(project: Path, linked: Sequence[str], original: Execution) -> str | None:
    def has_changed(path: Path) -> bool:
        with suppress(OSError):  # the baseline's first execution may fill a data folder
            return path.stat().st_mtime > original.started_at.timestamp() + original.total_seconds + 1
        return True

    return next((path for path in linked if has_changed(project / path)), None)


def _rerunner(engine: Engine, tree: Tree, record: Rerun, settings: Settings, caller: Caller) -> Rerunner:
    context = Context(
        PrivateLedger(tree, record, settings, engine.store),
        engine.folder(tree.run.id).rerun(record.node, record.id),
        caller,
        Gateway(settings, {}, CallRecorder()),
        engine.backends.serving(settings, caller.environment),
        engine.queue,
        engine.home.root,
    )
    run = tree.run.id
    return Rerunner(context, record, partial(_save, engine, run), lambda: engine.runs[run].cards)


def _launch(engine: Engine, rerunner: Rerunner) -> None:
    key = rerunner.context.tree.run.id, rerunner.rerun.node
    engine.reruns[key] = rerunner, asyncio.create_task(_see_through(engine, rerunner, key))


async def _see_through(engine: Engine, rerunner: Rerunner, key: tuple[str, int]) -> None:
    try:
        await _conclude(engine, key[0], rerunner, await rerunner.run())
    except Exception as error:
        log.exception("the rerun of node %d of %s broke off", key[1], key[0])
        async with engine.ledger(key[0]) as ledger:
            await _break_off(ledger, rerunner.rerun, rerunner.context.secrets.redact(str(error)))
    finally:
        if key in engine.reruns and engine.reruns[key][0] is rerunner:
            del engine.reruns[key]


async def _conclude(engine: Engine, run: str, rerunner: Rerunner, result: Execution | None) -> None:
    async with engine.ledger(run) as ledger:
        tree, record = ledger.tree, rerunner.rerun.but(state="ended" if result else "cancelled", progress="")
        if result:
            node, executions = tree.nodes[record.node], tree.executions(record.node)
            record = await asyncio.to_thread(compared, record, result, tree.run, node, executions)
        new = rerunner.artifacts
        older = [each for each in tree.run.artifacts if new and each.node == record.node and each.rerun]
        kept = [*(each for each in tree.run.artifacts if each not in older), *new]
        await _commit(ledger, record, "rerun_ended", f"rerun of node {record.node}: {record.summary}", artifacts=kept)
        del engine.reruns[run, record.node]
    for folder in [*(Path(each.folder) for each in older), rerunner.context.folder.checkpoints]:
        await asyncio.to_thread(remove_folder, folder)


async def _break_off(ledger: Ledger, record: Rerun, cause: str) -> None:
    advice = f"{one_line(cause, 200)}. `autosci-tui rerun {ledger.tree.run.id} {record.node}` takes it up"
    record = record.but(state="interrupted", progress=advice)
    await _commit(ledger, record, "rerun_advanced", f"rerun of node {record.node}: {record.summary}")


async def _save(engine: Engine, run: str, record: Rerun) -> None:
    async with engine.ledger(run) as ledger:
        stored = ledger.tree.nodes[record.node].reruns[-1]
        if stored.id == record.id and stored.is_under_way:
            await _commit(ledger, record, "rerun_advanced")


async def _commit(
    ledger: Ledger,
    record: Rerun,
    kind: str,
    news: str = "",
    by_human: bool = False,
    artifacts: list[Artifacts] | None = None,
) -> None:
    run, node = ledger.tree.run, ledger.tree.nodes[record.node]
    others = {*run.rerunning} - {node.id}
    rerunning = sorted(others if record.state in ("ended", "cancelled") else {*others, node.id})
    await ledger.commit(
        kind,
        news,
        node=node.id,
        by_human=by_human,
        nodes=[node.but(reruns=(*node.reruns[: record.id - 1], record))],
        run={"rerunning": rerunning, "artifacts": run.artifacts if artifacts is None else artifacts},
    )
