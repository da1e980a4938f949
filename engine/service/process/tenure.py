"""The engine's hold on its state folder, against engines on other hosts."""

import errno
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from autosci.engine.api.process.build import installed_build
from autosci.engine.api.process.home import Home
from autosci.engine.api.process.owner import HEARTBEAT, InUseElsewhere, claim_folder, release_claim, renew_claim

_OVERDUE = 2 * HEARTBEAT


class Tenure:
    def __init__(self, home: Home) -> None:
        """Raises InUseElsewhere."""
        self._home, self._build = home, installed_build()
        self._turn, self._is_over = threading.Lock(), False
        self._claim = self._new_claim()
        self._renewed = time.time()
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()

    def confirm(self) -> None:
        """Before touching the store. While this process was stalled, another host may have taken it for dead."""
        # The wall clock, because it goes on while the machine is suspended.
        if abs(time.time() - self._renewed) > _OVERDUE:
            self._renew()

    def release(self) -> None:
        with self._turn:
            self._is_over = True
            if self._claim:
                release_claim(self._claim)

    def _new_claim(self) -> Path | None:
        """On a full disk the engine still has to start, for `gc`. Each heartbeat then tries again."""
        try:
            return claim_folder(self._home.root, self._home.claims, self._build)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
        return None

    def _beat(self) -> None:
        while not self._is_over:
            time.sleep(HEARTBEAT)
            with suppress(OSError):  # the file server is away, and `confirm` holds back the store meanwhile
                self._renew()

    def _renew(self) -> None:
        with self._turn:
            began = time.time()
            if self._is_over:
                return
            if self._claim is None:
                try:
                    self._claim = self._new_claim()
                except InUseElsewhere:
                    self._abandon()
            elif not renew_claim(self._claim):
                self._abandon()
            self._renewed = began

    def _abandon(self) -> NoReturn:
        """As if killed: a clean stop would write to a store, and remove a socket, that are now another engine's."""
        with suppress(OSError):
            print(f"engine {os.getpid()} no longer owns {self._home.root}, and has ended", file=sys.stderr, flush=True)
        os._exit(1)
