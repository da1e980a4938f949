"""Commands that set a cycle going."""

import asyncio
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from autosci.engine.api import Receipt, RunReport, commands
from autosci.engine.cycle import budget
from autosci.engine.cycle.calls import CallRecorder, settle_open_calls
from autosci.engine.cycle.confirm import next_move
from autosci.engine.cycle.context import Caller
from autosci.engine.cycle.disk import size_of
from autosci.engine.cycle.files import RunFolder
from autosci.engine.cycle.ledger import Ledger
from autosci.engine.cycle.prepare import Prepared, describe_caller, prepare
from autosci.engine.cycle.scratch import create_scratch_root, scratch_root, with_scratch_spelt_out
from autosci.engine.cycle.standing import ENDED_FIRST
from autosci.engine.cycle.steering import stop_time
from autosci.engine.cycle.tree import Tree
from autosci.engine.cycle.watched import budget_in, take_budget
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.llm import Gateway
from autosci.engine.project.command import check_holds_no_key
from autosci.engine.project.settings_file import find_settings_file, load_settings
from autosci.engine.project.workspace import remove_folder
from autosci.engine.secrets import Secrets
from autosci.engine.service.engine import STARTING, Engine
from autosci.engine.service.library import check_name, unused_id
from autosci.engine.service.reading import show_run
from autosci.engine.text import counted, one_line
from autosci.store.database import Attachments
from autosci.store.records import BASELINE, History, Node, Run, Settings

_RUNNING_AGAIN = {"state": "running", "stop_reason": None, "archived": False}


async def start(engine: Engine, command: commands.StartRun) -> RunReport:
    file = find_settings_file(Path(command.path))
    project = file.parent.resolve()
    settings = await asyncio.to_thread(load_settings, file, command.settings)
    settings = with_scratch_spelt_out(settings, project, command.environment)
    stop_at = stop_time(settings.budget.until)
    file_budget = await asyncio.to_thread(budget_in, file)
    check_holds_no_key(settings, Secrets(command.environment))
    caller = await _caller(engine, project, settings, command.environment)
    budget.check_can_end(settings, uses_cards=bool(caller.cards_each))
    recorder = CallRecorder()
    gateway = Gateway(settings, command.environment, recorder)
    staging = RunFolder(Path(tempfile.mkdtemp(prefix=STARTING, dir=engine.home.runs)))
    try:
        check_name(engine, command.name)
        prepared = await asyncio.to_thread(prepare, project, settings, caller, staging, engine.home.root)
        if settings.budget.disk:
            budget.check_holds_project(settings, await asyncio.to_thread(size_of, staging.root))
        await gateway.check()
        number = await unused_id(engine)
        check_name(engine, command.name)
        staging.root.rename(engine.folder(number).root)
        name = command.name or _default_name(engine, project, number)
        run = Run(
            id=number,
            name=name,
            project=str(project),
            settings=settings,
            file_budget=file_budget,
            stop_at=stop_at,
            warnings=caller.warnings,
        )
        ledger = _create(engine, run, replace(prepared, setup=prepared.setup.but(settings_file=file.name)))
        engine.launch(ledger, caller, gateway)
    except BaseException:
        await gateway.close()
        await asyncio.to_thread(remove_folder, staging.root)
        raise
    await recorder.attach(ledger)
    await ledger.stored()
    return await show_run(engine, commands.ShowRun(run=number))


def _default_name(engine: Engine, project: Path, run: str) -> str:
    name = f"{one_line(project.name, 60)}-{run.removeprefix('r')}"
    while any(other.name == name for other in engine.runs.values()):  # an imported or renamed run may have it
        name += "+"
    return name


async def _caller(engine: Engine, project: Path, settings: Settings, environment: Mapping[str, str]) -> Caller:
    if scratch := scratch_root(settings, engine.home.root):
        await asyncio.to_thread(create_scratch_root, scratch)
    doubts = await engine.backends.check(settings, environment)
    cards = await asyncio.to_thread(engine.machine.usable_gpus, environment)
    caller = await asyncio.to_thread(describe_caller, project, settings, environment, cards)
    return replace(caller, backend_warning=" ".join(doubts) or None)


