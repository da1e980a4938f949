"""The folder that holds all state. There is one engine for each such folder."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from autosci.engine.api.process.host import network_file_system, this_host
from autosci.engine.api.process.owner import last_owner
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.text import storable

_LONGEST_SOCKET_PATH = 100
_HOSTS = "hosts"


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def find(cls, root: str | os.PathLike[str] | None = None) -> "Home":
        """The default folder is one for each host, if other hosts can see it."""
        if chosen := root or os.environ.get("AUTOSCI_HOME"):
            return cls(Path(chosen).expanduser().resolve())
        common = cls(_default_root())
        own = cls((common.root / _HOSTS / re.sub(r"[^\w.-]|^\.|^$", "_", this_host().name, flags=re.ASCII)).resolve())
        with suppress(OSError):  # `create` explains
            if own.store.exists():
                return own
            if common.store.exists():  # it stays where it is, with the host that used it last
                owner = last_owner(common.claims)
                if not owner or owner.host.name in ("", this_host().name) or owner.host.is_same_as(this_host()):
                    return common
        # The server of a network file system sees it as local.
        return own if network_file_system(common.root) or os.access(common.root / _HOSTS, os.F_OK) else common

    def siblings(self) -> list["Home"]:
        """If this is a default folder: those of the user's other hosts."""
        common = _default_root()
        if self.root != common and self.root.parent != common / _HOSTS:
            return []
        return [Home(root) for root in [common, *sorted(common.glob(f"{_HOSTS}/*/"))] if root != self.root]

    @property
    def store(self) -> Path:
        return self.root / "store.duckdb"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def demos(self) -> Path:
        return self.root / "demos"

    @property
    def engine_log(self) -> Path:
        return self.root / "engine.log"

    @property
    def lock(self) -> Path:
        return self.root / "engine" / "lock"

    @property
    def claims(self) -> Path:
        return self.root / "engine" / "claims"

    @property
    def restart_lock(self) -> Path:
        """Held by the client that is restarting the engine."""
        return self.root / "engine" / "restart-lock"

    @property
    def socket(self) -> Path:
        # Not under XDG_RUNTIME_DIR, which is removed at logout.
        return self.root / "engine" / "socket"

    @property
    def token(self) -> Path:
        """Every request carries it. A sandbox may be able to connect to the socket, but cannot read this."""
        return self.root / "engine" / "token"

    def create(self) -> None:
        if storable(str(self.root)) != str(self.root):
            raise UsageError(f"The path {storable(str(self.root))} is not UTF-8. Set AUTOSCI_HOME to another folder.")
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            for private in (self.runs, self.socket.parent):
                private.mkdir(mode=0o700, exist_ok=True)
                private.chmod(0o700)
        except OSError as error:
            raise AutosciError(
                f"Cannot keep state in {self.root}: {error.strerror}. Set AUTOSCI_HOME to a folder of your own."
            ) from error

    @contextmanager
    def socket_address(self) -> Iterator[str]:
        """A socket's path must be short, so a deep folder is reached through an open descriptor."""
        if len(os.fsencode(self.socket)) <= _LONGEST_SOCKET_PATH:
            yield str(self.socket)
            return
        folder = os.open(self.socket.parent, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{folder}/{self.socket.name}"
        finally:
            os.close(folder)


def _default_root() -> Path:
    return (Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "autosci-tui").expanduser().resolve()
