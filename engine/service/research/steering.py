"""The commands that steer a study."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from autosci.engine.api.commands import research
from autosci.engine.cycle.steer.more_budget import increases_spelt_out
from autosci.engine.cycle.steer.steering import stop_time
from autosci.engine.errors import UsageError
from autosci.engine.files import remove_folder
from autosci.engine.project.command import check_holds_no_key
from autosci.engine.project.settings_file import overlay, validated
from autosci.engine.research.budget import SHARED, out_of_time, used
from autosci.engine.secrets import Secrets
from autosci.engine.service.engine import Engine
from autosci.engine.service.research.driving import drive, gateway_of
from autosci.engine.service.research.runs import halt_runs, pause_runs, unpause_runs
from autosci.engine.text import one_line, storable
from autosci.store.records import Budget, GateAnswer, Route, Study, StudyStep, now

_LONGEST_NOTE = 4000
_WHILE_LIVE = ("budget", "research", *Budget.model_fields)


@asynccontextmanager
async def turn_on(engine: Engine, id_or_name: str) -> AsyncIterator[Study]:
    """Commands on one study take turns."""
    study = engine.studies.find(id_or_name).id
    async with engine.studies.turns[study]:
        if (driver := engine.studies.live.get(study)) and (driver.is_ending or not driver.kept.study.live):
            await asyncio.wait([driver.task])
        yield engine.studies.find(study)


async def pause(engine: Engine, command: research.PauseStudy) -> Study:
    async with turn_on(engine, command.study) as study:
        if not study.live:
            raise UsageError(f"{study.id} is {study.state}, so it cannot be paused.")
        await engine.studies.save(study.id, state="paused")
        await pause_runs(engine, study.id, command.now)
        return engine.studies.all[study.id]


async def stop(engine: Engine, command: research.StopStudy) -> Study:
    async with turn_on(engine, command.study) as study:
        await halt(engine, study.id)
        return engine.studies.all[study.id]


async def resume(engine: Engine, command: research.ResumeStudy) -> Study:
    async with turn_on(engine, command.study) as study:
        if study.next.stage is None:
            raise UsageError(
                f"{study.id} is finished. To go on: `autosci-tui research restart {study.id} --from STAGE`."
            )
        has_reached = study.visit is None and any(visit.stage == study.last_stage for visit in study.visits[-1:])
        last = command.last or (None if has_reached else study.last_stage)
        if not study.live:
            await go_on(engine, study, command.environment, command.settings, last_stage=last, paused=command.paused)
        else:
            if fixed := next((key for key in command.settings if key not in _WHILE_LIVE), None):
                raise UsageError(f"{fixed}: cannot be changed while {study.id} is {study.state}. Stop it first.")
            changes = await _adjusted(engine, study, command.settings, command.environment)
            unpaused = {"state": "running"} if study.state == "paused" else {}
            await engine.studies.save(study.id, last_stage=last, **changes, **unpaused)
            await unpause_runs(engine, study.id, command.environment)
        return engine.studies.all[study.id]


async def restart(engine: Engine, command: research.RestartStudy) -> Study:
    async with turn_on(engine, command.study) as study:
        route = Route(stage=command.stage, cause="restarted by the user")
        return await reroute(engine, study, route, command.environment, command.settings, last_stage=command.last)


async def answer(engine: Engine, command: research.AnswerGate) -> Study:
    async with turn_on(engine, command.study) as study:
        if (gate := study.gate) is None or command.gate not in (None, gate.key):
            raise UsageError(f"{study.id} has no such gate open.")
        if command.choice not in gate.choices:
            raise UsageError(f'"{one_line(command.choice, 60)}" is no answer. Choose from: {", ".join(gate.choices)}.')
        given = GateAnswer(choice=command.choice, reason=_note(command.reason))
        kept = await engine.studies.open(study.id)
        state = "running" if kept.study.state == "waiting" else kept.study.state
        await kept.save(StudyStep(key=gate.key, value=given.model_dump()), gate=None, state=state, doing="")
        return kept.study


async def note(engine: Engine, command: research.NoteStudy) -> Study:
    async with turn_on(engine, command.study) as study:
        if not (text := _note(command.text)):
            raise UsageError("The note is empty.")
        await engine.studies.save(study.id, notes=[*study.notes, text])
        return engine.studies.all[study.id]


async def delete(engine: Engine, command: research.DeleteStudy) -> Study:
    async with turn_on(engine, command.study) as study:
        if study.live:
            raise UsageError(f"{study.id} is {study.state}. Stop it first: `autosci-tui research stop {study.id}`.")
        if sibling := next((each for each in engine.studies.members(study.programme) if each.live), None):
            raise UsageError(f"{study.id} shares its budget and results with {sibling.id}, which is {sibling.state}.")
        await halt_runs(engine, study.id)
        await engine.graphs.forget(study.id)
        await engine.studies.delete(study)
        await asyncio.to_thread(remove_folder, engine.studies.folder(study.id))
        return study


async def halt(engine: Engine, study: str) -> None:
    """Returns once its processes are gone."""
    if driver := engine.studies.live.get(study):
        driver.is_stopped = True
        driver.task.cancel()
        await asyncio.wait([driver.task])
    await halt_runs(engine, study)
    if engine.studies.all[study].state == "interrupted":
        await engine.studies.save(study, state="stopped", stop_reason="stopped by the user")


async def reroute(
    engine: Engine,
    study: Study,
    route: Route,
    environment: Mapping[str, str],
    settings: Mapping[str, Any],
    **fields: Any,
) -> Study:
    """Gives up the visit under way, and follows `route`. All deliverables are kept. The caller has the study's turn."""
    _with_settings(engine, study, settings)  # a wrong flag must not stop it
    await halt(engine, study.id)
    study = engine.studies.all[study.id]
    visits = [visit if visit.ended_at else visit.but(ended_at=now(), abandoned=True) for visit in study.visits]
    await go_on(engine, study, environment, settings, visits=visits, next=route, gate=None, outcome=None, **fields)
    return engine.studies.all[study.id]


