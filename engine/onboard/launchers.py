"""Makes a proposed command use the project's own environment: uv, conda or a virtual environment."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from autosci.engine.onboard.repository import Repository
from autosci.engine.onboard.shell import LAUNCHER
from autosci.engine.project.environment.conda import conda_named

_START = re.compile(rf"(?P<before>(?:cd \S+ && )?(?:\w+=\S* +)*)(?P<launcher>{LAUNCHER.pattern})(?= )")
_CONDA_FILES = ("environment.yml", "environment.yaml", "conda.yaml", "conda.yml")


class Launchers:
    def __init__(self, repository: Repository, environment: Mapping[str, str]) -> None:
        self._repository, self._environment = repository, environment

    def applied_to(self, command: str) -> str:
        start = _START.match(command)
        if not start:
            return command
        return start["before"] + self._own(start["launcher"], "cd " in start["before"]) + command[start.end() :]

    def _own(self, launcher: str, is_elsewhere: bool) -> str:
        root, on_path = self._repository.root, self._which(launcher)
        if self._repository.find("uv.lock") and self._which("uv"):
            return f"uv run {launcher}"
        for folder in filter(None, [root / ".venv", root / "venv", self._conda_folder]):
            program = folder / "bin" / launcher
            if os.access(program, os.X_OK):
                if on_path and Path(on_path).parent == program.parent:
                    return launcher
                is_inside = program.is_relative_to(root) and not is_elsewhere
                return shlex.quote(str(program.relative_to(root) if is_inside else program))
        return "python3" if launcher == "python" and not on_path and self._which("python3") else launcher

    def _which(self, program: str) -> str | None:
        return shutil.which(program, path=self._environment.get("PATH", os.defpath))

    @property
    def doubt(self) -> str | None:
        name = self._conda_name
        if name and not self._conda_folder and self._environment.get("CONDA_DEFAULT_ENV") != name:
            return f'The project names the conda environment "{name}", which was not found. Activate yours first.'
        return None

    @cached_property
    def _conda_name(self) -> str | None:
        texts = (self._repository.text(file) for file in _CONDA_FILES if self._repository.find(file))
        named = re.search(r"""^name: *["']?([\w.-]+)""", "\n".join(texts), re.MULTILINE)
        return named[1] if named else None

    @cached_property
    def _conda_folder(self) -> Path | None:
        if not (name := self._conda_name):
            return None
        active = self._environment.get("CONDA_PREFIX")
        if active and Path(active).name == name:
            return Path(active)
        return conda_named(name, self._environment, root=active)
