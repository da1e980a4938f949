"""CSV in which no text can become a formula. The `csv` module cannot quote a cell for a semicolon or a tab in it."""

import json
import re
from collections.abc import Iterable

from autosci.engine.text import printable

_INVISIBLE = "\u00ad\u180e\u200b-\u200f\u2060-\u2064\ufeff"
# Where the list separator is a semicolon or a tab, a cell starts after each of those, and after each line end.
# Some programs skip blanks and quotes, and some take the full-width signs for the usual ones.
_FORMULA = re.compile(rf'(^|[;\t\n])((?:[^\S\t\n]|["{_INVISIBLE}])*[-=+@＝＋－＠])')
_LEADING_BLANK = re.compile(rf"[\s{_INVISIBLE}]+[-=+@＝＋－＠]|[\t\n]")
_NEEDS_QUOTES = re.compile('[,;"\t\n]')


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    # A blank line would be read as no row at all.
    return "".join((",".join(map(_cell, row)) or '""') + "\r\n" for row in rows)


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | int | float):
        return json.dumps(value)
    text = printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    text = _FORMULA.sub(r"\1'\2", f"'{text}" if _LEADING_BLANK.match(text) else text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
