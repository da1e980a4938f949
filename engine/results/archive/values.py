"""Reads one record of an imported file, and makes sure that every value in it is harmless."""

import json
import math
import re
from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

from pydantic import ValidationError

from autosci.engine.results.archive.format import Unsound
from autosci.engine.text import one_line, printable
from autosci.store.records import Record

R = TypeVar("R", bound=Record)

_LONGEST_TEXT = 1_000_000
_LONGEST_PATH = 4096
_LARGEST_INTEGER = 2**128
_YEARS = range(1970, 3000)  # far enough from the calendar's ends for any time zone


def parsed(kind: type[R], line: bytes, *, verbatim: bool = False) -> R:
    """Text loses what a terminal would act on, as it does on its way into a run of our own, unless `verbatim`."""
    record = _validated(kind, line)
    if _inspect(record, "", verbatim):
        # Validated again, since a text that must not be empty may now be.
        return _validated(kind, json.dumps(_cleaned(record.model_dump(mode="json"))))
    return record


def check_paths(paths: Iterable[str]) -> None:
    """None of them is used on disk here, but a client may write a node's files into a folder."""
    for path in paths:
        parts = re.split(r"[/\\]", path)
        if not parts[0] or ".." in parts or re.fullmatch("[A-Za-z]:", parts[0]) or len(path) > _LONGEST_PATH:
            raise Unsound(f'the path "{one_line(path, 80)}" is not inside the project')


def _validated(kind: type[R], line: bytes | str) -> R:
    try:
        return kind.model_validate_json(line, strict=True)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, first["loc"]))
        hint = (
            ". A newer autosci-tui may have written it" if first["type"] in ("extra_forbidden", "literal_error") else ""
        )
        raise Unsound(one_line(f"{where}: {first['msg']}" if where else first["msg"]) + hint) from None


def _inspect(value: object, name: object, verbatim: bool) -> bool:
    """Raises for a value that is out of bounds, and returns whether some text needs cleaning."""
    if value is None or value is True or value is False:
        return False
    if isinstance(value, str):
        if verbatim:
            return False
        if len(value) > _LONGEST_TEXT:
            raise Unsound(f"{_shown(name)} is longer than {_LONGEST_TEXT:,} characters")
        return not value.isprintable() and printable(value) != value
    if isinstance(value, int | float):
        if not (math.isfinite(value) if isinstance(value, float) else abs(value) < _LARGEST_INTEGER):
            raise Unsound(f"{_shown(name)} is not a finite number of a usual size")
        return False
    if isinstance(value, datetime):
        if value.tzinfo is None or value.year not in _YEARS:
            raise Unsound(f"{_shown(name)} is not a time from 1970 on, with its time zone")
        return False
    dirty = False
    if isinstance(value, list | tuple):
        for item in value:
            dirty |= _inspect(item, name, verbatim)
    elif isinstance(value, dict):
        for key, item in value.items():
            dirty |= _inspect(key, name, verbatim) | _inspect(item, key, verbatim)
    else:
        for field, item in vars(value).items():
            dirty |= _inspect(item, field, verbatim)
    return dirty


def _shown(name: object) -> str:
    return one_line(str(name), 60)


def _cleaned(value: object) -> object:
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    if isinstance(value, dict):
        return {printable(key): _cleaned(item) for key, item in value.items()}
    return value
