"""`init` on a project of another tool, whose format settles what would otherwise be guessed. It blocks."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autosci.engine.api.commands.onboarding import Initialised, Survey
from autosci.engine.onboard.completing import completed
from autosci.engine.onboard.survey import project_folder, survey
from autosci.engine.onboard.writing import save_settings
from autosci.engine.project.formats import Recognised, SettingsSource, recognise
from autosci.engine.project.settings_file import FILE_NAME, overlay


def survey_of(path: str, given: Mapping[str, Any], environment: Mapping[str, str], cards: int) -> Survey:
    if known := recognise(Path(path), given, environment):
        return _survey(known, given, environment, cards)
    return survey(project_folder(path), given, environment, cards)


def write_for(
    path: str, given: Mapping[str, Any], environment: Mapping[str, str], cards: int, force: bool
) -> Initialised:
    if known := recognise(Path(path), given, environment):
        found = _survey(known, given, environment, cards)
        return save_settings(overlay(known.table, given), found, given, environment, force)
    found = survey(project_folder(path), given, environment, cards)
    return save_settings(completed(found, given), found, given, environment, force)


def _survey(known: Recognised, given: Mapping[str, Any], environment: Mapping[str, str], cards: int) -> Survey:
    project = project_folder(str(known.project))
    settings = SettingsSource(project, recognised=known).load(given)
    if settings.kernel:  # its command is the harness's, and says nothing of the project
        has_file = os.path.lexists(project / FILE_NAME)
        found = Survey(project=str(project), has_file=has_file, run=settings.run, edit=settings.edit)
    else:
        found = survey(project, overlay(known.table, given), environment, cards)
    return found.but(format=settings.format, recognised=known.in_words(given), commands=[], warnings=[], lifted={})
