"""A complete set of skill files in a folder, which a run then reads in place of those in force. It blocks."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.skills.checking import InvalidSkill, check_skill, normalised
from autosci.engine.skills.editing import with_version
from autosci.engine.skills.files import Unreadable, read_file
from autosci.engine.skills.skill import built_in_texts, parse_skill


def skill_texts(overrides: Path | None, in_force: Mapping[str, str] | None = None) -> dict[str, str]:
    """The skills by name, with the files of a folder in their place. A mistake in one is a UsageError."""
    texts = dict(in_force or built_in_texts())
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


def _replacing(usual: str, file: Path) -> str:
    """Its version gets a digest, so that no record takes it for another."""
    try:
        if isinstance(content := read_file(file), Unreadable):
            raise InvalidSkill(content.reason)
        if (text := normalised(content, usual)) == usual:
            return text
        skill = check_skill(file.stem, text)
    except InvalidSkill as error:
        raise UsageError(f"skills: cannot use {file}: {error}") from None
    return with_version(text, f"{skill.version[:40]}+{hashlib.sha256(text.encode()).hexdigest()[:8]}")
