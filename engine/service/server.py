"""The Unix socket. Each connection carries one command and its answer."""

import asyncio
import json
import logging
import os
import secrets
import socket
import struct
import sys
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from autosci.engine.api import commands
from autosci.engine.api.connection import error_line, reply_line
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.service.engine import Engine
from autosci.engine.service.handlers import HANDLERS, STREAMS
from autosci.store.migrations import StoreError
from autosci.store.records import Record

_LARGEST_REQUEST = 16_000_000
_LAST_ANSWERS = 1.0
_COMMANDS = {kind.__name__: kind for kind in HANDLERS.keys() | STREAMS.keys()}
# Any other command runs to its end, even if its client has gone.
_ABANDONED_WITH_CLIENT = {*STREAMS, commands.StartRun}

log = logging.getLogger(__name__)


class Server:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.connections: set[asyncio.Task[Any]] = set()
        self.last_used = time.monotonic()
        self._token = secrets.token_hex(32)

    async def listen(self) -> None:
        home, listener = self._engine.home, socket.socket(socket.AF_UNIX)
        home.socket.unlink(missing_ok=True)
        home.token.touch(mode=0o600)
        home.token.write_text(self._token)
        with home.socket_address() as address:
            listener.bind(address)
        home.socket.chmod(0o600)
        self._server = await asyncio.start_unix_server(self._serve, sock=listener, limit=_LARGEST_REQUEST, backlog=1024)

    def stop_listening(self) -> None:
        self._server.close()
        # A socket that is left behind tells clients that the engine crashed, and may be started again.
        self._engine.home.socket.unlink(missing_ok=True)

    async def finish(self) -> None:
        """Gives followers a moment to hear that their runs were interrupted."""
        if self.connections:
            await asyncio.wait(self.connections, timeout=_LAST_ANSWERS)
        for connection in self.connections:
            connection.cancel()
        await asyncio.gather(*self.connections, return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task
        self.connections.add(task)
        try:
            with suppress(ConnectionError, asyncio.CancelledError):
                if _is_owner(writer.get_extra_info("socket")):
                    await self._answer(reader, writer, task)
        finally:
            writer.close()
            self.connections.discard(task)
            self.last_used = time.monotonic()

    async def _answer(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, task: asyncio.Task[Any]
    ) -> None:
        hang_up = None
        try:
            command = await _read_command(reader, self._token)
            if type(command) in _ABANDONED_WITH_CLIENT:
                hang_up = asyncio.create_task(_cancel_at_end_of_input(reader, task))
            async for reply in self._replies(command):
                writer.write(reply_line(reply.model_dump_json()))
                await writer.drain()  # a slow client holds up only its own answer
            writer.write(b"{}\n")
        except ConnectionError:
            raise
        except Exception as error:
            writer.write(error_line(self._for_user(error)))
        finally:
            if hang_up:
                hang_up.cancel()
        await writer.drain()

    async def _replies(self, command: commands.Command[Any]) -> AsyncIterator[Record]:
        if type(command) in STREAMS:
            async for reply in STREAMS[type(command)](self._engine, command):
                yield reply
        else:
            yield await HANDLERS[type(command)](self._engine, command)

    def _for_user(self, error: Exception) -> AutosciError:
        if isinstance(error, AutosciError):
            return error
        log.error("a command failed", exc_info=error)
        if isinstance(error, StoreError | OSError):
            return AutosciError(str(error))
        return AutosciError(
            f"A bug in autosci-tui ({type(error).__name__}). {self._engine.home.engine_log} has the details."
        )


async def _read_command(reader: asyncio.StreamReader, token: str) -> commands.Command[Any]:
    try:
        request = json.loads(await reader.readline())
        command = _COMMANDS[request["command"]].model_validate(request["arguments"])
        if not secrets.compare_digest(request.get("token", ""), token):
            raise AutosciError("The engine refuses a request that lacks the token in its state folder.")
        return command
    except (UsageError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise UsageError(
            "The engine does not understand this request. If autosci-tui was upgraded while it ran, "
            "run `autosci-tui engine stop` and try again."
        ) from error


async def _cancel_at_end_of_input(reader: asyncio.StreamReader, task: asyncio.Task[Any]) -> None:
    with suppress(ConnectionError):
        await reader.read(1)
    task.cancel()


def _is_owner(connection: socket.socket) -> bool:
    """The socket's mode and folder keep others out already; this also refuses root and a changed mode."""
    if sys.platform != "linux":
        return True
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return bool(struct.unpack("iII", credentials)[1] == os.getuid())