async def go_on(
    engine: Engine,
    study: Study,
    environment: Mapping[str, str],
    settings: Mapping[str, Any],
    paused: bool = False,
    **fields: Any,
) -> None:
    studies, kept = engine.studies, await engine.studies.open(study.id)
    programme = studies.programmes.get(study.programme or "")
    before = {"settings": study.settings, "flags": study.flags, "stop_at": study.stop_at}
    studies.show(study.id, **await _adjusted(engine, study, settings, environment))
    gateway = gateway_of(kept, environment)
    try:
        if reason := out_of_time(kept.study, kept.budget):
            raise UsageError(f"{study.id}: {reason}. Raise it as you go on, with --time +1h or --until +1h.")
        await gateway.check()
    except BaseException:
        await gateway.close()
        await studies.save(study.id, **before)  # or a second try would add an increase twice
        if programme:
            await studies.replace_programme(programme, study.stop_at)
        raise
    await kept.save(state="paused" if paused else "running", stop_reason=None, **fields)
    await drive(engine, kept, environment, gateway)


async def _adjusted(
    engine: Engine, study: Study, changes: Mapping[str, Any], environment: Mapping[str, str]
) -> dict[str, Any]:
    """The study's changed fields. A new budget of its programme is stored here."""
    if not changes:
        return {}
    fields = _with_settings(engine, study, changes)
    check_holds_no_key(fields["settings"], Secrets(environment))
    if programme := engine.studies.programmes.get(study.programme or ""):
        await engine.studies.replace_programme(programme.but(budget=fields["settings"].budget), fields["stop_at"])
    return fields


def _with_settings(engine: Engine, study: Study, changes: Mapping[str, Any]) -> dict[str, Any]:
    programme, sharing = engine.studies.programmes.get(study.programme or ""), engine.studies.members(study.programme)
    budget = programme.budget if programme else study.settings.budget
    spent = {limit: sum(used(each, limit) for each in sharing or [study]) for limit in SHARED}
    whole = {"experiments": int(spent["experiments"]), "tokens": int(spent["tokens"])}
    amounts = {**spent, **whole, "time": round(study.seconds_at(now())), "disk": 0}
    changes = increases_spelt_out(budget, amounts, study.stop_at, changes)
    follows = "model" in changes and study.settings.research_model == study.settings.model
    table = study.settings.but(budget=budget).model_dump() | ({"research_model": changes["model"]} if follows else {})
    settings = validated(overlay(table, changes), "", changes)
    flags = overlay(study.flags, {key: value for key, value in changes.items() if key not in _WHILE_LIVE})
    stop_at = stop_time(settings.budget.until) if "until" in changes else study.stop_at
    return {"settings": settings, "flags": flags, "stop_at": stop_at}


def _note(text: str) -> str:
    if len(text) > _LONGEST_NOTE:
        raise UsageError(f"That has {len(text):,} characters, and may have {_LONGEST_NOTE:,}.")
    return storable(text.strip())
