"""The scalars in a TensorBoard event file."""

import functools
import struct
from collections.abc import Iterator

from autosci.engine.execute.metrics import vocabulary
from autosci.engine.execute.metrics.files.rows import Row, Unreadable
from autosci.engine.execute.metrics.files.wire import fields, varint
from autosci.engine.execute.metrics.names import LONGEST_NAME, parts_of

_HEADER, _FOOTER = struct.Struct("<QI"), 4
_LARGEST_EVENT = 1 << 16  # a larger one is an image or a graph
_SUMMARY, _VALUE = 5, 1
_TAG, _SIMPLE_VALUE, _TENSOR = 1, 2, 8
_DTYPE, _SHAPE, _CONTENT, _DIMENSION, _SIZE = 1, 2, 4, 2, 1
# By dtype: how one value is packed, and the field that holds it otherwise.
_FLOATS = {1: ("<f", 5), 2: ("<d", 6)}
_OTHERS = {3: ("<i", 7), 9: ("<q", 10), 19: ("<e", 13)}


class Events:
    def __init__(self, folder: str) -> None:
        """Keras and `add_scalars` give training and validation one tag, in two folders."""
        parts = parts_of(folder)
        self._split = tuple(part for part in parts[-1:] if part in vocabulary.SPLITS)
        self._held = b""
        self._to_skip = 0

    def feed(self, chunk: bytes) -> Iterator[Row]:
        held, at = self._held + chunk, self._to_skip
        while at + _HEADER.size <= len(held):
            size, checksum = _HEADER.unpack_from(held, at)
            if checksum != _checksum(size):
                raise Unreadable("is damaged, or is no TensorBoard event file")
            start = at + _HEADER.size
            if size <= _LARGEST_EVENT:
                if start + size + _FOOTER > len(held):
                    break
                if row := self._row(held[start : start + size]):
                    yield row
            at = start + size + _FOOTER
        self._held, self._to_skip = held[at:], max(0, at - len(held))

    def finish(self) -> Iterator[Row]:
        if self._held or self._to_skip:
            raise Unreadable("is cut off within a record. Have the script close its writer")
        return iter(())

    def _row(self, event: bytes) -> Row:
        row: Row = []
        for number, content in fields(dict(fields(event)).get(_SUMMARY, b"")):
            value = dict(fields(content)) if number == _VALUE else {}
            scalar = _unpack("<f", value[_SIMPLE_VALUE]) if _SIMPLE_VALUE in value else _scalar(value.get(_TENSOR, b""))
            if scalar is not None and (tag := value.get(_TAG, b"").decode(errors="replace")[-LONGEST_NAME:]):
                split = self._split if self._split and vocabulary.SPLITS.isdisjoint(parts_of(tag)) else ()
                row.append(((*split, tag), scalar, ""))
        return row


def _scalar(message: bytes) -> float | None:
    tensor = dict(fields(message))
    dtype = varint(tensor.get(_DTYPE, b"\0"))[0]
    sizes = [dict(fields(one)).get(_SIZE) for number, one in fields(tensor.get(_SHAPE, b"")) if number == _DIMENSION]
    packing, field = _FLOATS.get(dtype) or _OTHERS.get(dtype) or ("", 0)
    if not packing or any(size != b"\1" for size in sizes):
        return None
    if _CONTENT in tensor or dtype in _FLOATS or field not in tensor:
        return _unpack(packing, tensor.get(_CONTENT) or tensor.get(field, b""))
    return _unpack(packing, varint(tensor[field])[0].to_bytes(10, "little")[: struct.calcsize(packing)])


def _unpack(packing: str, content: bytes) -> float | None:
    if len(content) != struct.calcsize(packing):
        return None
    value = float(struct.unpack(packing, content)[0])
    if packing == "<f" and abs(value) < 1e38 and struct.pack(packing, short := float(f"{value:.7g}")) == content:
        return short  # 0.41, and not 0.4099999964
    return value


@functools.lru_cache(maxsize=1024)
def _checksum(size: int) -> int:
    """The masked CRC-32C that follows a record's length."""
    crc = 0xFFFFFFFF
    for byte in size.to_bytes(8, "little"):
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
