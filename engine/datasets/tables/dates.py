"""The spellings of dates, as formats for DuckDB. dateutil would guess anew for each cell, and do so in Python."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from autosci.engine.datasets.tables.source import literal

_MONTHS = "january february march april may june july august september october november december"
_MONTH = "(?P<month>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split()) + ")"
_CLOCK = (
    r"(?:(?P<gap>T|,? )(?P<hour>\d{1,2}):\d\d(?P<seconds>:\d\d(?P<fraction>\.\d{1,9})?)?"
    r"(?P<half> ?[ap]m)?(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?"
)
_WEEKDAY = r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)(?P<whole>[a-z]{0,3}day)?,? )?"
_YEAR_FIRST, _YEAR_LAST, _DAY_MONTH, _MONTH_DAY = (
    re.compile(pattern + _CLOCK, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"[12]\d{3}(?P<a>[-/.])(?:0?[1-9]|1[0-2])(?P=a)(?:0?[1-9]|[12]\d|3[01])",
        r"(?P<first>\d{1,2})(?P<a>[-/.])(?P<second>\d{1,2})(?P=a)(?P<year>[12]\d{3}|\d\d)",
        rf"{_WEEKDAY}\d{{1,2}}(?P<a>\.? |-|/|){_MONTH}(?P<b>[.,]? |-|/|)(?P<year>\d{{4}}|\d\d)",
        rf"{_WEEKDAY}{_MONTH}(?P<a>\.? |-)\d{{1,2}}(?P<b>,? |-)(?P<year>\d{{4}})",
    )
)
_MOST_FORMATS = 16
# German, French, Spanish, Italian, Portuguese and Dutch, where they differ from English.
_OTHER_MONTHS = (
    "januar jänner janvier janv enero ene gennaio gen janeiro januari",
    "februar février févr febrero febbraio fevereiro fev februari",
    "märz mär mrz mars marzo março maart mrt",
    "avril avr abril abr aprile",
    "mai mayo maggio mag maio mei",
    "juni juin junio giugno giu junho",
    "juli juillet juil julio luglio lug julho",
    "août agosto ago augustus",
    "sept septembre septiembre settembre set setembro",
    "oktober okt octobre octubre ottobre ott outubro out",
    "novembre noviembre novembro",
    "dezember dez décembre déc diciembre dic dicembre dezembro",
)
_IN_ENGLISH = {
    word: month[:3] for words, month in zip(_OTHER_MONTHS, _MONTHS.split(), strict=True) for word in words.split()
}
# Each means the same to Python and to DuckDB.
_REWORDINGS = (
    (r"(\d)(?:st|nd|rd|th|er)\b", r"\1"),
    (r"(?i) del? ", " "),
    (r"^(\d{4})(?:[年년] ?|\. )(\d\d?)(?:[月월] ?|\. )(\d\d?)[日일.]?", r"\1/\2/\3"),
)


@dataclass(frozen=True)
class Shape:
    format: str
    """For strptime, with `{}` for a day and a month in an order that is still open. Empty for ISO."""
    has_zone: bool = False
    order: str | None = None
    """What this value proves."""
    leaning: str = "day-first"
    rewordings: tuple[tuple[str, str], ...] = ()
    """Patterns and their replacements, which come first."""


def shape_of(value: str) -> Shape | None:
    if shape := _shape_of(value):
        return shape
    rewordings = [one for one in _REWORDINGS if re.search(one[0], value)]
    words = re.findall(r"[^\W\d]{3,}", value.lower())
    rewordings += [(rf"(?i)\b{word}\b", _IN_ENGLISH[word]) for word in words if word in _IN_ENGLISH]
    for pattern, replacement in rewordings:
        value = re.sub(pattern, replacement, value)
    shape = _shape_of(value) if rewordings else None
    return shape and replace(shape, rewordings=tuple(rewordings))


def _shape_of(value: str) -> Shape | None:
    if found := _YEAR_FIRST.fullmatch(value):
        is_iso = found["a"] == "-" and not found["half"] and found["gap"] != ", "
        is_iso = is_iso and not (found["zone"] and not found["seconds"])
        return Shape("" if is_iso else f"%Y{found['a']}%m{found['a']}%d{_clock(found)}", bool(found["zone"]))
    if found := _YEAR_LAST.fullmatch(value):
        first, second, sign = int(found["first"]), int(found["second"]), found["a"]
        is_version = sign == "." and len(value) < 8
        if not 0 < min(first, second) <= 12 or max(first, second) > 31 or is_version:
            return None
        order = "day-first" if first > 12 else "month-first" if second > 12 else None
        is_american = sign == "/" and (bool(found["half"]) or len(found["first"] + found["second"]) < 4)
        format = f"{{}}{sign}{{}}{sign}{_year(found)}{_clock(found)}"
        return Shape(format, bool(found["zone"]), order, "month-first" if is_american else "day-first")
    if found := _DAY_MONTH.fullmatch(value) or _MONTH_DAY.fullmatch(value):
        month = "%b" if len(found["month"]) == 3 else "%B"
        weekday = re.sub("(?i)[a-z]+", "%A" if found["whole"] else "%a", found["weekday"] or "")
        parts = ("%d", month) if found.re is _DAY_MONTH else (month, "%d")
        return Shape(f"{weekday}{found['a'].join(parts)}{found['b']}{_year(found)}{_clock(found)}", bool(found["zone"]))
    return None


def _year(found: re.Match[str]) -> str:
    return "%Y" if len(found["year"]) == 4 else "%y"


def _clock(found: re.Match[str]) -> str:
    if not found["hour"]:
        return ""
    fraction = ".%n" if len(found["fraction"] or "") > 7 else ".%f" * bool(found["fraction"])
    clock = f"{found['gap']}{'%I' if found['half'] else '%H'}:%M{':%S' * bool(found['seconds'])}{fraction}"
    return clock + re.sub("(?i)[ap]m", "%p", found["half"] or "") + re.sub(r"[-+].*", "%z", found["zone"] or "")


def date_sql(cell: str, tidied: str, shapes: Iterable[Shape], order: str) -> str:
    shapes = list(shapes)
    places = ("%d", "%m") if order == "day-first" else ("%m", "%d")
    # %Y would take 24 for the year 24, so %y is tried first.
    formats = sorted({shape.format.format(*places) for shape in shapes} - {""}, key=lambda one: ("%y" not in one, one))
    for pattern, replacement in sorted({one for shape in shapes for one in shape.rewordings}):
        tidied = f"regexp_replace({tidied}, {literal(pattern)}, {literal(replacement)}, 'g')"
    ways = [f"try_strptime({tidied}, {literal(one)})::TIMESTAMP" for one in formats[:_MOST_FORMATS]]
    if any(not shape.format for shape in shapes):
        kind = "TIMESTAMPTZ" if any(shape.has_zone for shape in shapes) else "TIMESTAMP"
        iso = f"try_cast({cell} AS {kind})::TIMESTAMP"
        # Without this, the cast would take the words `epoch` and `infinity`, and 01/02/03 for the year 1.
        ways.insert(0, f"CASE WHEN regexp_matches({cell}, '^\\s*\\d{{4}}-') THEN {iso} END")
    return f"coalesce({', '.join(ways)})"
