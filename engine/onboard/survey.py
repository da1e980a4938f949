"""Proposes what a run needs to know of a repository, from reading it alone. It blocks."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autosci.engine.api.commands.onboarding import Survey
from autosci.engine.errors import UsageError
from autosci.engine.onboard import guessing, lifting, shell
from autosci.engine.onboard.candidates import candidates, gpus_for
from autosci.engine.onboard.editable import editable, reach_of
from autosci.engine.onboard.launchers import Launchers
from autosci.engine.onboard.repository import Repository
from autosci.engine.project.globs import Globs
from autosci.engine.project.seeds import find_seeds
from autosci.engine.project.settings_file import FILE_NAME, overlay, validated
from autosci.engine.propose.knobs import find_knobs
from autosci.engine.propose.knobs.hydra import find_app
from autosci.engine.text import counted, storable
from autosci.store.records import VALUES_FILE, Settings

_MOST_EDITABLE = 400
UNNAMED_METRIC = "autosci_unnamed"
_STAND_INS = {"run": "true", "edit": ["*"], "metric": {"name": UNNAMED_METRIC, "direction": "minimize"}}
"""For what is not known yet, so that all else can be checked."""


def project_folder(path: str) -> Path:
    folder = Path(path)
    if storable(path) != path:
        raise UsageError(f"The path {storable(path)} is not UTF-8. Rename the folder.")
    if not os.path.isdir(folder):  # noqa: PTH112 - pathlib raises for a name that is too long
        problem = "is a file" if os.path.exists(folder) else "does not exist"  # noqa: PTH110
        raise UsageError(f"{folder} {problem}. Give the project's folder.")
    return folder.resolve()


def provisional(given: Mapping[str, Any]) -> Settings:
    """The settings so far, checked, with stand-ins for the rest."""
    return validated(overlay(_STAND_INS, given), "the settings", given)


def survey(project: Path, given: Mapping[str, Any], environment: Mapping[str, str], cards: int) -> Survey:
    """What `given` settles is taken as it is, and the rest is proposed to suit it."""
    settings, repository = provisional(given), Repository(project)
    launchers, at_hand = Launchers(repository, environment), cards if settings.backend == "local" else None
    commands = candidates(repository, launchers, at_hand)
    found = Survey(project=str(project), has_file=os.path.lexists(project / FILE_NAME), commands=commands)
    run = settings.run if "run" in given else commands[0].command if commands else None
    if run is None:
        return found
    reach = reach_of(run, repository)
    edit, why = editable(reach, changes_code=settings.proposer_name != "tuner")
    edit, why = ([glob for glob in settings.edit if glob != VALUES_FILE], "") if "edit" in given else (edit, why)
    gpus = next((one.gpus for one in commands if one.command == run), gpus_for(run, repository, at_hand))
    used = {path: repository.text(path) for path in reach.files}
    globs = Globs(edit)
    texts = {path: repository.text(path) for path in [*filter(globs.match, repository.files)][:_MOST_EDITABLE]}
    app = find_app(shell.behind(run, repository), used | texts, texts)
    knobs, suggestions = find_knobs(texts, settings.knobs, run, app)
    lifted: dict[str, Any] = {}
    # A command of the user's own stays as they wrote it, unless there would be nothing to tune.
    is_ours = "run" not in given or any(one.command == run for one in commands)
    if settings.proposer_name in ("tuner", "mixed") and not settings.knobs and not app and (is_ours or not knobs):
        command, flags = lifting.lifted(run)
        if flags:
            lifted = {"run": command, "knobs": lifting.declared(knobs) | flags}
            knobs, suggestions = find_knobs(texts, provisional({**given, **lifted}).knobs, command)
            knobs = [knob.but(file="the command", line=0) if knob.name in flags else knob for knob in knobs]
            suggestions = [other for other in suggestions if other.name.lstrip("-").replace("-", "_") not in flags]
    name = overlay({}, given).get("metric", {}).get("name")
    return found.but(
        run=run,
        edit=edit,
        edit_reason=why,
        gpus=settings.gpus if "gpus" in given else gpus,
        metrics=guessing.metrics_in_source(used),
        monitored=guessing.monitored_in(used),
        direction=guessing.direction_of(name) if name else None,
        knobs=knobs,
        lifted=lifted,
        suggestions=suggestions,
        seeds=find_seeds(used | texts, run, settings.keep_seeds),
        warnings=[*filter(None, [launchers.doubt, *_doubts(run, repository, at_hand)])],
    )


def _doubts(run: str, repository: Repository, cards: int | None) -> list[str]:
    line, doubts = shell.behind(run, repository), []
    said = shell.processes_in(line)
    if cards == 0 and said and said["count"].isdigit() and int(said["count"]) > 1:
        doubts.append(f"The command starts {counted(int(said['count']), 'rank')}, and no GPU can be used here.")
    if cards and "CUDA_VISIBLE_DEVICES=" in line:
        doubts.append("The command sets CUDA_VISIBLE_DEVICES, so it ignores the cards that it is leased. Remove that.")
    if line != run and any(word.startswith("--") or "=" in word for word in shell.words_of(line)[2:]):
        doubts.append(f"What `{run}` passes to the script overrides its defaults, so tuning those does nothing.")
    return doubts
