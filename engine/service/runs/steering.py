"""Commands by which a human steers a run."""

import asyncio
from collections.abc import Awaitable, Callable

from autosci.engine.api import commands
from autosci.engine.api.replies import Receipt
from autosci.engine.cycle.endings import STOPPED
from autosci.engine.cycle.judge.confirm import next_move
from autosci.engine.cycle.judge.rationing import how_to_confirm
from autosci.engine.cycle.state.calls import CallRecorder
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.steer import by_hand, steering
from autosci.engine.errors import UsageError
from autosci.engine.llm import Gateway
from autosci.engine.service.engine import Engine
from autosci.engine.service.results.retrieving import lack_of_artifacts
from autosci.engine.service.runs.starting import NO_CALLER
from autosci.engine.text import counted


async def pause(engine: Engine, command: commands.Pause) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        run = ledger.tree.run
        if run.id not in engine.live:
            raise UsageError(f"{run.id} is {run.state}, so it cannot be paused.")
        running = counted(len(ledger.tree.running), "experiment")
        fate = f" {running} will {'start again on resume' if command.now else 'finish'}." if ledger.tree.running else ""
        engine.live[run.id].cycle.pause(halt=command.now)
        if command.now or run.state == "running":
            news = "paused, and the work in flight is stopped" if command.now else "paused"
            await ledger.commit("run_paused", news, by_human=True, run={"state": "paused"})
        return Receipt(run=ledger.tree.run, message=f"{run.id} is paused.{fate}")


async def stop(engine: Engine, command: commands.Stop) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        run = ledger.tree.run
        if run.ended:
            return Receipt(run=run, message=f"{run.id} has ended already: it is {run.state}.")
        # An interrupted run gets a cycle that only ends what its supervisors are still running.
        live = engine.live.get(run.id) or engine.launch(ledger, NO_CALLER, Gateway(run.settings, {}, CallRecorder()))
        live.cycle.course.end(STOPPED)
        await asyncio.wait([live.task])
        message = f"{run.id} is {engine.runs[run.id].state}. {how_to_confirm(ledger.tree)}".rstrip()
        return Receipt(run=engine.runs[run.id], message=message)


async def adjust(engine: Engine, command: commands.Adjust) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        message = await steering.adjust(ledger, command.settings)
        return Receipt(run=ledger.tree.run, message=f"{ledger.tree.run.id}: {message}.")


async def note(engine: Engine, command: commands.AddNote) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        await steering.note(ledger, command.text)
        run = ledger.tree.run
        if run.settings.proposer_name == "tuner":
            return Receipt(run=run, message="Noted.", warnings=["The tuner reads no notes; a model or an agent would."])
        return Receipt(run=run, message="Noted. The next proposal will see it.")


async def answer(engine: Engine, command: commands.Answer) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        await steering.answer(ledger, command.item, command.choice, command.reason)
        return Receipt(run=ledger.tree.run, message=f"Answered: {command.choice}.")


async def pin(engine: Engine, command: commands.Pin) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        await steering.pin(ledger, command.node)
        message = (
            "The policy picks the next parent." if command.node is None else f"Node {command.node} is the next parent."
        )
        warnings = [] if command.node is None else lack_of_artifacts(ledger, command.node)
        message += " Its artifacts are kept." if command.node in ledger.tree.run.kept and not warnings else ""
        return Receipt(run=ledger.tree.run, message=message, warnings=warnings)


async def rewrite(engine: Engine, command: commands.Rewrite) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        base = engine.folder(ledger.tree.run.id).base
        await by_hand.rewrite(ledger, base, command.node, command.files, command.hypothesis)
        return Receipt(run=ledger.tree.run, message=f"Node {command.node} edited.", node=command.node)


async def write(engine: Engine, command: commands.Write) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        run = ledger.tree.run
        if run.ended:
            raise UsageError(f"{run.id} is {run.state}. Resume it first, so that your node can run.")
        node = await by_hand.write(
            ledger, engine.folder(run.id).base, command.parent, command.files, command.hypothesis
        )
        return Receipt(run=ledger.tree.run, message=f"Node {node} added.", node=node)


async def approve(engine: Engine, command: commands.Approve) -> Receipt:
    return await _on_node(engine, command, "approved", lambda ledger: steering.approve(ledger, command.node))


async def veto(engine: Engine, command: commands.Veto) -> Receipt:
    return await _on_node(engine, command, "vetoed", lambda ledger: steering.veto(ledger, command.node, command.reason))


async def prune(engine: Engine, command: commands.Prune) -> Receipt:
    return await _on_node(engine, command, "pruned", lambda ledger: steering.prune(ledger, command.node))


async def restore(engine: Engine, command: commands.Restore) -> Receipt:
    return await _on_node(engine, command, "restored", lambda ledger: steering.restore(ledger, command.node))


async def overrule(engine: Engine, command: commands.Overrule) -> Receipt:
    done = "trusted" if command.trust else "marked suspect"
    return await _on_node(
        engine, command, done, lambda ledger: steering.overrule(ledger, command.node, command.trust, command.reason)
    )


async def _on_node(
    engine: Engine,
    command: commands.Approve | commands.Veto | commands.Prune | commands.Restore | commands.Overrule,
    done: str,
    act: Callable[[Ledger], Awaitable[None]],
) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        best = ledger.tree.run.best
        believed = [node.id for node in ledger.tree.nodes.values() if node.status == "trusted"]
        await act(ledger)
        await _stop_vetoed_work(engine, ledger)
        run, message = ledger.tree.run, f"Node {command.node} {done}."
        if doubted := sum(n != command.node and ledger.tree.nodes[n].status == "suspect" for n in believed):
            message += f" {counted(doubted, 'result')} built on it {'is' if doubted == 1 else 'are'} now suspect."
        if run.best != best:
            message += f" The best is now node {run.best}."
        if not run.live and done == "restored" and ledger.tree.screen(command.node) is None:
            message += " It can run once you resume."
        elif run.ended and next_move(ledger.tree, closing=True):
            message += " A node that may be better is unconfirmed: resume to repeat it on fresh seeds."
        return Receipt(run=run, message=message)


async def _stop_vetoed_work(engine: Engine, ledger: Ledger) -> None:
    """An interrupted run has no cycle to do this, and its experiments go on."""
    tree = ledger.tree
    if tree.run.id not in engine.live:
        for execution in list(tree.running.values()):
            if tree.nodes[execution.node].status == "vetoed":
                await engine.backends.serving(tree.run.settings, {}).cancel(execution.handle)
