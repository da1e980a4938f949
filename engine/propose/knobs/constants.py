"""Runs the finder that suits each file, names what it finds, and looks those names up again."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from autosci.engine.propose.knobs.languages import in_c, in_json, in_python, in_toml, in_yaml
from autosci.engine.propose.knobs.span import Span, dotted

_FINDERS: dict[str, Callable[[str], list[Span]]] = {
    ".py": in_python.find,
    ".yaml": in_yaml.find,
    ".yml": in_yaml.find,
    ".toml": in_toml.find,
    ".json": in_json.find,
    **dict.fromkeys((".c", ".h", ".cc", ".hh", ".cpp", ".hpp", ".cxx", ".hxx", ".cu", ".cuh"), in_c.find),
}


@dataclass(frozen=True)
class Constant:
    file: str
    line: int
    key: str
    """Unique in its file, and independent of values and line numbers."""
    span: Span
    hydra: Literal["value", "group"] | None = None
    """What it is in a composed config. `key` is then Hydra's."""
    other_keys: tuple[str, ...] = ()
    """Where one file is composed into several packages."""
    depth: int = 0
    """Of a group: how many defaults lists lead to it."""

    @property
    def keys(self) -> tuple[str, ...]:
        return self.key, *self.other_keys

    @property
    def full_name(self) -> str:
        return f"{self.file}:{self.key}"


def constants_in(file: str, text: str) -> list[Constant]:
    finder = _FINDERS.get(PurePosixPath(file).suffix.lower())
    spans = sorted(finder(text), key=lambda span: span.start) if finder else []
    keys = [dotted(span.path) for span in spans]
    totals = Counter(keys)
    numbers = Counter[str]()
    line_ends = [found.start() for found in re.finditer("\n", text)] if spans else []
    constants = []
    for span, key in zip(spans, keys, strict=True):
        numbers[key] += 1
        unique = key if totals[key] == 1 else f"{key}#{numbers[key]}"
        constants.append(Constant(file, bisect_left(line_ends, span.start) + 1, unique, span))
    return constants


def all_constants(files: Mapping[str, str]) -> list[Constant]:
    # JSON comes last, because it is often data and must not crowd out the settings.
    in_order = sorted(files, key=lambda file: (file.endswith(".json"), file))
    return [constant for file in in_order for constant in constants_in(file, files[file])]


def named(constants: Sequence[Constant]) -> dict[str, Constant]:
    """A name starts with its file only where two files share a key."""
    totals = Counter(constant.key for constant in constants)
    return {c.key if totals[c.key] == 1 else c.full_name: c for c in constants}


def matching(name: str, constants: Sequence[Constant]) -> list[Constant]:
    """The constants that have exactly this name, or else those whose name ends with it."""
    if exact := [constant for constant in constants if name in (*constant.keys, constant.full_name)]:
        return [constant for constant in exact if constant.hydra] or exact
    wanted = name_parts(name)
    return [constant for constant in constants if wanted and _ends_with(constant, wanted)]


def name_parts(name: str) -> list[str]:
    """Equal for `--weight-decay` and `weight_decay`, and for `betas[0]` and `betas.0`."""
    return [part.lstrip("-").replace("-", "_") for part in re.findall(r"[^.\[\]]+", name)]


def _ends_with(constant: Constant, wanted: list[str]) -> bool:
    spellings = [*constant.keys, dotted(constant.span.path)]
    if constant.key.startswith("-") and len(constant.span.path) == 1:
        spellings += constant.span.aliases
    return any(name_parts(spelling)[-len(wanted) :] == wanted for spelling in spellings)
