"""Makes knobs of the settings that a command passes as flags, which no edit of a file could change."""

import re
from collections.abc import Sequence
from typing import Any

from autosci.engine.propose.knobs import find_knobs
from autosci.store.records import Knob

_FLAG = re.compile(
    r"(?<!\S)--(?P<name>[A-Za-z][\w.-]*)(?:=| +)(?P<value>(?:\d+\.?\d*|\.\d+)(?:[eE]-?\d+)?)(?= +-|\s*$)"
)


def lifted(command: str) -> tuple[str, dict[str, dict[str, Any]]]:
    """The command with `--lr {lr}` for `--lr 3e-4`, and the entries of `[knobs]` for its placeholders."""
    flags = list(_FLAG.finditer(command))
    names = [re.sub(r"[.-]", "_", flag["name"]) for flag in flags]
    once = {name: flag for name, flag in zip(names, flags, strict=True) if names.count(name) == 1}
    # Read as a file of settings, so that the same names are tuned, and in the same ranges, as in any other.
    text = "".join(f"{name} = {_number(flag['value'])}\n" for name, flag in once.items())
    knobs = find_knobs({"flags.toml": text}, {}, "")[0]
    for knob in sorted(knobs, key=lambda knob: -once[knob.name].start()):
        start, end = once[knob.name].span("value")
        command = f"{command[:start]}{{{knob.name}}}{command[end:]}"
    return command, {knob.name: {"value": knob.value, **_space(knob)} for knob in knobs}


def declared(knobs: Sequence[Knob]) -> dict[str, dict[str, Any]]:
    """Entries of `[knobs]` for constants that were found, since only what is listed there is tuned."""
    return {knob.name: {"file": knob.file, **_space(knob)} for knob in knobs}


def _number(text: str) -> int | float:
    return int(text) if text.isdigit() else float(text)


def _space(knob: Knob) -> dict[str, Any]:
    if knob.choices:
        return {"choices": knob.choices}
    return {"min": knob.min, "max": knob.max, **({"log": True} if knob.log else {})}
