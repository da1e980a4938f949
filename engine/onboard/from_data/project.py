"""Writes the files of a project from data. It blocks."""

import glob
import json
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from autosci.engine.api.commands.from_data import Split, Task
from autosci.engine.errors import UsageError
from autosci.engine.onboard.writing import toml_of
from autosci.engine.project.command import python_of
from autosci.engine.project.settings_file import FILE_NAME, overlay
from autosci.engine.text import first_few, one_line

OWN_FILES = ("solution.py", "score.py", "task.json", "TASK.md", "split", "sealed", FILE_NAME)

_LINK = "source"
_LOWER_IS_BETTER = ("log_loss", "rmse", "mae")
_FIRST_DRAFTS = 5
_SHOWN = 60


@dataclass(frozen=True)
class Blueprint:
    project: Path
    data: Path
    goal: str
    task: Task
    split: Split
    withheld: Sequence[str]
    description: str
    leads: Sequence[str]

    @property
    def place(self) -> Path:
        """Of the data folder, as a solution reaches it."""
        return self.data.relative_to(self.project) if self.data.is_relative_to(self.project) else Path(_LINK)


def check_is_free(project: Path, data: Path) -> None:
    if not data.is_dir():
        raise UsageError(f"data: {data} is no folder. Name the folder that holds the data.")
    if project.is_relative_to(data):
        raise UsageError(f"The project cannot lie within its data folder. Name a new folder for it, beside {data}.")
    if project.exists() and not project.is_dir():
        raise UsageError(f"{project} is a file. Name a new folder for the project.")
    if taken := [name for name in (*OWN_FILES, _LINK) if os.path.lexists(project / name) and project / name != data]:
        raise UsageError(
            f"{project} has its own {taken[0]}, which is never replaced. Name a new folder for the project."
        )


def settings_of(goal: str, metric: str, given: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    python = python_of(environment)
    table = {
        "goal": goal,
        "run": f"{python} solution.py",
        "edit": ["solution.py"],
        "timeout": "1h",  # the placeholder's time says nothing of a real solution's
        "evaluate": f"{python} score.py validation",
        "holdout": f"{python} score.py holdout",
        "outputs": ["predictions.csv"],
        "hidden": ["sealed"],
        "search": {"drafts": _FIRST_DRAFTS},
        "metric": {"name": metric, "direction": "minimize" if metric in _LOWER_IS_BETTER else "maximize"},
    }
    return overlay(table, given)


def write_project(blueprint: Blueprint, table: dict[str, Any], staged: Path) -> Path:
    """`staged` holds the split. `autosci.toml` comes last, so that half a project is never run."""
    if not blueprint.data.is_relative_to(blueprint.project):
        hide = [str(blueprint.data / path) for path in blueprint.withheld]
        table = overlay(table, {"sandbox": {"hide": hide}})
        if "." not in blueprint.withheld:
            table = overlay(table, {"sandbox": {"read": [str(blueprint.data)]}})
            (staged / _LINK).symlink_to(blueprint.data)
    elif (blueprint.data / blueprint.task.source).is_dir():
        # `hidden` would also take the copies of these files in `split`, which are the examples.
        hide = [str(blueprint.place / path) for path in blueprint.withheld]
        table = overlay(table, {"exclude": [glob.escape(path) for path in hide], "sandbox": {"hide": hide}})
    else:
        table = {
            **table,
            "hidden": ["sealed", *(glob.escape(str(blueprint.place / path)) for path in blueprint.withheld)],
        }
    for name in ("solution.py", "score.py"):
        (staged / name).write_bytes((files("autosci.engine.onboard.from_data.template") / name).read_bytes())
    facts = {"metric": blueprint.task.metric, "target": blueprint.split.target, "classes": blueprint.split.classes}
    (staged / "task.json").write_text(json.dumps(facts, ensure_ascii=False) + "\n", encoding="utf-8")
    (staged / "TASK.md").write_text(_statement(blueprint), encoding="utf-8")
    (staged / FILE_NAME).write_text(toml_of(table), encoding="utf-8")
    blueprint.project.mkdir(parents=True, exist_ok=True)
    check_is_free(blueprint.project, blueprint.data)
    for entry in sorted(staged.iterdir(), key=lambda entry: entry.name == FILE_NAME):
        shutil.move(entry, blueprint.project / entry.name)
    return blueprint.project / FILE_NAME


def _statement(blueprint: Blueprint) -> str:
    task, split = blueprint.task, blueprint.split
    if task.metric in ("log_loss", "roc_auc"):
        answer = "for each class a column `p_CLASS` with its probability"
    else:
        answer = f"`prediction`, {'one of the classes' if split.classes else 'a number'}"
    how = (
        f"later in `{task.time_by}` than the training rows"
        if task.time_by
        else f"of other values of `{task.group_by}` than the training rows"
        if task.group_by
        else "drawn at random"
    )
    parts = [
        f"# The task\n\n{blueprint.goal}",
        f"Predict `{split.target}`. The score is {task.metric}. {one_line(task.reason, 600)}",
        f"`solution.py` is run from this folder. It learns from `split/train.csv` ({split.train:,} rows), predicts "
        f"every row of `split/test.csv` ({split.validation + split.holdout:,} rows, {how}), and writes "
        f"`predictions.csv` with the columns `row_id` and {answer}. It need not print a score. The first version is a "
        "placeholder, to be replaced with a real method. A random seed should come from the variable `AUTOSCI_SEED`.",
        f"Both tables are plain UTF-8 CSV with the columns {_listed(split.features)}. The training table also has the "
        "target, and the other has `row_id`.",
        f"The classes: {_listed(split.classes)}." if split.classes else "",
        "## The original data",
        "It cannot be read."
        if "." in blueprint.withheld
        else f"Its folder is `{blueprint.place}`. What may hold answers cannot be read: {_listed(blueprint.withheld)}.",
        "\n".join(f"    {line}" for line in blueprint.description.splitlines() if not line.startswith("  a row: ")),
        "## Leads from a search\n\nThey are unchecked, and may be of no use." if blueprint.leads else "",
        "\n".join(f"- {lead}" for lead in blueprint.leads),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _listed(names: Sequence[str]) -> str:
    return first_few(names, _SHOWN, lambda name: f"`{one_line(name, 80)}`")
