"""Works out from a sample what a column of text holds and how that is spelt, and gives the SQL that reads it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from autosci.engine.api.commands.datasets import Hints
from autosci.engine.datasets.tables.dates import Shape, date_sql, shape_of
from autosci.engine.datasets.tables.source import literal, literals
from autosci.engine.datasets.words import (
    BLANKS,
    COMMA_NUMBER,
    FALSE,
    GROUPING,
    ODD_SIGNS,
    POINT_NUMBER,
    TRUE,
    UNITS,
    USUAL_SIGNS,
    words_of,
)

Kind = Literal["number", "boolean", "time", "text"]

MOSTLY = 0.9
"""A column has a type if this share of its values do. The others are counted as unreadable."""

_PLAIN = re.compile(r"(?i)[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.ASCII)
_NUMBERS = {"point": re.compile(POINT_NUMBER, re.ASCII), "comma": re.compile(COMMA_NUMBER, re.ASCII)}
_SIGNS = str.maketrans(ODD_SIGNS, USUAL_SIGNS)
_WITH_UNIT = re.compile(
    r"[-+(]?(?P<before>[$€£¥₹]|[A-Z]{3}(?= ))? ?[-+(]?[\d.,][\d.,'’ ]*?(?P<gap> ?)(?P<after>[^\d\s.,()-]\S{0,6}?)?[-)]?"
)
_NEGATIVE = r"^\((.*)\)$|^(.*\d)-$"
_CODE = re.compile(r"0\d+|\+\d{9,}|\d{39,}")
_DATE_WORDS = {"date", "datum", "dob", "born", "birthday", "timestamp", "datetime", "when", "day", "created"}
_EIGHT_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_LONGEST_VALUE = 80
_RECENT = (40_000, 48_000)
"""The years 2009 to 2031, as a spreadsheet counts days."""
_APART = "\x1f"


@dataclass(frozen=True)
class Spelling:
    kind: Kind
    sql: str
    notes: tuple[str, ...] = ()
    doubt: str | None = None
    """Said unless the whole column settles it."""
    unit: str | None = None
    is_unusual: bool = False
    """A program would not parse it as it stands."""


@dataclass(frozen=True)
class Habits:
    """What the file's other columns prove, or the user has said."""

    decimal: str | None
    dates: str | None
    hints: Hints
    prefers_comma: bool


class Sample:
    """The values of one column that are not missing."""

    def __init__(self, name: str, values: Sequence[str]) -> None:
        self.name, self.counts = name, Counter(values)
        self.total, self.is_plain = len(values), all(map(_PLAIN.fullmatch, self.counts))
        short = [] if self.is_plain else [value for value in self.counts if len(value) <= _LONGEST_VALUE]
        self.shapes: dict[str, Shape] = {value: shape for value in short if (shape := shape_of(value))}
        units: Counter[str] = Counter()
        for value in short:
            units[_unit_of(value.translate(_SIGNS))] += self.counts[value]
        self.unit = next((unit for unit, _ in units.most_common(2) if unit), None)
        self.bare = {value: _bare(value, self.unit) for value in short}
        if self.is_plain:
            self.bare = {value: value for value in self.counts}
        self.readable = {
            mark: {value for value, bare in self.bare.items() if pattern.fullmatch(bare) or _is_infinite(bare)}
            for mark, pattern in _NUMBERS.items()
        }

    def share(self, values: Iterable[str]) -> float:
        return sum(self.counts[value] for value in values) / max(1, self.total)

    @property
    def decimal(self) -> str | None:
        """The mark that its values prove."""
        point, comma = (self.share(self.readable[mark]) for mark in ("point", "comma"))
        return None if point == comma or max(point, comma) < MOSTLY else "point" if point > comma else "comma"

    @property
    def dates(self) -> str | None:
        orders = Counter(shape.order for shape in self.shapes.values() if shape.order)
        return orders.most_common(1)[0][0] if orders and self.share(self.shapes) >= MOSTLY else None

    @property
    def kind(self) -> Kind:
        words = {value for value in self.counts if value.lower() in (*TRUE, *FALSE)}
        said = {word.lower() for word in words}
        has_both = not (said <= {*TRUE} or said <= {*FALSE})  # alone, `f` may be a sex and `ja` a language
        if self.share(words) == 1 and (
            has_both or said <= {"true", "yes", "wahr", "vrai", "false", "no", "falsch", "faux"}
        ):
            return "boolean"
        if self.share(self.shapes) >= MOSTLY:
            return "time"
        is_code = any(_CODE.fullmatch(value) for value in self.counts)
        return "number" if self.numbers >= MOSTLY and not is_code else "text"

    @property
    def numbers(self) -> float:
        return max(self.share(values) for values in self.readable.values())


