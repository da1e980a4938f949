"""Takes up a run that is paused, was interrupted, or has ended."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.api.replies import Receipt
from autosci.engine.cycle.context import Caller
from autosci.engine.cycle.judge.confirm import next_move
from autosci.engine.cycle.limits import budget
from autosci.engine.cycle.limits.disk import size_kept
from autosci.engine.cycle.state.calls import CallRecorder, settle_open_calls
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.state.standing import ENDED_FIRST, RESTORED
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.cycle.steer.steering import adjust
from autosci.engine.cycle.steer.watched import take_budget
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.llm import Gateway
from autosci.engine.project.environment import pinned
from autosci.engine.service.cleanup.garbage import is_reclaimed
from autosci.engine.service.engine import Engine
from autosci.engine.service.runs.starting import caller_of
from autosci.engine.skills import skills_from
from autosci.engine.text import counted
from autosci.store.records import BASELINE

_INCREASES = {
    "stop time": "--until +4h",
    "time budget": "--time +4h",
    "GPU-hours": "--gpu-hours +8",
    "disk": "--disk +50GB",
    "$": "--usd +5",
    "token": "--tokens +500000",
}
_RUNNING_AGAIN = {"state": "running", "stop_reason": None, "archived": False}


async def resume(engine: Engine, command: commands.Resume) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        _check_not_reclaimed(engine, ledger.tree.run.id)
        if command.holdout_again and not ledger.tree.run.holdout:
            raise UsageError(f"{ledger.tree.run.id} has not scored a holdout, so there is none to score again.")
        if command.settings and ledger.tree.run.id not in engine.live:
            await take_budget(ledger)  # an edit of the file comes first, or it would undo the increase
        before = ledger.tree.run
        changed = f": {await adjust(ledger, command.settings)}" if command.settings else ""
        if command.holdout_again and before.holdout:
            news, holdout = "the holdout will be scored again for a new best", before.holdout.but(again=True)
            await ledger.commit("run_adjusted", news, by_human=True, run={"holdout": holdout})
        if ledger.tree.run.state == "running":
            return Receipt(run=ledger.tree.run, message=f"{before.id} is running already{changed}.")
        try:
            warnings = await _go_on(engine, ledger, command.environment)
        except AutosciError:
            if command.settings or command.holdout_again:  # or a second try would add the increase twice
                earlier = {"settings": before.settings, "stop_at": before.stop_at, "holdout": before.holdout}
                await ledger.commit("run_adjusted", "that was taken back, since it could not resume", run=earlier)
            raise
        return Receipt(run=ledger.tree.run, message=f"{before.id} is running{changed}.", warnings=warnings)


def _check_not_reclaimed(engine: Engine, run: str) -> None:
    if is_reclaimed(engine.folder(run)):
        raise UsageError(
            f"{run} cannot be resumed: `gc` has reclaimed its copy of the project. "
            f"To go on from its best, run `autosci-tui apply {run}` and start a new run."
        )


async def _go_on(engine: Engine, ledger: Ledger, environment: Mapping[str, str]) -> list[str]:
    run = ledger.tree.run
    if run.id in engine.live:
        engine.live[run.id].cycle.resume()
        await ledger.commit("run_resumed", "resumed", by_human=True, run={"state": "running"})
        return []
    warnings = await relaunch(engine, ledger, environment)
    if run.holdout and not run.holdout.again:
        warnings.append(
            f"The holdout was scored for node {run.holdout.node}, and says nothing about a later best. "
            f"For another look at it: `autosci-tui resume {run.id} --holdout-again`."
        )
    return warnings


async def relaunch(engine: Engine, ledger: Ledger, environment: Mapping[str, str], paused: bool = False) -> list[str]:
    await take_budget(ledger)
    await settle_open_calls(ledger)  # an engine was killed while this run was not live, as in an earlier resume
    tree, run = ledger.tree, ledger.tree.run
    if tree.nodes[BASELINE].status == "failed":
        raise UsageError(f"The baseline of {run.id} failed. Mend the project, and start a new run.")
    if not engine.folder(run.id).base.is_dir():
        raise AutosciError(
            f"{run.id} cannot go on: its copy of the project, {engine.folder(run.id).base}, is gone. "
            f"To go on from its best, run `autosci-tui apply {run.id}` and start a new run."
        )
    first, project = tree.setup.environment, Path(run.project)
    environment, warnings = await asyncio.to_thread(pinned, first, run.settings.run, project, environment)
    caller = await caller_of(engine, project, run.settings, environment)
    spent = await _spent_budget(tree, caller, engine.folder(run.id))
    advice = f"Raise it as you resume: `autosci-tui resume {run.id} {_increase_for(spent or '')}`."
    if spent and run.state == "finished":
        raise UsageError(f"{run.id} is finished: {spent}. {advice}")
    recorder = CallRecorder()
    await recorder.attach(ledger)
    gateway = Gateway(run.settings, environment, recorder)
    try:
        await engine.library.refresh(run.project)
        with engine.library.using(run.project), skills_from(engine.folder(run.id).skills):
            await gateway.check()
        engine.launch(ledger, caller, gateway)
    except BaseException:
        await gateway.close()
        raise
    news = " ".join(["resumed." if warnings else "resumed", *warnings])
    if paused:
        await ledger.commit("run_paused", "paused, as before the restart", run=_RUNNING_AGAIN | {"state": "paused"})
    else:
        await ledger.commit("run_resumed", news, by_human=True, run=_RUNNING_AGAIN)
    return warnings + ([f"It will try nothing new: {spent}. {advice}"] if spent else [])


def _increase_for(reason: str) -> str:
    return next((flag for word, flag in _INCREASES.items() if word in reason), "--experiments +20")


async def _spent_budget(tree: Tree, caller: Caller, folder: RunFolder) -> str | None:
    """Why a cycle would find nothing that it may do."""
    run, each, limits = tree.run, caller.cards_each, tree.run.settings.budget
    kept = await asyncio.to_thread(size_kept, folder) if limits.disk else 0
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
    cut_short = (node for node in tree.nodes.values() if node.has_started and node.reason in (ENDED_FIRST, RESTORED))
    return bool(tree.run.owes_holdout or tree.unsettled or any(cut_short) or next_move(tree, closing=True))
