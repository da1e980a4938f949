"""Follows a stream of the engine's in a thread, and finds the engine again whenever it has gone."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic

from autosci.engine.api import AutosciError, Client, EngineGone, Replies
from autosci.engine.api.commands import Command, R

# A lone reply is delivered at once. A flood comes in batches, since a key may have to wait for each one's paint.
_BATCH = 0.25
_RETRY, _RETRY_AFTER_ERROR = 0.5, 3.0


class Feed(Generic[R]):
    """`deliver` and `on_link` are called on the event loop. `command` is given the last reply, if any."""

    def __init__(
        self,
        client: Client,
        command: Callable[[R | None], Command[R]],
        deliver: Callable[[list[R]], object],
        on_link: Callable[[bool], object] = lambda _: None,
        revive_engine: bool = False,
    ) -> None:
        self._client, self._command, self._deliver, self._on_link = client, command, deliver, on_link
        self._revive_engine = revive_engine
        self._loop = asyncio.get_running_loop()
        self._pending: deque[R] = deque()
        self._flush_due = False
        self._last_flush = 0.0
        self._closed = threading.Event()
        self._replies: Replies[R] | None = None
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        if self._replies:
            self._replies.close()

    def _follow(self) -> None:
        last = None
        while not self._closed.is_set():
            patience = _RETRY
            try:
                # An engine that was stopped on purpose has removed its socket, and is left in peace.
                crashed = self._revive_engine and self._client.home.socket.exists()
                self._replies = self._client.stream(self._command(last), start_engine=crashed)
                if self._closed.is_set():
                    self._replies.close()
                self._on_loop(lambda: self._on_link(True))
                for last in self._replies:
                    self._pending.append(last)
                    if not self._flush_due:
                        self._flush_due = True
                        self._on_loop(lambda: self._loop.call_at(self._last_flush + _BATCH, self._flush))
            except (AutosciError, ValueError) as error:
                patience = _RETRY if isinstance(error, EngineGone) else _RETRY_AFTER_ERROR
            self._on_loop(lambda: self._on_link(False))
            self._closed.wait(patience)

    def _on_loop(self, callback: Callable[[], object]) -> None:
        if not self._closed.is_set():
            with suppress(RuntimeError):  # the app has just exited
                self._loop.call_soon_threadsafe(callback)

    def _flush(self) -> None:
        self._flush_due, self._last_flush = False, self._loop.time()
        if self._pending and not self._closed.is_set():
            self._deliver([self._pending.popleft() for _ in range(len(self._pending))])
