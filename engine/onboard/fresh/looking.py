"""What a data folder holds, in a bounded description for a model."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import duckdb

from autosci.engine.errors import UsageError
from autosci.engine.onboard.fresh.contents import Contents
from autosci.engine.onboard.fresh.tables import MISSING, is_table, load, quoted
from autosci.engine.text import counted, one_line

_MOST_FILES, _MOST_TABLES, _MOST_FOLDERS = 2_000_000, 24, 30
_SAMPLED_ROWS, _SHOWN_ROWS, _SHOWN_COLUMNS = 100_000, 3, 80
_LONGEST_README = 6000
_UNREADABLE = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z", ".rar", ".xlsx", ".xls", ".ods")


def files_under(folder: Path) -> Iterator[Path]:
    for place, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        yield from (Path(place, name) for name in sorted(names) if not name.startswith("."))


def look(database: duckdb.DuckDBPyConnection, folder: Path, shows_rows: bool) -> Contents:
    kinds: dict[Path, Counter[str]] = {}
    candidates, opaque, notes = [], [], []
    for count, file in enumerate(files_under(folder)):
        if count == _MOST_FILES:
            raise UsageError(f"{folder} holds over {_MOST_FILES:,} files. Name a smaller folder with --data.")
        path = file.relative_to(folder)
        kinds.setdefault(path.parent, Counter())[path.suffix.lower() or "(no suffix)"] += 1
        if not file.is_file():
            continue
        if is_table(file):
            candidates.append(path)
        elif path.suffix.lower() in _UNREADABLE:
            opaque.append(str(path))
        elif len(path.parts) == 1 and path.stem.lower().startswith(("readme", "description", "data_description")):
            with file.open(errors="replace") as text:
                notes.append(text.read(_LONGEST_README))
    class_folders = _class_folders(kinds)
    candidates.sort(key=lambda path: (len(path.parts), -(folder / path).stat().st_size))
    tables, lines = {}, list[str]()
    for path in candidates[:_MOST_TABLES]:
        try:
            tables[str(path)] = load(database, folder / path, _SAMPLED_ROWS)
            lines += _table(database, path, tables[str(path)], shows_rows)
        except UsageError as error:
            lines.append(str(error).replace(f"{folder}/", ""))
    if not tables and not class_folders:
        problem = f" {lines[0]}" if lines else ""
        raise UsageError(
            f"{folder} holds no table (CSV, TSV, Parquet or JSON), and no subfolder for each class.{problem}"
        )
    opaque += [str(path) for path in candidates if str(path) not in tables]
    for place, classes in list(class_folders.items())[:_MOST_FOLDERS]:
        lines.append(f"Folder of classes {place}: {len(classes)} subfolders, such as {', '.join(classes[:8])}")
    for place, counts in list(kinds.items())[:_MOST_FOLDERS]:
        lines.append(f"In {place}/: " + ", ".join(f"{count} {kind}" for kind, count in counts.most_common(4)))
    return Contents(
        tables=tables,
        class_folders=[str(place) for place in class_folders],
        opaque=opaque,
        description="\n".join(lines),
        notes="\n\n".join(notes)[:_LONGEST_README],
    )


def _class_folders(kinds: dict[Path, Counter[str]]) -> dict[Path, list[str]]:
    below: dict[Path, list[str]] = {}
    for place, counts in kinds.items():
        if place.name and counts.total() > 1:
            below.setdefault(place.parent, []).append(place.name)
    return {place: names for place, names in below.items() if len(names) > 1}


def _table(database: duckdb.DuckDBPyConnection, path: Path, columns: list[str], shows_rows: bool) -> Iterator[str]:
    [(rows,)] = database.execute("SELECT count(*) FROM source").fetchall()
    size = "at least " * (rows == _SAMPLED_ROWS) + counted(rows, "row")
    yield f"Table {path}: {size}, {counted(len(columns), 'column')}"
    # A target usually stands first or last.
    half = _SHOWN_COLUMNS // 2
    shown = columns if len(columns) <= _SHOWN_COLUMNS else [*columns[:half], *columns[-half:]]
    for name in shown:
        [(known, distinct, numbers, times)] = database.execute(
            f"""SELECT count(value), count(DISTINCT value), count(try_cast(value AS DOUBLE)),
                count(try_cast(value AS TIMESTAMP))
            FROM (SELECT {quoted(name)} AS value FROM source) WHERE NOT list_contains(?, lower(value))""",
            [MISSING],
        ).fetchall()
        kind = "empty" if not known else "number" if numbers == known else "time" if times == known else "text"
        yield f"  {one_line(name, 100)}: {kind}, {distinct} distinct" + (f", {rows - known} missing" * (known < rows))
    if shows_rows:
        for row in database.execute(
            f"SELECT {', '.join(map(quoted, shown))} FROM source LIMIT {_SHOWN_ROWS}"
        ).fetchall():
            yield "  a row: " + " | ".join(one_line(value or "", 60) for value in row)
