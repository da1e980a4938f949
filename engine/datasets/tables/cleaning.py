"""Writes a table again as plain CSV: UTF-8, one header, ISO dates, decimal points, and nothing for a missing value."""

import re
from pathlib import Path

from autosci.engine.api.spreadsheet import csv_text
from autosci.engine.datasets.files.kinds import COMPRESSED
from autosci.engine.datasets.tables.measuring import Measured
from autosci.engine.datasets.tables.source import Database
from autosci.engine.files import replacing

_CELLS_AT_ONCE = 200_000


def can_be_cleaned(measured: Measured) -> bool:
    """Not a table that only summarises its file."""
    source = measured.staged.source
    is_abridged = any(
        kind == "BLOB" or (kind.endswith(("]", ")")) and "DECIMAL" not in kind) for kind in source.declared.values()
    )
    return source.format == "images" or not (source.has_digest or is_abridged)


def write_clean(database: Database, measured: Measured, folder: Path, drop_duplicates: bool) -> Path:
    table, staged = measured.table, measured.staged
    terms = []
    for place, column in enumerate(table.columns):
        forms = {"date": "{}::DATE::VARCHAR", "datetime": "replace({}::VARCHAR, ' ', 'T')", "integer": "{}::HUGEINT"}
        terms += [forms.get(column.type, "{}").format(f"v{place}"), f"u{place}" if column.unreadable else "NULL"]
    content = "digest" if table.format == "images" else staged.identity(range(len(table.columns)))
    firsts = f"WHERE rowid IN (SELECT min(rowid) FROM {staged.relation} GROUP BY {content}) ORDER BY rowid"
    database.execute(
        f"SELECT {', '.join(terms)} FROM {staged.relation} {firsts * (drop_duplicates and table.duplicates > 0)}"
    )
    file = _free_name(folder, measured)
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as output:
        output.write(csv_text([[column.name for column in table.columns]]).encode())
        while rows := database.fetchmany(max(1, _CELLS_AT_ONCE // len(terms))):
            # A cell that could not be read keeps its text.
            cells = ([raw or value for value, raw in zip(row[::2], row[1::2], strict=True)] for row in rows)
            output.write(csv_text(cells).encode())
    return file


def _free_name(folder: Path, measured: Measured) -> Path:
    table = measured.table
    path = Path(table.path)
    if table.format == "images":
        path = path / "images.csv"
    stem = Path(path.stem).stem if path.suffix.lower() in COMPRESSED else path.stem
    stem = "-".join(filter(None, [stem, re.sub(r"\W+", "_", table.part or "")])).encode()[:200].decode(errors="ignore")
    file, number = folder / path.parent / f"{stem}.csv", 1
    while file.exists():
        file = file.with_name(f"{stem}-{(number := number + 1)}.csv")
    return file
