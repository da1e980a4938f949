"""Ending asyncio's tasks, and keeping them from being ended halfway."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


async def uncancelled(step: Awaitable[T]) -> T:
    """A cancellation waits for the step. Its thread would otherwise go on, in a folder that is removed or reused."""
    task = asyncio.ensure_future(step)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


async def cancel_all(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Returns once they have ended. Their errors are dropped."""
    cancelled = list(tasks)
    for task in cancelled:
        task.cancel()
    await asyncio.gather(*cancelled, return_exceptions=True)


async def together(tasks: Iterable[Awaitable[T]]) -> list[T]:
    """An error is raised only once all have ended, since the others' requests are being paid for."""
    ends = await asyncio.gather(*tasks, return_exceptions=True)
    if errors := [end for end in ends if isinstance(end, BaseException)]:
        raise errors[0]
    return [end for end in ends if not isinstance(end, BaseException)]
