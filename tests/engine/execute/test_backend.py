"""What every back end must do. A new one joins by adding itself to `new_backend`."""

import asyncio
import os

import pytest

from autosci.engine.execute.backend import LocalBackend
from autosci.engine.sandbox.process import Job

UNTIL_RELEASED = "echo started; while [ ! -e release ]; do sleep 0.02; done; echo released"


@pytest.fixture(params=[LocalBackend])
def new_backend(request, tmp_path):
    """Each call gives the back end of another engine."""
    return lambda: request.param(tmp_path)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "execution").mkdir()
    return tmp_path / "execution"


async def start(backend, folder, command, **limits):
    handle = backend.handle_for(folder)
    await backend.start(handle, Job(command, folder, {"PATH": os.defpath, "GIVEN": "a value"}, **limits))
    return handle


async def ending(backend, handle):
    while (ended := await backend.poll(handle)) is None:
        await asyncio.sleep(0.02)
    return ended.status, ended.stopped


async def until_logged(folder, text):
    while not ((folder / "log").exists() and text in (folder / "log").read_text()):
        await asyncio.sleep(0.02)


async def test_a_job_runs_in_its_folder_with_only_its_environment(new_backend, folder):
    backend = new_backend()
    handle = await start(backend, folder, 'echo "$GIVEN$AUTOSCI_HOME"; pwd >&2; cat; exit 3')
    assert await ending(backend, handle) == await ending(backend, handle) == (3, None)
    assert (folder / "log").read_text() == f"a value\n{folder}\n"


async def test_a_later_engine_finds_a_running_job_by_its_stored_handle(new_backend, folder):
    handle, later = await start(new_backend(), folder, UNTIL_RELEASED), new_backend()
    stored = type(handle).model_validate_json(handle.model_dump_json())
    await later.reattach(stored)
    await until_logged(folder, "started")
    assert await later.poll(stored) is None
    (folder / "release").touch()
    assert await ending(later, stored) == (0, None)
    assert (folder / "log").read_text() == "started\nreleased\n"


async def test_a_deadline_holds_while_nobody_polls(new_backend, folder):
    handle = await start(new_backend(), folder, "trap 'echo ended; exit' TERM; sleep 600 & wait", timeout=1)
    await until_logged(folder, "ended")
    later = new_backend()
    await later.reattach(handle)
    assert (await ending(later, handle))[1] == "timeout"


async def test_any_engine_can_cancel_and_a_late_cancel_changes_nothing(new_backend, folder):
    backend = new_backend()
    handle = await start(backend, folder, UNTIL_RELEASED)
    await until_logged(folder, "started")
    await new_backend().cancel(handle)
    first = await ending(backend, handle)
    await backend.cancel(handle)
    assert first[1] == "cancelled"
    assert await ending(backend, handle) == first


async def test_a_job_that_is_cancelled_before_its_start_never_runs(new_backend, folder):
    backend = new_backend()
    await backend.cancel(backend.handle_for(folder))
    assert await ending(backend, await start(backend, folder, "touch ran")) == (None, "cancelled")
    assert not (folder / "ran").exists()


async def test_a_job_that_was_never_started_is_lost(new_backend, folder):
    backend = new_backend()
    handle = backend.handle_for(folder / "absent")
    await backend.cancel(handle)
    await backend.reattach(handle)
    assert await ending(backend, handle) == (None, "lost")
