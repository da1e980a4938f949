"""Starts engines as a client does, knows their processes before they answer, and kills them."""

import subprocess
import sys
import time
from contextlib import suppress

import family
import psutil

from autosci.engine.api.process.home import Home

_MODULE = "autosci.engine.service"
_PATIENCE = 120.0


class Victim:
    """One life of the engine. This process must have adopted orphans."""

    def __init__(self, home: Home) -> None:
        self._home, self._earlier = home, set(family.living())
        self._launcher = subprocess.Popen(
            [sys.executable, "-P", "-m", _MODULE, str(home.root)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._engine: psutil.Process | None = None

    def until_store_is_open(self) -> None:
        """Recovery follows."""
        engine, deadline = self._detached(), time.monotonic() + _PATIENCE
        while not any(file.path == str(self._home.store) for file in engine.open_files()):
            if time.monotonic() > deadline:
                raise RuntimeError("The engine did not open its store.")
            time.sleep(0.003)

    def until_listening(self) -> None:
        self._detached()
        if problem := self._launcher.communicate(timeout=_PATIENCE)[0]:
            raise RuntimeError(f"The engine could not start: {problem.decode(errors='replace')}")

    def kill(self) -> None:
        """The engine alone. What it has started must look after itself."""
        engine = self._detached()
        engine.kill()
        engine.wait(_PATIENCE)
        assert self._launcher.stdout
        self._launcher.stdout.close()

    def _detached(self) -> psutil.Process:
        """The launcher forks the engine and ends, which makes the engine a new child of ours."""
        if self._engine is None:
            self._launcher.wait(_PATIENCE)
            for child in set(psutil.Process().children()) - self._earlier:
                with suppress(psutil.Error):
                    if child.cmdline()[-2:] == [_MODULE, str(self._home.root)]:
                        self._engine = child
        if self._engine is None:
            raise RuntimeError(f"The engine ended at once: {self._launcher.communicate()[0].decode(errors='replace')}")
        return self._engine
