"""Notices a run that keeps failing in the same way. The count starts afresh with each resume."""

import re
from collections import Counter

from autosci.engine.cycle.tree import Slot, slot_of
from autosci.store.records import Execution

MOST_IN_A_ROW = 10

_REAL_WORK = 60.0
_PARTICULARS = re.compile(r"0x[0-9a-f]+|[-+]?\d[\d.,]*(?:e[-+]?\d+)?")


class Streaks:
    def __init__(self) -> None:
        self._kind, self._count = "", 0
        self._interruptions: Counter[Slot] = Counter()
        self.reason: str | None = None
        """Why the run should stop."""

    def observe(self, ended: Execution) -> None:
        slot = slot_of(ended)
        if ended.outcome == "interrupted":
            # By slot, because one lost machine interrupts many at once. Pre-emption after real work is no streak.
            is_pre_empted = ended.handle.backend != "local" and ended.total_seconds > _REAL_WORK
            self._interruptions[slot] = 0 if is_pre_empted else self._interruptions[slot] + 1
            if self._interruptions[slot] >= MOST_IN_A_ROW:
                self.reason = f"node {ended.node} was interrupted {MOST_IN_A_ROW} times in a row: {ended.cause}"
        elif ended.conclusive:
            self._interruptions.pop(slot, None)
            kind = _PARTICULARS.sub("#", ended.cause or "")
            self._count = 0 if ended.outcome == "ok" else self._count + 1 if kind == self._kind else 1
            self._kind = kind
            if self._count >= MOST_IN_A_ROW:
                self.reason = f"{MOST_IN_A_ROW} experiments in a row failed in the same way: {ended.cause}"
