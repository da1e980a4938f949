"""Passing the live runs from one engine to the next. Their environments travel through the client, in memory."""

import os

from autosci.engine.api import commands
from autosci.engine.api.replies import HeldRun, HeldRuns, Receipt
from autosci.engine.service.compare.restarting import between_replicates, take_over_comparison
from autosci.engine.service.engine import Engine
from autosci.engine.service.kernel_suites.commands import take_over_suite
from autosci.engine.service.runs import resuming


async def hand_over(engine: Engine, _: commands.HandOver) -> HeldRuns:
    for run in list(engine.live):
        async with engine.ledger(run):  # a `stop` that is under way finishes first, or its run would come back
            pass
    engine.stopping.set()
    for live in engine.live.values():
        live.hook.is_handed_over = True
    held = [
        # A pause for a full disk is not passed on: the next engine makes its own, which ends once there is room.
        HeldRun(run=run, paused=live.cycle.is_paused_for_good, environment=dict(live.caller.environment))
        for run, live in engine.live.items()
        if engine.ledgers[run].tree.run.live
    ]
    studies = [
        HeldRun(run=study, paused=driver.kept.study.state == "paused", environment=dict(driver.environment))
        for study, driver in engine.studies.live.items()
        if driver.kept.study.live
    ]
    return HeldRuns(pid=os.getpid(), runs=[*held, *between_replicates(engine, held)], studies=studies)


async def take_over(engine: Engine, command: commands.TakeOver) -> Receipt:
    async with engine.ledger(command.run) as ledger:
        run = ledger.tree.run
        if run.state == "interrupted":  # or it ended in the old engine's last moment
            warnings = await resuming.relaunch(engine, ledger, command.environment, paused=command.paused)
        else:
            warnings = []
    await take_over_comparison(engine, run, command.environment)
    await take_over_suite(engine, run, command.environment)
    return Receipt(run=ledger.tree.run, message=f"{run.id} is {ledger.tree.run.state}.", warnings=warnings)
