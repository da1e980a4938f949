"""Whether a source holds a quote."""

import re
import unicodedata
from functools import cached_property

_SHORTEST_QUOTE = 8


class SourceText:
    """Finds a quote whatever its case, spacing, punctuation and hyphenation, as a PDF's text needs."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _bare(self) -> str:
        return _bare(self._text)

    def has_verbatim(self, quote: str) -> bool:
        return quote in self._text

    def holds(self, quote: str) -> bool:
        """An ellipsis may stand for words left out."""
        if self.has_verbatim(quote) and _bare(quote):
            return True
        parts = [part for part in map(_bare, re.split(r"\[?(?:\.\.\.|…)\]?", quote)) if part]
        place = 0
        for part in parts:
            if (len(part) < _SHORTEST_QUOTE and len(parts) > 1) or (place := self._bare.find(part, place)) < 0:
                return False
            place += len(part)
        return bool(parts)


def _bare(text: str) -> str:
    # A point within a number counts: 2.5 is not 25.
    text = re.sub(r"(?<=\d)\.(?=\d)", "ꞏ", unicodedata.normalize("NFKC", text).casefold())
    return re.sub(r"[\W_]+", "", text)
