"""Reads the JSON object that a script may write to AUTOSCI_RESULT."""

import errno
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from autosci.engine.errors import AutosciError
from autosci.engine.execute.metrics.files.rows import DEEPEST_PATH, Keys, Unreadable
from autosci.engine.execute.metrics.files.text_formats import parse_json
from autosci.engine.execute.metrics.names import LONGEST_NAME, MOST_NAMES, Fit, Namer
from autosci.engine.text import one_line
from autosci.store.records import Metric

LARGEST_FILE = 2**20
_NOT_REGULAR = "the result file is not a regular file"
_EXAMPLE = 'Write an object such as {"val_loss": 0.41}'


class ResultFileError(AutosciError):
    """The result file exists, but cannot be used."""


def read_result_file(path: Path, metric: Metric) -> dict[str, float] | None:
    """The file's numbers, NaN and infinities included, or None if there is no file."""
    content = _read(path)
    if content is None:
        return None
    numbers = dict(_numbers(_parse(content), ()))
    target = _target_among(numbers, metric.name)
    metrics = {} if target is None else {metric.name: numbers.pop(target)}
    for keys in sorted(numbers, key=len):
        if len(metrics) >= MOST_NAMES:
            break
        label = one_line(".".join(keys), LONGEST_NAME)
        if label and label != metric.name:
            metrics.setdefault(label, numbers[keys])
    return metrics


def _read(path: Path) -> bytes | None:
    try:
        # The script chose what is there: a pipe would block us, and a link could lead out of its sandbox.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise ResultFileError(_NOT_REGULAR)
            with os.fdopen(descriptor, "rb", closefd=False) as file:
                content = file.read(LARGEST_FILE + 1)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENXIO):
            raise ResultFileError(_NOT_REGULAR) from error
        raise ResultFileError(f"the result file cannot be read: {error.strerror}") from error
    if len(content) > LARGEST_FILE:
        raise ResultFileError("the result file is larger than 1 MiB. Write only the metrics to it")
    return content


def _parse(content: bytes) -> dict[str, object]:
    if not content.strip():
        raise ResultFileError(f"the result file is empty. {_EXAMPLE}")
    try:
        document = parse_json(content)
    except Unreadable as error:
        raise ResultFileError(f"the result file {error}") from error
    if not isinstance(document, dict):
        kind = {list: "a list", str: "a string", float: "a number"}.get(type(document)) or json.dumps(document)
        raise ResultFileError(f"the result file holds {kind}, not a JSON object. {_EXAMPLE}")
    return document


def _numbers(table: dict[str, object], parents: Keys) -> Iterator[tuple[Keys, float]]:
    for key, value in table.items():
        if isinstance(value, float):
            yield (*parents, key), value
        elif isinstance(value, dict) and len(parents) < DEEPEST_PATH:
            yield from _numbers(value, (*parents, key[:LONGEST_NAME]))


def _target_among(numbers: dict[Keys, float], target: str) -> Keys | None:
    """The very name, or else the one that fits best by the rules for logs."""
    if (target,) in numbers:
        return (target,)
    namer = Namer(target)
    fits = {keys: namer.nested(keys).fit for keys in numbers if namer.could_end_target(keys[-1])}
    best = max(fits.values(), default=Fit.NONE)
    leaders = [keys for keys, fit in fits.items() if fit == best]
    return leaders[0] if best and len(leaders) == 1 else None
