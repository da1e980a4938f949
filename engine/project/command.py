"""What can be told about the project's command without running it."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from string import Template

from autosci.engine.errors import UsageError
from autosci.engine.project.environment import find_python
from autosci.engine.project.kinds import is_script
from autosci.engine.secrets import Secrets, spells_out_a_key
from autosci.store.records import Settings


def is_on_path(program: str, environment: Mapping[str, str]) -> bool:
    return shutil.which(program, path=environment.get("PATH", os.defpath)) is not None


def python_of(environment: Mapping[str, str]) -> str:
    """The name by which a command that we write should call Python."""
    return "python" if is_on_path("python", environment) else "python3"


def find_interpreter(command: str, project: Path, environment: Mapping[str, str]) -> str | None:
    return find_python(command, project, environment).python


def check_runs_in_workspace(
    command: str, project: Path, editable: Collection[str], environment: Mapping[str, str]
) -> None:
    """A command that names the checkout would score the same unchanged code for every candidate."""
    originals = {project / part for path in map(Path, editable) for part in (path, *path.parents)}
    variables = {**environment, "PWD": "."}
    for word in (part for whole in _words(command) for part in re.split("[=:]", whole)):
        expanded = Template(re.sub("^~/", "$HOME/", word)).safe_substitute(variables)
        path = Path(os.path.realpath(expanded))
        # A script that is not editable still imports the modules beside it.
        is_own_script = is_script(word) and path.is_relative_to(project)
        if expanded.startswith("/") and (path in originals or is_own_script):
            raise UsageError(
                f"run: {word} is in your checkout, but each experiment runs in a copy of it. "
                f"Write the path relative to the project: {path.relative_to(project)}"
            )


def check_holds_no_key(settings: Settings, secrets: Secrets) -> None:
    """Settings are stored, and keys must not be."""
    for key, setting in settings.model_dump().items():
        value = setting if isinstance(setting, str) else json.dumps(setting)
        if name := secrets.name_in(value):
            raise UsageError(
                f"{key}: holds the value of {name}, and settings are stored. "
                f"Write ${name} in single quotes, so that it is read from the environment."
            )
        if spells_out_a_key(value):
            raise UsageError(
                f"{key}: seems to hold a key, and settings are stored. "
                "Put it in an environment variable, and list the variable's name in pass_env."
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
