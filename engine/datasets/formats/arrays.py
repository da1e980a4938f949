"""NumPy and HDF5. Arrays of one length, in one group, are the columns of one table."""

import hashlib
import math
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from autosci.engine.datasets.files.unpacking import copied, start_of
from autosci.engine.datasets.formats.containers import checked_members
from autosci.engine.datasets.limits import DEEPEST_FOLDER, MB, MOST_MEMBERS, MOST_TABLES, Unreadable, check_expansion
from autosci.engine.datasets.tables.source import Reader, Source, distinct_names, fresh_name
from autosci.engine.datasets.words import split_of
from autosci.engine.text import storable

Array = Any
"""NumPy's, or a dataset of h5py."""

_WIDEST = 256
_CHUNK, _LARGEST_ROW = 32 * MB, 512 * MB
_OBJECTS = "holds Python objects, which would have to be unpickled and so are never loaded"


def read_numpy(reader: Reader, file: Path) -> Iterator[Source]:
    if start_of(file, 2) != b"PK":
        yield from _tables(reader, {"": _mapped(file)}, "numpy", [])
        return
    arrays, notes = {}, []
    with zipfile.ZipFile(file) as archive:
        for member in checked_members(archive, file):
            with archive.open(member) as content:
                copy = copied(content, lambda: file.stat().st_size)
            name = storable(member.filename.removesuffix(".npy"))
            try:
                arrays[name] = _mapped(copy)
            except Unreadable as error:
                notes.append(f"{name} was left out: {error}.")
    yield from _tables(reader, arrays, "numpy", notes)


def _mapped(file: Path) -> Array:
    if start_of(file, 6) != b"\x93NUMPY":
        raise Unreadable("it is not a NumPy array")
    try:
        return np.load(file, mmap_mode="r", allow_pickle=False)
    except (ValueError, OverflowError) as error:
        raise Unreadable(f"it {_OBJECTS}" if "bject" in str(error) else f"it is damaged: {error}") from None


def read_hdf5(reader: Reader, file: Path) -> Iterator[Source]:
    import h5py

    arrays: dict[str, Array] = {}
    notes: list[str] = []
    seen = set()

    def visit(group: Any, prefix: str, depth: int) -> None:
        if depth > DEEPEST_FOLDER:
            raise Unreadable(f"its groups are nested over {DEEPEST_FOLDER} deep, which is the limit")
        for key in group:
            name = prefix + storable(str(key))
            if not isinstance(group.get(key, getlink=True), h5py.HardLink):
                notes.append(f"{name} is a link, and was not followed.")
                continue
            if (item := group[key]).id in seen:
                continue
            seen.add(item.id)
            if len(seen) > MOST_MEMBERS:
                raise Unreadable(f"it has over {MOST_MEMBERS:,} groups and datasets, which is the limit")
            if isinstance(item, h5py.Group):
                visit(item, f"{name}/", depth + 1)
            elif not isinstance(item, h5py.Dataset) or item.shape is None:
                continue
            elif item.is_virtual or item.external:
                notes.append(f"{name} lies in other files, and was left out.")
            elif item.dtype.kind == "O" and not h5py.check_string_dtype(item.dtype):
                notes.append(f"{name} was left out: it holds references, pickles or rows of varying length.")
            else:
                arrays[name] = item

    with h5py.File(file, "r", locking=False) as content:
        visit(content, "", 0)
        check_expansion(file.stat().st_size, sum(math.prod(a.shape) * a.dtype.itemsize for a in arrays.values()))
        yield from _tables(reader, arrays, "hdf5", notes)


def _tables(reader: Reader, arrays: dict[str, Array], format: str, notes: list[str]) -> Iterator[Source]:
    groups: dict[tuple[str, str | None, int], dict[str, Array]] = {}
    for name, array in arrays.items():
        folder, _, own = name.rpartition("/")
        if array.shape and math.prod(array.shape[1:]) * array.dtype.itemsize:
            groups.setdefault((folder, split_of(own), array.shape[0]), {})[own] = array
        else:
            notes.append(f"{name or 'It'} is a single value or has none, and was left out.")
    if not groups:
        raise Unreadable(notes[0][:-1] if notes else "it holds no array")
    for (folder, _, rows), members in list(groups.items())[:MOST_TABLES]:
        source = _table(reader, members, rows, format)
        source.part = f"{folder}/{'+'.join(list(members)[:4])}".lstrip("/") if len(groups) > 1 else None
        source.notes += notes[:5]
        yield source


