"""A complete set of skill files in a folder, which a run then reads in place of the built-in ones. It blocks."""

import hashlib
import re
import string
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.skills import Skill, parse_skill

_LARGEST = 200_000


def skill_texts(overrides: Path | None) -> dict[str, str]:
    """The built-in skills by name, with the files of a folder in their place. A mistake in one is a UsageError."""
    entries = sorted(files("autosci.engine.skills").iterdir(), key=str)
    texts = {e.name.removesuffix(".md"): e.read_text(encoding="utf-8") for e in entries if e.name.endswith(".md")}
    if overrides is None:
        return texts
    known = ", ".join(f"{name}.md" for name in texts)
    if not (found := [file for file in sorted(overrides.glob("*.md")) if file.name != "README.md"]):
        raise UsageError(f"skills: {overrides} is not a folder with any of {known}.")
    for file in found:
        if file.stem not in texts:
            raise UsageError(f"skills: {file} replaces no skill. They are {known}.")
        texts[file.stem] = _replacing(texts[file.stem], file)
    return texts


def versions_of(texts: Mapping[str, str]) -> dict[str, str]:
    return {name: parse_skill(name, text).version for name, text in texts.items()}


def read_skills(folder: Path) -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in sorted(folder.glob("*.md"))}


def write_skills(folder: Path, texts: Mapping[str, str]) -> None:
    folder.mkdir(parents=True)
    for name, text in texts.items():
        (folder / f"{name}.md").write_text(text, encoding="utf-8")


def _replacing(built_in: str, file: Path) -> str:
    """Its version gets a digest, so that no record takes it for the built-in one."""
    own = parse_skill(file.stem, built_in)
    try:
        if not file.is_file() or file.stat().st_size > _LARGEST:
            raise ValueError(f"it is not a file of up to {_LARGEST // 1000} kB")
        text = file.read_text(encoding="utf-8-sig")
        if text == built_in:
            return text
        if not text.startswith("+++\n"):
            text = f'+++\nversion = "{own.version}"\n+++\n{text}'
        if "+++\n" not in text[4:]:
            raise ValueError("the line +++ that ends its TOML is missing")
        skill = parse_skill(file.stem, text)
        _check(skill, own)
    except KeyError:
        raise UsageError(f"skills: {file} has no version between its +++ lines.") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"skills: cannot use {file}: {error}.") from None
    version = re.sub(r"[^\w.+-]", "", skill.version)[:40] + "+" + hashlib.sha256(text.encode()).hexdigest()[:8]
    return re.sub(r"(?m)^\s*version\s*=.*$", f'version = "{version}"', text, count=1)


def _check(skill: Skill, built_in: Skill) -> None:
    if not skill.instructions:
        raise ValueError("it has no instructions")
    if not isinstance(skill.phrases, dict):
        raise ValueError("phrases must be a table")
    for name, phrase in skill.phrases.items():
        if name not in built_in.phrases or not isinstance(phrase, str):
            raise ValueError(f'"{name}" is not the text of one of its phrases ({", ".join(built_in.phrases)})')
        if unknown := _fields(phrase) - _fields(" ".join(built_in.phrases.values())):
            raise ValueError(f'nothing fills in {{{min(unknown)}}} in the phrase "{name}"')


def _fields(phrase: str) -> set[str]:
    return {field for _, field, _, _ in string.Formatter().parse(phrase) if field is not None}
