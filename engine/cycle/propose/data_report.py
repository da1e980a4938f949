"""The report on a project's data that its proposers get. It is made once, when a model or an agent first needs it."""

import asyncio
import logging
import os
import time
from pathlib import Path

from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.datasets.files.kinds import TABULAR, kind_of
from autosci.engine.errors import AutosciError
from autosci.engine.files import remove_folder
from autosci.store.records import Run, Setup

_PATIENCE = 20.0
"""Seconds. Proposals then go without it until it is ready."""
_MOST_FILES, _MOST_TABLES, _LARGEST_FILE = 300_000, 24, 2 << 30
_LONGEST = 4000
_CACHE = "data-reports"

_log = logging.getLogger(__name__)


class DataBriefing:
    def __init__(self, folder: RunFolder, state: Path) -> None:
        self._folder, self._state = folder, state
        self._making: asyncio.Task[str] | None = None
        self._deadline = 0.0

    async def text(self, run: Run, setup: Setup, protected: list[str]) -> str:
        if not run.settings.profile.brief or run.settings.proposer_name == "tuner":
            return ""
        if not self._making:
            self._making = asyncio.create_task(self._make(run, setup, protected))
            self._deadline = time.monotonic() + _PATIENCE
        if not self._making.done():
            await asyncio.wait([self._making], timeout=max(0.0, self._deadline - time.monotonic()))
        return self._making.result() if self._making.done() and not self._making.cancelled() else ""

    def close(self) -> None:
        if self._making:
            self._making.cancel()

    async def _make(self, run: Run, setup: Setup, protected: list[str]) -> str:
        if not await asyncio.to_thread(_may_hold_data, Path(run.project), setup, protected):
            return ""
        from autosci.engine.datasets.child import survey
        from autosci.engine.datasets.for_models.summary import summary_of
        from autosci.engine.datasets.request import Request

        project, base, show_rows = Path(run.project), self._folder.base, run.settings.profile.show_rows
        hidden = [*setup.hidden, *map(os.path.expanduser, run.settings.sandbox.hide)]
        withheld = [self._folder.hidden, *(root / path for root in (project, base) for path in hidden)]
        withheld += [base / path for path in setup.editable]  # they differ from node to node
        scratch = self._folder.root / "data-report"
        try:
            request = Request(
                places={"": str(base), **{path: str(project / path) for path in setup.linked}},
                show_rows=show_rows,
                withheld=await asyncio.to_thread(lambda: [os.path.realpath(path) for path in withheld]),
                most_files=_MOST_FILES,
                most_tables=_MOST_TABLES,
                largest_file=_LARGEST_FILE,
                cache=str(self._state / _CACHE),
                is_background=True,
            )
            await asyncio.to_thread(remove_folder, scratch)
            await asyncio.to_thread(scratch.mkdir, parents=True)
            report = (await survey(request, scratch)).report
            await asyncio.to_thread(remove_folder, scratch)
        except (AutosciError, OSError, ValueError) as error:
            _log.warning("%s goes without a data report: %s", run.id, error)
            return ""
        # One row is a file of settings, and not data.
        tables = [table for table in report.tables if table.rows > 1]
        findings = [one for one in report.findings if any(one.table == table.name for table in tables)]
        report = report.but(tables=tables, findings=findings, other_files={}, skipped=[])
        return await asyncio.to_thread(summary_of, report, show_rows=show_rows, limit=_LONGEST) if tables else ""


def _may_hold_data(project: Path, setup: Setup, protected: list[str]) -> bool:
    if any(kind_of(path) in (*TABULAR, "image") for path in protected):
        return True
    folders = (project / path for path in setup.linked)
    return any(folder.is_dir() and not (folder / "pyvenv.cfg").exists() for folder in folders)
