"""The commands on the engine and its machine."""

from autosci.engine.api.commands.base import Command
from autosci.engine.api.replies import Cleanup, EngineStatus, HeldRuns, MachineReport


class GetStatus(Command[EngineStatus]):
    reply = EngineStatus


class StopEngine(Command[EngineStatus]):
    reply = EngineStatus


class HandOver(Command[HeldRuns]):
    """Stops the engine, and gives what the next one needs to go on with its runs."""

    reply = HeldRuns


class CollectGarbage(Command[Cleanup]):
    reply = Cleanup
    run: str | None = None
    dry_run: bool = False
    older_than: str | float = "30d"


class GetMachine(Command[MachineReport]):
    reply = MachineReport
