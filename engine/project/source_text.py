"""Proposers see plain text with LF line ends. This puts a file's own encoding, BOM and line ends back."""

import codecs
import difflib
from collections.abc import Mapping

Files = Mapping[str, bytes]
"""Editable files, by their path in the project."""

LARGEST_EDITABLE = 2_000_000


def is_text(content: bytes) -> bool:
    return b"\0" not in content and len(content) <= LARGEST_EDITABLE


def decode(content: bytes) -> str:
    return content.decode(_encoding(content)).replace("\r\n", "\n")


def decode_all(files: Files) -> dict[str, str]:
    return {path: decode(content) for path, content in files.items()}


def encode(text: str, like: bytes = b"") -> bytes:
    """`text` written the way `like` is. Raises UnicodeEncodeError where its encoding cannot hold the text."""
    encoding = _encoding(like)
    crlf, lf = like.count(b"\r\n"), like.count(b"\n") - like.count(b"\r\n")
    if not (crlf and lf):
        return (text.replace("\n", "\r\n") if crlf else text).encode(encoding)
    # Mixed line ends: each unchanged line keeps its own.
    old, new = like.decode(encoding).split("\n"), text.split("\n")
    lines = [line + ("\r" if crlf > lf else "") for line in new[:-1]] + new[-1:]
    matcher = difflib.SequenceMatcher(None, [line.removesuffix("\r") for line in old[:-1]], new[:-1], False)
    for old_start, new_start, size in matcher.get_matching_blocks():
        lines[new_start : new_start + size] = old[old_start : old_start + size]
    return "\n".join(lines).encode(encoding)


def changed(files: Files, changes: Mapping[str, bytes | None]) -> dict[str, bytes]:
    """`files` after `changes`, in which None deletes."""
    return {path: content for path, content in {**files, **changes}.items() if content is not None}


def differences(old: Files, new: Files) -> dict[str, bytes | None]:
    """The changes that turn `old` into `new`."""
    return {path: new.get(path) for path in sorted({*old, *new}) if old.get(path) != new.get(path)}


def _encoding(content: bytes) -> str:
    try:
        content.decode()
    except UnicodeDecodeError:
        return "latin-1"  # gives back any bytes unchanged
    return "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
