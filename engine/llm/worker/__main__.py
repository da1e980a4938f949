"""Serves the requests on standard input concurrently, and exits as soon as that input closes."""

import asyncio
import gc
import os
import threading
from collections.abc import Callable
from typing import BinaryIO

from autosci.engine.llm.wire import (
    GREETING,
    Cancel,
    Completion,
    Describe,
    Facts,
    Failure,
    Request,
    Response,
)
from autosci.engine.llm.worker import lazy_types


def main() -> None:
    requests, responses = _take_standard_streams()
    responses.write(GREETING)
    responses.flush()
    asyncio.run(_serve(requests, responses))


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Moves the protocol to descriptors of its own, out of reach of a library's prints and prompts."""
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, responses


def _read(requests: BinaryIO, deliver: Callable[[Request], object]) -> None:
    try:
        for line in requests:
            deliver(Request.model_validate_json(line))
    finally:
        os._exit(0)  # at once, even in the middle of the import or of a request


async def _serve(requests: BinaryIO, responses: BinaryIO) -> None:
    loop = asyncio.get_running_loop()
    inbox: asyncio.Queue[Request] = asyncio.Queue()
    threading.Thread(
        target=_read,
        args=[requests, lambda request: loop.call_soon_threadsafe(inbox.put_nowait, request)],
        daemon=True,
    ).start()

    # Imported only now that the streams are safe from it, and their closing is noticed.
    gc.disable()  # an import makes objects that live for ever, and collecting among them doubles its time
    lazy_types.install()
    from autosci.engine.llm.worker import catalogue, provider, trimming

    trimming.trim()
    gc.freeze()
    gc.enable()

    running: dict[int, asyncio.Task[Completion | Failure]] = {}

    def respond(number: int, body: Facts | Completion | Failure) -> None:
        responses.write(Response(id=number, body=body).model_dump_json().encode() + b"\n")
        responses.flush()

    def finish(task: asyncio.Task[Completion | Failure]) -> None:
        number = int(task.get_name())
        del running[number]
        respond(number, Failure(stage="cancelled") if task.cancelled() else task.result())

    while True:
        request = await inbox.get()
        if isinstance(request.body, Describe):
            respond(request.id, catalogue.describe(request.body.model))
        elif isinstance(request.body, Cancel):
            if request.id in running:
                running[request.id].cancel()
        else:
            running[request.id] = asyncio.create_task(provider.complete(request.body), name=str(request.id))
            running[request.id].add_done_callback(finish)


if __name__ == "__main__":
    main()
