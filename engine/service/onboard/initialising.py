"""Commands for a project that has no `autosci.toml` yet."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.api.commands.onboarding import Initialised, Smoke, Survey
from autosci.engine.cycle.context import Context
from autosci.engine.cycle.prepare import describe_caller, prepare
from autosci.engine.cycle.state.calls import CallRecorder
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.llm import Gateway
from autosci.engine.onboard import smoke
from autosci.engine.onboard.completing import Origin, check_has_command, settings_of_run
from autosci.engine.onboard.recognising import survey_of, write_for
from autosci.engine.onboard.survey import provisional
from autosci.engine.project.command import check_holds_no_key
from autosci.engine.secrets import Secrets
from autosci.engine.service.aside import staging_folder, with_progress
from autosci.engine.service.engine import Engine
from autosci.engine.tasks import uncancelled
from autosci.store.records import BASELINE, Budget, History, Node, Run


async def _cards(engine: Engine, environment: Mapping[str, str]) -> int:
    return len(await asyncio.to_thread(engine.machine.usable_gpus, environment))


async def origin_of(engine: Engine, command: commands.StartRun) -> Origin:
    cards = await _cards(engine, command.environment)
    return await asyncio.to_thread(settings_of_run, Path(command.path), command.settings, command.environment, cards)


async def survey_project(engine: Engine, command: commands.SurveyProject | commands.SmokeTest) -> Survey:
    cards = await _cards(engine, command.environment)
    return await asyncio.to_thread(survey_of, command.path, command.settings, command.environment, cards)


async def write(engine: Engine, command: commands.WriteSettings) -> Initialised:
    cards = await _cards(engine, command.environment)
    return await asyncio.to_thread(write_for, command.path, command.settings, command.environment, cards, command.force)


async def smoke_test(engine: Engine, command: commands.SmokeTest) -> AsyncIterator[Smoke]:
    first = Smoke(state="waiting", message="copying the project")
    async with aclosing(with_progress(first, lambda tell: _smoke(engine, command, tell))) as news:
        async for latest in news:
            yield latest
            if latest.ended:
                return


async def _smoke(engine: Engine, command: commands.SmokeTest, tell: Callable[[Smoke], None]) -> Smoke:
    found, environment = await survey_project(engine, command), command.environment
    check_has_command(found)
    project = Path(found.project)
    settings = provisional({**command.settings, "run": found.run, "edit": found.edit, "gpus": found.gpus})
    check_holds_no_key(settings, Secrets(environment))
    settings = settings.but(budget=Budget(experiments=0), backend="local", scratch=None)
    cards = await asyncio.to_thread(engine.machine.usable_gpus, environment)
    caller = await asyncio.to_thread(describe_caller, project, settings, environment, cards)
    async with staging_folder(engine) as root:
        folder = RunFolder(root)
        prepared = await uncancelled(asyncio.to_thread(prepare, project, settings, caller, folder, engine.home.root))
        run = Run(id=smoke.NAME, name=smoke.NAME, project=found.project, settings=settings)
        baseline = Node(id=BASELINE, parent=None, operation="baseline", hypothesis="baseline")
        history = History(event=0, run=run, setup=prepared.setup, nodes=[baseline], inbox=[])
        # Never committed to: it only lets the smoke run be made by the code that makes an execution.
        ledger, gateway = Ledger(history, engine.store, lambda _: None), Gateway(settings, environment, CallRecorder())
        backend = engine.backends.serving(settings, environment)
        context = Context(ledger, folder, caller, gateway, backend, engine.queue, engine.home.root)
        ended = await smoke.SmokeRun(context, command.limit, found.monitored, tell).run()
        ended = ended.but(warnings=list(caller.warnings.values()))
        tell(ended)  # before the copy is removed, which may take long
    return ended
