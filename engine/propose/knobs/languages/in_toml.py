"""The values of a TOML file. `tomllib` reads each literal; the scanner only says where it stands."""

import re
import tomllib
from functools import partial

from autosci.engine.propose.knobs.languages import in_json
from autosci.engine.propose.knobs.span import LONGEST_LIST, KeyPath, Span, is_knob_value
from autosci.store.records import KnobValue

_STRING = r""" "(?>(?:[^"\\\n]|\\.)*)" | '[^'\n]*' """
_KEY_PART = rf"(?: [\w-]+ | {_STRING} )"
_KEY = re.compile(rf"{_KEY_PART} (?: [ \t]*\.[ \t]* {_KEY_PART} )*", re.VERBOSE)
_SCALAR = re.compile(
    rf""" "{{3}}(?:[^\\]|\\.)*?"{{3,5}} | '{{3}}.*?'{{3,5}} | {_STRING}
        | [^\s,\]}}\#]+(?:[ ]\d[^\s,\]}}\#]*)?  # a date and its time may stand apart
    """,
    re.VERBOSE | re.DOTALL,
)
# The text is known to be valid, so commas and equals signs carry no news.
_FILLER = re.compile(r"(?>(?:[\s,=]|#[^\n]*)*)")


def find(text: str) -> list[Span]:
    try:
        tomllib.loads(text)
        return _Scanner(text).document()
    except (ValueError, RecursionError):
        return []


def _spell(like: str, value: KnobValue) -> str:
    if isinstance(value, str) and like.startswith("'") and value.isprintable() and "'" not in value:
        return f"'{value}'"
    return in_json.spell(like, value).replace("\x7f", r"\u007f")


class _Scanner:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._last_index: dict[KeyPath, int] = {}

    def document(self) -> list[Span]:
        spans: list[Span] = []
        table: KeyPath = ()
        while self._peek():
            if self._take("[["):
                table = self._table(is_new_item=True)
                self._take("]]")
            elif self._take("["):
                table = self._table(is_new_item=False)
                self._take("]")
            else:
                spans += self._value((*table, *self._key()))
        long_lists = {path for path, last in self._last_index.items() if last >= LONGEST_LIST}
        return [s for s in spans if not any(s.path[:end] in long_lists for end in range(len(s.path)))]

    def _table(self, is_new_item: bool) -> KeyPath:
        names = self._key()
        path: KeyPath = ()
        for depth, name in enumerate(names, 1):
            path = (*path, name)
            if is_new_item and depth == len(names):
                self._last_index[path] = self._last_index.get(path, -1) + 1
            if path in self._last_index:
                path = (*path, self._last_index[path])
        return path

    def _key(self) -> list[str]:
        names = []
        table = tomllib.loads(self._match(_KEY)[0] + " = {}")
        while table:
            name, table = table.popitem()
            names.append(name)
        return names

    def _value(self, path: KeyPath) -> list[Span]:
        spans: list[Span] = []
        if self._take("{"):
            while not self._take("}"):
                spans += self._value((*path, *self._key()))
            return spans
        if self._take("["):
            length = 0
            while not self._take("]"):
                spans += self._value((*path, length))
                length += 1
            return spans if length <= LONGEST_LIST else []
        literal = self._match(_SCALAR)
        value = tomllib.loads(f"value = {literal[0]}")["value"]
        if not is_knob_value(value):
            return []
        return [Span(path, literal.start(), literal.end(), value, partial(_spell, literal[0]))]

    def _peek(self) -> str:
        if filler := _FILLER.match(self._text, self._at):
            self._at = filler.end()
        return self._text[self._at : self._at + 2]

    def _take(self, mark: str) -> bool:
        found = self._peek().startswith(mark)
        if found:
            self._at += len(mark)
        return found

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str]:
        self._peek()
        found = pattern.match(self._text, self._at)
        if found is None:
            raise ValueError(f"unknown TOML syntax at offset {self._at}")
        self._at = found.end()
        return found
