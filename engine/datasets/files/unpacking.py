"""Turns a file that may be compressed, or in another encoding, into plain UTF-8."""

import bz2
import codecs
import gzip
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from autosci.engine.datasets.limits import MB, Unreadable, check_expansion
from autosci.engine.datasets.tables.source import fresh_name

_OPENERS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROLS = bytes([*range(9), *range(14, 26), 28, 29, 30])


# The five bytes that Windows-1252 leaves open are Latin-1's.
def _as_latin_1(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("as-latin-1", _as_latin_1)


def start_of(file: Path, size: int = 4096) -> bytes:
    with file.open("rb") as content:
        return content.read(size)


def unpacked(file: Path) -> Path:
    """By its content, since a browser may have unpacked it and kept the name."""
    start = start_of(file, 16)
    opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), None)
    if not opener or (start.startswith(b"BZh") and start[4:10] != b"1AY&SY"):
        return file
    with file.open("rb") as packed, opener(packed) as content:
        try:
            return copied(content, packed.tell)
        except (EOFError, OSError, lzma.LZMAError) as error:
            raise Unreadable(f"it cannot be unpacked: {error}") from None


def copied(content: IO[bytes], packed: Callable[[], int]) -> Path:
    with (copy := Path(fresh_name())).open("wb") as output:
        try:
            while chunk := content.read(4 * MB):
                check_expansion(packed(), output.tell() + len(chunk))
                output.write(chunk)
        except Unreadable:
            copy.unlink()
            raise
    return copy


def is_binary(start: bytes) -> bool:
    return not _wide_encoding(start) and len(start) - len(start.translate(None, _CONTROLS)) > 4 + len(start) / 10


def as_utf8(file: Path, encoding: str | None, notes: list[str]) -> Path:
    """A byte-order mark may remain."""
    start = start_of(file)
    if is_binary(start):
        raise Unreadable("it is not text")
    encoding = encoding or _wide_encoding(start)
    if not encoding and _is_utf8(file):
        return file
    notes.append(
        f"The encoding is {encoding.upper()}."
        if encoding
        else "It is not UTF-8, and was read as Windows-1252 (Latin-1). --encoding names another."
    )
    try:
        with (
            file.open(encoding=encoding or "cp1252", errors="strict" if encoding else "as-latin-1", newline="") as text,
            (copy := Path(fresh_name())).open("w", encoding="utf-8", newline="") as output,
        ):
            while chunk := text.read(4 * MB):
                output.write(chunk)
    except UnicodeError:
        raise Unreadable(f"it is not valid {encoding}. --encoding names another encoding") from None
    return copy


def _wide_encoding(start: bytes) -> str | None:
    if marked := next((encoding for mark, encoding in _MARKS if start.startswith(mark)), None):
        return marked
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < max(even, odd) / 10:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _is_utf8(file: Path) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    with file.open("rb") as content:
        try:
            while chunk := content.read(MB):
                decoder.decode(chunk)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
    return True
