"""Checks a skill's file against what the code supplies, checks and parses, which is what the built-in one declares."""

import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from autosci.engine.errors import UsageError
from autosci.engine.skills.skill import (
    FENCE,
    MOST_ATTEMPTS,
    Skill,
    built_in_skills,
    built_in_texts,
    is_optional,
    parse_skill,
    placeholders,
    split,
    supplied_to,
)
from autosci.engine.text import one_line, storable

LARGEST = 200_000
MOST_RULES, LONGEST_RULE = 40, 300

_TABLES = ("inputs", "memory", "steps", "checks", "output", "handoff", "phrases")
_UNKNOWN = {
    "inputs": "the code supplies no input",
    "memory": "the code supplies no memory",
    "steps": "the code takes no step",
    "checks": "the code makes no check",
    "output": "the parser reads no field",
    "handoff": "there is no hand-off",
    "phrases": "the code uses no phrase",
}
_NEEDED = {
    "inputs": "the skill cannot work without the input",
    "steps": "the code always takes the step",
    "checks": "no skill can remove the code's check",
    "output": "the parser would not accept a reply without",
}


class InvalidSkill(UsageError):
    """The message has the line and the fix."""


def check_name(name: str) -> None:
    if name not in built_in_skills():
        raise UsageError(f'There is no skill "{one_line(name, 60)}". They are {", ".join(built_in_skills())}.')


def normalised(text: str, like: str) -> str:
    """With LF line ends. A text without a header is only the instructions, and gets the header of `like`."""
    text = re.sub(r"\A\s*\+\+\+[ \t]*\n", FENCE, text.removeprefix("\ufeff").replace("\r\n", "\n"))
    if text.startswith(FENCE):
        return re.sub(r"(?m)^\+\+\+[ \t]*\n", FENCE, text, count=2)
    return f"{FENCE}{split(like)[0]}{FENCE}{text}" if text.strip() else ""


def check_skill(name: str, text: str) -> Skill:
    """Raises InvalidSkill."""
    check_name(name)
    _Checker(name, text).check()
    return parse_skill(name, text)


