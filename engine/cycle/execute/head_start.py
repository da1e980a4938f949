"""Lets candidates begin beside a baseline that has proved long-running and healthy. They are judged once it ends."""

import asyncio
import os
import time
from pathlib import Path

from autosci.engine.cycle.context import Context
from autosci.engine.cycle.state.ledger import unawaited
from autosci.engine.project.workspaces.downloads import is_downloading, keep_downloads
from autosci.engine.text import duration
from autosci.store.records import BASELINE, Curves

_FEWEST_POINTS = 3
_MOST_FAILURES = 3
_RESULTS_WAITING = 2
"""For each worker. Beyond that the search would go on blind."""


class HeadStart:
    def __init__(self, context: Context) -> None:
        self._context, self._tree = context, context.tree
        self._has_opened = False

    @property
    def is_open(self) -> bool:
        return self._has_opened and BASELINE in self._tree.unsettled

    @property
    def wants_more(self) -> bool:
        """Failures may come from running beside the baseline, so they must not use up the budget."""
        if not self.is_open:
            return False
        statuses = [node.status for node in self._tree.nodes.values()]
        waiting = _RESULTS_WAITING * self._context.settings.workers
        return statuses.count("failed") < _MOST_FAILURES and statuses.count("judging") < waiting

    async def consider(self, seconds: float, curves: Curves, workspace: Path) -> None:
        """With the baseline's age and its curves so far."""
        if self._has_opened or not self._is_affordable() or not self._is_learning(curves):
            return
        if await asyncio.to_thread(self._share_downloads, workspace):
            self._has_opened = True
            news = f"the baseline has run well for {duration(round(seconds))}, so candidates start beside it"
            unawaited(self._context.ledger.commit("head_start", news))

    def _is_affordable(self) -> bool:
        """What an execution takes of a shared budget is not known yet."""
        settings, cards = self._context.settings, self._context.caller.cards_each
        if settings.workers == 1 or settings.budget.disk or settings.budget.experiments == 0:
            return False
        if not (settings.budget.gpu_hours and cards):
            return True
        most = settings.timeout and settings.timeout * cards * settings.workers / 3600
        return most is not None and most <= settings.budget.gpu_hours / 2

    def _is_learning(self, curves: Curves) -> bool:
        target = self._context.settings.metric.name
        return any(
            len(points) >= _FEWEST_POINTS for name, points in curves.items() if name == target or "loss" in name.lower()
        )

    def _share_downloads(self, workspace: Path) -> bool:
        """Candidates have no network to fetch them. False while more is being written. Blocks."""
        settings, base = self._context.settings, self._context.folder.base
        if is_downloading(workspace, since=time.time() - settings.baseline.long_after / 2):
            return False
        for path in keep_downloads(base, workspace, settings):
            if (base / path).is_file():
                os.utime(base / path)  # so that it still counts as written by the baseline
        return True
