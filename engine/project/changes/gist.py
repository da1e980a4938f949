"""The gist of a change: equal for two diffs that do the same thing, wherever in the tree they were made."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from autosci.engine.project.changes.merging import NUMBER

_TOKEN = re.compile(rf"""({NUMBER})|"([^"\n]*)"|'([^'\n]*)'|#(?: .*|$)|(^ +(?=[^\s#])|\w+|\S)""")
_BINDING = re.compile(r"^\s*(\w+)(?:: [^=]+)? = |\b(?:def|class|for|as) (\w+)")
_ANY_NUMBER = "<number>"
_ANCHOR = 3
_MOST_TOKENS = 3000  # matching takes quadratic time

Tokens = list[str]


@dataclass
class _Run:
    """A stretch of changed lines."""

    path: str
    above: str
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)


def gist_of(diff: str) -> str:
    """Comments, spacing, the names of new variables and the numbers that are replaced do not count."""
    runs = _runs(diff)
    renamed = _new_names(runs, diff)
    steps = []
    for run in runs:
        old, new = _tokens(run.removed), [renamed.get(token, token) for token in _tokens(run.added)]
        place = [] if old else _masked(_tokens([run.above]))  # new lines mean something else in another place
        steps += [(run.path, place, *step) for step in _steps(old, new)]
    return hashlib.sha256(repr(sorted(steps)).encode()).hexdigest()[:20] if steps else ""


def _runs(diff: str) -> list[_Run]:
    runs = [_Run("", "")]
    for line in diff.split("\n"):
        last = runs[-1]
        if line.startswith(("--- a/", "+++ b/")):
            runs.append(_Run(line[6:], ""))
        elif line.startswith(" "):
            runs.append(_Run(last.path, line[1:].strip() or last.above))
        elif line.startswith(("-", "+")) and line[3:] != " /dev/null":
            (last.removed if line[0] == "-" else last.added).append(line[1:])
    return [run for run in runs if run.removed or run.added]


def _new_names(runs: Sequence[_Run], diff: str) -> dict[str, str]:
    """Names that the change both binds and uses. One that it only binds may be a setting that other code reads."""
    added = [line for run in runs if run.path.endswith(".py") for line in run.added]
    known = set(_tokens([line[1:] for line in diff.split("\n") if line.startswith((" ", "-"))]))
    uses = Counter(_tokens(added))
    bound = dict.fromkeys(match[1] or match[2] for line in added for match in _BINDING.finditer(line))
    return {
        name: f"<name {n}>" for n, name in enumerate(name for name in bound if name not in known and uses[name] > 1)
    }


def _tokens(lines: Sequence[str]) -> Tokens:
    return [
        f"={float(number.replace('_', '')):.12g}" if number else other or f'"{double or single}"'
        for line in lines
        for match in _TOKEN.finditer(line)
        if match.lastindex
        for number, double, single, other in [match.groups("")]
    ]


def _steps(old: Tokens, new: Tokens) -> Iterator[tuple[Tokens, Tokens, Tokens]]:
    """What comes just before each replacement, what goes, and what comes."""
    if max(len(old), len(new)) > _MOST_TOKENS:
        yield [], _masked(old), new
        return
    for kind, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind != "equal":
            yield _masked(old[max(0, start - _ANCHOR) : start]), _masked(old[start:end]), new[first:last]


def _masked(tokens: Tokens) -> Tokens:
    return [_ANY_NUMBER if len(token) > 1 and token[0] == "=" else token for token in tokens]
