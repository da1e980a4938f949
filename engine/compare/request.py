"""Reads what the user asked to have compared: flags, a plan file, or both."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from autosci.engine.errors import UsageError
from autosci.engine.project.settings_file import overlay, read_table
from autosci.engine.text import one_line, storable
from autosci.store.records.plan import Arm, Design

AS_IT_IS = "default"
EXAMPLE = "--arm policy=ucb --arm policy=greedy"

_LONGEST_NAME = 48
_KEY = r"[A-Za-z_][\w.-]*"
# A comma ends a value only outside quotes and brackets, and where another key follows.
_PIECE = re.compile(rf"""("(?:\\.|[^"\\])*"|'[^']*'|\[[^\]]*\]|\{{[^}}]*\}})|,\s*(?={_KEY}=)""")
_SWITCHES = {"on": True, "off": False}


@dataclass(frozen=True)
class Request:
    design: Design
    settings: Mapping[str, Any]
    """Laid over the project's, in every arm."""


def read_request(
    arms: Sequence[str | Mapping[str, Any]], options: Mapping[str, Any], plan_file: Path | None, folder: Path
) -> Request:
    """`options` are fields of a design, or else settings. They win over the file. Paths are from `folder`."""
    table = read_table(plan_file) if plan_file else {}
    listed = table.pop("arms", [])
    if not isinstance(listed, list) or not all(isinstance(arm, dict) for arm in listed):
        raise UsageError("arms: give each arm a table of its own, under [[arms]].")
    if listed and arms:
        raise UsageError("The plan file has arms already. Give them there or with --arm, and not in both places.")
    given = overlay(overlay({}, table), options)
    tables = [parse_arm(arm) if isinstance(arm, str) else arm for arm in arms or listed]
    if len(tables) < 2:
        raise UsageError(f"A comparison needs two arms or more, of which the first is the control: {EXAMPLE}")
    fields = {key: given.pop(key) for key in Design.model_fields if key in given}
    try:
        named = _named(tables, plan_file.parent if plan_file and listed else folder)
        return Request(Design.model_validate(fields | {"arms": named}), given)
    except ValidationError as error:
        first = error.errors()[0]
        problem = str(first["ctx"]["error"]) if first["type"] == "value_error" else first["msg"]
        where = "".join(f"{part}: " for part in first["loc"][:1])
        raise UsageError(f"{where}{problem.replace('Input should', 'must')}.") from None


def parse_arm(text: str) -> dict[str, Any]:
    """From `policy=ucb,search.width=4`. A value is read as TOML, or else as text."""
    table: dict[str, Any] = {}
    if text.strip() in ("", AS_IT_IS):
        return table
    if "\0" in text or storable(text) != text:
        raise UsageError("--arm: holds a byte that is not text. Type it again.")
    for pair in _PIECE.sub(lambda piece: piece[1] or "\0", text.strip()).split("\0"):
        if not (found := re.fullmatch(rf"({_KEY})=(.+)", pair, re.DOTALL)):
            raise UsageError(
                f'--arm: "{one_line(pair, 60)}" is not like KEY=VALUE. '
                f"Separate several with commas, or write `{AS_IT_IS}` for the project as it is."
            )
        *sections, key = found[1].replace("-", "_").split(".")
        place: Any = table
        for section in sections:
            place = place.setdefault(section, {}) if isinstance(place, dict) else None
        if not isinstance(place, dict) or key in place:
            raise UsageError(f"--arm: {found[1]} is given twice in one arm.")
        place[key] = found[2].strip("\"'") if found[1] in ("name", "skills") else _value(found[2])
    return table


def _value(text: str) -> Any:
    try:
        parsed = tomllib.loads(f"value = {text}")
    except (tomllib.TOMLDecodeError, RecursionError):
        return _SWITCHES.get(text, text)
    return parsed["value"] if len(parsed) == 1 else text


def _named(tables: Sequence[Mapping[str, Any]], folder: Path) -> list[Arm]:
    arms: list[Arm] = []
    for table in tables:
        settings = {key: value for key, value in table.items() if key not in ("name", "skills")}
        name, skills = table.get("name"), table.get("skills")
        if name is None:
            name = stem = one_line(",".join(_pairs(table)), _LONGEST_NAME - 5) or AS_IT_IS
            while any(name == other.name for other in arms):  # as where an arm is tested against itself
                name = f"{stem} ({len(arms) + 1})" if name == stem else f"{name}+"
        elif not isinstance(name, str) or not name.strip() or one_line(name, _LONGEST_NAME).split() != name.split():
            raise UsageError(f"An arm's name is one line of text, of up to {_LONGEST_NAME} characters.")
        arm = Arm(name=one_line(name), settings=settings, skills=skills)
        arms.append(arm.but(skills=str(_from(folder, arm.skills))) if arm.skills else arm)
    return arms


def _from(folder: Path, path: str) -> Path:
    return Path.home() / path[2:] if path.startswith("~/") else folder / path


def _pairs(table: Mapping[str, Any], prefix: str = "") -> list[str]:
    pairs = []
    for key, value in table.items():
        shown = ("on" if value else "off") if isinstance(value, bool) else value
        pairs += _pairs(value, f"{prefix}{key}.") if isinstance(value, dict) else [f"{prefix}{key}={shown}"]
    return pairs
