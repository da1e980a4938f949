"""Reads what a reply says that its change will show."""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from autosci.engine.propose.edits.paths import path_on
from autosci.engine.propose.edits.scan import is_fence, scan

_LABEL = re.compile(r"(?<![^\W_])hypothesis[*_` ]{0,4}:(?:[*_`]{1,3}(?=\s|$))?|^[#*_ ]+hypothesis[*_ ]*$", re.I)
_ANOTHER_PART = re.compile(r"\s*(?:#|[*_]*[A-Z][A-Z ]+[*_]*:|\*\*[^*]+(?::\*\*|\*\*:))")
_MARKER = re.compile(r"\s*(?:<{3}|={3}|>{3}|-{3})")


def hypothesis_of(reply: str) -> str:
    """The paragraph after a `HYPOTHESIS:` label, else the first line of prose, else nothing."""
    parts = scan(reply)
    # Some models put all of their reply, the label too, inside one fence.
    fenced = [*(block.lead for block in parts.blocks), *(listing.body[:1] for listing in parts.listings)]
    for lines in (parts.prose, *fenced):
        if text := _labelled(lines):
            return text
    return next((_plain(line) for line in parts.prose if _is_prose(line) and not _LABEL.search(line)), "")


def _labelled(lines: Sequence[str]) -> str:
    for index, line in enumerate(lines):
        if label := _LABEL.search(line):
            first, rest = line[label.end() :].strip(), lines[index + 1 :]
            following = iter(rest) if first else dropwhile(lambda text: not text.strip(), rest)
            paragraph = takewhile(lambda text: _is_prose(text) and not _ANOTHER_PART.match(text), following)
            if text := _plain(" ".join([first, *(text.strip() for text in paragraph)])):
                return text
    return ""


def _is_prose(line: str) -> bool:
    has_words = any(character.isalnum() for character in line)
    return has_words and not (is_fence(line) or _MARKER.match(line) or path_on(line, ()))


def _plain(text: str) -> str:
    """Without the Markdown around it. Stars inside it may be arithmetic."""
    text = re.sub(r"\A(?:#+|[-*>])\s+", "", text.strip())
    if text.endswith("**") and "**" not in text[2:-2]:
        return text.strip("* ")
    return text