def _create(engine: Engine, run: Run, prepared: Prepared) -> Ledger:
    ledger = engine.create_ledger(History(event=0, run=run, setup=prepared.setup, nodes=[], inbox=[]))
    ledger.commit(
        "run_started",
        f"started on {run.project}, with the {run.settings.proposer_name} proposer",
        by_human=True,
        nodes=[Node(id=BASELINE, parent=None, operation="baseline", hypothesis="baseline")],
        sources=[prepared.source],
        attachments=Attachments(setup=prepared.setup, blobs=prepared.files.values()),
    )
    return ledger


async def resume(engine: Engine, command: commands.Resume) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        run, warnings = ledger.tree.run, []
        if run.state == "running":
            return Receipt(run=run, message=f"{run.id} is running already.")
        if run.id in engine.live:
            engine.live[run.id].cycle.resume()
            await ledger.commit("run_resumed", "resumed", by_human=True, run={"state": "running"})
        else:
            warnings = await relaunch(engine, ledger, command.environment)
        return Receipt(run=ledger.tree.run, message=f"{run.id} is running.", warnings=warnings)


async def relaunch(engine: Engine, ledger: Ledger, environment: Mapping[str, str], paused: bool = False) -> list[str]:
    await take_budget(ledger)
    await settle_open_calls(ledger)  # an engine was killed while this run was not live, as in an earlier resume
    tree, run = ledger.tree, ledger.tree.run
    if tree.nodes[BASELINE].status == "failed":
        raise UsageError(f"The baseline of {run.id} failed. Mend the project, and start a new run.")
    if not engine.folder(run.id).base.is_dir():
        raise AutosciError(f"{run.id} cannot go on: its copy of the project, {engine.folder(run.id).base}, is gone.")
    caller = await _caller(engine, Path(run.project), run.settings, environment)
    spent = await _spent_budget(tree, caller, engine.folder(run.id))
    advice = f"Raise it with `autosci-tui adjust {run.id}`, then resume."
    if spent and run.state == "finished":
        raise UsageError(f"{run.id} is finished: {spent}. {advice}")
    recorder = CallRecorder()
    await recorder.attach(ledger)
    gateway = Gateway(run.settings, environment, recorder)
    try:
        await gateway.check()
        engine.launch(ledger, caller, gateway)
    except BaseException:
        await gateway.close()
        raise
    warnings = []
    if caller.interpreter != tree.setup.interpreter:
        warnings.append(
            f"The interpreter is now {caller.interpreter or 'missing'}, but the run began with "
            f"{tree.setup.interpreter or 'none'}. Results may not be comparable."
        )
    news = " ".join(["resumed." if warnings else "resumed", *warnings])
    if paused:
        await ledger.commit("run_paused", "paused, as before the restart", run=_RUNNING_AGAIN | {"state": "paused"})
    else:
        await ledger.commit("run_resumed", news, by_human=True, run=_RUNNING_AGAIN)
    return warnings + ([f"It will try nothing new: {spent}. {advice}"] if spent else [])


async def _spent_budget(tree: Tree, caller: Caller, folder: RunFolder) -> str | None:
    """Why a cycle would find nothing that it may do."""
    run, each, limits = tree.run, caller.cards_each, tree.run.settings.budget
    kept = await asyncio.to_thread(size_of, folder.root, but=folder.workspaces) if limits.disk else 0
    usual = budget.Compute(tree.pace.seconds, tree.pace.seconds * each)
    spent = budget.out_of_compute(run, usual) or budget.out_of_disk(tree, kept)
    if spent or _has_paid_work(tree):
        return spent
    # What a call needs is known only once it is written, so the last refusal stands while its limit does.
    unchanged = [f"budget of ${limits.usd or 0:g} reached", f"budget of {counted(limits.tokens or 0, 'token')} reached"]
    if run.stop_reason in unchanged:
        return run.stop_reason
    at_once = min(run.settings.workers, len(caller.cards) // each) if each and caller.cards else run.settings.workers
    return budget.out_of_proposals(run) or budget.out_of_search(tree, usual, at_once, each)


def _has_paid_work(tree: Tree) -> bool:
    """Work that needs no new experiment: a review, repeats, the holdout, or a screen that was cut short."""
    cut_short = (node for node in tree.nodes.values() if node.executions and node.reason == ENDED_FIRST)
    owes_holdout = tree.run.settings.holdout and not tree.run.holdout
    return bool(owes_holdout or tree.unsettled or any(cut_short) or next_move(tree, closing=True))
