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
from collections.abc import AsyncGenerator
from contextlib import aclosing, nullcontext, suppress
from functools import partial
from typing import Any, cast

from autosci.engine.api import commands
from autosci.engine.api.process.connection import error_line, reply_line
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.service.engine import Engine
from autosci.engine.service.handlers import HANDLERS, STREAMS
from autosci.engine.service.process.clients import Clients, Connection
from autosci.engine.tasks import cancel_all
from autosci.store.errors import StoreError
from autosci.store.records import Record

_LAST_ANSWERS = 1.0
_RETRY = 0.25
_COMMANDS = {kind.__name__: kind for kind in HANDLERS.keys() | STREAMS.keys()}
# Any other command runs to its end, even if its client has gone.
_ABANDONED_WITH_CLIENT = {*STREAMS, commands.StartRun, commands.StartFrom}
_BULKY = {
    commands.GetSnapshot,
    commands.ShowRun,
    commands.ShowNode,
    commands.GetEvents,
    commands.GetFiles,
    commands.Search,
    commands.Report,
    commands.ExportCsv,
}

log = logging.getLogger(__name__)


class Server:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._clients = engine, Clients()
        self.connections = self._clients.connections
        self.last_used = time.monotonic()
        self._token = secrets.token_hex(32)

    async def listen(self) -> None:
        home, listener = self._engine.home, socket.socket(socket.AF_UNIX)
        home.socket.unlink(missing_ok=True)
        # In place, which needs no new block on a full disk.
        with os.fdopen(os.open(home.token, os.O_WRONLY | os.O_CREAT, 0o600), "w") as token:
            token.write(self._token)
            token.truncate()
        try:
            with home.socket_address() as address:
                listener.bind(address)
        except OSError as error:
            raise OSError(
                f"Cannot make a socket in {home.socket.parent}: {error.strerror}. "
                "Set AUTOSCI_HOME to a folder on a local disk."
            ) from error
        home.socket.chmod(0o600)
        listener.listen(1024)
        listener.setblocking(False)
        self._listener, self._accepting = listener, asyncio.create_task(self._accept(listener))

    async def stop_listening(self) -> None:
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        # A socket that is left behind tells clients that the engine crashed, and may be started again.
        self._engine.home.socket.unlink(missing_ok=True)
        self._listener.close()

    async def finish(self) -> None:
        """Gives followers a moment to hear that their runs were interrupted."""
        if tasks := [connection.task for connection in self.connections]:
            await asyncio.wait(tasks, timeout=_LAST_ANSWERS)
        await cancel_all(tasks)

    async def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                peer, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError as error:
                log.warning("cannot accept a client: %s", error)
                await asyncio.sleep(_RETRY)
                continue
            connection = Connection(peer)
            connection.task = asyncio.create_task(self._serve(connection))
            connection.task.add_done_callback(partial(self._close, connection))
            self.connections.add(connection)
            await asyncio.sleep(0)
            await self._clients.room_for_another()

    def _close(self, connection: Connection, _: object) -> None:
        connection.socket.close()
        self.connections.discard(connection)
        self.last_used = time.monotonic()

    async def _serve(self, connection: Connection) -> None:
        # A cancelled task would keep its traceback, and with that the unsent answer, until the next collection.
        with suppress(ConnectionError, asyncio.CancelledError):
            if _is_owner(connection.socket):
                await self._clients.send(connection, await self._answer(connection))

    async def _answer(self, connection: Connection) -> bytes:
        """Sends the replies, and returns the line that ends them."""
        helpers = []
        try:
            command = await self._read_command(connection)
            connection.is_follower = isinstance(command, commands.Follow | commands.FollowRuns)
            connection.is_querying = isinstance(command, commands.Query)
            if type(command) in _ABANDONED_WITH_CLIENT:
                helpers.append(asyncio.create_task(_cancel_at_end_of_input(connection)))
            if connection.is_querying:
                helpers.append(asyncio.create_task(self._clear_way_for_query()))
            await self._reply(connection, command)
        except ConnectionError:
            raise
        except Exception as error:
            return error_line(self._for_user(error))
        finally:
            await cancel_all(helpers)
        return b"{}\n"

    async def _reply(self, connection: Connection, command: commands.Command[Any]) -> None:
        """A slow client holds up only its own answer, of which only the text stays in memory."""
        if type(command) in STREAMS:
            replies = cast(AsyncGenerator[Record], STREAMS[type(command)](self._engine, command))
            async with aclosing(replies):
                async for reply in replies:
                    await self._clients.send(connection, reply_line(reply.model_dump_json()))
            return
        async with self._clients.bulky_turn() if type(command) in _BULKY else nullcontext():
            line = reply_line((await HANDLERS[type(command)](self._engine, command)).model_dump_json())
        await self._clients.send(connection, line)

    async def _clear_way_for_query(self) -> None:
        while True:
            self._clients.drop_stalled_queries()
            await asyncio.sleep(_RETRY)

    async def _read_command(self, connection: Connection) -> commands.Command[Any]:
        try:
            request = json.loads(await self._clients.read_line(connection))
            command = _COMMANDS[request["command"]].model_validate(request["arguments"])
            if not secrets.compare_digest(request.get("token", ""), self._token):
                raise AutosciError("The engine refuses a request that lacks the token in its state folder.")
            return command
        except (UsageError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise UsageError(
                "The engine does not understand this request. If autosci-tui was upgraded while it ran, "
                "run `autosci-tui engine restart` and try again."
            ) from error

    def _for_user(self, error: Exception) -> AutosciError:
        if isinstance(error, AutosciError):
            return error
        log.error("a command failed", exc_info=error)
        if isinstance(error, StoreError | OSError):
            return AutosciError(str(error))
        return AutosciError(
            f"A bug in autosci-tui ({type(error).__name__}). {self._engine.home.engine_log} has the details."
        )


async def _cancel_at_end_of_input(connection: Connection) -> None:
    with suppress(ConnectionError):
        await asyncio.get_running_loop().sock_recv(connection.socket, 1)
    connection.task.cancel()


def _is_owner(connection: socket.socket) -> bool:
    """The socket's mode and folder keep others out already; this also refuses root and a changed mode."""
    if sys.platform != "linux":
        return True
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return bool(struct.unpack("iII", credentials)[1] == os.getuid())
