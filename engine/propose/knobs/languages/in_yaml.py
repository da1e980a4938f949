"""The values of a YAML file, apart from aliases, interpolations and tagged values."""

import re
from collections.abc import Iterator
from functools import partial

import yaml

from autosci.engine.propose.knobs.span import LONGEST_LIST, KeyPath, Span, is_knob_value, spell_number
from autosci.store.records import KnobValue

LARGEST_FILE = 300_000  # characters; PyYAML needs seconds for more

# Left out is whatever YAML 1.1 and 1.2 disagree on (017, 1:30, yes), except 1e-3, which is too common.
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9_]*)")
_FLOAT = re.compile(r"[-+]?(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WORD = re.compile(r"[A-Za-z_/][\w./+-]*(?: [\w./+-]+)*", re.ASCII)
_BOOLEANS = {"true": True, "false": False}
_RESERVED = {"null", "yes", "no", "on", "off", "y", "n", *_BOOLEANS}


def find(text: str) -> list[Span]:
    if len(text) > LARGEST_FILE:
        return []
    events: Iterator[yaml.Event] = yaml.parse(text, Loader=yaml.SafeLoader)
    try:
        return [span for event in events for span in _node(event, events, (), text)]
    except (yaml.YAMLError, ValueError, RecursionError):
        return []


def _node(event: yaml.Event, events: Iterator[yaml.Event], path: KeyPath, text: str) -> list[Span]:
    if isinstance(event, yaml.MappingStartEvent):
        members: dict[str, list[Span]] = {}  # of two equal keys, the last counts
        while not isinstance(key := next(events), yaml.MappingEndEvent):
            _node(key, events, path, text)  # a key can be a collection, whose events must be passed
            name = key.value if isinstance(key, yaml.ScalarEvent) else "<<"
            spans = _node(next(events), events, (*path, name), text)
            if name != "<<":
                members[name] = spans
        return [span for member in members.values() for span in member]
    if isinstance(event, yaml.SequenceStartEvent):
        items: list[list[Span]] = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            items.append(_node(item, events, (*path, len(items)), text))
        return [span for spans in items for span in spans] if len(items) <= LONGEST_LIST else []
    if isinstance(event, yaml.ScalarEvent) and path:
        return _scalar(event, path, text)
    return []


def _scalar(event: yaml.ScalarEvent, path: KeyPath, text: str) -> list[Span]:
    if event.tag or event.style in ("|", ">") or "${" in event.value:
        return []
    value = event.value if event.style else _plain_value(event.value)
    if not is_knob_value(value) or event.start_mark is None or event.end_mark is None:
        return []
    start, end = event.start_mark.index, event.end_mark.index
    if event.anchor and (anchor := re.match(r"&\S+(?:\s|#.*)*", text[start:end])):
        start += anchor.end()
    return [Span(path, start, end, value, partial(spell, text[start:end]))]


def _plain_value(literal: str) -> KnobValue | None:
    if _INTEGER.fullmatch(literal):
        return int(literal.replace("_", ""))
    if _FLOAT.fullmatch(literal) and not literal.lstrip("+-").replace("_", "").isdigit():
        return float(literal.replace("_", ""))
    if literal in (literal.lower(), literal.title(), literal.upper()) and literal.lower() in _BOOLEANS:
        return _BOOLEANS[literal.lower()]
    return literal if _is_plain_string(literal) else None


def _is_plain_string(text: str) -> bool:
    return bool(_WORD.fullmatch(text)) and text.lower() not in _RESERVED


def spell(like: str, value: KnobValue) -> str:
    if isinstance(value, bool):
        return str(value) if like in ("True", "False") else str(value).lower()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        # PyYAML reads an exponent only after a point, and only with a sign.
        mantissa, _, exponent = spell_number(value, like).partition("e")
        mantissa += "" if "." in mantissa else ".0"
        return f"{mantissa}e{int(exponent):+d}" if exponent else mantissa
    if like[0] not in "'\"" and _is_plain_string(value):
        return value
    if like[0] == "'" and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    return yaml.safe_dump(value, default_style='"', width=float("inf")).strip()
