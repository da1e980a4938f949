"""EVOLVE-BLOCK markers. Where any editable file has them, only the lines between them may change."""

import re
from collections.abc import Mapping
from itertools import zip_longest

from autosci.engine.errors import UsageError
from autosci.engine.text import one_line
from autosci.store.records import VALUES_FILE

Texts = Mapping[str, str]

_WORD = "EVOLVE-BLOCK-"
START, END = f"{_WORD}START", f"{_WORD}END"
# After the opening of a comment in any language, but not in a string, in code or in a sentence about both markers.
_MARKER = re.compile(
    rf"""(?:\s*(?:@?(?i:rem)|dnl|[Cc])\s+|[^\w"`]*){_WORD}(START|END)(?![\w-]|["'`]|.*{_WORD})""",
)


class Blocks:
    """Of one version of the editable files."""

    def __init__(self, files: Texts) -> None:
        self._files = files
        self._markers = {path: found for path, text in files.items() if (found := _markers_in(text))}

    def __bool__(self) -> bool:
        return bool(self._markers)

    def check_are_paired(self) -> None:
        for path, markers in self._markers.items():
            for place, (line, kind) in enumerate(markers):
                if kind != ("START", "END")[place % 2]:
                    problem = f"{END} has no {START} before it" if kind == "END" else f"{START} lies within a block"
                    raise UsageError(f"{path}, line {line}: {problem}. Put the markers in pairs.")
            if len(markers) % 2:
                raise UsageError(f"{path}, line {markers[-1][0]}: {START} has no {END} after it. Add one.")

    def may_change(self, path: str, line: int) -> bool:
        return not self or path == VALUES_FILE or any(start < line < end for start, end in self._spans(path))

    @property
    def rules(self) -> list[str]:
        """For a proposer."""
        rest = "The marker lines, all other lines and all other files must stay exactly as they are"
        return [f"{self._advice}. {rest}."] if self else []

    def objection(self, path: str, text: str | None) -> str | None:
        """Why a file cannot get this text, in words that a model can act on. None as the text deletes it."""
        if not self:
            return f"it adds an EVOLVE-BLOCK marker to {path}" if text and _markers_in(text) else None
        if path == VALUES_FILE or text == self._files.get(path):
            return None
        if path not in self._markers or text is None:
            verb = "deletes" if text is None else "changes" if path in self._files else "adds"
            return f"it {verb} {path}. {self._advice}"
        after = Blocks({path: text})
        if [kind for _, kind in after._markers.get(path, [])] != [kind for _, kind in self._markers[path]]:
            return f"it adds or removes an EVOLVE-BLOCK marker in {path}. {self._advice}"
        old, new = self._fixed_lines(path), after._fixed_lines(path)
        for was, now in zip_longest(old, new):
            if was is None or now is None or was[1] != now[1]:
                place = f"line {was[0]} ({one_line(was[1], 80) or 'blank'})" if was else "the end"
                return f"it changes {path} outside its EVOLVE-BLOCK markers, at {place}. {self._advice}"
        return None

    @property
    def _advice(self) -> str:
        return f"Only the lines between {START} and {END} in {', '.join(self._markers)} may change"

    def _spans(self, path: str) -> list[tuple[int, int]]:
        lines = [line for line, _ in self._markers.get(path, [])]
        return list(zip(lines[::2], lines[1::2], strict=False))

    def _fixed_lines(self, path: str) -> list[tuple[int, str]]:
        """Numbered. Blank space at the very end is left out, as editors and models add and drop it."""
        lines = list(enumerate(self._files[path].rstrip().split("\n"), start=1))
        for start, end in reversed(self._spans(path)):
            del lines[start : end - 1]
        return lines


def _markers_in(text: str) -> list[tuple[int, str]]:
    """The line and the kind of each."""
    lines = enumerate(text.split("\n"), start=1) if _WORD in text else ()
    return [(number, found[1]) for number, line in lines if _WORD in line and (found := _MARKER.match(line))]
