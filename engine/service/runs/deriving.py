"""Starts a run whose baseline is a node of another run."""

import asyncio
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.api.replies import RunReport
from autosci.engine.cycle.state.files import changes_of, files_of, versions_of
from autosci.engine.cycle.steer.steering import find_node
from autosci.engine.errors import UsageError
from autosci.engine.project.environment import pinned
from autosci.engine.project.settings_file import overlay, validated
from autosci.engine.project.source_text import Files
from autosci.engine.project.workspaces.frozen import Frozen
from autosci.engine.service.cleanup import garbage
from autosci.engine.service.engine import Engine
from autosci.engine.service.runs.reading import show_run
from autosci.engine.service.runs.starting import NewRun, inherited_lessons, start_run
from autosci.store.database import Store
from autosci.store.records import BASELINE, DEFAULT_EXPERIMENTS, Budget, Descent, Run, Settings, next_moment, now


async def start_from(engine: Engine, command: commands.StartFrom) -> RunReport:
    if (old := engine.find(command.run)).imported:
        raise UsageError(
            f"{old.id} was imported, and has no copy of the project. Put a node's change into your checkout with "
            f"`autosci-tui apply {old.id} --patch | patch -p1`, and start a run there."
        )
    async with engine.ledger(old.id) as ledger:  # so that neither `gc` nor `delete` takes its copy meanwhile
        old, setup, folder = ledger.tree.run, ledger.tree.setup, engine.folder(old.id)
        node = find_node(ledger, old.best if command.node is None else command.node)
        if node.id not in ledger.tree.sources or node.status == "rejected":
            raise UsageError(f"Node {node.id} is {node.status}, and has no files to start from.")
        if not garbage.has_project_copy(folder):
            raise UsageError(
                f"{old.id} no longer has its copy of the project. "
                f"Run `autosci-tui apply {old.id} {node.id}`, and start a new run from your checkout."
            )
        settings, project = _settings_for(old, command), Path(old.project)
        changes, earlier = await engine.store(lambda store: (changes_of(store, old.id, node.id), _earlier(store, old)))
        environment, _ = await asyncio.to_thread(pinned, setup.environment, settings.run, project, command.environment)
        file = project / setup.settings_file
        run = await start_run(
            engine,
            NewRun(
                project,
                settings,
                environment,
                command.name,
                frozen=Frozen(folder.root, old.settings, setup, changes),
                settings_file=file if await asyncio.to_thread(file.is_file) else None,
                lessons=inherited_lessons(engine, project, settings, command.lessons_from, source=old),
                started_from=Descent(run=old.id, name=old.name, node=node.id, status=node.status, metric=node.metric),
                earlier=earlier,
            ),
        )
    return await show_run(engine, commands.ShowRun(run=run.id))


def _settings_for(old: Run, command: commands.StartFrom) -> Settings:
    """Those that the old run last had, without a stop time that has passed."""
    budget = old.settings.budget
    if budget.until and next_moment(budget.until, now()) <= now():
        budget = budget.but(until=None)
    settings = validated(overlay(old.settings.but(budget=budget).model_dump(), command.settings), "", command.settings)
    return settings.but(budget=Budget(experiments=DEFAULT_EXPERIMENTS)) if settings.budget == Budget() else settings


def _earlier(store: Store, old: Run) -> list[Files]:
    own = [files_of(store, old.id, node) for node in dict.fromkeys([BASELINE, old.applied or BASELINE])]
    return [*versions_of(store, old.id), *own]
