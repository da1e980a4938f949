"""Finds the JSON object in a reply.

A repairing library would also complete an object that was cut off, which must instead be asked for again.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from autosci.engine.llm.errors import ReplyError
from autosci.engine.text import one_line

T = TypeVar("T", bound=BaseModel)

_OBJECT_START = re.compile(r"""\{\s*(?:["'}]|\w+\s*:|\Z)""")
_UNFINISHED_VALUE = re.compile(r"[\w.+\\-]*\s*")
_DECODER = json.JSONDecoder(strict=False)  # models put real line ends into strings
_MOST_REPAIRS = 20
_MOST_PROBLEMS = 5
_CUT_OFF = "Your reply was cut off before the JSON object ended. Send the whole object, and keep it shorter."
_UNREADABLE = "Your JSON is nested too deeply, or holds too long a number. Send a plain object."


@dataclass(frozen=True)
class _Found:
    length: int
    value: dict[str, Any] | None = None
    problem: str = ""


def parse_json_reply(text: str, schema: type[T]) -> T:
    """The last object in the text that fits the schema. Prose and code fences around it are ignored."""
    if not text.strip():
        raise ReplyError("Your reply had no content. Reply with one JSON object.")
    last_first = list(_objects(text))[::-1]
    problems = []
    # An empty object is more likely a bit of code in the prose than the answer, so it is tried last.
    for candidate in sorted(last_first, key=lambda candidate: candidate.value == {}):
        problem = candidate.problem
        if candidate.value is not None:
            try:
                return _validated(candidate.value, schema)
            except ValidationError as error:
                problem = _explain(error)
        problems.append((problem == _CUT_OFF, candidate.length, problem))
    if not problems:
        fields = ", ".join(field.alias or name for name, field in schema.model_fields.items())
        raise ReplyError(f"Your reply holds no JSON object. Reply with one that has the fields {fields}.")
    raise ReplyError(max(problems)[2])


def _validated(value: dict[str, Any], schema: type[T]) -> T:
    try:
        return schema.model_validate_json(json.dumps(value))
    except ValidationError:
        match list(value.values()):
            case [dict() as inner] if inner and not value.keys() & schema.model_fields.keys():
                return schema.model_validate_json(json.dumps(inner))  # wrapped, as in {"answer": {...}}
        raise


def _objects(text: str) -> Iterator[_Found]:
    position = 0
    while start := _OBJECT_START.search(text, position):
        found = _decode(text[start.start() :])
        yield found
        # After prose that merely looks like an object, the real one may begin inside what was read.
        is_malformed = found.problem not in ("", _CUT_OFF, _UNREADABLE)
        position = start.start() + (1 if is_malformed else found.length)


def _decode(text: str) -> _Found:
    repairs = 0
    while True:
        try:
            value, length = _DECODER.raw_decode(text)
        except json.JSONDecodeError as error:
            read, rest = text[: error.pos].rstrip(), text[error.pos :]
            if error.msg.startswith("Unterminated") or _UNFINISHED_VALUE.fullmatch(rest):
                return _Found(len(text), problem=_CUT_OFF)
            if repairs < _MOST_REPAIRS and (comma := _trailing_comma(read, rest, error.pos)) is not None:
                text, repairs = f"{text[:comma]} {text[comma + 1 :]}", repairs + 1
                continue
            near = one_line(text[max(error.pos - 30, 0) : error.pos + 30])
            return _Found(error.pos, problem=f"Your JSON is not valid: {error.msg}, near `{near}`.")
        except (RecursionError, ValueError):
            return _Found(len(text), problem=_UNREADABLE)
        return _Found(length, value)


def _trailing_comma(read: str, rest: str, position: int) -> int | None:
    if read.endswith(",") and rest[0] in "}]":
        return len(read) - 1
    # From Python 3.13 on, the error points at the comma instead of the bracket.
    return position if re.match(r",\s*[}\]]", rest) else None


def _explain(error: ValidationError) -> str:
    problems = []
    for detail in error.errors()[:_MOST_PROBLEMS]:
        field = ".".join(map(str, detail["loc"]))
        subject = f'"{one_line(field, 60)}"' if field else "the object"
        if detail["type"] == "missing":
            problems.append(f"{subject} is missing")
        else:
            problems.append(f"{subject} is wrong ({one_line(detail['msg'], 200)})")
    return f"In your JSON object, {'; '.join(problems)}. Send the whole object again."
