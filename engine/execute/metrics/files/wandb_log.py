"""The history and the summary in a `.wandb` file, which is a LevelDB log of protocol buffers."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

from autosci.engine.execute.metrics.files.rows import DEEPEST_PATH, Keys, Row, Unreadable
from autosci.engine.execute.metrics.files.text_formats import parse_json
from autosci.engine.execute.metrics.files.wire import fields, varint
from autosci.engine.execute.metrics.names import LONGEST_NAME

MAGIC = b":W&B"
_BLOCK = 32_768
_HEADER = struct.Struct("<IHB")  # the file's own header is as long
_WHOLE, _FIRST, _LAST = 1, 2, 4
_LARGEST_RECORD = 8 << 20
_HISTORY, _SUMMARY, _ITEM = 2, 3, 1
_KEY, _NESTED_KEY, _JSON = 1, 2, 16
_FROM_HISTORY = 3  # in a summary's item
_INTEGER, _NUMBER = 5, 6  # in a history's item
_MOST_REMEMBERED = 10_000


class WandbLog:
    def __init__(self) -> None:
        self._held = b""
        self._offset = 0
        """Of what is held, within the file."""
        self._record = bytearray()
        self._in_history: set[Keys] = set()

    def feed(self, chunk: bytes) -> Iterator[Row]:
        held, at = self._held + chunk, 0
        while at + _HEADER.size <= len(held):
            if not self._offset + at:
                if not held.startswith(MAGIC):
                    raise Unreadable("is no wandb run")
                at += _HEADER.size
            elif (padding := -(self._offset + at) % _BLOCK) and padding < _HEADER.size:
                at += padding
            else:
                checksum, size, kind = _HEADER.unpack_from(held, at)
                if (end := at + _HEADER.size + size) > len(held):
                    break
                if zlib.crc32(held[end - size - 1 : end]) != checksum:  # the kind counts too
                    raise Unreadable(f"is damaged at byte {self._offset + at:,}")
                if row := self._add(kind, held[end - size : end]):
                    yield row
                at = end
        self._held, self._offset = held[at:], self._offset + at

    def finish(self) -> Iterator[Row]:
        if self._held.strip(b"\0") or self._record:
            raise Unreadable("is cut off within a record. Have the script call wandb.finish()")
        return iter(())

    def _add(self, kind: int, fragment: bytes) -> Row:
        if kind in (_WHOLE, _FIRST):
            self._record.clear()
        self._record += fragment
        if len(self._record) > _LARGEST_RECORD:
            raise Unreadable("has a record of over 8 MB")
        if kind not in (_WHOLE, _LAST):
            return []
        record = dict(fields(bytes(self._record)))
        self._record.clear()
        if _HISTORY not in record:  # a summary counts only for what was never logged
            summary = _values(record.get(_SUMMARY, b""), is_summary=True)
            return [value for value in summary if self._in_history.isdisjoint((value[0], value[0][:-1]))]
        row = _values(record[_HISTORY], is_summary=False)
        if len(self._in_history) < _MOST_REMEMBERED:
            self._in_history.update(keys for keys, *_ in row)
        return row


def _values(message: bytes, is_summary: bool) -> Row:
    found: list[tuple[Keys, object]] = []
    for parts in (list(fields(item)) for number, item in fields(message) if number == _ITEM):
        item = dict(parts)
        keys = tuple(key.decode(errors="replace") for number, key in parts if number in (_KEY, _NESTED_KEY) and key)
        if not keys or keys[0].startswith("_") or (is_summary and _FROM_HISTORY in item):
            continue
        if _JSON in item:
            with suppress(Unreadable):
                found += _leaves(keys, None if item[_JSON].startswith(b"[") else parse_json(item[_JSON]))
        elif len(item.get(_NUMBER, b"")) == 8:
            found.append((keys, struct.unpack("<d", item[_NUMBER])[0]))
        elif _INTEGER in item:
            found.append((keys, float((varint(item[_INTEGER])[0] + 2**63) % 2**64 - 2**63)))
    media = {keys[:-1] for keys, _ in found if keys[-1] == "_type"}  # an image's width is no metric
    return [
        (tuple(key[:LONGEST_NAME] for key in keys), value, "")
        for keys, value in found
        if isinstance(value, float) and not any(keys[: len(prefix)] == prefix for prefix in media)
    ]


def _leaves(keys: Keys, value: object) -> Iterator[tuple[Keys, object]]:
    if isinstance(value, dict) and len(keys) < DEEPEST_PATH:
        for key, inner in value.items():
            yield from _leaves((*keys, key), inner)
    else:
        yield keys, float(value) if value in ("NaN", "Infinity", "-Infinity") and isinstance(value, str) else value
