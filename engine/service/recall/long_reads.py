"""Reads that would hold up the store's thread."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from autosci.engine.tasks import uncancelled
from autosci.store.database import Store
from autosci.store.threaded import ThreadedStore

T = TypeVar("T")


async def read_much(store: ThreadedStore, read: Callable[[Store], T]) -> T:
    """On a reader, whose cached blocks the store then drops. Unlike `read_aside`, it finishes if it is cancelled."""

    def read_and_close(reader: Store) -> T:
        with closing(reader):
            return read(reader)

    async def both() -> T:
        return await asyncio.to_thread(read_and_close, await store(Store.reader))

    return await uncancelled(both())
