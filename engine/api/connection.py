"""One request to the engine and its answer, starting the engine if need be."""

import fcntl
import json
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Generic, Self, cast

from autosci.engine.api.commands import Command, R
from autosci.engine.api.home import Home
from autosci.engine.errors import AutosciError, UsageError

_START_PATIENCE = 120.0
_REPLY_START, _REPLY_END = b'{"reply":', b"}\n"


class EngineGone(AutosciError):
    """No engine is running, or it ended in the middle of an answer."""


class Replies(Generic[R]):
    """Iterating blocks for each reply. `close` may be called from another thread, and ends the iteration."""

    def __init__(self, home: Home, command: Command[R], start_engine: bool) -> None:
        self._home, self._reply, self._closed = home, command.reply, False
        connection = _connect(home) or (_start_engine(home) if start_engine else None)
        if connection is None:
            raise EngineGone("The engine is not running.")
        self._socket = connection
        with suppress(OSError):  # reading will tell
            request = {"command": type(command).__name__, "arguments": command.model_dump()}
            connection.sendall(json.dumps({**request, "token": _token(home)}, default=str).encode() + b"\n")

    def __iter__(self) -> Iterator[R]:
        with self, self._socket.makefile("rb") as lines, suppress(ConnectionError):
            for line in lines:
                if line == b"{}\n":
                    return
                if line.startswith(_REPLY_START) and line.endswith(_REPLY_END):
                    yield cast(R, self._reply.model_validate_json(line[len(_REPLY_START) : -len(_REPLY_END)]))
                elif line.endswith(b"\n"):
                    raise _error(json.loads(line))
        if not self._closed:
            raise EngineGone(f"The engine ended before it had answered. Its log is {self._home.engine_log}.")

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
    try:
        with home.lock.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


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


def _start_engine(home: Home) -> socket.socket:
    """Several clients may do this at once: the lock lets one engine stay."""
    import subprocess

    from autosci.engine.secrets import without_secrets

    home.create()
    deadline = time.monotonic() + _START_PATIENCE
    while time.monotonic() < deadline:
        problem = ""
        if not engine_holds_lock(home):
            # It returns once the detached engine listens, or has said why it cannot.
            launch = subprocess.run(
                [sys.executable, "-P", "-m", "autosci.engine.service", str(home.root)],
                env=without_secrets(os.environ),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            problem = launch.stdout.decode(errors="replace").strip()
        if connection := _connect(home):  # then what it printed was a mere warning, perhaps from Python itself
            return connection
        if problem:
            raise AutosciError(f"The engine could not start. {problem}")
        time.sleep(0.05)
    raise AutosciError(f"An engine holds {home.lock} but does not answer. Its log is {home.engine_log}.")
