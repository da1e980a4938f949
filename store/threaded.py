"""The store for an event loop: every use runs on one thread, in the order asked."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from autosci.store.database import Store

T = TypeVar("T")


class ThreadedStore:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="store")

    def __call__(self, use: Callable[[Store], T]) -> asyncio.Future[T]:
        """Queues `use` at once. It runs to its end even if the caller is cancelled."""
        return asyncio.shield(asyncio.wrap_future(self._thread.submit(use, self._store)))

    async def close(self) -> None:
        await self(Store.close)
        self._thread.shutdown()
