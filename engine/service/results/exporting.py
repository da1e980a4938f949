"""Commands that take a run's results away."""

import re
import threading
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.api.replies import Document, Exported
from autosci.engine.errors import UsageError
from autosci.engine.results.archive.export import write_archive
from autosci.engine.results.archive.format import SUFFIX
from autosci.engine.results.node_table import node_table
from autosci.engine.results.output import new_file, saved
from autosci.engine.results.report import write_report
from autosci.engine.service.aside import read_aside
from autosci.engine.service.engine import Engine
from autosci.engine.text import storable
from autosci.store.database import Store
from autosci.store.records import Run


async def report(engine: Engine, command: commands.Report) -> Document:
    form = "html" if command.html else "markdown"
    return await _document(engine, command, form, lambda store, run: write_report(store, run, command.html))


async def export_csv(engine: Engine, command: commands.ExportCsv) -> Document:
    return await _document(engine, command, "csv", node_table)


async def _document(
    engine: Engine, command: commands.Report | commands.ExportCsv, form: str, write: Callable[[Store, Run], str]
) -> Document:
    number = engine.find(command.run).id

    def read(store: Store, _: threading.Event) -> Document:
        document = Document(run=number, format=form, text=write(store, _stored(store, number)))
        return saved(document, command.path, command.overwrite)

    return await read_aside(engine, read)


async def export_run(engine: Engine, command: commands.ExportRun) -> AsyncIterator[Exported]:
    """A stream of one reply, so that it ends with its client and Ctrl-C leaves no file."""
    number = engine.find(command.run).id

    def read(store: Store, abandoned: threading.Event) -> Exported:
        run, path = _stored(store, number), Path(command.path)
        if path.is_dir():
            path /= (re.sub(r"[^\w.-]+", "-", run.name).strip(".-")[:60] or run.id) + SUFFIX
        with new_file(path, command.overwrite) as file:
            write_archive(store, run.id, engine.folder(run.id), file, abandoned)
            size = file.tell()
        return Exported(run=run.id, path=storable(str(path)), size=size)

    yield await read_aside(engine, read)


def _stored(store: Store, number: str) -> Run:
    if run := store.run(number):
        return run
    raise UsageError(f"{number} has just been deleted.")
