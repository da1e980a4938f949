"""Wires pilots and the Experiment stage to the engine."""

from autosci.engine.research.protocol import piloting, stage
from autosci.engine.service.research.bench import Bench
from autosci.engine.service.research.project import open_rig
from autosci.store.records import Route
from autosci.store.records.idea import Idea, Pilot


async def pilot(bench: Bench, idea: Idea) -> Pilot:
    """Builds the idea and really runs it. It is a step of its own, by the idea's id. Call it for one idea at a time."""
    return await piloting.pilot(bench.work, await open_rig(bench), idea)


async def experiment(bench: Bench) -> Route:
    return await stage.run(bench.work, lambda: open_rig(bench))
