"""Passing the live runs from one engine to the next. Their environments travel through the client, in memory."""

import asyncio
import os

from autosci.engine.api import Receipt, commands
from autosci.engine.api.replies import HeldRun, HeldRuns
from autosci.engine.cycle.ledger import Ledger
from autosci.engine.cycle.loop import Cycle
from autosci.engine.service import starting
from autosci.engine.service.engine import Engine


async def hand_over(engine: Engine, _: commands.HandOver) -> HeldRuns:
    for run in list(engine.live):
        async with engine.ledger(run):  # a `stop` that is under way finishes first, or its run would come back
            pass
    engine.stopping.set()
    held = [_held(live.cycle) for run, live in engine.live.items() if engine.ledgers[run].tree.run.live]
    return HeldRuns(pid=os.getpid(), runs=held)


def _held(cycle: Cycle) -> HeldRun:
    """A pause for a full disk is not passed on: the next engine makes its own, which ends once there is room."""
    run, caller = cycle._context.tree.run, cycle._context.caller
    paused = run.state == "paused" and not cycle._disk.has_paused
    return HeldRun(run=run.id, paused=paused, environment=dict(caller.environment))


async def take_over(engine: Engine, command: commands.TakeOver) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        run = ledger.tree.run
    if run.state != "interrupted":  # it ended in the old engine's last moment
        return Receipt(run=run, message=f"{run.id} is {run.state}.")
    pausing = asyncio.create_task(_pause_at_once(ledger)) if command.paused else None
    try:
        receipt = await starting.resume(engine, commands.Resume(run=run.id, environment=command.environment))
        if pausing:
            await pausing
    finally:
        if pausing:
            pausing.cancel()
    return receipt.but(run=ledger.tree.run, message=f"{run.id} is {ledger.tree.run.state}.")


async def _pause_at_once(ledger: Ledger) -> None:
    """The commit that resumes the run wakes this before the new cycle has taken its first step."""
    while ledger.tree.run.state == "interrupted":
        ledger.changed.clear()
        await ledger.changed.wait()
    if ledger.tree.run.state == "running":
        await ledger.commit("run_paused", "paused, as it was before the restart", run={"state": "paused"})
