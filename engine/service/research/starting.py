"""Starts a study, or a programme of them. A mistake leaves nothing behind."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from autosci.engine.api.asking import Asking
from autosci.engine.api.commands.research import ProgrammeReport, StartProgramme, StartStudy, StudyReport
from autosci.engine.cycle.steer.steering import stop_time
from autosci.engine.errors import UsageError
from autosci.engine.literature.identifiers import identifier_in
from autosci.engine.llm import Gateway
from autosci.engine.project.command import check_holds_no_key
from autosci.engine.project.defaults import DEFAULTS_FILE
from autosci.engine.project.settings_file import overlay, validated
from autosci.engine.research.programme_file import read_programme
from autosci.engine.secrets import Secrets
from autosci.engine.service.engine import Engine
from autosci.engine.service.models import CommandModels, settings_for
from autosci.engine.service.research.driving import drive, gateway_of
from autosci.engine.service.research.project import check_has_project
from autosci.engine.service.research.reading import programme_report, study_report
from autosci.engine.text import one_line
from autosci.store import standalone
from autosci.store.records import Budget, Programme, Route, Study

_NO_MODEL = (
    "research needs a model, and none is set. Pass --model provider/name (and --api-base URL for a server of your "
    'own), or write model = "provider/name" into autosci.toml or {defaults}. Put the provider\'s key into the '
    "environment. Nothing was started."
)


async def start_study(engine: Engine, command: StartStudy) -> StudyReport:
    study = await _checked(engine, command.asking, command.name, Path(command.folder))
    study = study.but(next=Route(stage=command.first), last_stage=command.last, out=command.out)
    await asyncio.to_thread(check_has_project, study, command.asking.environment)
    async with _probed(engine, [study], command.asking.environment) as (studies, gateway):
        [study] = await _launch(engine, studies, None, command.asking.environment, gateway)
    return await study_report(engine, study.id)


async def start_programme(engine: Engine, command: StartProgramme) -> ProgrammeReport:
    file, environment = Path(command.file), command.asking.environment
    described = await asyncio.to_thread(read_programme, file)
    shared = overlay(described.settings, command.asking.settings)
    studies = []
    for member in described.study:
        own = {"question": member.question} | member.model_dump(include={"papers", "data"}, exclude_defaults=True)
        project = os.path.realpath(file.parent / os.path.expanduser(member.path))  # noqa: PTH111
        asking = Asking(project=project, settings=overlay(shared, {"research": own}), environment=environment)
        try:
            study = await _checked(engine, asking, member.name, file.parent)
            await asyncio.to_thread(check_has_project, study.but(last_stage=command.last), environment)
        except UsageError as error:
            raise UsageError(f'{file.name}, study "{member.name}": {error}') from None
        out = command.out and str(Path(command.out, member.name.replace("/", "-").lstrip(".") or "study"))
        studies.append(study.but(priority=member.priority, after=member.after, last_stage=command.last, out=out))
    # The projects' own budgets are for their runs.
    budget = validated({**studies[0].settings.model_dump(), "budget": shared.get("budget", {})}, file.name, {}).budget
    if command.name or described.name:
        _check_name(engine, command.name or described.name)
    stop_at = stop_time(budget.until)
    studies = [each.but(settings=each.settings.but(budget=budget), state="queued", stop_at=stop_at) for each in studies]
    async with _probed(engine, studies, environment) as (studies, gateway):
        number = f"g{await engine.store(partial(standalone.next_number, counter='programme'))}"
        name = command.name or described.name or f"programme-{number[1:]}"
        programme = Programme(id=number, name=name, budget=budget, parallel=described.parallel or len(studies))
        await _launch(engine, studies, programme, environment, gateway)
    return programme_report(engine, number)


async def _checked(engine: Engine, asking: Asking, name: str | None, folder: Path) -> Study:
    """`folder` is where the paths among the flags start from. Those in the project's file start from the project."""
    project = Path(asking.project or folder)
    if not await asyncio.to_thread(project.is_dir):
        raise UsageError(f"{project} is not a folder. Give the project's folder, or a programme's TOML file.")
    settings = await settings_for(engine, asking)
    if settings.model is None:
        raise UsageError(_NO_MODEL.format(defaults=engine.home.root / DEFAULTS_FILE))
    check_holds_no_key(settings, Secrets(asking.environment))
    engine.graphs.check(settings)
    if not (question := (settings.research.question or settings.goal).strip()):
        raise UsageError('research needs a question: --question "What limits ...?", or a goal in autosci.toml.')
    _check_name(engine, name)
    given, research = asking.settings.get("research", {}), settings.research
    papers = [await _located(each, folder if "papers" in given else project) or each for each in research.papers]
    for seed in (each for each in papers if not identifier_in(each)):
        if not await _located(seed, project):
            raise UsageError(
                f"papers: {one_line(seed)} does not exist, and is no arXiv id, DOI, pmid:NUMBER or address."
            )
    data = research.data and await _located(research.data, folder if "data" in given else project)
    if research.data and not data:
        raise UsageError(f"data: {research.data} does not exist.")
    return Study(
        id="",
        name=name or "",
        project=str(project),
        settings=settings.but(research=research.but(question=question, papers=papers, data=data)),
        flags=_for_runs(asking.settings),
        stop_at=stop_time(settings.budget.until),
    )


