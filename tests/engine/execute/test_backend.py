"""What every back end must do. A new one joins by adding itself to `new_backend`."""

import os

import pytest

from autosci.engine.execute.backend import LocalBackend
from autosci.engine.sandbox.allowance import Allowance
from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.mechanisms import choose_mechanism
from autosci.store.records import Sandbox
from support.backends import UNTIL_RELEASED, ending, exit_of, slurm_backend, start, until_logged


@pytest.fixture(params=["local", "slurm"])
def new_backend(request, tmp_path):
    """Each call gives the back end of another engine."""
    if request.param == "local":
        return lambda: LocalBackend(tmp_path)
    request.getfixturevalue("slurm")
    return lambda: slurm_backend(tmp_path)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "execution").mkdir()
    return tmp_path / "execution"


@pytest.mark.parametrize("name", ["it's 100%j $(of) a; b", "back\\slash%j"])
async def test_a_job_runs_in_its_folder_with_only_its_environment(new_backend, tmp_path, name):
    backend, folder = new_backend(), tmp_path / name
    given = {"GIVEN": "a, $value\n%j", "LARGE": os.urandom(60_000).hex(), "LARGER": os.urandom(61_000).hex()}
    handle = await start(backend, folder, 'echo "$GIVEN$AUTOSCI_HOME" ${#LARGER}; pwd >&2; cat; exit 3', given)
    assert await ending(backend, handle) == await ending(backend, handle) == (3, None)
    assert (folder / "log").read_text() == f"a, $value\n%j 122000\n{folder}\n"


async def test_neither_a_key_nor_the_environment_is_written_down(new_backend, folder):
    backend, given = new_backend(), {"HF_TOKEN": "the-passed-key", "PLAIN": "a-plain-value"}
    handle = await start(backend, folder, "echo $HF_TOKEN", given, secrets={"the-passed-key": "HF_TOKEN"})
    assert await ending(backend, handle) == (0, None)
    assert (folder / "log").read_text() == "<HF_TOKEN>\n"
    written = "".join(file.read_text() for file in folder.rglob("*") if file.is_file())
    assert not any(value in written for value in [*given.values(), os.environ["AUTOSCI_HOME"]])


async def test_a_later_engine_finds_a_running_job_by_its_stored_handle(new_backend, folder):
    handle, later = await start(new_backend(), folder, UNTIL_RELEASED), new_backend()
    stored = type(handle).model_validate_json(handle.model_dump_json())
    await later.reattach(stored)
    await until_logged(folder, "started")
    assert await later.poll(stored, 0.1) is None
    assert later.held_up_by(stored) is None
    (folder / "release").touch()
    assert await ending(later, stored) == (0, None)
    assert (folder / "log").read_text() == "started\nreleased\n"


async def test_a_deadline_holds_while_nobody_polls(new_backend, folder):
    handle = await start(new_backend(), folder, "trap 'echo ended; exit' TERM; sleep 600 & wait", timeout=1)
    await until_logged(folder, "ended")
    later = new_backend()
    await later.reattach(handle)
    assert (await ending(later, handle))[1] == "timeout"


async def test_an_allowance_that_shrinks_interrupts_a_running_job(new_backend, folder):
    backend = new_backend()
    handle = await start(backend, folder, UNTIL_RELEASED)
    await until_logged(folder, "started")
    Allowance(seconds=0.01).grant(folder)
    assert (await ending(backend, handle))[1] == "interrupted"


async def test_a_command_that_is_killed_has_crashed(new_backend, folder):
    backend = new_backend()
    assert await ending(backend, await start(backend, folder, "kill -KILL $$")) == (-9, None)


async def test_a_confined_job_writes_only_to_its_workspace(new_backend, tmp_path):
    mechanism, _ = choose_mechanism(Sandbox(), os.environ)
    if mechanism == "none":
        pytest.skip("this machine has no sandbox")
    project, state = tmp_path / "project", tmp_path / "state"
    workspace = state / "workspace"
    for made in (project, workspace):
        made.mkdir(parents=True)
    confinement = Confinement(mechanism, Sandbox(), project, [], state, [], state / "scratch")
    backend, command = new_backend(), f"touch inside; touch {project}/outside"
    handle = await start(backend, state / "execution", command, cwd=workspace, confinement=confinement)
    assert await ending(backend, handle) == (1, None)
    assert (workspace / "inside").exists()
    assert not (project / "outside").exists()


async def test_any_engine_can_cancel_and_a_late_cancel_changes_nothing(new_backend, folder):
    backend = new_backend()
    handle = await start(backend, folder, UNTIL_RELEASED)
    await until_logged(folder, "started")
    await new_backend().cancel(handle)
    first = await exit_of(backend, handle)
    await backend.cancel(handle)
    assert first.stopped == "cancelled"
    assert await exit_of(backend, handle) == first


async def test_a_job_that_is_cancelled_before_its_start_never_runs(new_backend, folder):
    backend = new_backend()
    await backend.cancel(backend.handle_for(folder))
    assert await ending(backend, await start(backend, folder, "touch ran")) == (None, "cancelled")
    assert not (folder / "ran").exists()


async def test_a_job_that_was_never_started_was_interrupted(new_backend, folder):
    backend = new_backend()
    handle = backend.handle_for(folder / "absent")
    await backend.cancel(handle)
    await backend.reattach(handle)
    assert await ending(backend, handle) == (None, "interrupted")
