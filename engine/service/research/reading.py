"""The commands that only look at studies."""

from autosci.engine.api.commands import research
from autosci.engine.api.commands.research import ProgrammeReport, StudyCalls, StudyList, StudyReport
from autosci.engine.errors import UsageError
from autosci.engine.service.engine import Engine
from autosci.engine.text import one_line
from autosci.store.records import Study


async def list_studies(engine: Engine, _: research.ListStudies) -> StudyList:
    found = StudyList(studies=list(engine.studies.all.values()), programmes=list(engine.studies.programmes.values()))
    await _all_stored(engine)
    return found


async def find_study(engine: Engine, command: research.FindStudy) -> Study:
    study = engine.studies.find(command.study)
    await _all_stored(engine)
    return study


async def show_study(engine: Engine, command: research.ShowStudy) -> StudyReport:
    return await study_report(engine, command.study)


async def show_calls(engine: Engine, command: research.ShowStudyCalls) -> StudyCalls:
    return StudyCalls(calls=await engine.studies.calls(engine.studies.find(command.study).id))


async def show_programme(engine: Engine, command: research.ShowProgramme) -> ProgrammeReport:
    return programme_report(engine, command.programme)


async def study_report(engine: Engine, id_or_name: str) -> StudyReport:
    deliverables = await engine.studies.deliverables(engine.studies.find(id_or_name).id)
    study = engine.studies.find(id_or_name)
    report = StudyReport(
        **dict(study),
        contents=list(deliverables),
        budget=engine.studies.budget_of(study),
        folder=str(engine.studies.folder(study.id)),
    )
    await _all_stored(engine)
    return report


def programme_report(engine: Engine, id_or_name: str) -> ProgrammeReport:
    found = next((each for each in engine.studies.programmes.values() if id_or_name in (each.id, each.name)), None)
    if found is None:
        raise UsageError(f'There is no programme "{one_line(id_or_name, 80)}". `autosci-tui research list` lists them.')
    members = engine.studies.members(found.id)
    shares = {study.id: engine.studies.budget_of(study) for study in members}
    return ProgrammeReport(**dict(found), studies=members, shares=shares)


async def _all_stored(engine: Engine) -> None:
    """The store works in order, so no client hears of a change that a crash could still undo."""
    await engine.store(lambda _: None)
