"""The new-run form's further steps, for a goal and a data folder."""

import asyncio
import os
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widgets import Static

from autosci.engine.api import AutosciError, UsageError
from autosci.engine.api.commands.from_data import DataProject
from autosci.engine.api.replies import RunReport
from autosci.engine.api.text import one_line
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Box, Field, Menu, Option
from autosci.tui.screens.fields import is_yes
from autosci.tui.wording.from_data import described

_TITLE = "A project from data"
_HINT = (
    "A model is sent the names of the tables and columns, and the README, and says what to predict. The split and "
    "the evaluator are written into the project's folder, which may be new. The data is never changed."
)
_PLACEHOLDERS = {
    "project": "a new folder",
    "data folder": "tables, or a subfolder for each class",
    "goal": "e.g. Predict the sale price",
    "model": "provider/model",
    "api base": "optional",
    "search": "optional: github, a SearXNG address or a command",
    "show rows": "yes or no: send the model three of each table",
}
_NEEDED = ("project", "data folder", "goal", "model")
_LONGEST_ROW = 110
"""Two lines of a dialog, so that all of them fit into 24."""


class FromData:
    def __init__(self, screen: BaseScreen, project: str, data: str, settings: Mapping[str, Any], name: str | None):
        self._screen, self._name = screen, name
        self._for_this_run = dict(settings)
        """A budget for tonight does not belong in the file."""
        self._answers = {
            "project": project,
            "data folder": data,
            "model": self._for_this_run.pop("model", ""),
            "api base": self._for_this_run.pop("api_base", ""),
            "search": os.environ.get("AUTOSCI_SEARCH", ""),
            "show rows": "no",
        }

    async def ask(self) -> RunReport | None:
        """A failure or a cancellation leads back to the form, with all that was typed."""
        hint = _HINT
        while True:
            fields = [Field(label, self._answers.get(label, ""), text) for label, text in _PLACEHOLDERS.items()]
            if not (write := await self._screen.fill_in(_TITLE, fields, self._take, hint)):
                return None
            outcome = await self._screen.cockpit.dialog(ProgressDialog(self._answers["goal"], write))
            if isinstance(outcome, DataProject):
                return await self._offer_to_start(outcome)
            hint = one_line(outcome, 600) if outcome else _HINT

    def _take(self, values: list[str]) -> Callable[..., DataProject]:
        answers = self._answers = dict(zip(_PLACEHOLDERS, values, strict=True))
        if missing := next((label for label in _NEEDED if not answers[label]), None):
            raise UsageError(f"{missing}: this is needed.")
        return partial(
            self._screen.client.init_from_data,
            answers["project"],
            answers["data folder"],
            search=answers["search"] or None,
            show_rows=is_yes("show rows", answers["show rows"]),
            **{key: text for key in ("goal", "model", "api_base") if (text := answers[key.replace("_", " ")])},
        )

    async def _offer_to_start(self, written: DataProject) -> RunReport | None:
        assert written.file
        screen, folder = self._screen, Path(written.file).parent
        rows = [*(f"{name}: {text}" for name, text in described(written)), *written.warnings]
        summary = "\n".join(one_line(row, _LONGEST_ROW) for row in rows)
        options = [Option("start the run"), Option("not now", "to read or change TASK.md first")]
        choice = await screen.cockpit.dialog(Menu(f"Wrote {folder.name}", options, hint=summary))
        start = partial(screen.client.start, folder, name=self._name, **self._for_this_run)
        if choice == options[0].name and (started := await screen.ask(start)):
            return started
        screen.cockpit.say(f"The project is in {folder}. To start it, press n and give that folder.")
        return None


class ProgressDialog(ModalScreen[DataProject | str]):
    """Gives the project, or why it failed. Escape cancels it, and gives an empty text."""

    BINDINGS = [Binding("escape,ctrl+c", "cancel", priority=True)]

    def __init__(self, goal: str, write: Callable[..., DataProject]) -> None:
        super().__init__()
        self._goal, self._write = goal, write
        self._step, self._cancelled = Static("starting…"), threading.Event()

    def compose(self) -> ComposeResult:
        with Box(_TITLE, "esc back"):
            yield Static(Text(one_line(self._goal, 200)), classes="hint")
            yield self._step

    def on_mount(self) -> None:
        self.run_worker(self._follow())

    def on_unmount(self) -> None:
        self._cancelled.set()

    def action_cancel(self) -> None:
        self._cancelled.set()
        self._show("cancelling")

    def _show(self, step: str) -> None:
        self._step.update(Text(f"{one_line(step, 200)}…"))

    async def _follow(self) -> None:
        outcome: DataProject | str
        progress = partial(self.call_later, self._show)
        try:
            outcome = await asyncio.to_thread(self._write, progress=progress, cancelled=self._cancelled)
        except AutosciError as error:
            outcome = "" if self._cancelled.is_set() else str(error)
        if self.is_active:
            self.dismiss(outcome)