async def _located(given: str, base: Path) -> str | None:
    path = os.path.realpath(base / os.path.expanduser(given))  # noqa: PTH111
    return path if await asyncio.to_thread(os.path.exists, path) else None


def _for_runs(flags: Mapping[str, Any]) -> dict[str, object]:
    return {key: value for key, value in flags.items() if key not in ("budget", "notify", *Budget.model_fields)}


def _check_name(engine: Engine, name: str | None) -> None:
    if name is None:
        return
    if not name.strip() or name != one_line(name, 80) or (name[0] in "sg" and name[1:].isdigit()):
        raise UsageError(f'"{one_line(name, 80)}" cannot be a name. Give a short line that is not an id like s1.')
    taken = [study.name for study in engine.studies.all.values()]
    if name in taken or any(programme.name == name for programme in engine.studies.programmes.values()):
        raise UsageError(f'The name "{name}" is taken. `autosci-tui research list` shows by what.')


@asynccontextmanager
async def _probed(
    engine: Engine, studies: Sequence[Study], environment: Mapping[str, str]
) -> AsyncIterator[tuple[list[Study], Gateway]]:
    """Each set of models is checked once. Gives the studies with what that cost, and a gateway that has started."""
    probes: dict[tuple[object, ...], CommandModels] = {}
    charged = list(studies)
    async with AsyncExitStack() as stack:
        for index, study in enumerate(studies):
            names = tuple(value for key, value in study.settings if key.endswith(("model", "api_base")))
            if names not in probes:
                models = probes[names] = CommandModels(study.settings, environment)
                stack.push_async_callback(models.close)
                await models.check()
                charged[index] = study.but(own_spend=models.spent)
        yield charged, models.gateway


async def _launch(
    engine: Engine,
    studies: Sequence[Study],
    programme: Programme | None,
    environment: Mapping[str, str],
    beside: Gateway,
) -> list[Study]:
    ids: dict[str, str] = {}
    numbered = []
    for study in studies:
        number = await engine.store(partial(standalone.next_number, counter="study"))
        _check_name(engine, study.name or None)  # another start may have taken it meanwhile
        ids[study.name] = f"s{number}"
        name = study.name or f"{one_line(Path(study.project).name, 50)}-study-{number}"
        after = [ids[awaited] for awaited in study.after]
        numbered.append(study.but(id=ids[study.name], name=name, after=after, programme=programme and programme.id))
    await engine.studies.create(numbered, programme)
    for study in numbered:
        kept = await engine.studies.open(study.id)
        await drive(engine, kept, environment, gateway_of(kept, environment, beside))
    return numbered
