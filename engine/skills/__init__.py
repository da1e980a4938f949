"""Prompts, as versioned files: TOML between `+++` lines, then the instructions in Markdown."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Skill:
    name: str
    version: str
    instructions: str
    """The same for every call, so that a provider can cache it."""
    phrases: dict[str, str]
    """Shorter texts that the code picks from, by name."""


@cache
def load_skill(name: str) -> Skill:
    text = (files(__name__) / f"{name}.md").read_text(encoding="utf-8")
    _, front_matter, instructions = text.split("+++\n", 2)
    table = tomllib.loads(front_matter)
    return Skill(name, str(table["version"]), instructions.strip(), table.get("phrases", {}))
