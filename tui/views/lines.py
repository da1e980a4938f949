"""Lines of styled text. A style is a role beside the text and never inside it, so text cannot be markup."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells, set_cell_size

from autosci.engine.api.text import printable

Span = tuple[str, str]
"""Text, and its role in the palette."""
Line = list[Span]

BLANK: Line = []


def clean(text: str) -> str:
    """Fit for one line of a terminal."""
    return text if text.isprintable() else printable(text).replace("\n", " ").expandtabs(4)


def plain(line: Line) -> str:
    return "".join(text for text, _ in line)


def length(line: Line) -> int:
    return sum(cell_len(clean(text)) for text, _ in line)


def fit(line: Line, width: int) -> Line:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    spare = width - length(line)
    if spare >= 0:
        return [*line, (" " * spare, "")]
    fitted: Line = []
    for text, own in line:
        text = clean(text)
        if cell_len(text) >= width:
            return [*fitted, (set_cell_size(text, width - 1) + "…", own)] if width > 0 else fitted
        fitted.append((text, own))
        width -= cell_len(text)
    return fitted


def spread(left: Line, right: Line, width: int) -> Line:
    """The left part gives way."""
    if not right or length(right) >= width:
        return fit(right or left, width)
    return [*fit(left, width - length(right) - 1), (" ", ""), *right]


def joined(parts: Iterable[Line], gap: Span = ("  ·  ", "border")) -> Line:
    return [span for part in parts if part for span in [gap, *part]][1:]


def in_columns(cells: Sequence[Line], sizes: Sequence[int], width: int) -> Line:
    """A size of 0 takes the room that is left. Cells beyond the sizes are dropped."""
    room = room_left(sizes, width)
    return joined([fit(cell, size or room) for cell, size in zip(cells, sizes, strict=False)], (" ", ""))


def room_left(sizes: Sequence[int], width: int) -> int:
    return max(8, width - sum(sizes) - len(sizes) + 1)


def as_many_as_fit(parts: Sequence[Line], width: int, gap: Span = ("  ·  ", "border")) -> Line:
    """Drops parts from the end."""
    count = next((n for n in range(len(parts), 1, -1) if length(joined(parts[:n], gap)) <= width), 1)
    return joined(parts[:count], gap)


def styled(line: Line, role: str) -> Line:
    return [(text, f"{own} {role}") for text, own in line]


def highlighted(line: Line, needle: str) -> Line:
    if not needle:
        return line
    pattern = re.compile(f"({re.escape(needle)})", re.IGNORECASE)
    return [
        (piece, f"{role} warning reverse" if position % 2 else role)
        for text, role in line
        for position, piece in enumerate(pattern.split(clean(text)))
    ]


def paragraph(text: str, width: int, role: str = "", lead: Line = BLANK) -> list[Line]:
    """Wrapped at spaces. `lead` starts the first line, and the others are indented to match."""
    indent = length(lead)
    room, rows = max(8, width - indent), list[str]()
    for source in printable(text).expandtabs(4).split("\n"):
        row = ""
        for word in re.findall(r" *[^ ]+", source):
            if row and cell_len(row + word) > room:
                rows.append(row)
                row, word = "", word.lstrip()
            *full, row = chop_cells(row + word, room) or [""]
            rows += full
        rows.append(row)
    return [[*(lead if position == 0 else [(" " * indent, "")]), (row, role)] for position, row in enumerate(rows)]


def folded(line: Line, width: int) -> list[Line]:
    """Broken wherever the width ends, as suits code."""
    rows: list[Line] = [[]]
    room = width = max(2, width)
    for text, role in line:
        text = clean(text)
        while cell_len(text) > room:
            head = chop_cells(text[:room], room)[0] if room > 1 else ""
            rows[-1].append((head, role))
            rows.append([])
            text, room = text[len(head) :], width
        rows[-1].append((text, role))
        room -= cell_len(text)
    return rows


def beside(left: Sequence[Line], right: Sequence[Line], width: int) -> list[Line]:
    half = column_width(width)
    return [
        [*fit(ours, half), (" │ ", "border"), *theirs] for ours, theirs in zip_longest(left, right, fillvalue=BLANK)
    ]


def column_width(width: int) -> int:
    return (width - 3) // 2


def heading(text: str) -> Line:
    return [(text, "accent bold")]


def bar(share: float, width: int, role: str = "accent") -> Line:
    filled = round(max(0.0, min(1.0, share)) * width)
    return [("━" * filled, role), ("─" * (width - filled), "border")]
