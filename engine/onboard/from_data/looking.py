"""What a data folder holds, in a bounded description for a model."""

from collections import Counter
from pathlib import Path

from autosci.engine.datasets.files.kinds import COMPRESSED, kind_of
from autosci.engine.datasets.files.walking import Walk
from autosci.engine.datasets.for_models.summary import table_lines
from autosci.engine.datasets.limits import Unreadable
from autosci.engine.datasets.survey import as_unreadable, readme_of
from autosci.engine.datasets.tables.measuring import measure
from autosci.engine.datasets.tables.source import Database, Reader
from autosci.engine.datasets.tables.staging import stage
from autosci.engine.errors import UsageError
from autosci.engine.onboard.from_data.contents import Contents
from autosci.engine.onboard.from_data.tables import is_table, whole_source

_MOST_TABLES, _MOST_FOLDERS, _SHOWN_COLUMNS = 24, 30, 80


def look(database: Database, folder: Path, shows_rows: bool) -> Contents:
    files, kinds = Walk().add(folder).files, dict[Path, Counter[str]]()
    candidates, opaque = [], []
    for file in files:
        path = Path(file.name)
        kinds.setdefault(path.parent, Counter())[path.suffix.lower() or "(no suffix)"] += 1
        if is_table(file.name):
            candidates.append(path)
        elif kind_of(file.name) in ("zip", "archive") or path.suffix.lower() in COMPRESSED:
            opaque.append(file.name)
    class_folders = _class_folders(kinds)
    candidates.sort(key=lambda path: (len(path.parts), -(folder / path).stat().st_size))
    tables, lines = {}, list[str]()
    for path in candidates[:_MOST_TABLES]:
        try:
            with as_unreadable():
                staged = stage(Reader(database), whole_source(database, folder / path))
                table = measure(database, staged, str(path), shows_rows).table
        except Unreadable as error:
            lines.append(f"{path} cannot be read as a table: {error if shows_rows else error.without_data}")
        else:
            tables[str(path)] = [column.name for column in table.columns]
            lines += table_lines(table, _SHOWN_COLUMNS, shows_rows)
    if not tables and not class_folders:
        problem = f" {lines[0]}" if lines else ""
        raise UsageError(
            f"{folder} holds no table (CSV, TSV, Parquet, JSON or Excel), and no subfolder for each class.{problem}"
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
        notes=readme_of(files),
    )


def _class_folders(kinds: dict[Path, Counter[str]]) -> dict[Path, list[str]]:
    below: dict[Path, list[str]] = {}
    for place, counts in kinds.items():
        if place.name and counts.total() > 1:
            below.setdefault(place.parent, []).append(place.name)
    return {place: names for place, names in below.items() if len(names) > 1}
