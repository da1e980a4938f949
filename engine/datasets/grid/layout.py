"""Finds the table in a grid of cells: below any titles, above any totals, and without blank rows."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise

from autosci.engine.datasets.grid.footers import MOST_FOOTERS, count_footers
from autosci.engine.datasets.grid.headers import has_usual_name, is_text_data, joined, needs_row_above, needs_row_below
from autosci.engine.datasets.limits import Unreadable, check_width
from autosci.engine.datasets.tables.source import Source, distinct_names, no_rows, write_rows
from autosci.engine.datasets.words import BLANKS, MISSING, UNITS, cell_at, is_word, looks_typed
from autosci.engine.text import counted

Row = list[str]

HEAD = 200
_MOST_TITLES = 60
_MISSING = frozenset(MISSING)
_UNIT = re.compile(r"[\[(](.{1,12})[\])]")


@dataclass
class Layout:
    names: list[str]
    places: list[int]
    """Where each column stands in a row."""
    header: Row | None
    start: int
    """How many rows come before the data."""
    units: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    typed: set[int] = field(default_factory=set)
    """The places that hold numbers, dates or truth values."""
    is_guess: bool = False
    """The header could as well be a row of data."""

    def source(self, query: str, format: str, size: int) -> Source:
        return Source(
            self.names, query, format, size, notes=self.notes, units=self.units, names_may_be_data=self.is_guess
        )


def stripped(row: Iterable[str]) -> Row:
    return [cell.strip(BLANKS) for cell in row]


def grid_source(rows: Iterable[Row], format: str, header_row: int | None) -> Source:
    cells = map(stripped, rows)
    head = head_of(cells, header_row)
    layout = find_layout(head, header_row)
    source = layout.source("", format, 0)
    query, source.size = write_rows(_body(chain(head[layout.start :], cells), layout, source))
    source.query = query or no_rows(len(layout.names))
    return source


def head_of(rows: Iterator[Row], header_row: int | None) -> list[Row]:
    head: list[Row] = []
    for row in rows:
        head.append(row)
        if any(row):
            break
    for row in islice(rows, HEAD + (header_row or 0)):
        check_width(_extent(row))
        head.append(row)
    return head


def find_layout(head: list[Row], header_row: int | None) -> Layout:
    rows = [(number, row) for number, row in enumerate(head) if any(row)]
    if not rows:
        raise Unreadable("it is empty")
    check_width(max(map(_extent, head)))
    table = _below_details(rows) if header_row is None else rows
    typed, notes = _typed_places([row for _, row in table[len(table) // 2 :]]), []
    if header_row is None:
        first = _first_row(table, typed)
        below = [row for number, row in rows if number > first]
        has_header = not (_is_headless(head[first], below, typed) if typed else is_text_data(head[first], below))
        top = first
        if has_header and len(below) > 1 and needs_row_below(head[first], head[first + 1], typed):
            first += 1
        elif has_header and first and needs_row_above(head[first - 1], head[first]):
            top -= 1
        if top < first:
            notes.append(f"The header takes rows {top + 1} and {first + 1}. --header-row names a single one.")
        if above := sum(number < top for number, _ in rows):
            notes.append(f"The table starts in row {top + 1}, below {counted(above, 'row')} of titles or notes.")
        if not has_header:
            notes.append("The first row looks like data, so the columns are numbered. --header-row 1 says otherwise.")
        elif any(map(looks_typed, head[first])):
            notes.append("The header holds numbers or dates. If it is a row of data, give --header-row 0.")
    elif header_row > len(head):
        raise Unreadable(f"it has no row {header_row}")
    else:
        top = first = max(0, header_row - 1)
        has_header = header_row > 0
    header, start = head[first] if has_header else None, first + has_header
    body = [(number, row) for number, row in rows if number >= start]
    units: Row = []
    if header and len(body) > 1 and _is_units(body[0][1], typed):
        (number, units), start = body[0], body[0][0] + 1
        notes.append(f"Row {number + 1} holds units or a rule, and not data.")
        del body[0]
    names = joined(head[top], head[first]) if top < first else list(header or [])
    is_over_values = any(cell_at(names, place).lower() not in _MISSING for place in typed)
    is_guess = has_header and header_row is None and not is_over_values and not has_usual_name(names)
    if is_guess:
        notes.append(f"Row {first + 1} is taken for the header. If it is a row of data, give --header-row 0.")
    if names and names[0].startswith("# "):
        names[0] = names[0][2:]
    if header and len(body) > 1 and all(len(row) == len(header) + 1 for _, row in body) and any(r[-1] for _, r in body):
        names.insert(0, "row")
        notes.append("The header is one cell short, as R writes it, so the first column is taken for the rows' names.")
    usual = max([len(names), *(width for width, _ in Counter(len(row) for _, row in body).most_common(1))])
    used = {place for row in (names, *(row for _, row in body)) for place, cell in enumerate(row[:usual]) if cell}
    if not (places := sorted(used)):
        raise Unreadable("it is empty")
    named = {index: _UNIT.sub(r"\1", cell_at(units, place)) for index, place in enumerate(places)}
    found = {index: unit for index, unit in named.items() if unit in UNITS}
    names = distinct_names([cell_at(names, place) for place in places])
    return Layout(names, places, header, start, found, notes, typed, is_guess)


def _below_details(rows: list[tuple[int, Row]]) -> list[tuple[int, Row]]:
    """An instrument may write more lines of names and values than the table below them has rows."""
    start = next((index for index, (_, row) in enumerate(rows) if _extent(row) > 2), 0)
    table = rows[start:]
    is_apart = start > _MOST_TITLES // 4 and rows[start][0] > rows[start - 1][0] + 1
    return table if is_apart and len(table) > 2 and all(_extent(row) > 2 for _, row in table[:3]) else rows


def _body(rows: Iterable[Row], layout: Layout, source: Source) -> Iterator[Row]:
    places, width = layout.places, len(layout.places)
    is_plain, tally, first_long = places == list(range(width)), Counter[str](), ""
    held: deque[tuple[int, Row, bool]] = deque()

    def fitted(number: int, row: Row) -> Row:
        nonlocal first_long
        if is_plain and len(row) == width:
            return row
        cells = [cell_at(row, place) for place in places]
        tally["short"] += len(row) <= places[-1]
        if sum(map(bool, row)) > sum(map(bool, cells)):
            tally["long"] += 1
            first_long = first_long or f"row {number} has {_extent(row)} values, and the header {width}"
        return cells

    after_blank = False
    for number, row in enumerate(rows, start=layout.start + 1):
        if not any(row) and not (width == 1 and row == [""]):
            tally["waiting"] += 1
            after_blank = True
        elif width > 1 and row == layout.header:
            tally["header"] += 1
        else:
            tally["blank"] += tally.pop("waiting", 0)
            held.append((number, row, after_blank))
            after_blank = False
            if len(held) > MOST_FOOTERS:
                yield fitted(*held.popleft()[:2])
    for _ in range(count_footers([(row, is_apart) for _, row, is_apart in held], places, layout.typed)):
        source.notes.append(f"Row {held.pop()[0]} holds totals or a footnote, and was left out.")
    yield from (fitted(number, row) for number, row, _ in held)
    for kind, what in (("blank", "blank row"), ("header", "repeated header")):
        if tally[kind]:
            source.notes.append(f"Left out: {counted(tally[kind], what)}.")
    if tally["short"]:
        source.notes.append(f"In {counted(tally['short'], 'row')} the last cells are absent, and count as missing.")
    if tally["long"]:
        source.damage = first_long + (f" (as do {tally['long'] - 1:,} more)" if tally["long"] > 1 else "")


def _first_row(rows: list[tuple[int, Row]], typed: set[int]) -> int:
    """Of the table: its header, if it has one."""
    later = [row for _, row in rows[len(rows) // 2 :]]
    usual = Counter(map(len, later)).most_common(1)[0][0]
    width = len({place for row in later for place, cell in enumerate(row[:usual]) if cell})
    rows = [(number, row) for number, row in rows[:_MOST_TITLES] if not row[0].startswith("```")] or rows[:1]
    # Details of an export, as names and values, stand above a blank row.
    for index, ((before, above), (number, row)) in enumerate(pairwise(rows), start=1):
        if _filled(above) > 2 or index > len(rows) - 2:
            break
        if number > before + 1 and _filled(row) >= width and typed and all(is_word(cell_at(row, p)) for p in typed):
            rows = rows[index:]
            break
    wide = [
        (number, row)
        for number, row in rows
        if (2 * _filled(row) > width or (len(row) == usual == width == 2 and row[1]))
        and not (width > 2 and _filled(row) == 2 and (row[0].endswith(":") or len(row) < usual - 1))
    ] or rows
    above_data = list(_until_data(wide, typed)) if typed else []
    if len(above_data) == len(wide) or not above_data:
        is_grouping = len(wide) > 2 and _variety(wide[1][1]) == width > _variety(wide[0][1]) + 1
        return wide[is_grouping and not any(map(looks_typed, wide[1][1]))][0]
    plain = [one for one in above_data if not one[1][0].startswith("#")] or above_data[-1:]
    named = [one for one in plain if not _is_units(one[1], typed) and _is_wordy(one[1], typed)] or plain[:1]
    return max(named, key=lambda one: _variety(one[1]))[0]


def _until_data(rows: list[tuple[int, Row]], typed: set[int]) -> Iterator[tuple[int, Row]]:
    for number, row in rows:
        cells = [cell_at(row, place) for place in typed]
        if 2 * sum(map(is_word, cells)) <= sum(cell.lower() not in _MISSING for cell in cells) and any(cells):
            return
        yield number, row


def _typed_places(rows: list[Row]) -> set[int]:
    votes: Counter[int] = Counter()
    for row in rows[: max(5, 20_000 // max(map(len, rows)))]:
        for place, cell in enumerate(row):
            if cell.lower() not in _MISSING:
                votes[place] += 1 if looks_typed(cell) else -1
    return {place for place, vote in votes.items() if vote > 0}


def _is_headless(first: Row, below: list[Row], typed: set[int]) -> bool:
    cells = [cell_at(first, place) for place in sorted(typed)]
    if not below or not any(map(looks_typed, cells)) or any(map(is_word, cells)):
        return False
    numbers, next_row = _numbers(cells), _numbers([cell_at(below[0], place) for place in sorted(typed)])
    if len(numbers) > 1 and numbers == list(range(len(numbers))) != [0, 1]:
        return False  # as pandas names columns
    if numbers == [0, 1] and not all(number.is_integer() for number in next_row):
        return False
    is_series = _rises(numbers) and not _rises(next_row) and len(numbers) >= 8
    years = [sum(1800 <= number <= 2200 and number.is_integer() for number in row) for row in (numbers, next_row)]
    dates = [sum(bool(re.match(r"\d+[-/]\d", cell_at(row, place))) for place in typed) for row in (first, below[0])]
    return not (is_series or years[0] == len(cells) > years[1] or dates[0] == len(cells) > dates[1])


def _is_units(row: Row, typed: set[int]) -> bool:
    if len(row) > 1 and not "".join(row).strip("-"):
        return True  # no unit at all, or a rule below the header
    filled = [cell for cell in row if cell.lower() not in _MISSING]
    units = [cell for cell in filled if cell in UNITS or _UNIT.fullmatch(cell)]
    is_over_numbers = any(cell_at(row, place) in units for place in typed)
    return is_over_numbers and 2 * len(units) >= len(filled) and not any(map(looks_typed, filled))


def _is_wordy(row: Row, typed: set[int]) -> bool:
    return any(is_word(cell_at(row, place)) for place in typed)


def _numbers(cells: Row) -> list[float]:
    return [float(cell) for cell in cells if re.fullmatch(r"-?\d{1,15}(\.\d+)?", cell)]


def _rises(numbers: list[float]) -> bool:
    return all(a < b for a, b in pairwise(numbers)) or all(a > b for a, b in pairwise(numbers))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _variety(row: Row) -> int:
    return len(set(row) - {""})


def _extent(row: Row) -> int:
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)
