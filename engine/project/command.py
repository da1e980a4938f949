"""What can be told about the project's command without running it."""

import os
import shlex
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from autosci.engine.errors import UsageError
from autosci.engine.secrets import Secrets
from autosci.store.records import Settings


def find_interpreter(command: str, project: Path, environment: Mapping[str, str]) -> str | None:
    """The Python that the command names, or else the one on the PATH."""
    word = next((word for word in _words(command) if Path(word).name.startswith("python")), None)
    if word and "/" in word:
        return str(project / word)
    search_path = environment.get("PATH", os.defpath)
    return shutil.which(word or "python", path=search_path) or shutil.which("python3", path=search_path)


def check_runs_in_workspace(command: str, project: Path, editable: Collection[str]) -> None:
    """A command that names the checkout would score the same unchanged code for every candidate."""
    originals = {project, *(project / path for path in editable)}
    for word in _words(command):
        if word.startswith(("/", "~/")) and (path := Path(os.path.realpath(Path(word).expanduser()))) in originals:
            raise UsageError(
                f"run: {word} is in your checkout, but each experiment runs in a copy of it. "
                f"Write the path relative to the project: {path.relative_to(project)}"
            )


def check_holds_no_key(settings: Settings, secrets: Secrets) -> None:
    """Settings are stored, and keys must not be."""
    for key in ("goal", "run", "agent_command", "api_base", "judge_api_base"):
        value = getattr(settings, key) or ""
        if name := secrets.name_in(value):
            raise UsageError(
                f"{key}: holds the value of {name}, and settings are stored. "
                f"Write ${name} in single quotes, so that it is read from the environment."
            )
        if key.endswith("api_base") and "@" in value.partition("//")[2].partition("/")[0]:
            raise UsageError(f"{key}: holds a password, and settings are stored. Put the key in the environment.")


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return command.split()
