"""A skill as the code uses it, and the reading of its file: TOML between `+++` lines, then Markdown."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any

from autosci.store.records import KnobValue

FENCE = "+++\n"
MOST_ATTEMPTS = 3
_FOR_TARGETS = ("draft", "improve", "debug", "refine", "ablate", "combine")


@dataclass(frozen=True)
class Avoid:
    """Values of a knob that the tuner keeps clear of. `above` and `below` are themselves allowed."""

    knob: str
    reason: str
    above: int | float | None = None
    below: int | float | None = None
    values: tuple[KnobValue, ...] = ()


@dataclass(frozen=True)
class Skill:
    name: str
    version: str
    instructions: str
    phrases: dict[str, str]
    """Shorter texts that the code picks from, by name."""
    purpose: str = ""
    inputs: Mapping[str, str] = field(default_factory=dict)
    memory: Mapping[str, str] = field(default_factory=dict)
    steps: Mapping[str, str] = field(default_factory=dict)
    checks: Mapping[str, str] = field(default_factory=dict)
    output: Mapping[str, str] = field(default_factory=dict)
    handoff: Mapping[str, Any] = field(default_factory=dict)
    rules: tuple[str, ...] = ()
    avoid: tuple[Avoid, ...] = ()
    left_out: frozenset[str] = frozenset()
    """The inputs, memory and steps of the built-in one that this version does without."""

    @property
    def attempts(self) -> int:
        return int(self.handoff.get("attempts", 1))

    @property
    def system(self) -> str:
        """What a model is told. It is the same for every call, so that a provider can cache it."""
        return "\n\n".join(filter(None, [self.instructions, self._schema(), rules_block(self.rules)]))

    def _schema(self) -> str:
        """Only for instructions that fail to name a field which the parser needs."""
        fields = {name: kind for name, kind in self.output.items() if name != "format"}
        needed = [name.rpartition(".")[2] for name, kind in fields.items() if not is_optional(kind)]
        if self.output.get("format") != "json" or all(f'"{name}"' in self.instructions for name in needed):
            return ""
        listed = "\n".join(f"- {name}: {kind}" for name, kind in fields.items())
        return f"# Your reply\n\nOne JSON object and nothing else, with these fields:\n\n{listed}"


def rules_block(rules: Iterable[str]) -> str:
    listed = "\n".join(f"- {rule}" for rule in dict.fromkeys(rules))
    return f"# Rules\n\nKeep to these as well:\n\n{listed}" if listed else ""


def is_optional(description: str) -> bool:
    return description.endswith("(optional)")


@cache
def built_in_texts() -> Mapping[str, str]:
    entries = sorted(files("autosci.engine.skills").joinpath("built_in").iterdir(), key=str)
    return {e.name.removesuffix(".md"): e.read_text(encoding="utf-8") for e in entries if e.name.endswith(".md")}


@cache
def built_in_skills() -> Mapping[str, Skill]:
    return {name: _skill_of(name, text, None) for name, text in built_in_texts().items()}


def parse_skill(name: str, text: str, base: str | None = None) -> Skill:
    """For a text that has passed `check_skill`, perhaps that of an earlier release.

    A table that it lacks comes from `base`, the built-in text that it was made from. A phrase that today's code needs
    and it lacks, or that today's code could not fill in, is today's.
    """
    today = built_in_skills()[name]
    return _skill_of(name, text, _skill_of(name, base, today) if base else today)


def split(text: str) -> tuple[str, str]:
    """The TOML and the Markdown. Raises ValueError."""
    front, body = f"\n{text.removeprefix(FENCE)}\n".split(f"\n{FENCE}", 1)
    return f"{front}\n"[1:], body[:-1]


def placeholders(phrase: str) -> set[str]:
    """As they are written. Raises ValueError for a lone brace."""
    return {
        name + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "")
        for _, name, spec, conversion in Formatter().parse(phrase)
        if name is not None
    }


def supplied_to(skill: str, phrase: str) -> set[str]:
    """The placeholders that the code fills in."""
    if skill == "target" and phrase in _FOR_TARGETS:
        return {"parent", "focus", "reason"}
    return placeholders(built_in_skills()[skill].phrases.get(phrase, ""))


def _skill_of(name: str, text: str, base: Skill | None) -> Skill:
    front, body = split(text)
    table = tomllib.loads(front)
    phrases = table.get("phrases", {})
    if base:
        phrases = base.phrases | {
            key: own for key, own in phrases.items() if placeholders(own) <= supplied_to(name, key)
        }
    base = base or Skill(name, "", "", {})
    tables = {key: table.get(key, getattr(base, key)) for key in ("inputs", "memory", "steps", "checks", "output")}
    return Skill(
        name,
        str(table["version"]),
        body.strip(),
        phrases,
        purpose=table.get("purpose", base.purpose),
        handoff={**base.handoff, **table.get("handoff", {})},
        rules=tuple(rule.strip() for rule in table.get("rules", ())),
        avoid=tuple(Avoid(**entry | {"values": tuple(entry.get("values", ()))}) for entry in table.get("avoid", ())),
        left_out=frozenset(
            part for key in ("inputs", "memory", "steps") for part in getattr(base, key) if part not in tables[key]
        ),
        **tables,
    )
