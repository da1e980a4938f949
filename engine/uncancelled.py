"""Steps that must not be left halfway."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def uncancelled(step: Awaitable[T]) -> T:
    """A cancellation waits for the step. Its thread would otherwise go on, in a folder that is removed or reused."""
    task = asyncio.ensure_future(step)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])
