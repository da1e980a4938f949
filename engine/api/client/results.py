"""The client's methods that check a result or take it away."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from autosci.engine.api import commands
from autosci.engine.api.asking import Asking, absolute
from autosci.engine.api.client import wandb
from autosci.engine.api.client.channel import Channel, FilePath
from autosci.engine.api.commands.papers import WritePaper, WrittenPaper
from autosci.engine.api.process.connection import EngineGone
from autosci.engine.api.replies import (
    Applied,
    CheckedOut,
    Document,
    Exported,
    QueryResult,
    Receipt,
    RerunReport,
    View,
    WandbRuns,
)
from autosci.engine.errors import AutosciError

_BETWEEN_LOOKS = 0.25


class Results(Channel):
    def apply(
        self,
        run: str,
        node: int | None = None,
        *,
        branch: str | None = None,
        patch: bool = False,
        merge: bool = False,
        force: bool = False,
    ) -> Applied:
        """Puts a node's change, by default the best's, into the checkout, onto a new branch, or into a patch.

        `merge` combines it with newer edits that it does not overlap. `force` allows a node that is not trusted.
        """
        command = commands.Apply(
            run=run,
            node=node,
            branch=branch,
            patch=patch,
            merge=merge,
            force=force,
            environment=dict(os.environ),
        )
        return self.send(command)

    def checkout(
        self, run: str, node: int, folder: FilePath, *, overwrite: bool = False, hidden: bool = False
    ) -> CheckedOut:
        """Writes the project, as a node had it, into a folder. `hidden` adds what only the evaluator may read."""
        path = absolute(folder) if os.fspath(folder) else ""
        return self.send(commands.Checkout(run=run, node=node, path=path, force=overwrite, hidden=hidden))

    def rerun(
        self, run: str, node: int, *, seed: int | None = None, artifacts: Iterable[str] = (), wait: bool = True
    ) -> RerunReport:
        """Runs a node again, outside of the search, or joins its rerun that is under way."""
        globs = [artifacts] if isinstance(artifacts, str) else list(artifacts)
        report = self.send(
            commands.RerunNode(run=run, node=node, seed=seed, artifacts=globs, environment=dict(os.environ))
        )
        while wait and report.is_under_way:
            time.sleep(_BETWEEN_LOOKS)
            with suppress(EngineGone):
                report = self.last_rerun(report.run, node)
        return report

    def last_rerun(self, run: str, node: int) -> RerunReport:
        """The node's latest rerun, as it now stands."""
        return self.send(commands.ShowRerun(run=run, node=node))

    def cancel_rerun(self, run: str, node: int) -> RerunReport:
        """Ends the node's rerun."""
        return self.send(commands.CancelRerun(run=run, node=node))

    def report(self, run: str, html: bool = False, *, out: FilePath | None = None, overwrite: bool = False) -> Document:
        """The morning report, in Markdown or as one HTML page. With `out`, it is also written there."""
        path = None if out is None else absolute(out)
        return self.send(commands.Report(run=run, html=html, path=path, overwrite=overwrite))

    def paper(
        self,
        run: str,
        out: FilePath,
        *,
        overwrite: bool = False,
        progress: Callable[[str], object] = lambda _: None,
        cancelled: threading.Event | None = None,
        **settings: Any,
    ) -> WrittenPaper:
        """Writes paper.md, paper.tex and paper.pdf into the folder `out`. `settings` choose the models."""
        asking = Asking(settings=settings, environment=dict(os.environ))
        step = ""
        with self.stream(WritePaper(run=run, folder=absolute(out), overwrite=overwrite, asking=asking)) as replies:
            for written in replies:
                if cancelled and cancelled.is_set() and not written.files:
                    raise AutosciError("The paper was cancelled.")
                if written.step not in (step, ""):
                    progress(step := written.step)
        return written

    def export_csv(self, run: str, out: FilePath | None = None, *, overwrite: bool = False) -> Document:
        """One row for each node, safe to open in a spreadsheet."""
        path = None if out is None else absolute(out)
        return self.send(commands.ExportCsv(run=run, path=path, overwrite=overwrite))

    def export_run(self, run: str, out: FilePath = ".", *, overwrite: bool = False) -> Exported:
        """The whole run as one file. In a folder, that is NAME.autosci."""
        return self.send(commands.ExportRun(run=run, path=absolute(out), overwrite=overwrite))

    def import_run(self, file: FilePath, *, name: str | None = None) -> Receipt:
        """Adds an exported run under a new id, to browse. The receipt has the run."""
        return self.send(commands.ImportRun(path=absolute(file), name=name))

    def sql(self, query: str, *, timeout: float | None = None, max_rows: int | None = None) -> QueryResult:
        """One read-only query over `views()`. To pass a limit is an error: a result is never cut short."""
        pages = list(self.stream(commands.Query(sql=query, timeout=timeout, max_rows=max_rows)))
        return pages[0].but(rows=[row for page in pages for row in page.rows])

    def views(self) -> list[View]:
        """The views that `sql` can read."""
        return self.send(commands.ListViews()).views

    def wandb(self, run: str, node: int | None = None, *, sync: bool = False) -> WandbRuns:
        """The offline wandb runs that were kept. `sync` sends them with your own `wandb sync`, from this process."""
        found = self.send(commands.ListWandbRuns(run=run, node=node))
        return wandb.sync(found) if sync else found
