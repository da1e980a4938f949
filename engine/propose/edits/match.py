"""Finds the lines that a SEARCH part means, and puts others in their place."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

Lines = Sequence[str]

_TAB = 4
# Two spaces or a tab may stand for four, and so on. Any other ratio is a misreading of the structure.
_SCALES = {Fraction(1), Fraction(2), Fraction(4), Fraction(1, 2), Fraction(1, 4)}
_LINES_COMPARED = 12
_CHARACTERS_COMPARED = 160
_CONTEXT = 2
_MOST_SHOWN = 30


@dataclass(frozen=True)
class Match:
    start: int
    end: int
    replacement: list[str]


@dataclass(frozen=True)
class Nearest:
    start: int
    lines: Lines
    likeness: float


def matches(lines: Lines, search: Lines, replacement: Lines = ()) -> list[Match]:
    """Every place of the strictest reading that has any: as written, then indented otherwise."""
    readings = [(search, replacement), _without_blank_edges(search, replacement)]
    places = [(_starts(lines, wanted), wanted, new) for wanted, new in readings]
    for as_written in (True, False):
        for starts, wanted, new in places:
            found = []
            for start in starts:
                real = lines[start : start + len(wanted)]
                if all(one.rstrip() == other.rstrip() for one, other in zip(real, wanted, strict=True)):
                    found.append(Match(start, start + len(wanted), list(new)))
                elif not as_written and (indented := _reindented(real, wanted, new)) is not None:
                    found.append(Match(start, start + len(wanted), indented))
            if found:
                return found
    return []


def nearest(lines: Lines, search: Lines) -> Nearest:
    """The stretch of the file that is most like the search, with a little around it."""
    wanted = [(offset, _pairs(line)) for offset, line in enumerate(search) if line.strip()][:_LINES_COMPARED]
    votes: defaultdict[int, float] = defaultdict(float)
    for number, line in enumerate(lines):
        real = _pairs(line)
        for offset, pairs in wanted:
            # Squared, so that one close line outweighs several that share a few letters.
            votes[number - offset] += (len(real & pairs) / len(real | pairs)) ** 2
    best = max(votes, key=votes.__getitem__, default=0)
    start = max(best - _CONTEXT, 0)
    end = min(best + len(search) + _CONTEXT, start + _MOST_SHOWN)
    return Nearest(start, lines[start:end], votes[best])


def _pairs(line: str) -> set[str]:
    text = f" {line.strip()[:_CHARACTERS_COMPARED].lower()} "
    return {text[index : index + 2] for index in range(len(text) - 1)}


def _starts(lines: Lines, search: Lines) -> list[int]:
    """Where the search stands, if all space at the ends of lines is ignored."""
    real, wanted = [line.strip() for line in lines], [line.strip() for line in search]
    if not any(wanted):
        return []
    return [
        start for start, line in enumerate(real) if line == wanted[0] and real[start : start + len(wanted)] == wanted
    ]


def _without_blank_edges(search: Lines, replacement: Lines) -> tuple[Lines, Lines]:
    for _ in ("start", "end"):
        while search and not search[0].strip():
            search = search[1:]
            if replacement and not replacement[0].strip():
                replacement = replacement[1:]
        search, replacement = search[::-1], replacement[::-1]
    return search, replacement


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _width(line: str) -> int:
    return len(_indent(line).expandtabs(_TAB))


def _reindented(real: Lines, search: Lines, replacement: Lines) -> list[str] | None:
    """The replacement in the file's indentation, or None unless one rule maps the search's to that."""
    pairs = [(written, actual) for written, actual in zip(search, real, strict=True) if written.strip()]
    levels = sorted({(_width(written), _width(actual)) for written, actual in pairs})
    (low, real_low), (high, real_high) = levels[0], levels[-1]
    scale = Fraction(real_high - real_low, high - low) if high > low else Fraction(1)
    if scale not in _SCALES or any(real_low + (width - low) * scale != actual for width, actual in levels):
        return None

    first = next((line for line in replacement if line.strip()), "")
    if _indent(first) == _indent(pairs[0][1]) != _indent(pairs[0][0]) and len(levels) == 1:
        return list(replacement)  # only the search was indented wrongly

    known = {_indent(written): _indent(actual) for written, actual in pairs}
    uses_tabs = any("\t" in indent for indent in known.values())
    result = []
    for line in replacement:
        if not line.strip():
            result.append("")
            continue
        width = round(real_low + (_width(line) - low) * scale)
        if width < 0:
            return None
        indent = "\t" * (width // _TAB) + " " * (width % _TAB) if uses_tabs else " " * width
        result.append(known.get(_indent(line), indent) + line.lstrip(" \t"))
    return result
