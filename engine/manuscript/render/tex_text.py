"""Any text as LaTeX that only prints it, and that pdfLaTeX can set."""

import re
import unicodedata

from autosci.engine.manuscript.maths import COMMAND_OF
from autosci.engine.text import printable

# A brace is spelt out, because BibTeX counts even an escaped one.
_SPELT = {
    "\\": r"\textbackslash{}", "{": r"\textbraceleft{}", "}": r"\textbraceright{}", "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}", "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    "`": r"\textasciigrave{}", "[": "{[}", "]": "{]}", "*": "{*}", "@": "{@}", "_": r"\_\allowbreak{}",
    "\u00a0": "~", "−": r"\ensuremath{-}", "–": "--", "—": "---", "“": "``", "”": "''", "‘": "`", "’": "'",
    "…": r"\ldots{}", "·": r"\textperiodcentered{}", "°": r"\textdegree{}", "µ": r"\ensuremath{\mu}",
    "²": r"\textsuperscript{2}", "³": r"\textsuperscript{3}", "\n": " ", "\t": " ",
    '"': r"\textquotedbl{}", "€": r"\texteuro{}",
    **{sign: f"\\{sign}" for sign in "#$%&"},
    **{sign: f"\\ensuremath{{\\{name}}}" for sign, name in COMMAND_OF.items() if sign != "…"},
}  # fmt: skip
_NOT_IN_T1 = "ĦħĸĿŀŉŦŧſ"


def tex(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", printable(text))))


def tex_code(text: str) -> str:
    """With its spaces and hyphens as they are."""
    return re.sub(r"-(?=-)", "-{}", tex(text.expandtabs(4))).replace(" ", "\\ ").replace("'", r"\textquotesingle{}")


def _character(one: str) -> str:
    if one in _SPELT:
        return _SPELT[one]
    if one.isascii() or ("À" <= one <= "ž" and one not in _NOT_IN_T1):
        return one
    bare = "".join(part for part in unicodedata.normalize("NFKD", one) if not unicodedata.combining(part))
    return tex(bare) if bare.isascii() else f"{{[}}U+{ord(one):04X}{{]}}"
