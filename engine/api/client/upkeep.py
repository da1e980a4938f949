"""The client's methods on the engine and its machine."""

from typing import Any

from autosci.engine.api import commands
from autosci.engine.api.asking import absolute
from autosci.engine.api.client.channel import Channel, FilePath
from autosci.engine.api.process import lifecycle, notices
from autosci.engine.api.replies import Checkup, Cleanup, EngineStatus, MachineReport, OtherHost, Restarted


class Upkeep(Channel):
    def machine(self) -> MachineReport:
        """The use of GPUs, CPU and memory."""
        return self.send(commands.GetMachine())

    def doctor(self, path: FilePath | None = None, **settings: Any) -> Checkup:
        """Checks this machine, for the project in `path` or the current folder. It needs no working engine."""
        return lifecycle.examine(self.home, None if path is None else absolute(path), settings)

    def gc(self, run: str | None = None, *, dry_run: bool = False, older_than: str | float = "30d") -> Cleanup:
        """Frees disk space. A run that has ended and lain untouched for `older_than` can then not be resumed."""
        return self.send(commands.CollectGarbage(run=run, dry_run=dry_run, older_than=older_than))

    def other_hosts(self) -> list[OtherHost]:
        """Where else the user has runs, if their home folder is on a network file system."""
        return notices.other_hosts(self.home)

    def engine_status(self) -> EngineStatus:
        """Whether it runs, with its pid and its live runs. This does not start it."""
        return lifecycle.status(self.home)

    def stop_engine(self) -> EngineStatus:
        """Stops it, and interrupts the `live_runs` of the reply. Their experiments in flight go on."""
        return lifecycle.stop(self.home)

    def restart_engine(self, *, downgrade: bool = False) -> Restarted:
        """Replaces the engine with the installed version. Live runs go on, each in the environment that it had.

        `failed` in the reply names any that stay interrupted.
        """
        restarted = lifecycle.restart(self.home, downgrade)
        if restarted.live_runs:
            self.notices.check_logout()
        return restarted
