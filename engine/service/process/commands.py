"""The commands on the engine itself."""

import os
from importlib.metadata import version

from autosci.engine.api import commands
from autosci.engine.api.process.host import this_host
from autosci.engine.api.replies import EngineStatus, MachineReport, Occupant
from autosci.engine.service.engine import Engine

_VERSION = version("autosci-tui")


async def status(engine: Engine, _: object) -> EngineStatus:
    live = [run.id for run in engine.runs.values() if run.live]
    home, host = str(engine.home.root), this_host().name
    studies = [study.id for study in engine.studies.all.values() if study.live]
    return EngineStatus(
        running=True, home=home, pid=os.getpid(), version=_VERSION, live_runs=live, live_studies=studies, host=host
    )


async def machine(engine: Engine, _: commands.GetMachine) -> MachineReport:
    running = [(run, execution) for run in engine.live for execution in engine.ledgers[run].tree.running.values()]
    return await engine.load.report([Occupant(run=run, node=e.node, gpus=e.gpus) for run, e in running])


async def stop_engine(engine: Engine, command: commands.StopEngine) -> EngineStatus:
    engine.stopping.set()
    return await status(engine, command)
