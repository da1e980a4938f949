"""A KernelBench problem: a file with `Model`, `get_inputs` and `get_init_inputs`."""

import glob
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from autosci.engine.errors import UsageError
from autosci.engine.project.command import python_of
from autosci.engine.project.formats.recognised import Recognised, file_names_in, text_of
from autosci.engine.project.settings_file import FILE_NAME

_PARTS = [re.compile(rf"^{part}\b", re.MULTILINE) for part in ("class Model", "def get_inputs", "def get_init_inputs")]
_SOLUTION = re.compile(r"^class ModelNew\b", re.MULTILINE)
_ANY_REGRESSION = 1000
"""A first kernel is often slower than PyTorch, and must still be one to build on."""


def recognise(path: Path, given: Mapping[str, Any], environment: Mapping[str, str]) -> Recognised | None:
    if "run" in given or not (problems := _problems_in(path)):
        return None
    if len(problems) > 1:
        raise UsageError(
            f"{path} is a suite of {len(problems)} KernelBench problems, which `autosci-tui run` and "
            f"Client.start_suite take. Here, give one of them: {shlex.quote(str(problems[0]))}"
        )
    reference, candidate = problems[0], candidate_for(problems[0])
    table = {
        "format": "kernelbench",
        "goal": f"Make ModelNew faster than Model in {reference.name}, by Triton kernels in place of its operators",
        "edit": [glob.escape(candidate.name)],
        "kernel": {
            "reference": reference.name,
            "candidate": candidate.name,
            "max_regression": _ANY_REGRESSION,
            "python": python_of(environment),
        },
    }
    start = f"It starts from {candidate.name}."
    if not candidate.exists():
        start = f"It starts from the problem's own PyTorch code, and `apply` writes {candidate.name}."
    return Recognised(reference.parent, table, [start])


def suite_in(path: Path, given: Mapping[str, Any]) -> list[Path]:
    """The problems of a folder that has several, and no settings of its own."""
    problems = [] if "run" in given or os.path.lexists(path / FILE_NAME) else _problems_in(path)
    return problems if len(problems) > 1 else []


def candidate_for(problem: Path) -> Path:
    return problem.with_name(f"{problem.stem}_new.py")


def _problems_in(path: Path) -> list[Path]:
    """In a folder, or else in the levels of a KernelBench checkout."""
    if not os.path.isdir(path):  # noqa: PTH112 - it never raises
        return [path] if _is_problem(path) else []
    levels = sorted([*path.glob("level*"), *path.glob("KernelBench/level*")], key=_naturally)
    return _directly_in(path) or [problem for level in levels for problem in _directly_in(level)]


def _directly_in(folder: Path) -> list[Path]:
    return sorted(filter(_is_problem, (folder / name for name in file_names_in(folder))), key=_naturally)


def _is_problem(file: Path) -> bool:
    with suppress(UsageError, OSError):
        text = text_of(file) if file.suffix == ".py" and file.is_file() else ""
        is_solution = file.stem.endswith("_new") and _SOLUTION.search(text)
        return all(part.search(text) for part in _PARTS) and not is_solution
    return False


def _naturally(path: Path) -> list[str]:
    """So that 2 comes before 10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]
