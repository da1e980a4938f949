"""The folder that holds all state. There is one engine for each such folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.text import storable

_LONGEST_SOCKET_PATH = 100


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def find(cls, root: str | os.PathLike[str] | None = None) -> "Home":
        data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
        return cls(Path(root or os.environ.get("AUTOSCI_HOME") or data / "autosci-tui").expanduser().resolve())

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
