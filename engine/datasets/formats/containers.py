"""Parquet, workbooks and zip files."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time, timedelta
from pathlib import Path

from autosci.engine.datasets import formats
from autosci.engine.datasets.files.kinds import TABULAR, kind_of
from autosci.engine.datasets.files.unpacking import copied, start_of
from autosci.engine.datasets.grid.layout import grid_source
from autosci.engine.datasets.limits import (
    LARGEST_WORKBOOK,
    MOST_CELLS,
    MOST_MEMBERS,
    MOST_TABLES,
    Unreadable,
    check_expansion,
)
from autosci.engine.datasets.tables.source import Reader, Source, distinct_names, plain_link
from autosci.engine.text import storable

_MOST_SHEET_CELLS = 50_000_000


def read_parquet(reader: Reader, file: Path) -> Iterator[Source]:
    table = f"read_parquet('{plain_link(file, '.parquet')}', hive_partitioning = false)"
    described = reader.database.execute(f"DESCRIBE FROM {table}").fetchall()
    names = distinct_names([row[0] for row in described])
    [(rows,)] = reader.database.execute(f"SELECT count(*) FROM {table}").fetchall()
    if rows * len(names) > MOST_CELLS:
        raise Unreadable(f"it has over {MOST_CELLS:,} cells, which is the limit")
    query = f"SELECT * FROM {table} raw({', '.join(f'c{place}' for place in range(len(names)))})"
    size = max(file.stat().st_size, 8 * rows * len(names))
    yield Source(names, query, "parquet", size, declared={place: row[1] for place, row in enumerate(described)})


def checked_members(archive: zipfile.ZipFile, file: Path) -> list[zipfile.ZipInfo]:
    """Python reads no more of a member than its stated size."""
    if len(members := archive.infolist()) > MOST_MEMBERS:
        raise Unreadable(f"it has over {MOST_MEMBERS:,} members, which is the limit. Unpack it first")
    check_expansion(file.stat().st_size, sum(member.file_size for member in members))
    if any(member.flag_bits & 1 for member in members):
        raise Unreadable("it is encrypted")
    return members


def read_zip(reader: Reader, file: Path) -> Iterator[Source]:
    found: list[tuple[str, Source]] = []
    problems = []
    with zipfile.ZipFile(file) as archive:
        for member in checked_members(archive, file):
            name = member.filename
            is_clutter = name.startswith("__MACOSX") or name.rpartition("/")[2].startswith(".")
            if kind_of(name) in set(TABULAR) - {"zip"} and not is_clutter and len(found) < MOST_TABLES:
                try:
                    with archive.open(member) as content:
                        copy = copied(content, lambda: file.stat().st_size)
                    found += [(name, source) for source in formats.sources(reader, copy, name)]
                except Unreadable as error:
                    problems.append(f"{storable(name)} was left out: {error.without_data}.")
    if not found:
        raise Unreadable(problems[0][:-1] if problems else "it holds no table. Unpack it to profile its other files")
    for name, source in found:
        part = "#".join(filter(None, [name if len(found) > 1 else None, source.part]))
        yield replace(source, part=part or None, notes=[*source.notes, *problems[:3]])


def read_workbook(reader: Reader, file: Path) -> Iterator[Source]:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    if start_of(file, 2) == b"PK":
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in checked_members(archive, file)) > LARGEST_WORKBOOK:
                raise Unreadable(f"it unpacks to over {LARGEST_WORKBOOK >> 30} GB, which is the limit for a workbook")
    sheets = []
    try:
        with file.open("rb") as content:
            workbook = CalamineWorkbook.from_filelike(content)
        for name in workbook.sheet_names[:MOST_TABLES]:
            sheet = workbook.get_sheet_by_name(name)
            if sheet.height * sheet.width > _MOST_SHEET_CELLS:
                raise Unreadable(f"a sheet spans over {_MOST_SHEET_CELLS:,} cells, which is the limit")
            if sheet.height:
                rows = ([*map(_text, row)] for row in sheet.iter_rows())
                try:
                    sheets.append(
                        (replace(grid_source(rows, "excel", reader.hints.header_row), part=name), sheet.height)
                    )
                except Unreadable as error:
                    if str(error) != "it is empty":
                        raise
    except PasswordError:
        raise Unreadable("it is encrypted") from None
    except CalamineError as error:
        raise Unreadable(f"it is no workbook, or a damaged one: {error}") from None
    if not sheets:
        raise Unreadable("it is empty")
    tables = [sheet for sheet, height in sheets if not _is_notes(sheet, height)] or [sheet for sheet, _ in sheets]
    others = [f"The sheet {sheet.part} holds only notes." for sheet, _ in sheets if sheet not in tables]
    for table in tables:
        yield replace(table, part=table.part if len(tables) > 1 else None, notes=[*table.notes, *others])


def _is_notes(sheet: Source, height: int) -> bool:
    is_named_so = (sheet.part or "").lower() in ("notes", "note", "readme", "about", "info", "cover", "instructions")
    is_prose = len(sheet.names) == 1 and (height <= 3 or sheet.names[0].count(" ") > 1)
    return height <= 30 and (is_prose or (is_named_so and len(sheet.names) <= 2))


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e15 else repr(cell)
    if isinstance(cell, date | time):
        return cell.isoformat()
    return str(cell.total_seconds() if isinstance(cell, timedelta) else cell)
