"""Reads which file an edit is meant for."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from autosci.engine.propose.edits.errors import EditError

_LONGEST_LINE = 400
_DECORATIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?:#+|//|[-*+>]\s|\d+[.)]\s)\s*(.+)",
        r"\*\*(?:(?:new )?file(?: ?name| ?path)?|path):?\*\*:?\s*(.+)",
        r"(?:(?:new )?file(?: ?name| ?path)?|path|title)\s*[:=]\s*(.+)",
        r"(.+?)\s*(?::|\((?:new|new file|updated|modified)\))",
        r"\*+(.+?)\*+",
        r"`+(.+?)`+",
        r"[\"'<\[](.+)[\"'>\]]",
        r"[-=]{2,}\s*(.+?)\s*[-=]{2,}",
    )
]
_PATH = re.compile(r"[\w./@+-]*\.[A-Za-z]\w{0,9}|[\w.@+-]*/[\w./@+-]*\w|Makefile|Dockerfile")
_LANGUAGE_BEFORE_PATH = re.compile(r"\A[\w+]+[: ]\s*(?=\S)")


def path_on(line: str, known: Collection[str]) -> str | None:
    """The path, where the line is nothing but one. It need not be of a known file."""
    if len(line) > _LONGEST_LINE:
        return None
    text = ""
    for text in _undecorated(line):
        if text.removeprefix("./") in known:
            return text.removeprefix("./")
    is_set_apart = f"`{text}`" in line or re.search(r"(?:file|path)\W*:", line, re.IGNORECASE)
    if _PATH.fullmatch(text.replace(" ", "_") if is_set_apart else text):
        return posixpath.normpath(text)
    return None


def path_in_info(info: str, known: Collection[str]) -> str | None:
    """The path after a fence's backticks: `train.py`, `python:train.py` or `python title="train.py"`."""
    return path_on(info, known) or path_on(_LANGUAGE_BEFORE_PATH.sub("", info), known)


def named_in(lead: Sequence[str], known: Collection[str]) -> str | None:
    """The path that heads an edit. A new one counts only directly above it, since `torch.nn` looks alike."""
    for distance, line in enumerate(reversed([line for line in lead if line.strip()])):
        path = path_on(line, known)
        if path is None and (tail := _LANGUAGE_BEFORE_PATH.sub("", line)) != line:
            path = path if (path := path_on(tail, known)) in known else None
        # The line nearest to the edit may be the language of its fence.
        if path is not None and (distance < 2 or path in known):
            return path
    return None


def mentioned_in(lead: Sequence[str], known: Collection[str]) -> str | None:
    """The one file that the nearest sentence about files speaks of."""
    for line in reversed(lead):
        found = [
            path
            for path in known
            if path in line and re.search(rf"(?<![\w/.-])(?:\./)?{re.escape(path)}(?![\w/-]|\.\w)", line)
        ]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def existing(path: str, known: Collection[str]) -> str | None:
    """The known file that a path means, though its folders be left out or a prefix be added."""
    if path in known:
        return path
    if (bare := re.sub(r"\A(?:[ab]|path/to)/", "", path)) in known:
        return bare
    if path.startswith("/"):
        return max((name for name in known if path.endswith(f"/{name}")), key=len, default=None)
    found = [name for name in known if name.endswith(f"/{path}")]
    return found[0] if len(found) == 1 else None


def check_inside_project(path: str) -> None:
    if path.startswith(("/", "../")):
        raise EditError(f"{path} is outside the project. Give a path relative to the project's root.")


def _undecorated(line: str) -> Iterator[str]:
    """The line, with one layer after another peeled off."""
    text: str | None = line.strip()
    while text:
        yield text
        matches = (pattern.fullmatch(text) for pattern in _DECORATIONS)
        text = next((match[1].strip() for match in matches if match), None)
