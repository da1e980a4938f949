"""Prompts, as versioned files: TOML between `+++` lines, then the instructions in Markdown."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

_FOLDER: ContextVar[Path | None] = ContextVar("skills", default=None)


@dataclass(frozen=True)
class Skill:
    name: str
    version: str
    instructions: str
    """The same for every call, so that a provider can cache it."""
    phrases: dict[str, str]
    """Shorter texts that the code picks from, by name."""


@contextmanager
def skills_from(folder: Path) -> Iterator[None]:
    """The code within, and the tasks that it starts, prefer the files of this folder, if there is one."""
    token = _FOLDER.set(folder if folder.is_dir() else None)
    try:
        yield
    finally:
        _FOLDER.reset(token)


def load_skill(name: str) -> Skill:
    return _load(name, _FOLDER.get())


@lru_cache(maxsize=256)
def _load(name: str, folder: Path | None) -> Skill:
    built_in = parse_skill(name, (files(__name__) / f"{name}.md").read_text(encoding="utf-8"))
    if folder is None or not (file := folder / f"{name}.md").is_file():
        return built_in
    own = parse_skill(name, file.read_text(encoding="utf-8"))
    return replace(own, phrases=built_in.phrases | own.phrases)


def parse_skill(name: str, text: str) -> Skill:
    _, front_matter, instructions = text.split("+++\n", 2)
    table = tomllib.loads(front_matter)
    return Skill(name, str(table["version"]), instructions.strip(), table.get("phrases", {}))
