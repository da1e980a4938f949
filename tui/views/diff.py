"""Diffs, with the code's syntax highlighted."""

import difflib
import re
from collections.abc import Callable, Mapping
from itertools import zip_longest

from autosci.tui.views.lines import BLANK, Line, beside, column_width, fit, folded, heading, styled

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_SIGNS = {"+": ("added", "good"), "-": ("removed", "bad"), " ": ("", "")}
_MOST_HIGHLIGHTED = 3000


def unified(diff: str, width: int) -> list[Line]:
    lines: list[Line] = []
    rows = diff.removesuffix("\n").split("\n")
    colour, old, new, old_left, new_left, before = _colourer(""), 0, 0, 0, 0, ""
    for row in rows:
        sign = row[:1]
        if (old_left or new_left) and sign in _SIGNS:  # counted, since a removed line may itself start with "--"
            lines += _code(old if sign == "-" else new, sign, colour(row[1:]), width)
            old, old_left = (old, old_left) if sign == "+" else (old + 1, old_left - 1)
            new, new_left = (new, new_left) if sign == "-" else (new + 1, new_left - 1)
        elif hunk := _HUNK.match(row):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            lines += [] if before.startswith("+++ ") else [[("   …", "border")]]
        elif row.startswith("+++ "):
            path = (before if row == "+++ /dev/null" else row)[6:].rstrip("\t")
            colour = _colourer(path if len(rows) <= _MOST_HIGHLIGHTED else "")
            lines += [*([BLANK] if lines else []), heading(path)]
        before = row
    return lines


def side_by_side(left: Mapping[str, str], right: Mapping[str, str], width: int) -> list[Line]:
    lines: list[Line] = []
    half = column_width(width)
    for path in sorted(path for path in {*left, *right} if left.get(path) != right.get(path)):
        old, new, colour = left.get(path, "").splitlines(), right.get(path, "").splitlines(), _colourer(path)
        lines += [*([BLANK] if lines else []), heading(path)]
        for position, group in enumerate(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(2)):
            lines += [[("   …", "border")]] if position else []
            for kind, old_start, old_end, new_start, new_end in group:
                for i, j in zip_longest(range(old_start, old_end), range(new_start, new_end)):
                    ours = [] if i is None else _code(i + 1, " " if kind == "equal" else "-", colour(old[i]), half)
                    theirs = [] if j is None else _code(j + 1, " " if kind == "equal" else "+", colour(new[j]), half)
                    lines += beside(ours, theirs, width)
    return lines


def _code(number: int, sign: str, code: Line, width: int) -> list[Line]:
    background, role = _SIGNS[sign]
    rows = folded(code, width - 7)
    gutters: list[Line] = [
        [(f"{number:>4} ", "dim"), (f"{sign} ", f"{role} bold")],
        *[[(" " * 7, "")]] * (len(rows) - 1),
    ]
    return [styled(fit([*gutter, *row], width), background) for gutter, row in zip(gutters, rows, strict=True)]


def _colourer(path: str) -> Callable[[str], Line]:
    """Line by line, since a hunk starts in the middle of a file."""
    from pygments.lexers import get_lexer_for_filename
    from pygments.token import Token, is_token_subtype
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_for_filename(path, stripnl=False, ensurenl=False) if path else None
    except ClassNotFound:
        lexer = None
    roles = {
        Token.Comment: "dim",
        Token.Keyword: "accent",
        Token.String: "warning",
        Token.Number: "info",
        Token.Name.Function: "bold",
    }

    def colour(code: str) -> Line:
        code = code.expandtabs(4)
        if lexer is None or len(code) > 500:
            return [(code, "")]
        return [
            (text, next((role for kind, role in roles.items() if is_token_subtype(token, kind)), ""))
            for token, text in lexer.get_tokens(code)
        ]

    return colour
