"""Knobs that stand in a command, as `{lr}`. Their values are a small file among a node's editable ones."""

import json
import re
import shlex
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.project.source_text import decode
from autosci.engine.project.toml_text import toml_key, toml_value
from autosci.store.records import VALUES_FILE, KnobRange, KnobValue, Settings

Values = Mapping[str, KnobValue]

_TOKEN = re.compile(r"""\\.|\$\{[^{}]*\}|\{(?P<name>[\w./@-]+)\}|['";|&\n]|\b[gmn]?awk\b""", re.DOTALL)
_HEADING = "# The values of the {placeholders} in the command. They take the place of `value` in [knobs]."


def fill(command: str, values: Values) -> str:
    """Each value reaches the program as it is, within quotes too."""
    for found, quote in reversed(list(_places(command, values))):
        text = as_argument(values[found["name"]])
        quoted = text if shlex.quote(text) == text else f"{quote}{shlex.quote(text)}{quote}"
        command = command[: found.start()] + quoted + command[found.end() :]
    return command


def as_argument(value: KnobValue) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _places(command: str, names: Collection[str]) -> Iterator[tuple[re.Match[str], str]]:
    """With the quote that is open there."""
    quote, in_awk = "", False
    for found in _TOKEN.finditer(command) if names else ():
        token = found[0]
        if found["name"] in names and not (in_awk and quote == "'"):
            yield found, quote
        elif token in ("'", '"') and quote in ("", token):
            quote = "" if quote else token
        elif token == "\\'" and quote == "'":  # a backslash is nothing special there
            quote = ""
        elif not quote and (token.endswith("awk") or token in ";|&\n"):
            in_awk = token.endswith("awk")


def all_commands(settings: Settings) -> list[str]:
    commands = [settings.run, settings.smoke, settings.proxy, *settings.checks, settings.evaluate, settings.holdout]
    return [command for command in commands if command]


def placeholders(knobs: Mapping[str, KnobRange]) -> dict[str, KnobValue]:
    return {name: entry.value for name, entry in knobs.items() if entry.value is not None}


def first_values(settings: Settings, project: Path) -> bytes:
    """The baseline's file. Raises UsageError where `[knobs]` and the commands do not agree."""
    commands = all_commands(settings)
    used = {found["name"] for command in commands for found, _ in _places(command, settings.knobs)}
    for name, entry in settings.knobs.items():
        if name == "seed" and entry.value is not None:
            raise UsageError("knobs.seed: {seed} is set for each execution, and is not tuned. Remove it from [knobs].")
        if name in used - {"seed"} and entry.value is None:
            raise UsageError(f"knobs.{name}: stands in a command, so it needs the baseline's value. Add value = ...")
        if name not in used and entry.value is not None:
            raise UsageError(
                f"knobs.{name}: has a value, but no command has {{{name}}}. "
                "Put that in run, or remove value to tune a constant in the files."
            )
    values = placeholders(settings.knobs)
    if not (values and (project / VALUES_FILE).is_file()):
        return as_file(values) if values else b""
    content = (project / VALUES_FILE).read_bytes()
    try:
        kept = {name: value for name, value in values_in(decode(content)).items() if name in values}
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{VALUES_FILE} is not valid TOML: {error}. Mend it, or delete it.") from error
    return content if kept.keys() == values.keys() else as_file(values | kept)


def as_file(values: Values) -> bytes:
    lines = [_HEADING, *(f"{toml_key(name)} = {toml_value(value)}" for name, value in values.items())]
    return "".join(f"{line}\n" for line in lines).encode()


def values_in(text: str) -> dict[str, KnobValue]:
    return {name: value for name, value in tomllib.loads(text).items() if isinstance(value, bool | int | float | str)}


def filled(command: str, settings: Settings, base: Path, changes: Mapping[str, bytes | None]) -> str:
    """The command of the node with these changes. Blocks."""
    if not (names := placeholders(settings.knobs)):
        return command
    values = values_in(decode(changes.get(VALUES_FILE) or (base / VALUES_FILE).read_bytes()))
    return fill(command, {name: values.get(name, first) for name, first in names.items()})


def rules(knobs: Mapping[str, KnobRange]) -> list[str]:
    """For a proposer."""
    return [
        f"{{{name}}} in a command is set in {VALUES_FILE}, to {_allowed(knobs[name])}." for name in placeholders(knobs)
    ]


def _allowed(entry: KnobRange) -> str:
    if entry.choices:
        return f"one of {', '.join(map(toml_value, entry.choices))}"
    return f"a number from {entry.min:g} to {entry.max:g}"


def misfit(knobs: Mapping[str, KnobRange], before: str, after: str | None) -> str | None:
    """Why a change of the file cannot be used. Only what the user has allowed may reach their command."""
    old, new = values_in(before), values_in(after or "")
    if stranger := next((name for name in new if name not in old), None):
        return f"no command has {{{stranger}}}"
    for name in placeholders(knobs):
        entry, value = knobs[name], new.get(name)
        if value is None:
            return f"{name} needs a value"
        known = (old.get(name), entry.value, *(entry.choices or ()))
        # To Python, true equals 1. To the command it does not.
        if any(value == one and isinstance(value, bool) == isinstance(one, bool) for one in known):
            continue
        if (
            isinstance(value, bool | str)
            or entry.min is None
            or entry.max is None
            or not entry.min <= value <= entry.max
        ):
            return f"{name} must be {_allowed(entry)}"
    return None
