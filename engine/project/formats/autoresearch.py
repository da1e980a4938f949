"""A checkout of karpathy/autoresearch, or of a fork that keeps its three files."""

import ast
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from autosci.engine.errors import UsageError
from autosci.engine.project.command import is_on_path
from autosci.engine.project.formats.recognised import Recognised, file_names_in, text_of
from autosci.engine.text import printable

_FILES = ("train.py", "prepare.py", "program.md")
_METRIC, _TRAINING_TIME = "val_bpb", "training_seconds"
_USUAL_TIMEOUT = 600
_LONGEST_GOAL = 8000
# They tell an agent to make branches, keep a log and never stop, all of which the engine does.
_PROCEDURE = re.compile(r"set ?up|output format|logging results|(?:the )?experiment loop", re.IGNORECASE)
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_RESULTS_HEADER = re.compile(r"^commit[ \t]+(\w+)[ \t].*\bstatus\b", re.MULTILINE)
_KILLED_AFTER = re.compile(r"\bexceeds (\d{1,4}) minutes")


def recognise(path: Path, given: Mapping[str, Any], environment: Mapping[str, str]) -> Recognised | None:
    if not set(_FILES) <= set(file_names_in(path)):
        return None
    train, prepare, program = (text_of(path / name) for name in _FILES)
    if "run" not in given and not is_on_path("uv", environment):
        raise UsageError(
            f"{path} is an autoresearch checkout, whose command is `uv run train.py`, but uv is not on the PATH. "
            'Install it with `pipx install uv`, or give another command: --run "python train.py".'
        )
    budget = _time_budget(prepare)
    table: dict[str, Any] = {
        "format": "autoresearch",
        "goal": _task(program),
        "run": "uv run train.py",
        "edit": ["train.py"],
        "exclude": ["results.tsv", "run.log"],
        "timeout": _timeout(program, budget),
        "metric": _metric(train, program),
    }
    if budget and re.search(rf"""["']{_TRAINING_TIME}:""", train):
        # The loop looks at the clock only between steps.
        table["constraints"] = {_TRAINING_TIME: {"max": math.ceil(budget * 1.05) + 1}}
    return Recognised(path, table, _notes(path, prepare, given, environment))


def _task(program: str) -> str:
    kept, skipped_level, in_fence = [], 0, False
    for line in printable(program).split("\n"):
        in_fence ^= line.lstrip().startswith("```")
        if not in_fence and (heading := _HEADING.match(line)) and not 0 < skipped_level < len(heading[1]):
            skipped_level = len(heading[1]) if _PROCEDURE.fullmatch(heading[2].strip()) else 0
        if not skipped_level and not line.startswith("**The first run**"):
            kept.append(line.rstrip())
    task = re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()
    return task if len(task) <= _LONGEST_GOAL else f"{task[:_LONGEST_GOAL]}…"


def _metric(train: str, program: str) -> dict[str, str]:
    """A fork for another task names its own in the header of results.tsv."""
    header = _RESULTS_HEADER.search(program)
    name = header[1] if header and header[1] in train else _METRIC
    if name == _METRIC:
        return {"name": name, "direction": "minimize"}
    aim = re.search(rf"\b(lowest|highest|minimi[sz]e|maximi[sz]e)\W+(?:\w+\W+)?{name}\b", program, re.IGNORECASE)
    if aim is None:
        return {"name": name}  # the settings then ask for it
    return {"name": name, "direction": "minimize" if aim[1].lower().startswith(("low", "min")) else "maximize"}


def _time_budget(prepare: str) -> float | None:
    stated = re.search(r"^TIME_BUDGET *(?::[^=\n]*)?= *([\d_.]+(?: *\* *[\d_.]+)*) *(?:#|$)", prepare, re.MULTILINE)
    with suppress(ValueError, SyntaxError, OverflowError):
        if stated and (seconds := math.prod(float(ast.literal_eval(n.strip())) for n in stated[1].split("*"))) > 0:
            return seconds if math.isfinite(seconds) else None
    return None


def _timeout(program: str, budget: float | None) -> int:
    """As program.md says, unless the budget has since been raised past that."""
    stated = _KILLED_AFTER.search(program)
    seconds = 60 * int(stated[1]) if stated and int(stated[1]) else _USUAL_TIMEOUT
    return seconds if not budget or seconds > 1.2 * budget else math.ceil(2 * budget)


def _notes(project: Path, prepare: str, given: Mapping[str, Any], environment: Mapping[str, str]) -> list[str]:
    notes, home = [], Path(environment.get("HOME", "/"))
    if re.search(r"\.cache\W+autoresearch\b", prepare) and not (home / ".cache/autoresearch").is_dir():
        notes.append("There is no data in ~/.cache/autoresearch. Run `uv run prepare.py` first.")
    if "run" not in given and (project / "pyproject.toml").is_file() and not (project / ".venv").is_dir():
        notes.append("It has no .venv, so uv builds one for each experiment. Run `uv sync` first to save that time.")
    if (project / "results.tsv").is_file():
        notes.append("To browse its earlier experiments: autosci-tui import results.tsv")
    return notes
