"""Starts a new run, for a client or for another part of the engine."""

import asyncio
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autosci.engine.api import commands
from autosci.engine.api.replies import RunReport
from autosci.engine.cycle.context import Caller
from autosci.engine.cycle.limits import budget
from autosci.engine.cycle.prepare import Prepared, describe_caller, prepare
from autosci.engine.cycle.propose.planned import Planned, PlannedRecords, records_of
from autosci.engine.cycle.state.calls import CallRecorder
from autosci.engine.cycle.state.files import RunFolder
from autosci.engine.cycle.state.ledger import Ledger
from autosci.engine.cycle.state.scratch import create_scratch_root, scratch_root, with_scratch_spelt_out
from autosci.engine.cycle.steer.steering import stop_time
from autosci.engine.cycle.steer.watched import budget_in
from autosci.engine.files import remove_folder, size_of
from autosci.engine.kernels.project import kernel_warnings, on_this_machine
from autosci.engine.lessons.carry import carried_over, taken_from
from autosci.engine.llm import Gateway
from autosci.engine.project.command import check_holds_no_key
from autosci.engine.project.source_text import Files, differences
from autosci.engine.project.workspaces.frozen import Frozen
from autosci.engine.secrets import Secrets
from autosci.engine.service.engine import STAGING_PREFIX, Engine
from autosci.engine.service.onboard.initialising import origin_of
from autosci.engine.service.runs.collection import check_name, unused_id
from autosci.engine.service.runs.reading import show_run
from autosci.engine.skills import skills_from
from autosci.engine.skills.folders import write_skills
from autosci.engine.text import one_line
from autosci.store.database import Attachments, digest_of
from autosci.store.records import BASELINE, Descent, History, Lesson, Node, Run, Settings, Setup

NO_CALLER = Caller(environment={}, interpreter=None, cards=[], cards_each=0)
"""Enough to end what is running, and not to start anything."""


@dataclass(frozen=True)
class NewRun:
    project: Path
    """The user's checkout, resolved. Linked data is read there, and `apply` writes there."""
    settings: Settings
    environment: Mapping[str, str]
    name: str | None = None
    frozen: Frozen | None = None
    """What to copy in place of the checkout. See `freeze`."""
    settings_file: Path | None = None
    """Where the settings came from, if from a file."""
    comparison: str | None = None
    study: str | None = None
    skills: Mapping[str, str] | None = None
    """The text of each skill, in place of the built-in ones."""
    lessons: Sequence[Lesson] = ()
    started_from: Descent | None = None
    earlier: Sequence[Files] = ()
    """For a run from a node: the versions of the editable files that the checkout may hold, oldest first."""
    planned: Sequence[Planned] = ()
    repeats: list[int] | None = None
    beside: Gateway | None = None
    """One with the same environment, whose litellm process the run shares."""


async def start(engine: Engine, command: commands.StartRun) -> RunReport:
    origin = await origin_of(engine, command)
    new = NewRun(origin.project, origin.settings, command.environment, command.name, settings_file=origin.file)
    new = replace(new, lessons=inherited_lessons(engine, new.project, new.settings, command.lessons_from))
    report = await show_run(engine, commands.ShowRun(run=(await start_run(engine, new)).id))
    return report.but(proposed=origin.proposed, recognised=origin.recognised)


def inherited_lessons(
    engine: Engine, project: Path, settings: Settings, named: str | None, source: Run | None = None
) -> list[Lesson]:
    """From the run that the user has named, or else the one that this starts from, or else the project's latest."""
    if named is not None:
        return taken_from(engine.find(named), settings)
    runs = [run for run in engine.runs.values() if not source or run.created_at <= source.created_at]
    return carried_over(runs, str(project), settings)


