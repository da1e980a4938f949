"""Commands for a project that has no `autosci.toml` yet."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import TypeVar

from autosci.engine.api import commands
from autosci.engine.api.onboarding import Initialised, Smoke, Survey
from autosci.engine.cycle.calls import CallRecorder
from autosci.engine.cycle.context import Context
from autosci.engine.cycle.files import RunFolder
from autosci.engine.cycle.ledger import Ledger
from autosci.engine.cycle.prepare import describe_caller, prepare
from autosci.engine.llm import Gateway
from autosci.engine.onboard import smoke
from autosci.engine.onboard.completing import Origin, check_has_command, settings_of_run
from autosci.engine.onboard.survey import project_folder, provisional, survey
from autosci.engine.onboard.writing import write_settings
from autosci.engine.project.command import check_holds_no_key
from autosci.engine.secrets import Secrets
from autosci.engine.service.aside import scratch_folder
from autosci.engine.service.engine import Engine
from autosci.store.records import BASELINE, Budget, History, Node, Run

T = TypeVar("T")

_HEARTBEAT = 0.4


async def _cards(engine: Engine, environment: Mapping[str, str]) -> int:
    return len(await asyncio.to_thread(engine.machine.usable_gpus, environment))


async def origin_of(engine: Engine, command: commands.StartRun) -> Origin:
    cards = await _cards(engine, command.environment)
    return await asyncio.to_thread(settings_of_run, Path(command.path), command.settings, command.environment, cards)


async def survey_project(engine: Engine, command: commands.SurveyProject | commands.SmokeTest) -> Survey:
    project, cards = project_folder(command.path), await _cards(engine, command.environment)
    return await asyncio.to_thread(survey, project, command.settings, command.environment, cards)


async def write(engine: Engine, command: commands.WriteSettings) -> Initialised:
    project, cards = project_folder(command.path), await _cards(engine, command.environment)
    return await asyncio.to_thread(write_settings, project, command.settings, command.environment, cards, command.force)


async def smoke_test(engine: Engine, command: commands.SmokeTest) -> AsyncIterator[Smoke]:
    """The work is a task of its own, so that a client that stops reading does not keep the script running."""
    latest = [Smoke(state="waiting", message="copying the project")]
    work = asyncio.create_task(_smoke(engine, command, lambda news: latest.__setitem__(0, news)))
    try:
        while not latest[0].ended:
            if (await asyncio.wait([work], timeout=_HEARTBEAT))[0]:
                work.result()
            if not latest[0].ended:
                yield latest[0]
        yield latest[0]
    finally:
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)


async def _smoke(engine: Engine, command: commands.SmokeTest, tell: Callable[[Smoke], None]) -> None:
    found, environment = await survey_project(engine, command), command.environment
    check_has_command(found)
    project = Path(found.project)
    settings = provisional({**command.settings, "run": found.run, "edit": found.edit, "gpus": found.gpus})
    check_holds_no_key(settings, Secrets(environment))
    settings = settings.but(budget=Budget(experiments=0), backend="local", scratch=None)
    cards = await asyncio.to_thread(engine.machine.usable_gpus, environment)
    caller = await asyncio.to_thread(describe_caller, project, settings, environment, cards)
    async with scratch_folder(engine) as root:
        folder = RunFolder(root)
        prepared = await _whole(asyncio.to_thread(prepare, project, settings, caller, folder, engine.home.root))
        run = Run(id=smoke.NAME, name=smoke.NAME, project=found.project, settings=settings)
        baseline = Node(id=BASELINE, parent=None, operation="baseline", hypothesis="baseline")
        history = History(event=0, run=run, setup=prepared.setup, nodes=[baseline], inbox=[])
        # Never committed to: it only lets the smoke run be made by the code that makes an execution.
        ledger, gateway = Ledger(history, engine.store, lambda _: None), Gateway(settings, environment, CallRecorder())
        backend = engine.backends.serving(settings, environment)
        context = Context(ledger, folder, caller, gateway, backend, engine.queue, engine.home.root)
        ended = await smoke.SmokeRun(context, command.limit, found.monitored, tell).run()
        tell(ended.but(warnings=list(caller.warnings.values())))  # before the copy is removed, which may take long


async def _whole(step: Awaitable[T]) -> T:
    """A cancellation waits for the step, whose thread would otherwise write into a folder that has been removed."""
    task = asyncio.ensure_future(step)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])
