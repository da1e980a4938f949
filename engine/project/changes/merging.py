"""Three-way merges of text, for carrying a change from one node to another.

git's merge gives up on neighbouring lines, which is just where a script's constants stand.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

NUMBER = r"(?<![\w.])(?:\d[\d_]*\.?[\d_]*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.])"

_PIECES = re.compile(rf"{NUMBER}|\w+|[ \t]+|.", re.DOTALL)
_MOST_PIECES = 4000  # matching takes quadratic time

Parts = Sequence[str]


class Conflict(Exception):
    """Both sides changed the same place. The message is the file's path."""


class _Edit(NamedTuple):
    start: int
    end: int
    side: int
    parts: Parts


def carried_over(before: Mapping[str, str], after: Mapping[str, str], onto: Mapping[str, str]) -> dict[str, str | None]:
    """The changes that do to `onto` what turned `before` into `after`. None deletes a file.

    Where both have changed one number, that of `onto` stays.
    """
    changes: dict[str, str | None] = {}
    for path in sorted({*before, *after}):
        base, theirs, ours = before.get(path), after.get(path), onto.get(path)
        if theirs in (base, ours):
            continue
        if (merged := theirs if ours == base else _merged_file(path, base, ours, theirs)) != ours:
            changes[path] = merged
    return changes


def _merged_file(path: str, base: str | None, ours: str | None, theirs: str | None) -> str:
    if base is None or ours is None or theirs is None:
        raise Conflict(path)
    if (merged := _merged(_lines(base), _lines(ours), _lines(theirs), _within_lines)) is None:
        raise Conflict(path)
    return merged


def _lines(text: str) -> Parts:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _within_lines(base: str, ours: str, theirs: str) -> str | None:
    pieces = [_PIECES.findall(text) for text in (base, ours, theirs)]
    shape = _without_numbers(base)
    if _without_numbers(ours) == shape and not theirs:
        return ""  # the lines go, however they have been tuned since
    # Across lines, pieces of different statements would be taken for each other.
    is_safe = len(_lines(base)) == 1 or shape in map(_without_numbers, (ours, theirs))
    if not base or not is_safe or max(map(len, pieces)) > _MOST_PIECES:
        return None
    return _merged(pieces[0], pieces[1], pieces[2], _our_number)


def _our_number(base: str, ours: str, theirs: str) -> str | None:
    if _without_numbers(ours) != _without_numbers(base):
        return None
    return ours if _without_numbers(theirs) == _without_numbers(base) else theirs


def _without_numbers(text: str) -> str:
    return re.sub(NUMBER, "0", text)


def _merged(base: Parts, ours: Parts, theirs: Parts, resolve: Callable[[str, str, str], str | None]) -> str | None:
    edits = sorted([*_edits(base, ours, 0), *_edits(base, theirs, 1)])
    text, position = [], 0
    for group in _overlapping(edits):
        start, end = group[0].start, max(edit.end for edit in group)
        by_side = groupby(sorted(group, key=lambda edit: edit.side), lambda edit: edit.side)
        versions = [_applied(base, start, end, list(own)) for _, own in by_side]
        chosen = versions[0] if len(set(versions)) == 1 else resolve("".join(base[start:end]), *versions)
        if chosen is None:
            return None
        text += [*base[position:start], chosen]
        position = end
    return "".join([*text, *base[position:]])


def _edits(base: Parts, parts: Parts, side: int) -> Iterator[_Edit]:
    matcher = SequenceMatcher(None, base, parts, autojunk=len(base) > _MOST_PIECES)
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind == "replace" and end - start == last - first:
            yield from (_Edit(start + n, start + n + 1, side, [parts[first + n]]) for n in range(end - start))
        elif kind != "equal":
            yield _Edit(start, end, side, parts[first:last])


def _overlapping(edits: Sequence[_Edit]) -> list[list[_Edit]]:
    """Two insertions at one place overlap too, since nothing says which comes first."""
    groups: list[list[_Edit]] = []
    for edit in edits:
        if groups and any(edit.start < other.end or other.start == edit.end for other in groups[-1]):
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _applied(base: Parts, start: int, end: int, edits: Sequence[_Edit]) -> str:
    parts: list[str] = []
    for edit in edits:
        parts += [*base[start : edit.start], *edit.parts]
        start = edit.end
    return "".join([*parts, *base[start:end]])
