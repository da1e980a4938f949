"""JSON and JSON Lines. Nested objects become columns such as `a.b`, and lists stay as text."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from autosci.engine.datasets.files.unpacking import as_utf8
from autosci.engine.datasets.grid.layout import grid_source
from autosci.engine.datasets.limits import DEEPEST_JSON, LARGEST_JSON, LONGEST_ROW, MB, Unreadable, check_width
from autosci.engine.datasets.tables.source import Reader, Source, distinct_names, write_rows
from autosci.engine.text import counted, storable

_FEWEST_PAIRS = 10
_SCALARS = ({str}, {int}, {float}, {int, float}, {bool})
_TOO_DEEP = f"it is nested over {DEEPEST_JSON} levels deep, which is the limit"
_STRING = r'("[^"\\]*+(?>(?:\\.[^"\\]*+)*)")'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)|```\w*", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+(?:[\]}}]|\Z))")
_DECODER = json.JSONDecoder(strict=False)
_TRIED_LINES = 20


def read_json(reader: Reader, file: Path) -> Iterator[Source]:
    notes: list[str] = []
    file = as_utf8(file, reader.hints.encoding, notes)
    try:
        for source in [_lines_source(file)] if _has_lines(file) else _document_sources(file, notes):
            yield replace(source, notes=[*notes, *source.notes])
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    with file.open(encoding="utf-8-sig") as text:
        for number, line in enumerate(iter(lambda: text.readline(LONGEST_ROW), ""), start=1):
            if (line := line.strip()) and not line.startswith(("//", "#", "```")):
                yield number, line


def _parsed(line: str) -> Any:
    try:
        return _DECODER.decode(line)
    except ValueError:
        return _DECODER.decode(_lenient(line))


def _lenient(text: str) -> str:
    return _LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))


def _has_lines(file: Path) -> bool:
    lines = [line for _, line in islice(_lines(file), _TRIED_LINES)]
    if len(lines) < 2 or lines[0] in ("[", "{") or len(lines[0]) > LONGEST_ROW - 100:
        return False
    for line in lines[:2]:
        try:
            _parsed(line)
        except ValueError:
            continue
        return line is lines[0] or not lines[0].startswith("[")
    return False


def _lines_source(file: Path) -> Source:
    broken: list[int] = []

    def values() -> Iterator[Any]:
        for number, line in _lines(file):
            try:
                yield _parsed(line)
            except ValueError:
                if len(line) > LONGEST_ROW - 100:
                    raise Unreadable(f"line {number} has over {LONGEST_ROW // MB} MB, which is the limit") from None
                broken.append(number)

    source = _records(values(), "jsonl")
    if broken:
        source.damage = f"line {broken[0]} is not valid JSON ({counted(len(broken), 'such line')} in all)"
    return source


def _document_sources(file: Path, notes: list[str]) -> Iterator[Source]:
    if file.stat().st_size > LARGEST_JSON:
        raise Unreadable(f"it is one JSON document of over {LARGEST_JSON // MB} MB, which is the limit. Use JSON Lines")
    text = file.read_text(encoding="utf-8-sig")
    try:
        document = _DECODER.decode(text)
    except ValueError as error:
        try:
            document = _documents(_lenient(text))
        except ValueError:
            raise Unreadable(f"it is not valid JSON: {error}") from None
        notes.append("It is not strict JSON: comments, last commas or gaps between values were passed over.")
    del text
    _check_depth(document)
    found = list(_tables(document, ""))
    for part, rows in found or [("", [document])]:
        is_grid = bool(rows) and all(isinstance(row, list) for row in rows)
        source = grid_source(([*map(_text, row)] for row in rows), "json", None) if is_grid else _records(rows, "json")
        source.notes += [f"The rows are those under {storable(part)}."] * (bool(part) and len(found) == 1)
        yield replace(source, part=part if len(found) > 1 else None)


def _documents(text: str) -> Any:
    values, place, blank = [], 0, re.compile(r"[\s,]*")
    while (place := blank.match(text, place).end()) < len(text):  # type: ignore[union-attr]
        value, place = _DECODER.raw_decode(text, place)
        values.append(value)
    if not values:
        raise Unreadable("it is empty")
    return values[0] if len(values) == 1 else values


def _check_depth(value: Any, depth: int = 1) -> None:
    if isinstance(value, dict | list):
        if depth > DEEPEST_JSON:
            raise Unreadable(_TOO_DEEP)
        for inner in value.values() if isinstance(value, dict) else value:
            if type(inner) in (dict, list):
                _check_depth(inner, depth + 1)


def _tables(value: Any, part: str) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, list):
        if not part or (value and all(isinstance(row, dict) for row in value)):
            yield part, value
    elif isinstance(value, dict) and value:
        if rows := _rows_of(value, is_top=not part):
            yield part, rows
        else:
            for key, inner in value.items():
                yield from _tables(inner, f"{part}.{key}" if part else key or ".")


def _rows_of(value: dict[str, Any], is_top: bool) -> list[Any] | None:
    """Of an object that is itself a table, in one of the ways in which pandas writes one."""
    inner, names, data = list(value.values()), value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(row, list) for row in data):
        return [dict(zip(map(_text, names), row, strict=False)) for row in data]
    if not is_top:
        return None
    if all(isinstance(one, list) and len(one) == len(inner[0]) for one in inner):
        is_columns = not any(isinstance(cell, dict) for one in inner for cell in one[:1])
        return [dict(zip(value, row, strict=True)) for row in zip(*inner, strict=True)] if is_columns else None
    if len(inner) >= _FEWEST_PAIRS and {type(one) for one in inner} - {type(None)} in _SCALARS:
        return [{"key": key, "value": one} for key, one in value.items()]  # labels by file name, say
    if not all(isinstance(one, dict) and one for one in inner):
        return None
    if all(one.keys() == inner[0].keys() for one in inner) and all(key.isdigit() for key in inner[0]):
        return [{name: column[key] for name, column in value.items()} for key in inner[0]]
    is_keyed = len(inner) > 1 and all(one.keys() & inner[0].keys() for one in inner)
    return [{"key": key, **row} for key, row in value.items()] if is_keyed else None


def _records(values: Iterable[Any], format: str) -> Source:
    places: dict[str, int] = {}
    has_value: set[int] = set()

    def rows() -> Iterator[list[str]]:
        for value in values:
            _check_depth(value)
            cells = dict(_flat(value if isinstance(value, dict) else {"value": value}, ""))
            for name, cell in cells.items():
                place = places.setdefault(name, len(places))
                if cell:
                    has_value.add(place)
            check_width(len(places))
            yield [cells.get(name, "") for name in places] or [""]

    query, size = write_rows(rows())
    if not places:
        raise Unreadable("it holds no records")
    # An object that is null in one record has its columns from the others.
    parents = {name[:dot] for name in places for dot, sign in enumerate(name) if sign == "."}
    kept = {name: place for name, place in places.items() if place in has_value or name not in parents}
    columns = ", ".join(f"raw.c{place} AS c{index}" for index, place in enumerate(kept.values()))
    return Source(distinct_names(list(kept)), f"SELECT {columns} FROM ({query}) raw", format, size)


def _flat(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _text(value)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value == {}:
        return ""
    return repr(value) if type(value) in (int, float) else json.dumps(value, ensure_ascii=False, sort_keys=True)
