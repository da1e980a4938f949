"""Totals and footnotes below a table. `places` are those of its columns, and `typed` those that hold no text."""

import re

from autosci.engine.datasets.words import STATISTICS, TOTALS, cell_at, is_word, looks_typed

MOST_FOOTERS = 8

_FOOTNOTE = re.compile(r"(?i)```|#|\*|©|\(?\d+ rows?\b|(sources?|notes?):|(generated|exported|end of) ")


def _is_footer(row: list[str], places: list[int], typed: set[int], after_blank: bool) -> bool:
    filled = [cell for cell in row if cell]
    if len(places) == 1:
        return filled[0].startswith("```")
    label, first = filled[0].lower().rstrip(":."), places[0]
    has_only_figures = all(not is_word(cell) for cell in filled[1:])
    if label in TOTALS:
        return has_only_figures or len(filled) < len(row)
    # In a column of names, `mean` may be one more name, unless the row also lacks the other columns' text.
    is_out_of_place = row.index(filled[0]) in typed
    lacks_text = any(not cell_at(row, place) for place in places if place not in typed)
    if label in STATISTICS and has_only_figures and (is_out_of_place or lacks_text or after_blank):
        return True
    if after_blank and len(places) > 3 and 2 * len(filled) <= len(places):
        if not cell_at(row, first):
            return looks_typed(filled[0]) and has_only_figures
        if is_word(filled[0]) and (is_out_of_place or len(row) < len(places) or filled[0].endswith(":")):
            return True
    is_alone = len(filled) == 1 and not looks_typed(filled[0]) and cell_at(row, first) == filled[0]
    return is_alone and (bool(_FOOTNOTE.match(filled[0])) or (after_blank and " " in filled[0]))


def footers_in(ending: list[list[str]], places: list[int], typed: set[int]) -> int:
    """How many of a file's last rows, blank ones aside, are totals or footnotes."""
    held = [(row, index > 0 and not any(ending[index - 1])) for index, row in enumerate(ending) if any(row)]
    return count_footers(held[-MOST_FOOTERS:], places, typed)


def count_footers(held: list[tuple[list[str], bool]], places: list[int], typed: set[int]) -> int:
    """Each row comes with whether a blank one stands above it."""
    end = len(held)
    while (
        end > 2
        and any(row := held[end - 1][0])
        and _is_footer(row, places, typed, held[end - 1][1] or held[end - 2][1])
    ):
        if row[0] and sum(other[0] == row[0] for other, _ in held[:end]) > 1:
            break  # "total" is one of the column's values
        end -= 1
    return len(held) - end
