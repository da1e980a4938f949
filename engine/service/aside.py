"""Heavy work, kept away from the event loop and from the thread that commits."""

import asyncio
import json
import tempfile
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from autosci.engine.children import end_child, single_threaded, start_child
from autosci.engine.errors import UsageError
from autosci.engine.files import remove_folder
from autosci.engine.service.engine import STAGING_PREFIX, Engine
from autosci.store.database import Store

T = TypeVar("T")

_LONGEST_LINE = 16_000_000
_HEARTBEAT = 0.4

# Not asyncio's own pool, which reads the logs of running experiments.
_READERS = ThreadPoolExecutor(max_workers=4, thread_name_prefix="reader")


class ChildDied(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(f"it ended with status {status}")
        self.status = status


async def read_aside(engine: Engine, read: Callable[[Store, threading.Event], T]) -> T:
    """`read` sees the store as it is now, while commits go on. Its event is set if the caller gives up."""
    reader, abandoned = await engine.store(Store.reader), threading.Event()

    def read_and_close() -> T:
        try:
            return read(reader, abandoned)
        finally:
            reader.close()

    work = asyncio.wrap_future(_READERS.submit(read_and_close))
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        abandoned.set()
        reader.interrupt()
        with suppress(Exception):
            await work
        raise


@asynccontextmanager
async def staging_folder(engine: Engine) -> AsyncIterator[Path]:
    """The next engine removes one that is left behind."""
    folder = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=engine.home.runs))
    try:
        yield folder
    finally:
        await asyncio.to_thread(remove_folder, folder)


async def with_progress(first: T, work: Callable[[Callable[[T], None]], Coroutine[Any, Any, T]]) -> AsyncGenerator[T]:
    """The latest that `work` has told, again and again, and then its result. It is cancelled if the client leaves."""
    latest = [first]
    task = asyncio.create_task(work(lambda news: latest.__setitem__(0, news)))
    try:
        while not (await asyncio.wait([task], timeout=_HEARTBEAT))[0]:
            yield latest[0]
        yield task.result()
    finally:
        task.cancel()
        await asyncio.wait([task])


async def child_lines(module: str, request: Mapping[str, object], folder: Path) -> AsyncGenerator[bytes]:
    """What one of our modules prints as a process in `folder`, up to `{}`. An `{"error"}` is raised."""
    child = await start_child(module, cwd=folder, env=single_threaded(), limit=_LONGEST_LINE)
    assert child.stdin and child.stdout
    try:
        child.stdin.write(json.dumps(request).encode())
        child.stdin.close()
        while (line := await child.stdout.readline()) != b"{}\n":
            if not line.endswith(b"\n"):
                raise ChildDied(await child.wait())
            if line.startswith(b'{"error"'):
                raise UsageError(json.loads(line)["error"])
            yield line
    finally:
        await end_child(child)
