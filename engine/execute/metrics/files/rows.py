"""What every format is turned into: rows of named numbers."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from autosci.engine.execute.metrics import vocabulary
from autosci.engine.execute.metrics.names import LONGEST_NAME
from autosci.engine.execute.metrics.numerals import NUMBER, to_float

Keys = tuple[str, ...]
Row = list[tuple[Keys, float, str]]
"""The values that were logged together: the keys that lead to each, the value, and its digits if it was text."""

DEEPEST_PATH = 8
_NUMERAL = re.compile(rf"\s*(?:(?:tensor|np\.float\d+)\()?({NUMBER})(?:\s?%|\)|, [^()]*\))?\s*")
_HISTORIES = frozenset({"log_history", "history", "epochs", "steps", "records", "log", "logs"})
_NAME_FIELDS = ("metric", "name", "tag", "key")
_SPLIT_FIELDS = ("split", "phase", "mode", "stage", "set", "subset")
_RANK_FIELDS = ("global_rank", "rank", "local_rank")


class Unreadable(Exception):
    """Its text follows the file's name."""


class Decoder(Protocol):
    """Where the chunks were cut never changes the rows. Both methods raise Unreadable."""

    def feed(self, chunk: bytes) -> Iterator[Row]: ...

    def finish(self) -> Iterator[Row]: ...


def numeral_in(text: str) -> str | None:
    match = _NUMERAL.fullmatch(text) if len(text) < 200 else None
    return match[1] if match else None


class Flattener:
    """For the JSON values or the records of one file."""

    def __init__(self) -> None:
        self._has_rank_zero = False

    def rows(self, value: Any, parents: Keys = ()) -> Iterator[Row]:
        """Lists come first, since the single values beside them are their summary."""
        last: Row = []
        yield from self._walk(value, parents, last, 0)
        if last:
            yield last

    def _walk(self, value: Any, keys: Keys, row: Row, depth: int) -> Iterator[Row]:
        if isinstance(value, float):
            row += [(keys, value, "")] if keys else []
        elif isinstance(value, str):
            row += [(keys, to_float(spelt), spelt)] if keys and (spelt := numeral_in(value)) else []
        elif depth > DEEPEST_PATH:
            return
        elif isinstance(value, list) or (isinstance(value, dict) and _is_numbered(value)):
            for item in value.values() if isinstance(value, dict) else value:
                own: Row = []
                is_history = isinstance(item, dict) and keys and keys[-1] in _HISTORIES
                yield from self._walk(item, keys[:-1] if is_history else keys, own, depth + 1)
                if own:
                    yield own
        elif isinstance(value, dict) and not self._is_of_another_rank(value):
            keys = () if len(keys) == 1 and keys[0] in _HISTORIES else keys
            split, fields = _reshaped(value)
            for key, inner in fields.items():
                is_plain = not split or key.lower() in vocabulary.COUNTERS
                path = (*keys, key[:LONGEST_NAME]) if is_plain else (*keys, split, key[:LONGEST_NAME])
                if isinstance(inner, float):  # by far the most common
                    row.append((path, inner, ""))
                else:
                    yield from self._walk(inner, path, row, depth + 1)

    def _is_of_another_rank(self, record: Mapping[str, Any]) -> bool:
        """Until there has been a rank 0, `rank` may as well be that of a LoRA."""
        rank = next((record[field] for field in _RANK_FIELDS if field in record), None)
        is_zero = rank in (0, "0")
        self._has_rank_zero |= is_zero
        return self._has_rank_zero and not is_zero and isinstance(rank, float | str) and rank != ""


def _is_numbered(table: Mapping[str, Any]) -> bool:
    """A list in disguise: by epoch, or as pandas writes a column."""
    start = {"0": 0, "1": 1}.get(next(iter(table), ""))
    return start is not None and all(key == str(number) for number, key in enumerate(table, start))


def _reshaped(record: Mapping[str, Any]) -> tuple[str, Mapping[str, Any]]:
    """A record may give its split, or the name of its one value, in a field."""
    texts = {key.lower(): value for key, value in record.items() if isinstance(value, str)}
    split = next((texts[key] for key in _SPLIT_FIELDS if texts.get(key, "").lower() in vocabulary.SPLITS), "")
    name = next((texts[key] for key in _NAME_FIELDS if texts.get(key)), None)
    values = [value for key, value in record.items() if key.lower() == "value"] if name else []
    return split, {name: values[0]} if name and values else record
