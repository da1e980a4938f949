"""What a command may reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autosci.engine.sandbox.overlay import Overlay
from autosci.store.records import Mechanism, Sandbox


@dataclass(frozen=True)
class Confinement:
    mechanism: Mechanism
    settings: Sandbox
    project: Path
    """The user's checkout. Of it, only `linked` may be read."""
    linked: Sequence[Path]
    """Data and environments in the checkout, which the workspace links to."""
    state: Path
    """Our state folder. Of it, only the job's own folders below may be reached."""
    hidden: Sequence[Path]
    """Never readable, even inside what is linked or listed in `settings.read`."""
    scratch: Path
    """A new folder for the private home and temporary files. The caller removes it."""
    writable: Sequence[Path] = ()
    """Besides the job's working folder and `scratch`."""
    readable: Sequence[Path] = ()
    overlay: Overlay | None = None
    """For bubblewrap only. The job's working folder is then the upper layer."""
    spares: Path | None = None
    """A withheld folder on the disk of `scratch`, where private folders that a job left untouched await the next."""
    workers: int = 1
    """How many such jobs may share the disk."""
    scratch_disk: Path | None = None
    """Our folder on a scratch disk, which is withheld as `state` is."""
    users_own_code: bool = False
    """The baseline's first execution: it has the network, and may fill the tools' caches."""
    uv_needs: tuple[tuple[str, str], ...] = ()
    """Where `uv run` builds the project's package in the workspace: what that takes from uv's cache."""
    agent: bool = False
    """A coding agent: it has the network, and the user's home with its credentials."""
