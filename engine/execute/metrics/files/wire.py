"""Reads protocol buffers by field number, so that neither tensorboard nor wandb need be installed beside us."""

from collections.abc import Iterator

from autosci.engine.execute.metrics.files.rows import Unreadable

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Each field's number and bytes. Those of a varint are left encoded."""
    at = 0
    while at < len(message):
        tag, at = varint(message, at)
        if tag & 7 == _VARINT:
            size = varint(message, at)[1] - at
        elif tag & 7 == _DELIMITED:
            size, at = varint(message, at)
        else:
            size = _FIXED_SIZES.get(tag & 7, len(message))
        if at + size > len(message):
            raise Unreadable("is damaged: a record cannot be decoded")
        yield tag >> 3, message[at : at + size]
        at += size


def varint(message: bytes, at: int = 0) -> tuple[int, int]:
    """The number, and where it ends."""
    number = 0
    for count, byte in enumerate(message[at : at + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, at + count + 1
    raise Unreadable("is damaged: a record cannot be decoded")
