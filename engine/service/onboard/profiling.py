"""Answers `profile`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from autosci.engine.api.commands.datasets import ProfileData, Profiling
from autosci.engine.service.aside import staging_folder, with_progress
from autosci.engine.service.engine import Engine
from autosci.engine.service.models import models_for

_LEFT_OUT = "The project's hidden files were left out, since a model reads this report. --model none includes them."


def profile_data(engine: Engine, command: ProfileData) -> AsyncIterator[Profiling]:
    return with_progress(Profiling(step="starting"), lambda tell: _profile(engine, command, tell))


async def _profile(engine: Engine, command: ProfileData, tell: Callable[[Profiling], None]) -> Profiling:
    from autosci.engine.datasets.for_models.hiding import hidden_around
    from autosci.engine.datasets.profiling import profile

    async with models_for(engine, command.asking) as models, staging_folder(engine) as scratch:
        settings, path, hidden = models.settings, Path(command.path), []
        if models.has("research") or models.has("summarise"):
            hidden = await asyncio.to_thread(hidden_around, path, command.asking.project, engine.home.root)
        report = await profile(
            path,
            scratch,
            models,
            hints=command.hints,
            goal=settings.goal,
            show_rows=command.show_rows or settings.profile.show_rows,
            clean=Path(command.clean) if command.clean else None,
            drop_duplicates=command.drop_duplicates,
            hidden=hidden,
            state=engine.home.root,
            sandbox=settings.sandbox,
            environment=command.asking.environment,
            progress=lambda step, done: tell(Profiling(step=step, done=done)),
        )
        left_out = [_LEFT_OUT] * any(one.is_relative_to(path) for one in hidden)
        return Profiling(done=1.0, report=report.but(spend=models.spent, warnings=[*report.warnings, *left_out]))
