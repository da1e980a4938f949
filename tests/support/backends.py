"""Drives a back end without an engine."""

import asyncio
import os

from autosci.engine.execute.slurm.backend import Clusters, SlurmBackend
from autosci.engine.sandbox.process import Job
from autosci.store.records.slurm import Slurm

UNTIL_RELEASED = "echo started; while [ ! -e release ]; do sleep 0.05; done; echo released"


def slurm_backend(root, environment=None, clusters=None, **settings):
    environment = dict(os.environ) if environment is None else environment
    return SlurmBackend(root, Slurm(**{"poll": 0.2, **settings}), environment, clusters or Clusters())


async def start(backend, folder, command, environment=None, cwd=None, **fields):
    folder.mkdir(parents=True, exist_ok=True)
    handle = backend.handle_for(folder)
    await backend.start(handle, Job(command, cwd or folder, {"PATH": os.defpath, **(environment or {})}, **fields))
    return handle


async def exit_of(backend, handle):
    while (ended := await backend.poll(handle, 1.0)) is None:
        pass
    return ended


async def ending(backend, handle):
    ended = await exit_of(backend, handle)
    return ended.status, ended.stopped


async def until(condition):
    while not (value := condition()):
        await asyncio.sleep(0.05)
    return value


async def until_logged(folder, text):
    await until(lambda: (folder / "log").exists() and text in (folder / "log").read_text())


async def until_held_up(backend, handle, words):
    while words not in (reason := backend.held_up_by(handle) or ""):
        assert await backend.poll(handle, 0.05) is None
    return reason
