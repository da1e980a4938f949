"""The new-run form's further steps, for a folder that has no `autosci.toml`."""

import asyncio
from pathlib import Path
from typing import Any

from autosci.engine.api import LONGEST_SMOKE, AutosciError, Onboarding, UsageError
from autosci.engine.api.replies import RunReport
from autosci.engine.api.text import one_line
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field, Option
from autosci.tui.screens.fields import is_yes, number_in
from autosci.tui.screens.starting.smoke import SmokeDialog, value_of

_LINE = 68
"""What a dialog has room for."""
_LOG_LINES, _SHOWN_KNOBS = 6, 6


class SettingUp:
    def __init__(self, screen: BaseScreen, setup: Onboarding, name: str | None) -> None:
        self._screen, self._setup, self._name = screen, setup, name
        self._for_this_run = dict(setup.settings)
        """From the first form. A budget for tonight does not belong in the file."""
        self._title = f"Set up {Path(setup.survey.project).name}"
        self._has_written = False

    async def ask(self) -> RunReport | None:
        """Escape leads back to the command, and from there out."""
        if self._setup.survey.format:
            return await self._confirm_recognised()
        if not await self._choose_command():
            return None
        problem = ""
        while (tries := await self._ask_project(problem)) is not None:
            self._setup.smoke = None
            failure = await self._smoke() if tries else None
            problem = failure or ""
            is_chosen = failure is None and (metric := await self._choose_metric()) is not None
            if is_chosen and (started := await self._ask_goal(metric or "")):
                return started
        return None

    async def _confirm_recognised(self) -> RunReport | None:
        """Another tool's project, which needs no answer."""
        setup, client = self._setup, self._screen.client
        fields = [
            Field("save autosci.toml", "no", "yes or no"),
            *self._model_field(),
        ]

        def start(values: list[str]) -> RunReport:
            saves, *model = values
            if is_yes("save autosci.toml", saves) and not self._has_written:
                Onboarding(client, setup.path, {}).write()
                self._has_written = True
            flags = self._for_this_run | ({"model": model[0]} if any(model) else {})
            return client.start(setup.path, name=self._name, **flags)

        lines = [_cut(line) if line.startswith(" ") else line for line in setup.survey.recognised]
        return await self._screen.fill_in(f"{self._title}: start", fields, start, "\n".join([*lines, self._findings()]))

    async def _choose_command(self) -> bool:
        commands = self._setup.survey.commands
        if len(commands) < 2:
            return True
        options = [Option(_shortened(one.command, 40), one.reason) for one in commands]
        hint = "It has no autosci.toml yet. You can change the command in the next step."
        index = await self._screen.pick(
            f"{self._title}: which command trains?", [*options, Option("another command")], hint
        )
        if index is not None and index < len(commands):
            return await self._screen.ask(lambda: self._setup.answer(run=commands[index].command)) is not None
        return index is not None

    async def _ask_project(self, problem: str) -> bool | None:
        """Whether to make a smoke run."""
        setup, survey = self._setup, self._setup.survey
        fields = [
            Field("command", survey.run or "", "e.g. python train.py"),
            Field("edit", setup.edit_text, "the files that a search may change"),
            Field("gpus", "" if survey.gpus is None else str(survey.gpus), "for one experiment (1, if there is one)"),
            Field("smoke run", "yes", "yes or no"),
        ]

        def take(values: list[str]) -> bool:
            run, edit, gpus, tries = values
            # What was left as proposed follows the command.
            answers = {"edit": setup.globs_in(edit)} if edit and edit != fields[1].value else {}
            count = {"gpus": number_in("gpus", gpus, int)} if gpus != fields[2].value else {}
            if not setup.answer(run=run, **answers, **count).edit:
                raise UsageError("edit: the command names no file of the project. Give the files to change.")
            return is_yes("smoke run", tries)

        return await self._screen.fill_in(self._title, fields, take, problem or self._reasons())

    def _reasons(self) -> str:
        survey = self._setup.survey
        if survey.run is None:
            return "It has no autosci.toml, and no training script was found. Give the command of one experiment."
        lines = [f"The command: {one.reason}." for one in survey.commands if one.command == survey.run]
        lines += [f"The files to edit: {survey.edit_reason}."] if survey.edit_reason else []
        return "\n".join([*lines, *survey.warnings, "A smoke run tries the command in a copy, to find its metrics."])

    async def _smoke(self) -> str | None:
        """What went wrong, or an empty text if the user went back."""
        try:
            with await asyncio.to_thread(self._setup.start_smoke, LONGEST_SMOKE) as watch:
                if not await self._screen.cockpit.dialog(SmokeDialog(self._setup.survey.run or "", watch)):
                    return ""
                watch.wait(0)
        except AutosciError as error:
            return one_line(str(error), 600)
        if (smoke := watch.latest).state != "failed":
            return None
        log = [one_line(line, _LINE) for line in smoke.log.splitlines()[-_LOG_LINES:]]
        return "\n".join(
            [*log, "", one_line(smoke.message, 5 * _LINE), "Correct the command, or do without a smoke run."]
        )

    async def _choose_metric(self) -> str | None:
        """Empty where the user wants to type the name."""
        setup = self._setup
        if not (metrics := setup.choices[:8]):
            return ""
        options = [Option(one_line(metric.name, 24), f"{value_of(metric):<8} {metric.line}") for metric in metrics]
        hint = f"{setup.smoke.message if setup.smoke else ''} The best guess is first.".strip()
        index = await self._screen.pick(f"{self._title}: which metric?", [*options, Option("another name")], hint)
        return None if index is None else [*(metric.name for metric in metrics), ""][index]

    async def _ask_goal(self, metric: str) -> RunReport | None:
        setup = self._setup
        guess = next((one.direction for one in setup.choices if one.name == metric), None)
        fields = [
            Field("metric", metric, "its name, as the script reports it"),
            Field("direction", guess or "", "minimize or maximize"),
            Field("goal", placeholder="optional: what you want, in words"),
            Field("save autosci.toml", "yes", "yes or no"),
            *self._model_field(),
        ]
        return await self._screen.fill_in(f"{self._title}: start", fields, self._start, self._findings())

    def _model_field(self) -> list[Field]:
        """None where something can propose changes already."""
        has_proposer = self._setup.survey.knobs or {"model", "agent_command"} & self._setup.settings.keys()
        return [] if has_proposer else [Field("model", placeholder="provider/model")]

    def _findings(self) -> str:
        survey = self._setup.survey
        rows = [f"  {knob.name} = {knob.value}: {knob.space}" for knob in survey.knobs[:_SHOWN_KNOBS]]
        rows += [f"  and {len(survey.knobs) - _SHOWN_KNOBS} more"] if len(survey.knobs) > _SHOWN_KNOBS else []
        lines = ["Knobs for the tuner:", *rows] if rows else ["No knob was found, so a model must change the code."]
        lines.append(f"Seeds: {'; '.join(survey.seeds)}" if survey.seeds else "No seed was found.")
        return "\n".join(map(_cut, lines))

    def _start(self, values: list[str]) -> RunReport:
        metric, direction, goal, saves, *model = values
        setup, client = self._setup, self._screen.client
        flags = self._for_this_run | ({"model": model[0]} if any(model) else {})
        setup.answer(**{key: value for key, value in {"direction": direction, "goal": goal}.items() if value})
        setup.choose(metric)
        answers: dict[str, Any] = {key: value for key, value in setup.settings.items() if key not in flags} | {
            "edit": setup.survey.edit
        }
        if is_yes("save autosci.toml", saves) or self._has_written:
            Onboarding(client, setup.path, answers).write(force=self._has_written)
            self._has_written = True
        return client.start(setup.path, name=self._name, **({} if self._has_written else answers), **flags)


def _cut(line: str) -> str:
    return line if len(line) <= _LINE else f"{line[: _LINE - 1]}…"


def _shortened(command: str, room: int) -> str:
    """Commands differ at their end."""
    line = one_line(command, 4000)
    return line if len(line) <= room else f"{line[: room // 3]}…{line[room // 3 - room + 1 :]}"
