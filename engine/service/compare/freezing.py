"""Checks a plan, and freezes all that its replicates start from."""

import asyncio
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autosci.engine.compare import schedule
from autosci.engine.compare.cost import cautions, cost_of
from autosci.engine.compare.matching import settings_of_arms
from autosci.engine.compare.request import Request
from autosci.engine.cycle.limits import budget
from autosci.engine.cycle.prepare import prepare
from autosci.engine.cycle.state.calls import CallRecorder
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.files import remove_folder
from autosci.engine.kernels.project import kernel_warnings, on_this_machine
from autosci.engine.lessons.carry import carried_over
from autosci.engine.llm import Gateway
from autosci.engine.project.command import check_holds_no_key
from autosci.engine.project.formats import SettingsSource
from autosci.engine.project.workspaces.frozen import Frozen
from autosci.engine.project.workspaces.workspace import files_in
from autosci.engine.secrets import Secrets
from autosci.engine.service.engine import STAGING_PREFIX, Engine
from autosci.engine.service.names import check_new_name
from autosci.engine.service.runs.starting import caller_of, freeze
from autosci.engine.service.skills.telling import skill_warnings
from autosci.engine.skills.folders import skill_texts, versions_of, write_skills
from autosci.engine.text import one_line
from autosci.store import comparisons as stored
from autosci.store.records import Comparison, Lesson, Plan, Quote, Settings

PROJECT = "project"


@dataclass(frozen=True)
class Checked:
    quote: Quote
    settings: Mapping[str, Settings]
    skills: Mapping[str, Mapping[str, str]]
    """The text of each skill, for each arm."""


def skills_folder(root: Path, plan: Plan, arm: str) -> Path:
    return root / "skills" / str([each.name for each in plan.arms].index(arm))


async def check(engine: Engine, source: SettingsSource, request: Request, environment: Mapping[str, str]) -> Checked:
    """All that can be told without copying the project or asking a model."""
    project, arms = source.project, request.design.arms
    settings = await asyncio.to_thread(settings_of_arms, source, request)
    if any(own.kernel for own in settings.values()):
        cards = await asyncio.to_thread(engine.machine.usable_gpus, environment)
        settings = {arm: on_this_machine(own, cards) for arm, own in settings.items()}
    for own in settings.values():
        check_holds_no_key(own, Secrets(environment))
        engine.graphs.check(own)
    await engine.library.refresh(str(project))
    usual = await asyncio.to_thread(engine.library.frozen, str(project))
    skills = {a.name: await asyncio.to_thread(skill_texts, Path(a.skills) if a.skills else None, usual) for a in arms}
    control = settings[arms[0].name]
    plan = Plan(**dict(request.design), metric=control.metric, budget=control.budget)
    earlier = [run for run in engine.runs.values() if run.project == str(project) and not run.imported]
    cost = cost_of(plan, settings, earlier)
    doubts = [*cautions(plan, settings), *skill_warnings(engine.library, str(project)).values()]
    doubts += kernel_warnings(control).values()
    told = source.recognised.in_words(request.settings) if source.recognised else []
    quote = Quote(project=str(project), plan=plan, cost=cost, cautions=doubts, recognised=told)
    return Checked(quote, settings, skills)


async def create(
    engine: Engine, checked: Checked, environment: Mapping[str, str], name: str | None = None, parallel: int = 1
) -> Comparison:
    """Stored, and ready to be driven. A mistake in any arm leaves nothing behind."""
    _check_name(engine, name)
    checked = replace(checked, settings={arm: await engine.graphs.frozen(own) for arm, own in checked.settings.items()})
    quote, project = checked.quote, Path(checked.quote.project)
    control = checked.settings[quote.plan.arms[0].name]
    staging = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=engine.home.runs))
    try:
        frozen = await freeze(engine, project, control, environment, staging / PROJECT)
        for arm, settings in checked.settings.items():
            await _try_arm(engine, arm, project, settings, environment, frozen)
            await asyncio.to_thread(write_skills, skills_folder(staging, quote.plan, arm), checked.skills[arm])
        earlier = list(engine.runs.values())
        lessons = {arm: carried_over(earlier, quote.project, own) for arm, own in checked.settings.items()}
        plan = quote.plan.but(inputs=await asyncio.to_thread(digests, staging, checked.settings, lessons))
        while engine.comparisons.folder(number := await engine.store(stored.new_id)).exists():
            pass  # left from a store that was set aside
        _check_name(engine, name)
        comparison = Comparison(
            **dict(quote) | {"plan": plan},
            id=number,
            name=name or f"{one_line(project.name, 60)}-{number}",
            digest=plan.digest,
            parallel=parallel,
            notify=control.notify,
            settings=dict(checked.settings),
            skills={arm: versions_of(texts) for arm, texts in checked.skills.items()},
            lessons=lessons,
        )
        engine.comparisons.root.mkdir(mode=0o700, exist_ok=True)
        staging = Path(await asyncio.to_thread(shutil.move, staging, engine.comparisons.folder(number)))
        await engine.comparisons.create(comparison, schedule(plan))
    except BaseException:
        await asyncio.to_thread(remove_folder, staging)
        raise
    return comparison


async def _try_arm(
    engine: Engine, arm: str, project: Path, settings: Settings, environment: Mapping[str, str], frozen: Frozen
) -> None:
    """As its first replicate would, which may be hours away."""
    trial = RunFolder(frozen.root.with_name("trial"))
    trial.root.mkdir()
    try:
        caller = await caller_of(engine, project, settings, environment)
        budget.check_can_end(settings, uses_cards=bool(caller.cards_each))
        await asyncio.to_thread(prepare, project, settings, caller, trial, engine.home.root, frozen)
        gateway = Gateway(settings, environment, CallRecorder())
        try:
            await gateway.check()
        finally:
            await gateway.close()
    except AutosciError as error:
        raise (UsageError if isinstance(error, UsageError) else AutosciError)(f'In the arm "{arm}": {error}') from error
    await asyncio.to_thread(remove_folder, trial.root)


def _check_name(engine: Engine, name: str | None) -> None:
    if name is not None:
        check_new_name(name, "comparison", "c", [other.name for other in engine.comparisons.all.values()])


def digests(root: Path, settings: Mapping[str, Settings], lessons: Mapping[str, Sequence[Lesson]]) -> dict[str, str]:
    """It blocks."""
    return {
        **digests_of_files(root),
        "settings": _digest(own.model_dump_json().encode() for own in settings.values()),
        "lessons": _digest(lesson.model_dump_json().encode() for of_arm in lessons.values() for lesson in of_arm),
    }


def digests_of_files(root: Path) -> dict[str, str]:
    folders = {"files": root / PROJECT / "base", "hidden": root / PROJECT / "hidden", "skills": root / "skills"}
    return {name: _digest(_contents(folder)) for name, folder in folders.items() if folder.is_dir()}


def _contents(folder: Path) -> Iterable[bytes]:
    for path in sorted(files_in(folder)):
        with (folder / path).open("rb") as file:
            yield os.fsencode(path) + b"\0" + hashlib.file_digest(file, "sha256").digest()


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]
