"""What `uv run` will use, found without letting it create or change anything."""

import os
import re
import subprocess
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autosci.engine.project.environment.packages import canonical
from autosci.engine.project.shell import option

_INLINE = re.compile(r"^# /// script\s*\n((?:#.*\n)+?)# ///\s*$", re.MULTILINE)
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)(?:\[[^\]]*\])?\s*(?:==)?([^;@]*)")
_USUAL_BUILDERS = ("setuptools", "wheel", "hatchling", "editables")
_PATIENCE = 20


@dataclass(frozen=True)
class UvRun:
    python: str | None
    is_built: bool
    """`python` is that of the environment itself, and not the one that uv builds it from."""
    packages: dict[str, str] = field(default_factory=dict)
    builders: list[str] = field(default_factory=list)


def uv_run(program: str, words: Sequence[str], folder: Path, environment: Mapping[str, str]) -> UvRun:
    """`words` are those after `uv`."""
    end = next((n for n, word in enumerate(words) if word.endswith(".py") or word in ("python", "-m")), len(words))
    own, target = words[:end], words[end] if end < len(words) else ""
    folder /= option(own, "--directory") or "."
    root = folder / (option(own, "--project") or ".")
    request = option(own, "--python", "-p")
    if target.endswith(".py") and (inline := _inline_metadata(folder / target)) is not None:
        python = _base_python(program, request or inline.get("requires-python"), folder, environment)
        return UvRun(python, False, _locked(folder / f"{target}.lock") or _required(inline.get("dependencies")))
    settings = {} if "--no-project" in own else _table(root / "pyproject.toml")
    project = _inside(settings, "project")
    active = environment.get("VIRTUAL_ENV") if "--active" in own or not project else None
    python_of_venv = root / (active or environment.get("UV_PROJECT_ENVIRONMENT") or ".venv") / "bin/python"
    if os.access(python_of_venv, os.X_OK) and "--isolated" not in own:
        return UvRun(str(python_of_venv), True)
    python = _base_python(program, request, root, environment)
    if not project:
        return UvRun(python, "--isolated" not in own)
    groups = [project.get("dependencies"), _inside(settings, "dependency-groups").get("dev")]
    required = _required([requirement for group in groups for requirement in _items(group)])
    return UvRun(python, False, _locked(root / "uv.lock") or required, _builders(settings))


def _builders(settings: Mapping[str, Any]) -> list[str]:
    own = list(_required(_inside(settings, "build-system").get("requires")))
    has_local_packages = any(map(_inside(_inside(settings, "tool"), "uv").get, ("package", "sources", "workspace")))
    return sorted({*own, *_USUAL_BUILDERS}) if own or has_local_packages else []


def _inside(table: Mapping[str, Any], key: str) -> dict[str, Any]:
    return inner if isinstance(inner := table.get(key), dict) else {}


def _base_python(program: str, request: object, folder: Path, environment: Mapping[str, str]) -> str | None:
    request = request or environment.get("UV_PYTHON")
    command = [program, "python", "find", "--offline", "--no-cache", *(["--", str(request)] if request else [])]
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        found = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE
        )
        return found.stdout.decode().strip() or None
    return None


def _inline_metadata(script: Path) -> dict[str, Any] | None:
    """PEP 723."""
    with suppress(OSError, ValueError):
        if block := _INLINE.search(script.read_text(encoding="utf-8-sig")):
            return tomllib.loads(re.sub(r"(?m)^# ?", "", block[1]))
    return None


def _table(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    return {}


def _locked(file: Path) -> dict[str, str]:
    entries = [entry for entry in _items(_table(file).get("package")) if isinstance(entry, dict) and "name" in entry]
    return {canonical(str(entry["name"])): str(entry.get("version", "")) for entry in entries}


def _required(requirements: object) -> dict[str, str]:
    found = (_REQUIREMENT.match(str(requirement)) for requirement in _items(requirements))
    return {canonical(match[1]): match[2].strip() for match in found if match}


def _items(value: object) -> Iterable[object]:
    return value if isinstance(value, list) else ()
