"""The commands that set up a project or start a run."""

from typing import Any

from autosci.engine.api.commands.base import Command, WithEnvironment
from autosci.engine.api.commands.from_data import DataProject
from autosci.engine.api.commands.onboarding import Initialised, Smoke, Survey
from autosci.engine.api.replies import RunReport
from autosci.store.records import Seconds


class StartRun(Command[RunReport], WithEnvironment):
    reply = RunReport
    path: str
    name: str | None = None
    settings: dict[str, Any] = {}
    lessons_from: str | None = None


class StartFrom(Command[RunReport], WithEnvironment):
    """Starts a run whose baseline is a node, by default the best."""

    reply = RunReport
    run: str
    node: int | None = None
    name: str | None = None
    settings: dict[str, Any] = {}
    lessons_from: str | None = None


class SurveyProject(Command[Survey], WithEnvironment):
    reply = Survey
    path: str
    settings: dict[str, Any] = {}


class SmokeTest(Command[Smoke], WithEnvironment):
    """Answered again and again until it has ended. It is stopped if its client leaves."""

    reply = Smoke
    path: str
    settings: dict[str, Any] = {}
    limit: Seconds


class WriteSettings(Command[Initialised], WithEnvironment):
    reply = Initialised
    path: str
    settings: dict[str, Any] = {}
    force: bool = False


class InitFromData(Command[DataProject], WithEnvironment):
    """Answered again and again until the project is written."""

    reply = DataProject
    path: str
    data: str
    settings: dict[str, Any] = {}
    search: str | None = None
    show_rows: bool = False