def _table(reader: Reader, arrays: dict[str, Array], rows: int, format: str) -> Source:
    row_size = sum(math.prod(array.shape[1:]) * array.dtype.itemsize for array in arrays.values())
    if row_size > _LARGEST_ROW:
        raise Unreadable(f"one of its rows has over {_LARGEST_ROW // MB} MB, which is the limit")
    is_summarised = {name: math.prod(array.shape[1:]) > _WIDEST or array.ndim > 2 for name, array in arrays.items()}
    table, database, step = fresh_name(), reader.database, max(1, _CHUNK // max(row_size, 64))
    for start in range(0, max(rows, 1), step):
        chunks = {name: np.asarray(array[start : start + step]) for name, array in arrays.items()}
        columns = [column for name, chunk in chunks.items() for column in _columns(name, chunk, is_summarised[name])]
        names = distinct_names([name for name, _ in columns])
        values = {f"c{place}": _plain(column) for place, (_, column) in enumerate(columns)}
        if summarised := [chunk for name, chunk in chunks.items() if is_summarised[name]]:
            digests = [_digest([chunk[row] for chunk in summarised]) for row in range(len(summarised[0]))]
            values["digest"] = np.array(digests, dtype=np.int64)
        database.register("chunk", values)
        select = ", ".join(key + f"::VARCHAR AS {key}" * (one.dtype.kind in "OU") for key, one in values.items())
        database.execute(
            f"{'INSERT INTO' if start else 'CREATE TABLE'} {table} {'' if start else 'AS'} SELECT {select} FROM chunk"
        )
        database.unregister("chunk")
    types = [row[1] for row in database.execute(f"DESCRIBE {table}").fetchall()][: len(names)]
    notes = [
        f"{name or 'The array'} has the shape {'×'.join(map(str, array.shape))}, of {array.dtype.name}."
        + " Each row is summarised by its least, mean and greatest value." * is_summarised[name]
        for name, array in arrays.items()
        if array.ndim > 1
    ]
    source = Source(names, f"SELECT * FROM {table}", format, 8 * rows * len(names), notes=notes)
    source.declared, source.has_digest = dict(enumerate(types)), any(is_summarised.values())
    return source


def _digest(rows: list[Array]) -> int:
    content = b"".join(repr(row.tolist()).encode() if row.dtype.hasobject else row.tobytes() for row in rows)
    return int.from_bytes(hashlib.sha1(content, usedforsecurity=False).digest()[:8], signed=True)


def _columns(name: str, chunk: Array, is_summarised: bool) -> Iterator[tuple[str, Array]]:
    if is_summarised:
        flat = chunk.reshape(len(chunk), math.prod(chunk.shape[1:]))
        if chunk.dtype.kind not in "biufc":
            yield name or "value", flat[:, 0].astype(str)
            return
        flat = np.abs(flat) if chunk.dtype.kind == "c" else flat
        with warnings.catch_warnings(action="ignore"):
            summary = {"min": flat.min(axis=1), "mean": flat.mean(axis=1, dtype=float), "max": flat.max(axis=1)}
        yield from ((f"{name} {word}".strip(), values) for word, values in summary.items())
    elif chunk.ndim == 2:
        for place in range(chunk.shape[1]):
            yield from _columns(f"{name}[{place}]" if name else str(place), chunk[:, place], False)
    elif chunk.dtype.names:
        for key in chunk.dtype.names:
            inner = chunk[key]
            is_large = inner.ndim > 2 or math.prod(inner.shape[1:]) > _WIDEST
            yield from _columns(f"{name}.{key}" if name else key, inner, is_large)
    else:
        yield name or "value", chunk


def _plain(column: Array) -> Array:
    """In a form that DuckDB takes."""
    kind = column.dtype.kind
    if kind == "f":
        return column.astype(np.float64)
    if kind in "biu":
        return np.ascontiguousarray(column, dtype=column.dtype.newbyteorder("="))
    if kind == "M":
        return column.astype("datetime64[us]")
    texts = [
        cell.decode(errors="replace") if isinstance(cell, bytes) else storable(str(cell)) for cell in column.tolist()
    ]
    return np.array(texts, dtype=object)
