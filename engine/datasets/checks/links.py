"""Columns that refer to the key of another table, or to files."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, permutations

import numpy as np

from autosci.engine.api.commands.datasets import Column, Finding, Link
from autosci.engine.datasets.checks.quality import examples_of, finding
from autosci.engine.datasets.files.walking import File
from autosci.engine.datasets.tables.measuring import Measured
from autosci.engine.datasets.tables.source import Database
from autosci.engine.datasets.words import is_identifier, split_of, tidy, words_of
from autosci.engine.text import counted, storable

_MOST_TRIED, _MOST_NAMES, _TRIED_NAMES = 200, 1_000_000, 100
_CONTAINED_IF_NAMED, _CONTAINED = 0.5, 0.9

Found = Iterator[Link | Finding]


def key_links(database: Database, tables: Sequence[Measured]) -> Found:
    linked = set()
    for child, place, parent, key, is_named in islice(_candidates(tables), _MOST_TRIED):
        column, to = child.table.columns[place].name, parent.table.columns[key].name
        ends = frozenset([(child.table.name, column), (parent.table.name, to)])
        values = f"SELECT DISTINCT {child.staged.cell(place)} AS x FROM {child.staged.relation} WHERE v{place} NOTNULL"
        keys = f"SELECT {parent.staged.cell(key)} FROM {parent.staged.relation} WHERE v{key} NOTNULL"
        [(total, matched)] = database.execute(f"SELECT count(*), count_if(x IN ({keys})) FROM ({values})").fetchall()
        if ends in linked or matched < total * (_CONTAINED_IF_NAMED if is_named else _CONTAINED):
            continue
        linked.add(ends)
        counts = {"matched": matched, "unmatched": total - matched}
        yield Link(kind="key", table=child.table.name, column=column, to=parent.table.name, to_column=to, **counts)
        if total > matched:
            text = f"{column} has {counted(total - matched, 'value')} that {to} of {parent.table.name} lacks"
            orphans = examples_of(database, f"SELECT x FROM ({values}) WHERE x NOT IN ({keys})")
            yield finding(child, "orphans", "warning", text, column, total - matched, orphans)


def _candidates(tables: Sequence[Measured]) -> Iterator[tuple[Measured, int, Measured, int, bool]]:
    plain = sorted((one for one in tables if one.table.format != "images"), key=lambda one: one.table.rows)
    keys = {id(one): [(p, c) for p, c in enumerate(one.table.columns) if _may_be_key(c, one)][:4] for one in plain}
    names = {id(one): {column.name for column in one.table.columns} for one in plain}
    for child, parent in permutations(plain, 2):
        splits = split_of(child.table.name), split_of(parent.table.name)
        shared = names[id(child)] & names[id(parent)]
        if (all(splits) and splits[0] != splits[1]) or len(shared) > max(1, 0.6 * len(names[id(parent)])):
            continue  # parts of one table
        for key, to in keys[id(parent)]:
            for place, column in enumerate(child.table.columns):
                if column.type not in ("integer", "text") or not column.distinct:
                    continue
                is_named = _names_it(column, to, parent.table.part or parent.table.path)
                is_text = column.type == to.type == "text" and 2 < column.distinct <= 2 * to.distinct
                if is_named or (is_text and np.isin(child.sample[place][:200], parent.sample[key]).any()):
                    yield child, place, parent, key, is_named


def _may_be_key(column: Column, measured: Measured) -> bool:
    is_nearly = column is measured.table.columns[0] and column.distinct >= 0.9 * measured.table.rows
    return column.is_key or (is_nearly and is_identifier(column.name))


def _names_it(column: Column, key: Column, table: str) -> bool:
    """Small whole numbers are contained in any run of ids, so there the names must agree."""
    ours, theirs = words_of(column.name), words_of(key.name)
    if ours == theirs and ours:
        is_bare = len(ours) == 1 and is_identifier(key.name)
        return not is_bare or column.type == "text" or not column.is_key or column.distinct == key.distinct
    if not is_identifier(key.name) or not ours:
        return False
    subjects = [*theirs[:-1], *words_of(posixpath.basename(table).partition(".")[0])]
    stem = ours[-2] if is_identifier(column.name) and len(ours) > 1 else ours[-1]
    return any(subject in (stem, f"{stem}s", f"{stem}es", f"{stem[:-1]}ies") for subject in subjects)


class FileIndex:
    """Names are looked up among the files that the walk found, and never on the disk."""

    def __init__(self, files: Sequence[File]) -> None:
        self._files = files

    @cached_property
    def _by_ending(self) -> dict[str, str]:
        index = {}
        for file in self._files:
            name = tidy(storable(file.name))
            folder, parts = posixpath.dirname(name) or ".", name.split("/")
            for start in range(len(parts)):
                index["/".join(parts[start:])] = folder
            index.setdefault(posixpath.splitext(parts[-1])[0], folder)
        return index

    def folder_of(self, value: str) -> str | None:
        parts = [part for part in value.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        # A path may start above the folder, but more than a file's own name must then agree.
        endings = ("/".join(parts[start:]) for start in range(max(1, min(len(parts) - 1, 12))))
        found = next((self._by_ending[ending] for ending in endings if ending in self._by_ending), None)
        return found or ("." if parts and "." in parts[-1] and self._by_ending.get(parts[-1]) == "." else None)


def file_links(database: Database, measured: Measured, index: FileIndex) -> Found:
    if measured.table.format == "images":
        return
    columns, staged = measured.table.columns, measured.staged
    likely = [p for p, one in enumerate(columns) if one.type == "text" or (one.is_key and is_identifier(one.name))]
    for place in likely[:_MOST_TRIED]:
        values = f"SELECT {staged.cell(place)} AS x FROM {staged.relation} WHERE v{place} NOTNULL"
        first = {value for (value,) in database.execute(f"{values} LIMIT {_TRIED_NAMES}").fetchall()}
        hits = [value for value in first if len(value) < 1000 and index.folder_of(value)]
        has_suffix = any(posixpath.splitext(value)[1] for value in hits)
        if not (len(hits) >= len(first) / 10 if has_suffix else len(hits) >= max(3, len(first) / 2)):
            continue
        query = f"SELECT DISTINCT x FROM ({values}) ORDER BY 1 LIMIT {_MOST_NAMES}"
        found = {value: index.folder_of(value) for (value,) in database.execute(query).fetchall()}
        folders = Counter(filter(None, found.values()))
        absent, name = [value for value, folder in found.items() if not folder], columns[place].name
        to = posixpath.commonpath(list(folders) or ["."]) or "."
        yield Link(
            kind="files", table=measured.table.name, column=name, to=to, matched=folders.total(), unmatched=len(absent)
        )
        if absent:
            text = f"{name} names {counted(len(absent), 'file')} that cannot be found"
            yield finding(measured, "absent files", "problem", text, name, len(absent), absent)
