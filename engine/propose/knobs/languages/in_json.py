"""The values of a JSON file."""

import json
import re
from collections.abc import Iterator
from functools import partial

from autosci.engine.propose.knobs.span import (
    LONGEST_LIST,
    KeyPath,
    Span,
    is_knob_value,
    is_number,
    spell_number,
)
from autosci.store.records import KnobValue

_LARGEST_OBJECT = 1000  # keys; a larger one is data, such as a vocabulary

# The text is known to be valid, so commas and colons carry no news.
_TOKEN = re.compile(r'"(?>(?:[^"\\]|\\.)*)"|[\[\]{}]|[^\s,:\[\]{}"]+')


def find(text: str) -> list[Span]:
    try:
        json.loads(text)
        tokens = _TOKEN.finditer(text)
        return _value(next(tokens), tokens, ())
    except (ValueError, RecursionError):
        return []


def spell(like: str, value: KnobValue) -> str:
    return spell_number(value, like) if is_number(value) else json.dumps(value, ensure_ascii=False)


def _value(token: re.Match[str], tokens: Iterator[re.Match[str]], path: KeyPath) -> list[Span]:
    if token[0] == "{":
        members: dict[str, list[Span]] = {}  # of two equal keys, the last counts
        while (token := next(tokens))[0] != "}":
            if len(members) == _LARGEST_OBJECT:
                _skip_to_closing_bracket(token, tokens)
                return []
            key = json.loads(token[0])
            members[key] = _value(next(tokens), tokens, (*path, key))
        return [span for member in members.values() for span in member]
    if token[0] == "[":
        items: list[list[Span]] = []
        while (token := next(tokens))[0] != "]":
            if len(items) == LONGEST_LIST:
                _skip_to_closing_bracket(token, tokens)
                return []
            items.append(_value(token, tokens, (*path, len(items))))
        return [span for item in items for span in item]
    value = json.loads(token[0])
    if not path or not is_knob_value(value):
        return []
    return [Span(path, token.start(), token.end(), value, partial(spell, token[0]))]


def _skip_to_closing_bracket(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> None:
    depth = 1
    while depth := depth + (token[0] in ("[", "{")) - (token[0] in ("]", "}")):
        token = next(tokens)
