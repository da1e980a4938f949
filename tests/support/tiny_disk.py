"""A real file system of a few megabytes, which only one test's processes can see."""

import asyncio
import inspect
import os
import runpy
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

_MOUNT = 'mount -t tmpfs -o size=48m tmpfs "$0" && exec "$@"'


def on_a_tiny_disk(scenario):
    """The scenario gets the disk's folder. It runs in a process of its own, so it can use no fixture."""

    def test(tmp_path):
        mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT, tmp_path]
        try:
            subprocess.run([*mounted, "true"], capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("this machine allows no mount in a private namespace")
        command = [sys.executable, "-m", __name__, inspect.getfile(scenario), scenario.__name__, tmp_path]
        done = subprocess.run([*mounted, *command], cwd=Path(__file__).parents[1], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    test.scenario = scenario
    return test


def fill(disk, leaving=0):
    file = os.open(disk / "filler", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    with suppress(OSError):
        while True:
            os.write(file, bytes(1 << 20))
    os.ftruncate(file, os.fstat(file).st_size - leaving)
    os.close(file)


def make_room(disk):
    (disk / "filler").unlink(missing_ok=True)


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():
            await asyncio.sleep(0.01)


if __name__ == "__main__":
    file, name, folder = sys.argv[1:]
    result = runpy.run_path(file)[name].scenario(Path(folder))
    if inspect.iscoroutine(result):
        asyncio.run(asyncio.wait_for(result, 200))
