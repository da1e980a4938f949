"""One request to the engine and its answer, starting the engine if need be."""

import fcntl
import json
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, Self, cast

from pydantic import ValidationError

from autosci.engine.api.commands import Command, R
from autosci.engine.api.process.home import Home
from autosci.engine.api.process.host import this_host
from autosci.engine.api.process.owner import InUseElsewhere, is_dead, last_owner, release_claim
from autosci.engine.errors import AutosciError, UsageError

_START_PATIENCE, _RESTART_PATIENCE = 120.0, 300.0
_REPLY_START, _REPLY_END = b'{"reply":', b"}\n"


class EngineGone(AutosciError):
    """No engine is running, or it ended in the middle of an answer."""


class Replies(Generic[R]):
    """Iterating blocks for each reply. `close` may be called from another thread, and ends the iteration."""

    def __init__(self, home: Home, command: Command[R], start_engine: bool) -> None:
        self._home, self._reply, self._closed = home, command.reply, False
        if start_engine:
            await_restart(home)
        _check_is_ours(home)
        connection = _connect(home) or (launch_engine(home) if start_engine else None)
        if connection is None:
            raise EngineGone("The engine is not running.")
        self._socket = connection
        with suppress(OSError):  # reading will tell
            # Without the defaults, which an older engine may not know.
            request = {"command": type(command).__name__, "arguments": command.model_dump(exclude_defaults=True)}
            connection.sendall(json.dumps({**request, "token": _token(home)}, default=str).encode() + b"\n")

    def __iter__(self) -> Iterator[R]:
        with self, self._socket.makefile("rb") as lines, suppress(ConnectionError):
            for line in lines:
                if line == b"{}\n":
                    return
                if line.startswith(_REPLY_START) and line.endswith(_REPLY_END):
                    yield self._parsed(line[len(_REPLY_START) : -len(_REPLY_END)])
                elif line.endswith(b"\n"):
                    raise _error(json.loads(line))
        if not self._closed:
            raise EngineGone(
                "The engine ended before it had answered, or gave up on a client that had stopped reading. "
                f"Its log is {self._home.engine_log}."
            )

    def _parsed(self, reply: bytes) -> R:
        try:
            # A newer engine has more settings, and a client that follows it through an upgrade must go on.
            return cast(R, self._reply.model_validate_json(reply, extra="ignore"))
        except ValidationError:
            raise AutosciError(
                "The engine's answer is from another version of autosci-tui. `autosci-tui engine status` says which."
            ) from None

    def close(self) -> None:
        self._closed = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()


def reply_line(reply_json: str) -> bytes:
    return _REPLY_START + reply_json.encode() + _REPLY_END


def error_line(error: AutosciError) -> bytes:
    return json.dumps({"error": str(error), "exit_status": error.exit_status}).encode() + b"\n"


def _error(line: dict[str, Any]) -> AutosciError:
    return (UsageError if line["exit_status"] == UsageError.exit_status else AutosciError)(line["error"])


def _token(home: Home) -> str:
    try:
        return home.token.read_text()
    except OSError:
        return ""  # the engine's refusal says why


def engine_holds_lock(home: Home) -> bool:
    return _is_locked(home.lock)


def await_restart(home: Home) -> None:
    """Meanwhile the runs would look interrupted, and a client of another version might start its own engine."""
    deadline = time.monotonic() + _RESTART_PATIENCE
    while _is_locked(home.restart_lock) and time.monotonic() < deadline:
        time.sleep(0.05)


def _is_locked(file: Path) -> bool:
    try:
        with file.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass  # if the file system has no locks, the engine says so
    return False


def _check_is_ours(home: Home) -> None:
    """Before anything else: on another host, a live engine's socket looks like a dead one's."""
    try:
        owner = last_owner(home.claims)
    except OSError as error:
        raise AutosciError(f"Cannot read {home.claims}: {error.strerror}. Is AUTOSCI_HOME your own?") from error
    if owner and not owner.is_released and not owner.host.is_same_as(this_host()):
        if not is_dead(owner, engine_holds_lock(home)):
            raise InUseElsewhere(home.root, owner.host.name)
        release_claim(owner.claim)


def _connect(home: Home) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        with home.socket_address() as address:
            connection.connect(address)
    except (FileNotFoundError, ConnectionRefusedError, NotADirectoryError):
        connection.close()
        return None
    except OSError as error:
        connection.close()
        raise AutosciError(f"Cannot reach the engine at {home.socket}: {error.strerror}.") from error
    return connection


def launch_engine(home: Home) -> socket.socket:
    """Several clients may do this at once: the lock lets one engine stay."""
    import subprocess

    from autosci.engine.api.process.logout import surviving_prefix
    from autosci.engine.secrets import without_secrets

    home.create()
    deadline = time.monotonic() + _START_PATIENCE
    while time.monotonic() < deadline:
        problem = ""
        _check_is_ours(home)
        if not engine_holds_lock(home):
            # It returns once the detached engine listens, or has said why it cannot.
            launch = subprocess.run(
                [*surviving_prefix(), sys.executable, "-P", "-m", "autosci.engine.service", str(home.root)],
                env=without_secrets(os.environ),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            problem = launch.stdout.decode(errors="replace").strip()
        _check_is_ours(home)  # another host may have been quicker
        if connection := _connect(home):  # then what it printed was a mere warning, perhaps from Python itself
            return connection
        if problem:
            raise AutosciError(f"The engine could not start. {problem}")
        time.sleep(0.05)
    raise AutosciError(f"An engine holds {home.lock} but does not answer. Its log is {home.engine_log}.")
