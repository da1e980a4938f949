"""A screen as text that git can diff: its characters, and under them the styles of each line."""

import asyncio
import difflib
import os
from contextlib import suppress
from itertools import groupby

from rich.cells import cell_len

REWRITE = "UPDATE_SNAPSHOTS"

_LETTERS = {"text": "t", "dim": "d", "border": "l", "accent": "a", "good": "g", "bad": "b", "warning": "w", "info": "i"}
_BACKGROUNDS = {"background": "", "selection": "*", "added": "+", "removed": "-"}
_LEGEND = """\
Styles, as line: style and width. t text, d dim, l line, a accent, g good, b bad, w warning, i info, o other.
A capital is bold. * selected, + added, - removed, ! reversed, ~ struck, ? another background."""


def picture(user):
    names = {color: role for role, color in user.app.palette.theme.colors.items()}

    def role(color):
        return names.get(color.get_truecolor().hex) if color else None

    def code(style):
        letter = _LETTERS.get(role(style.color), "o")
        marks = _BACKGROUNDS.get(role(style.bgcolor), "?") + "!" * bool(style.reverse) + "~" * bool(style.strike)
        return (letter.upper() if style.bold else letter) + marks

    def runs(strip):
        cells = []
        for segment in strip:
            own = code(segment.style)
            # The colour of a blank cannot be seen, so it goes with what came before.
            for character in segment.text:
                unseen = cells and character == " " and own[1:] == cells[-1][1:]
                cells += [cells[-1] if unseen else own] * cell_len(character)
        return " ".join(f"{style}{len(list(same))}" for style, same in groupby(cells))

    styles = [f"{y:>2}: {runs(strip)}" for y, strip in enumerate(user.strips, start=1)]
    return "\n".join([*user.lines, "", _LEGEND, *styles, ""])


async def assert_matches(user, file):
    if os.environ.get(REWRITE):
        earlier = None
        while earlier != (earlier := picture(user)):
            await asyncio.sleep(0.5)
        file.parent.mkdir(exist_ok=True)
        file.write_text(earlier, encoding="utf-8")
    expected = file.read_text(encoding="utf-8")
    with suppress(AssertionError):
        await user.until(lambda: picture(user) == expected, patience=20)
        return
    changes = difflib.unified_diff(expected.split("\n"), picture(user).split("\n"), file.name, "drawn", lineterm="")
    raise AssertionError("\n".join([*changes, f"If that is intended, run the tests with {REWRITE}=1."]))