async def start_run(engine: Engine, new: NewRun) -> Run:
    """Returns once the run is stored and going. A mistake leaves nothing behind."""
    project, environment = new.project, new.environment
    settings = with_scratch_spelt_out(new.settings, project, environment)
    stop_at = stop_time(settings.budget.until)
    file_budget = await asyncio.to_thread(budget_in, new.settings_file) if new.settings_file else None
    check_holds_no_key(settings, Secrets(environment))
    engine.graphs.check(settings)
    caller = await caller_of(engine, project, settings, environment)
    settings = on_this_machine(settings, caller.cards)
    budget.check_can_end(settings, uses_cards=bool(caller.cards_each))
    recorder = CallRecorder()
    gateway = Gateway(settings, environment, recorder, worker=new.beside.share_worker() if new.beside else None)
    staging = RunFolder(Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=engine.home.runs)))
    try:
        check_name(engine, new.name)
        prepared = await asyncio.to_thread(prepare, project, settings, caller, staging, engine.home.root, new.frozen)
        planned = await asyncio.to_thread(records_of, new.planned, prepared.files)
        if new.skills:
            await asyncio.to_thread(write_skills, staging.skills, new.skills)
        if settings.budget.disk:
            budget.check_holds_project(settings, await asyncio.to_thread(size_of, staging.root))
        await engine.library.refresh(str(project))
        with engine.library.using(str(project)), skills_from(staging.skills):
            await gateway.check()
        number = await unused_id(engine)
        check_name(engine, new.name)
        staging.root.rename(engine.folder(number).root)
        run = Run(
            id=number,
            name=new.name or _default_name(engine, project, number),
            project=str(project),
            settings=settings,
            comparison=new.comparison,
            study=new.study,
            repeats=new.repeats,
            lessons=list(new.lessons),
            started_from=new.started_from,
            file_budget=file_budget,
            stop_at=stop_at,
            warnings=caller.warnings | kernel_warnings(settings),
        )
        ledger = _create(engine, run, replace(prepared, setup=_setup_of(new, prepared.setup)), new.earlier, planned)
        engine.launch(ledger, caller, gateway)
    except BaseException:
        await gateway.close()
        await asyncio.to_thread(remove_folder, staging.root)
        raise
    await recorder.attach(ledger)
    await ledger.stored()
    return ledger.tree.run


async def freeze(
    engine: Engine, project: Path, settings: Settings, environment: Mapping[str, str], into: Path
) -> Frozen:
    """Copies the checkout as a run would, into a new folder of the caller's. `Frozen.read(into)` finds it again."""
    settings = with_scratch_spelt_out(settings, project, environment)
    check_holds_no_key(settings, Secrets(environment))
    caller = await caller_of(engine, project, settings, environment)
    into.mkdir(parents=True)
    try:
        prepared = await asyncio.to_thread(prepare, project, settings, caller, RunFolder(into), engine.home.root)
        frozen = Frozen(into, settings, prepared.setup)
        await asyncio.to_thread(frozen.write)
    except BaseException:
        await asyncio.to_thread(remove_folder, into)
        raise
    return frozen


def _setup_of(new: NewRun, setup: Setup) -> Setup:
    if frozen := new.frozen:  # the checkout may have moved on since
        setup = setup.but(git_commit=frozen.setup.git_commit, uncommitted=frozen.setup.uncommitted)
    return setup.but(settings_file=new.settings_file.name if new.settings_file else "")


def _default_name(engine: Engine, project: Path, run: str) -> str:
    name = f"{one_line(project.name, 60)}-{run.removeprefix('r')}"
    while any(other.name == name for other in engine.runs.values()):  # an imported or renamed run may have it
        name += "+"
    return name


async def caller_of(engine: Engine, project: Path, settings: Settings, environment: Mapping[str, str]) -> Caller:
    if scratch := scratch_root(settings, engine.home.root):
        await asyncio.to_thread(create_scratch_root, scratch)
    doubts = await engine.backends.check(settings, environment)
    cards = await asyncio.to_thread(engine.machine.usable_gpus, environment)
    caller = await asyncio.to_thread(describe_caller, project, settings, environment, cards)
    return replace(caller, backend_warning=" ".join(doubts) or None)


def _create(engine: Engine, run: Run, prepared: Prepared, earlier: Sequence[Files], planned: PlannedRecords) -> Ledger:
    versions = [differences(prepared.files, version) for version in earlier]
    digests = [{path: None if text is None else digest_of(text) for path, text in each.items()} for each in versions]
    blobs = [*prepared.files.values(), *(text for each in versions for text in each.values() if text is not None)]
    prepared = replace(prepared, setup=prepared.setup.but(earlier=digests))
    origin = f" from {run.started_from}" if run.started_from else ""
    ledger = engine.create_ledger(History(event=0, run=run, setup=prepared.setup, nodes=[], inbox=[]))
    ledger.commit(
        "run_started",
        f"started on {run.project}{origin}, with the {run.settings.proposer_name} proposer",
        by_human=True,
        nodes=[Node(id=BASELINE, parent=None, operation="baseline", hypothesis="baseline"), *planned.nodes],
        sources=[prepared.source, *planned.sources],
        attachments=Attachments(setup=prepared.setup, blobs=[*blobs, *planned.blobs]),
    )
    return ledger
