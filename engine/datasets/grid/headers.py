"""Headers that take two rows, and first rows that may be no header at all."""

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest

from autosci.engine.datasets.words import MISSING, looks_typed, words_of

_USUAL_WORDS = (
    "id name text label labels class category type title description comment note notes file filename path url image "
    "question answer prompt completion response input output source target sentence review sentiment query document "
    "word tag key value code city country state region email address status group split gender sex color colour user "
    "author language smiles sequence seq gene sample species site premise hypothesis summary abstract content column"
)
_USUAL_NAMES = frozenset(_USUAL_WORDS.split())
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+\.[\w.]+|https?://\S+|\S+\.(?:jpe?g|png|tiff?|wav|mp3|npy|txt)")


def joined(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """A merged cell has its text in its first place alone. A group's name is kept where the names below it repeat."""
    names, group = [], ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        group = above or group
        names.append(f"{group} {below}".strip() if below and lower.count(below) > 1 else below or above)
    return names


def needs_row_above(upper: Sequence[str], header: Sequence[str]) -> bool:
    """Whether it names the columns that the header leaves blank, or tells apart those of one name."""
    filled = [cell for cell in header if cell]
    fills_gap = any(above and not below for above, below in zip(upper, header, strict=False))
    is_title = sum(map(bool, upper)) < 2 or upper[0].endswith(":")
    return not is_title and (fills_gap or len(set(filled)) < len(filled))


def needs_row_below(header: Sequence[str], lower: Sequence[str], typed: Collection[int]) -> bool:
    """Whether that names columns of numbers or dates which a merged cell of the header spans."""
    cells = list(zip_longest(header, lower, fillvalue=""))
    names_gap = any(
        not above and below.lower() not in MISSING for place, (above, below) in enumerate(cells) if place in typed
    )
    return names_gap and not any(map(looks_typed, lower))


def is_text_data(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """For a table without numbers or dates: a name is no address, and is not among its column's values."""
    if any(map(_ADDRESS.fullmatch, first)):
        return True
    others = [row for row in below if row != first]
    repeats = (sum(row[place : place + 1] == [cell] for row in others) for place, cell in enumerate(first) if cell)
    return not has_usual_name(first) and any(count > 1 for count in repeats)


def has_usual_name(header: Sequence[str]) -> bool:
    """Most of its cells are short and end in a word that columns are often called."""
    names = [words_of(cell) for cell in header if cell]
    return 2 * sum(0 < len(words) <= 2 and words[-1] in _USUAL_NAMES for words in names) > len(names) - (len(names) > 2)