def habits_of(samples: Sequence[Sample], hints: Hints, prefers_comma: bool) -> Habits:
    marks, orders = ({getattr(sample, what) for sample in samples} - {None} for what in ("decimal", "dates"))
    return Habits(
        marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None, hints, prefers_comma
    )


def tidied(cell: str) -> str:
    return f"nfc_normalize(replace({_trimmed(cell)}, chr(160), ' '))"


def _trimmed(cell: str) -> str:
    """Trimming is slow, and few cells need it."""
    blanks = literal(BLANKS)
    has_blank = f"contains({blanks}, left({cell}, 1)) OR contains({blanks}, right({cell}, 1))"
    return f"CASE WHEN {has_blank} THEN trim({cell}, {blanks}) ELSE {cell} END"


def text_sql(cell: str, missing: Sequence[str]) -> str:
    return f"CASE WHEN NOT {is_missing(cell, missing)} THEN {tidied(cell)} END"


def is_missing(cell: str, missing: Sequence[str]) -> str:
    """The words are one constant, since a list of them for each column of a wide table is slow to plan."""
    words = literal(_APART.join(["", *missing, ""]))
    return f"contains({words}, concat('{_APART}', lower({_trimmed(cell)}), '{_APART}'))"


def spelling_of(cell: str, sample: Sample, kind: Kind, habits: Habits, missing: Sequence[str]) -> Spelling:
    if kind == "text":
        return Spelling(kind, text_sql(cell, missing))
    if kind == "boolean":
        word = f"lower({cell})" if all(value.isalpha() for value in sample.counts) else f"lower({tidied(cell)})"
        slow = f"lower({tidied(cell)})"
        ways = [
            f"CASE WHEN {one} IN ({literals(TRUE)}) THEN true WHEN {one} IN ({literals(FALSE)}) THEN false END"
            for one in (word, slow)
        ]
        return Spelling(kind, f"coalesce({', '.join(ways)})")
    spelling = (
        _time(cell, sample, habits) if kind == "time" else _dated_number(cell, sample) or _number(cell, sample, habits)
    )
    if not habits.hints.missing:
        return spelling
    sql = f"CASE WHEN NOT {is_missing(cell, missing)} THEN {spelling.sql} END"
    return replace(spelling, sql=sql)


def _time(cell: str, sample: Sample, habits: Habits) -> Spelling:
    shapes = set(sample.shapes.values())
    open_shapes = [shape for shape in shapes if "{}" in shape.format]
    known = habits.hints.dates or sample.dates or habits.dates
    order = known or ("month-first" if any(one.leaning == "month-first" for one in open_shapes) else "day-first")
    notes = ["Times with a zone were turned into UTC"] * any(shape.has_zone for shape in shapes)
    notes += ["Years of two digits were read as 1969 to 2068"] * any("%y" in shape.format for shape in shapes)
    said, other = f"Dates were read {order}", "month-first" if order == "day-first" else "day-first"
    doubt = (
        f"{said}, but could as well be {other}. --dates {other} reads them so" if open_shapes and not known else None
    )
    notes += [said] * bool(open_shapes and known)
    sql = date_sql(cell, tidied(cell), shapes, order)
    return Spelling("time", sql, tuple(notes), doubt, is_unusual=any(one.format for one in shapes))


def _dated_number(cell: str, sample: Sample) -> Spelling | None:
    """Only where the column's name speaks of a date."""
    words = words_of(sample.name)
    if not sample.is_plain or not (_DATE_WORDS & {*words} or (len(words) > 1 and words[-1] in ("at", "on"))):
        return None
    if all(map(_EIGHT_DIGITS.fullmatch, sample.counts)):
        return Spelling(
            "time", f"try_strptime(trim({cell}), '%Y%m%d')", ("Eight digits were read as year, month, day",)
        )
    if all(10_000 <= float(value) < 66_000 for value in sample.counts):
        days = f"try_cast({cell} AS DOUBLE)"
        sql = f"CASE WHEN {days} BETWEEN 1 AND 1e6 THEN TIMESTAMP '1899-12-30' + to_seconds(round({days} * 86400)) END"
        return Spelling("time", sql, ("Numbers were read as a spreadsheet's serial dates, by the column's name",))
    return None