class _Checker:
    def __init__(self, name: str, text: str) -> None:
        self._name, self._text, self._built_in = name, text, built_in_skills()[name]

    def check(self) -> None:
        table = self._header()
        keys = ["version", "purpose", "rules", *_TABLES, *(["avoid"] if self._name == "tune" else [])]
        for key in table.keys() - set(keys):
            raise self._error(f'"{key}" is not a key of this skill. Use: {", ".join(keys)}', "", key)
        if not re.fullmatch(r"[\w.+-]{1,60}", str(table.get("version", ""))):
            raise self._error(f"it has no version. Write: version = {self._built_in.version}", "", "version")
        if not isinstance(table.get("purpose", ""), str):
            raise self._error("purpose is one sentence, in quotes", "", "purpose")
        for key in (key for key in _TABLES if key in table):
            self._table(key, table[key])
        self._rules(table.get("rules", []))
        self._avoid(table.get("avoid", []))

    def _header(self) -> dict[str, Any]:
        text = self._text
        if len(text) > LARGEST or "\0" in text or storable(text) != text:
            raise InvalidSkill(f"line 1: a skill is UTF-8 text of up to {LARGEST // 1000} kB")
        if not text:
            raise InvalidSkill("line 1: it is empty, so it has no instructions. Write some, or delete the file")
        if not text.startswith(FENCE):
            raise InvalidSkill("line 1: the line +++ that begins its TOML is missing")
        try:
            front, body = split(text)
        except ValueError:
            raise InvalidSkill(
                "line 1: the line +++ that ends its TOML is missing. Put it above the instructions"
            ) from None
        if not body.strip():
            raise InvalidSkill(f"line {front.count(chr(10)) + 2}: it has no instructions. Write them below this +++")
        try:
            return tomllib.loads(f"\n{front}")  # so that its line numbers are the file's
        except (ValueError, RecursionError) as error:
            place = re.search(r" \(at line (\d+).*", str(error))
            line = place[1] if place else front.count("\n") + 1
            raise InvalidSkill(f"line {line}: mend the TOML: {str(error).partition(' (at ')[0]}") from None

    def _table(self, table: str, own: object) -> None:
        known: Mapping[str, Any] = getattr(self._built_in, table)
        if not isinstance(own, dict):
            raise self._error(f'{table} must be a table: [{table}], then lines like name = "what it is"', "", table)
        for key, value in own.items():
            if key not in known:
                fix = f"Use: {', '.join(known)}" if known else "Remove it"
                fix = "Move it above the first table" if key in ("rules", "purpose", "version") else fix
                raise self._error(f'{_UNKNOWN[table]} "{key}". {fix}', table, key)
            if problem := self._problem(table, key, value, known[key]):
                raise self._error(problem, table, key)
        for key, description in known.items() if table in _NEEDED else ():
            if key not in own and (table == "checks" or not is_optional(description)):
                raise self._error(f'{_NEEDED[table]} "{key}". Put back: {self._built_in_line(table, key)}', table)
        if table == "steps" and list(own) != (order := [key for key in known if key in own]):
            raise self._error(f"the code takes the steps in this order: {', '.join(order)}", table)

    def _problem(self, table: str, key: str, value: object, built_in: Any) -> str | None:
        if (table, key) == ("handoff", "attempts"):
            is_fit = type(value) is int and 1 <= value <= MOST_ATTEMPTS
            return None if is_fit else f"attempts is a whole number from 1 to {MOST_ATTEMPTS}"
        if not isinstance(value, str) or not value.strip():
            return f'"{key}" must be a text, in quotes'
        if table == "handoff" and value != built_in:
            return f"the code hands on in only one way. Write: {self._built_in_line(table, key)}"
        if table == "output" and value not in (built_in, built_in.removesuffix(" (optional)")):
            return f"the parser would not accept that. Write: {self._built_in_line(table, key)}"
        if table == "phrases":
            supplied = supplied_to(self._name, key)
            try:
                unknown = placeholders(value) - supplied
            except ValueError:
                return f'the phrase "{key}" has a lone brace. Double it, or remove it'
            if unknown:
                fix = f"Use: {_braced(supplied)}" if supplied else "Remove it"
                return f'nothing fills in {{{min(unknown)}}} in the phrase "{key}". {fix}'
        return None

    def _rules(self, rules: object) -> None:
        if not isinstance(rules, list) or len(rules) > MOST_RULES:
            raise self._error(f'rules is a list of up to {MOST_RULES} sentences: rules = ["…"]', "", "rules")
        for number, rule in enumerate(rules, 1):
            if not isinstance(rule, str) or not 0 < len(rule.strip()) <= LONGEST_RULE or not rule.isprintable():
                raise self._error(f"make rule {number} one line of up to {LONGEST_RULE} characters", "", "rules")

    def _avoid(self, entries: object) -> None:
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise self._error("begin each entry with [[avoid]], in double brackets", "", "avoid")
        for position, entry in enumerate(entries):
            if problem := _problem_of_avoid(entry):
                raise self._error(problem, "avoid", skip=position)

    def _built_in_line(self, table: str, key: str) -> str:
        text = built_in_texts()[self._name]
        return text.split("\n")[_line_of(text, table, key) - 1]

    def _error(self, problem: str, table: str, key: str = "", skip: int = 0) -> InvalidSkill:
        return InvalidSkill(f"line {_line_of(self._text, table, key, skip)}: {one_line(problem, 400)}")


def _problem_of_avoid(entry: dict[str, Any]) -> str | None:
    if unknown := entry.keys() - {"knob", "above", "below", "values", "reason"}:
        return f'[[avoid]] has no key "{min(unknown)}". Use: knob, above, below, values, reason'
    for key in ("knob", "reason"):
        if not isinstance(entry.get(key), str) or not entry[key].strip():
            return f'[[avoid]] needs {key} = "…"'
    bounds, values = [entry[key] for key in ("below", "above") if key in entry], entry.get("values", [])
    if not all(type(bound) in (int, float) and abs(bound) < 1e300 and math.isfinite(bound) for bound in bounds):
        return "above and below are finite numbers, without quotes"
    if not isinstance(values, list) or not all(isinstance(value, int | float | str) for value in values):
        return "values is a list of the knob's choices"
    if not bounds and not values:
        return "[[avoid]] needs above, below or values"
    if len(bounds) == 2 and bounds[0] > bounds[1]:
        return "that would leave the knob no value. Make below less than above"
    return None


def _braced(names: Iterable[str]) -> str:
    return ", ".join(f"{{{name}}}" for name in sorted(names))


def _line_of(text: str, table: str, key: str = "", skip: int = 0) -> int:
    """Of a key, or else of its table. `skip` passes over that many tables of the name."""
    lines = split(text)[0].split("\n")

    def matching(name: str, start: int) -> list[int]:
        pattern = re.compile(rf"""\s*\[*\s*["']?{re.escape(name)}["']?\s*[=\].]""")
        return [index for index in range(start, len(lines)) if pattern.match(lines[index])]

    tables = matching(table, 0) if table else []
    start = tables[min(skip, len(tables) - 1)] if tables else -1
    return next(iter(matching(key, max(start, 0)) if key else []), start) + 2
