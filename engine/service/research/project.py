"""The project that a study experiments on. It is frozen once, and the user's checkout is never written."""

import asyncio
import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autosci.engine.api import commands
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.files import remove_folder
from autosci.engine.llm import ModelRefused, ModelUnavailable, OverBudget, ReplyError, Section
from autosci.engine.onboard.from_data.project import check_is_free
from autosci.engine.project.formats import recognise
from autosci.engine.project.kinds import is_source
from autosci.engine.project.settings_file import FILE_NAME
from autosci.engine.research.protocol import piloting
from autosci.engine.service.onboard.from_data import write_from_data
from autosci.engine.service.onboard.initialising import origin_of
from autosci.engine.service.research.bench import Bench
from autosci.engine.service.research.rig import MODEL_KEYS, StudyRig
from autosci.engine.service.research.simulation import write_simulation
from autosci.engine.service.runs.starting import freeze
from autosci.store.records import Study
from autosci.store.records.idea import Idea, Pilot

_DEEPEST = 2


async def describe_project(bench: Bench) -> list[Section]:
    """For a prompt: its goal, commands, metric, editable files and baseline. The first call makes the project."""
    rig = await open_rig(bench)
    return [*rig.sections(), await piloting.baseline_section(bench.work, rig)]


async def pilot(bench: Bench, idea: Idea) -> Pilot:
    """Builds the idea and really runs it. It is a step of its own, by the idea's id. Call it for one idea at a time."""
    return await piloting.pilot(bench.work, await open_rig(bench), idea)


async def open_rig(bench: Bench) -> StudyRig:
    if rig := await asyncio.to_thread(StudyRig.kept_by, bench):
        return rig
    study, own = bench.work.study, bench.folder / "project"
    bench.work.doing("preparing the project")
    if await asyncio.to_thread(_has_settings, Path(study.project), study.flags, bench.environment):
        rig = await _frozen(bench, Path(study.project))
    else:
        await asyncio.to_thread(check_has_project, study, bench.environment)
        if data := study.settings.research.data:
            await _from_data(bench, own, Path(data))
            rig = await _frozen(bench, own, hide=data)
        else:
            rig = await write_simulation(bench, own, lambda: _frozen(bench, own))
    await asyncio.to_thread(rig.keep)
    return rig


def check_has_project(study: Study, environment: Mapping[str, str]) -> None:
    """Code that nobody has said how to run would be passed over in silence. It blocks."""
    folder, research = Path(study.project), study.settings.research
    if study.last_stage == "literature" or _has_settings(folder, study.flags, environment):
        return
    if code := _some_code(folder, {*research.papers, research.data or ""}):
        raise UsageError(
            f"{folder} has code, such as {code}, and no {FILE_NAME} that says how to run it. Let "
            f"`autosci-tui init {shlex.quote(str(folder))}` write one. To do without that code, give an empty folder."
        )


def _has_settings(folder: Path, flags: Mapping[str, Any], environment: Mapping[str, str]) -> bool:
    return (folder / FILE_NAME).is_file() or "run" in flags or recognise(folder, flags, environment) is not None


def _some_code(folder: Path, inputs: set[str]) -> Path | None:
    for root, folders, names in os.walk(folder):
        here = Path(root)
        is_deep = len(here.relative_to(folder).parts) >= _DEEPEST
        folders[:] = [] if is_deep else sorted(f for f in folders if f[0] != "." and str(here / f) not in inputs)
        if found := [name for name in names if is_source(name) and str(here / name) not in inputs]:
            return (here / min(found)).relative_to(folder)
    return None


async def _frozen(bench: Bench, project: Path, hide: str | None = None) -> StudyRig:
    engine, environment = bench.engine, dict(bench.environment)
    asked = commands.StartRun(path=str(project), settings=bench.work.study.flags, environment=environment)
    origin, into = await origin_of(engine, asked), StudyRig.frozen_in(bench)
    settings = StudyRig.with_models(bench, origin.settings)
    if hide is not None and await asyncio.to_thread(Path(hide).is_file):  # we split a copy, and it has the answers
        settings = settings.but(sandbox=settings.sandbox.but(hide=[*settings.sandbox.hide, hide]))
    await asyncio.to_thread(remove_folder, into)
    frozen = await freeze(engine, origin.project, settings, environment, into)
    return await asyncio.to_thread(StudyRig, bench, origin.project, frozen)


async def _from_data(bench: Bench, project: Path, data: Path) -> None:
    def cleared() -> Path:
        remove_folder(project)
        if data.is_dir():
            return data
        (project / "data").mkdir(parents=True)
        shutil.copyfile(data, project / "data" / data.name)
        return project / "data"

    if await asyncio.to_thread((project / FILE_NAME).is_file):
        return
    work, folder = bench.work, await asyncio.to_thread(cleared)
    await asyncio.to_thread(check_is_free, project, folder)
    models = work.study.settings.model_dump(include=set(MODEL_KEYS), exclude_defaults=True)
    settings, environment = {**models, "goal": work.study.question}, dict(bench.environment)
    command = commands.InitFromData(path=str(project), data=str(folder), settings=settings, environment=environment)
    try:
        await write_from_data(
            bench.engine, work, command, lambda now: work.doing(f"making the project from data: {now.step}")
        )
    except (OverBudget, ModelUnavailable, ModelRefused):
        raise
    except AutosciError as error:  # the stored replies led nowhere, so `resume` must ask afresh
        raise ReplyError(str(error)) from error