def _number(cell: str, sample: Sample, habits: Habits) -> Spelling:
    hints, readable = habits.hints, sample.readable["point"] | sample.readable["comma"]
    marks = {sign for value in readable for sign in sample.bare[value] if sign in ".,"}
    known = (hints.decimal if sample.decimal is None else sample.decimal) or habits.decimal
    mark = known or ("comma" if habits.prefers_comma and marks == {","} else "point")
    notes, doubt = [], None
    if (
        marks
        and not sample.decimal
        and not hints.decimal
        and (marks != {"."} or habits.prefers_comma or mark != "point")
    ):
        sign, other = min(marks), "comma" if mark == "point" else "point"
        role = "the decimal mark" if (sign == ".") == (mark == "point") else "a thousands separator"
        doubt = f"The sign in numbers like 1{sign}234 was read as {role}. --decimal {other} reads it the other way"
    elif mark == "comma" and marks:
        notes.append("Numbers have a decimal comma")
    elif not marks and sample.is_plain and all(_RECENT[0] < float(value) < _RECENT[1] for value in readable):
        doubt = "Numbers were read as such, though they could be a spreadsheet's serial dates"
    elif readable and all(map(_EIGHT_DIGITS.fullmatch, readable)):
        doubt = "Numbers were read as such, though their eight digits could be a year, a month and a day"
    is_long = any(len(value) > 15 for value in readable) and all(v.lstrip("-").isdigit() for v in readable)
    if is_long:  # a double would merge neighbouring ids
        return Spelling(
            "number",
            f"CASE WHEN regexp_full_match({cell}, '\\s*-?\\d+\\s*') THEN try_cast({cell} AS DECIMAL(38, 0)) END",
        )
    if mark == "point" and all(map(_PLAIN.fullmatch, readable)):
        plain = f"coalesce(try_cast({cell} AS DOUBLE), try_cast(trim({cell}, {literal(BLANKS)}) AS DOUBLE))"
        is_number = f"NOT contains({cell}, '_') AND NOT contains(lower({cell}), 'nan')"  # DuckDB would take 1_2
        return Spelling("number", f"CASE WHEN {is_number} THEN {plain} END", (), doubt)
    bare = f"translate({tidied(cell)}, '{ODD_SIGNS}', '{USUAL_SIGNS}')"
    if sample.unit:
        bare = f"trim(replace(replace({bare}, {literal(sample.unit + ' ')}, ''), {literal(sample.unit)}, ''))"
        notes.append(f"The unit {sample.unit} was taken off the numbers")
    if any(re.match(_NEGATIVE, value.replace(sample.unit or "\n", "").strip()) for value in readable):
        bare = f"regexp_replace({bare}, '{_NEGATIVE}', '-\\1\\2')"
        notes.append("Numbers in brackets, or before a minus sign, were read as negative")
    signs, become = (",." + GROUPING, ".") if mark == "comma" else ("," + GROUPING, "")
    is_number = f"regexp_full_match({bare}, {literal(_NUMBERS[mark].pattern + '|(?i:[-+]?inf(inity)?)')})"
    sql = f"CASE WHEN {is_number} THEN try_cast(translate({bare}, {literal(signs)}, '{become}') AS DOUBLE) END"
    if mark == "comma":  # nearly all cells are as simple as this
        simple = f"regexp_full_match({cell}, '-?\\d+(,\\d+)?') THEN try_cast(replace({cell}, ',', '.') AS DOUBLE)"
        sql = f"CASE WHEN {simple} ELSE {sql} END"
    return Spelling("number", sql, tuple(notes), doubt, sample.unit, is_unusual=True)


def _unit_of(value: str) -> str:
    if not (found := _WITH_UNIT.fullmatch(value)):
        return ""
    unit = found["before"] or found["after"] or ""
    is_label = len(unit) == 1 and unit.isalpha() and not found["gap"] and unit not in "gms"  # a seat, 12A
    return unit if unit in UNITS and not is_label else ""


def _bare(value: str, unit: str | None) -> str:
    value = value.translate(_SIGNS)
    if unit:
        value = value.replace(f"{unit} ", "").replace(unit, "").strip()
    return re.sub(_NEGATIVE, r"-\1\2", value) if value[-1:] in (")", "-") else value


def _is_infinite(value: str) -> bool:
    return value.lower().lstrip("+-") in ("inf", "infinity")
