"""Writes a project from a goal and a data folder."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Any

from autosci.engine.api import commands
from autosci.engine.api.asking import Asking
from autosci.engine.api.commands.from_data import DataProject, Split, Task
from autosci.engine.cycle.state.calls import CallRecorder
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.literature.web import Web
from autosci.engine.llm import Gateway
from autosci.engine.llm.models import Models
from autosci.engine.llm.replying import OfRun
from autosci.engine.onboard.from_data.contents import Contents
from autosci.engine.onboard.from_data.leads import SearchFailed, leads
from autosci.engine.onboard.from_data.planning import plan
from autosci.engine.onboard.from_data.project import Blueprint, check_is_free, settings_of, write_project
from autosci.engine.project.command import check_holds_no_key
from autosci.engine.project.settings_file import validated
from autosci.engine.secrets import Secrets
from autosci.engine.service.aside import ChildDied, child_lines, staging_folder, with_progress
from autosci.engine.service.engine import Engine
from autosci.engine.service.models import settings_for
from autosci.engine.skills import skills_held
from autosci.engine.tasks import uncancelled
from autosci.store.records import Settings

_DECIDED = ("run", "edit", "metric", "direction", "metric_file", "evaluate", "holdout", "outputs", "hidden")


def init_from_data(engine: Engine, command: commands.InitFromData) -> AsyncIterator[DataProject]:
    return with_progress(DataProject(step="checking the model"), lambda tell: _with_own_models(engine, command, tell))


async def _with_own_models(
    engine: Engine, command: commands.InitFromData, tell: Callable[[DataProject], None]
) -> DataProject:
    settings, recorder = _checked(command), CallRecorder()
    await asyncio.to_thread(check_is_free, Path(command.path), Path(command.data))
    gateway = Gateway(settings, command.environment, recorder)
    try:
        await engine.library.refresh(None)
        with engine.library.using(None):
            await gateway.check()
        with engine.library.using(None), skills_held() as used, engine.graphs.using(settings, command.environment):
            written = await write_from_data(engine, OfRun(gateway), command, tell)
    finally:
        await gateway.close()
    return written.but(spend=recorder.spent, skills=dict(used))


async def write_from_data(
    engine: Engine, models: Models, command: commands.InitFromData, tell: Callable[[DataProject], None]
) -> DataProject:
    """The caller's models are asked, so the cost and the record of the requests are the caller's."""
    project, data, environment = Path(command.path), Path(command.data), command.environment
    settings = _checked(command)
    async with staging_folder(engine) as scratch:
        staged = scratch / "project"

        async def try_split(task: Task) -> Split | str:
            tell(DataProject(step=f"splitting {task.source}"))
            answer = await _work(scratch, folder=str(data), task=task.model_dump(), seed=settings.seed, out=str(staged))
            return answer.get("problem") or Split(**answer["split"])

        tell(DataProject(step="reading the data"))
        contents = Contents(**await _work(scratch, folder=str(data), shows_rows=command.show_rows))
        tell(DataProject(step="asking the model what to predict"))
        task, split = await plan(models, settings.goal, contents, try_split)
        found, warnings = [], []
        if search := command.search or environment.get("AUTOSCI_SEARCH"):
            tell(DataProject(step="searching for known methods"))
            try:
                outside = await settings_for(engine, Asking(environment=environment))
                async with Web(engine.home.root, outside.literature, environment) as web:
                    found = await leads(search, task.query or settings.goal, web)
            except SearchFailed as error:
                warnings.append(f"The search failed, so the drafts start without leads: {error}")
        withheld = contents.holding_answers(task.source, task.target)
        blueprint = Blueprint(project, data, settings.goal, task, split, withheld, contents.description, found)
        table = settings_of(settings.goal, task.metric, command.settings, environment)
        try:
            file = await uncancelled(asyncio.to_thread(write_project, blueprint, table, staged))
        except OSError as error:
            raise AutosciError(f"Cannot write the project into {project}: {error.strerror}.") from error
    return DataProject(file=str(file), task=task, split=split, withheld=withheld, leads=len(found), warnings=warnings)


def _checked(command: commands.InitFromData) -> Settings:
    given: Mapping[str, Any] = command.settings
    if not str(given.get("goal") or "").strip() or not given.get("model"):
        raise UsageError('A project from --data needs a goal and a model: --goal "Predict ..." --model NAME.')
    if decided := next((key for key in _DECIDED if key in given), None):
        raise UsageError(f"{decided}: follows from the goal in a project from data. Say it there, or edit it later.")
    settings = validated(settings_of(given["goal"], "rmse", given, command.environment), "the flags", given)
    check_holds_no_key(settings, Secrets(command.environment))
    return settings.but(proposer="llm", judge_model="none", research_model=None)


async def _work(scratch: Path, **request: object) -> dict[str, Any]:
    try:
        [line] = [line async for line in child_lines("autosci.engine.onboard.from_data.worker", request, scratch)]
    except ChildDied as error:
        raise AutosciError(f"The data could not be read: {error}. engine.log has the details.") from None
    return dict(json.loads(line))
