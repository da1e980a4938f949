"""Settings from flags alone: what they leave out is proposed, where that needs no question. It blocks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autosci.engine.api.commands.onboarding import Survey
from autosci.engine.errors import UsageError
from autosci.engine.onboard.guessing import goal_for
from autosci.engine.onboard.survey import project_folder, survey
from autosci.engine.project.formats import unless_configured
from autosci.engine.project.settings_file import FILE_NAME, find_settings_file, load_settings, overlay, settings_from
from autosci.store.records import Settings

_OF_THE_PROJECT = {"run", "edit", "metric", "direction"}


@dataclass(frozen=True)
class Origin:
    """Where a run's settings come from."""

    project: Path
    file: Path | None
    settings: Settings
    proposed: list[str] = field(default_factory=list)
    """What was not given, in words."""
    recognised: list[str] = field(default_factory=list)


def settings_of_run(path: Path, given: Mapping[str, Any], environment: Mapping[str, str], cards: int) -> Origin:
    if source := unless_configured(path, given, environment):
        settings, known = source.load(given), source.recognised
        return Origin(source.project, source.file, settings, recognised=known.in_words(given) if known else [])
    if not path.is_dir() or (path / FILE_NAME).is_file() or _OF_THE_PROJECT.isdisjoint(given):
        file = find_settings_file(path)
        return Origin(file.parent.resolve(), file, load_settings(file, given))
    project = project_folder(str(path))
    found = survey(project, given, environment, cards)
    table = completed(found, given)
    proposed = [f"{key} = {_shown(table[key])}" for key in ("run", "edit", "gpus") if key in table and key not in given]
    if found.lifted and "run" in given:
        proposed.append(f"run = {table['run']}")
    if "direction" not in overlay({}, given)["metric"]:
        proposed.append(f"direction = {table['metric']['direction']}")
    return Origin(project, None, settings_from(table, "the flags", given), proposed)


def _shown(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)


def check_has_command(found: Survey) -> None:
    if found.run is None:
        raise UsageError(f'No training script was found in {found.project}. Give the command: --run "python train.py".')
    if not found.edit:
        raise UsageError("edit: the command names no file of the project. Give the files to change: --edit train.py.")


def completed(found: Survey, given: Mapping[str, Any]) -> dict[str, Any]:
    """The table of `autosci.toml`. Raises UsageError for what only the user can say."""
    check_has_command(found)
    proposals = {"run": found.run, "edit": found.edit, **({} if found.gpus is None else {"gpus": found.gpus})}
    table = overlay(proposals, given) | found.lifted
    metric = table["metric"] = dict(table.get("metric", {}))
    if "name" not in metric:
        seen = f" The code seems to report {', '.join(one.name for one in found.metrics)}." if found.metrics else ""
        raise UsageError(f"metric: is missing. Name it with --metric NAME, or let `autosci-tui init` find it.{seen}")
    if not metric.setdefault("direction", found.direction):
        raise UsageError(
            f'direction: "{metric["name"]}" does not say which way is better. Give --direction minimize or maximize.'
        )
    return {"goal": goal_for(metric["name"], metric["direction"]), **table}
