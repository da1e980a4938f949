"""Data reports without an engine or a child process."""

import csv
import io
import tempfile
from contextlib import chdir

from autosci.engine.api.commands.datasets import Hints
from autosci.engine.datasets.request import Request
from autosci.engine.datasets.survey import Survey, walk_of
from autosci.engine.datasets.tables.source import SMALL, Reader, connect


def report_of(path, small=SMALL, request=(), **hints):
    """With `small` at 0, every file is read as a large one is."""
    asked = Request(places={"" if path.is_dir() else path.name: str(path)}, hints=Hints(**hints), **dict(request))
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), connect() as database:
        database.execute("SET threads = 1")
        return Survey(Reader(database, asked.hints, small), asked, walk_of(asked)).run().report


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def put(file, content):
    """Bytes, text, or rows for a CSV."""
    file.parent.mkdir(parents=True, exist_ok=True)
    content = as_csv(content) if isinstance(content, list) else content
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def shape(table):
    return table.rows, [(column.name, column.type, column.missing) for column in table.columns]


def found(report, kind):
    return [(finding.table, finding.column, finding.count) for finding in report.findings if finding.kind == kind]
