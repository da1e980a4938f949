"""The form that starts a run."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from autosci.engine.api import Onboarding, UsageError
from autosci.engine.api.replies import RunReport
from autosci.store.records import Run
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field
from autosci.tui.screens.fields import is_yes, number_in
from autosci.tui.screens.starting.from_data import FromData
from autosci.tui.screens.starting.new_suite import NewSuite
from autosci.tui.screens.starting.setting_up import SettingUp

_HINT = (
    "What you leave empty comes from the project's autosci.toml. Without one, the next steps set it up. "
    "The run gets this terminal's environment."
)

# Each setting with its type, and an example.
_SETTINGS: dict[str, tuple[type[int] | type[float] | None, str]] = {
    "experiments": (int, "50"),
    "time": (None, "8h"),
    "until": (None, "08:30"),
    "usd": (float, "10"),
    "gpu_hours": (float, "24"),
    "workers": (int, "2"),
    "model": (None, "provider/model (without one: the tuner)"),
    "api_base": (None, "http://localhost:8000/v1"),
    "agent_command": (None, "my-agent --yes"),
    "veto_window": (None, "30s"),
}


async def ask(screen: BaseScreen, selected: Run | None) -> RunReport | None:
    answer = await screen.fill_in("A new run", _fields(selected), lambda values: _start(screen, values), _HINT)
    return await answer.ask() if isinstance(answer, SettingUp | FromData | NewSuite) else answer


def _fields(selected: Run | None) -> list[Field]:
    project = selected.project if selected else ""
    with suppress(OSError):  # the working folder has been removed
        is_in_project = any(Path(mark).exists() for mark in ("autosci.toml", ".git", "train.py", "evaluator.py"))
        project = project if project and not is_in_project else str(Path.cwd())
    examples = [Field(key.replace("_", " "), placeholder=f"e.g. {example}") for key, (_, example) in _SETTINGS.items()]
    return [
        Field("project", project),
        Field("name", placeholder="optional"),
        *examples,
        Field("approve each", placeholder="yes or no"),
        Field("data folder", placeholder="with no code yet: a model writes the project"),
    ]


def _start(screen: BaseScreen, values: list[str]) -> RunReport | SettingUp | FromData | NewSuite:
    project, name, *given, review, data = values
    settings: dict[str, Any] = {
        key: number_in(key, text, kind) if kind else text
        for (key, (kind, _)), text in zip(_SETTINGS.items(), given, strict=True)
        if text
    }
    if review:
        settings["review"] = is_yes("approve each", review)
    if data:
        return FromData(screen, project, data, settings, name or None)
    try:
        folder = Path(project).expanduser().absolute()
    except (OSError, RuntimeError):  # no working folder, or no such user
        raise UsageError(f'There is no folder "{project}".') from None
    if problems := screen.client.suites.problems(folder, **settings):
        return NewSuite(screen, folder, problems, settings, name or None)
    if os.path.isdir(folder) and not os.path.lexists(folder / "autosci.toml"):  # noqa: PTH112 - it never raises
        return SettingUp(screen, Onboarding(screen.client, folder, settings), name or None)
    return screen.client.start(folder, name=name or None, **settings)
