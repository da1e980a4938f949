"""Runs the user's `notify` command. It is the engine's job, since the user has usually left."""

import logging
import os
import signal
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from autosci.engine.text import one_line
from autosci.store.records import Run, announcements

_PATIENCE = 60.0

log = logging.getLogger(__name__)


class Hook:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def announce(self, before: Run, after: Run) -> None:
        if not after.settings.notify or not self._environment:
            return
        for announcement in announcements(before, after):
            # The text travels in the environment, so that no shell ever reads it.
            variables = {
                "AUTOSCI_EVENT": announcement.kind,
                "AUTOSCI_MESSAGE": one_line(announcement.text, 1000),
                "AUTOSCI_RUN": after.id,
            }
            arguments = (after.settings.notify, after.project, {**self._environment, **variables})
            threading.Thread(target=_run, args=arguments, daemon=True).start()


def _run(command: str, folder: str, environment: Mapping[str, str]) -> None:
    """Its output is dropped: it has the user's keys, and might print them."""
    quiet = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder if Path(folder).is_dir() else None,
            env=environment,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
        )
    except OSError as error:
        log.warning("the notify command could not start: %s", error)
        return
    with suppress(subprocess.TimeoutExpired):
        process.wait(_PATIENCE)
    if process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
    if status := process.wait():
        log.warning("the notify command ended with status %d", status)
