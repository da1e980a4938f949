"""Commands that read skills, and those by which the user changes one."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from autosci.engine.api.commands import Command
from autosci.engine.api.commands import skills as api
from autosci.engine.errors import UsageError
from autosci.engine.project.changes.merging import Conflict, carried_over
from autosci.engine.service.aside import read_aside
from autosci.engine.service.engine import Engine
from autosci.engine.service.skills.reports import Uses, refusals_of, report, summary
from autosci.engine.skills.checking import InvalidSkill
from autosci.engine.skills.editing import skill_diff, with_version
from autosci.engine.skills.files import own_place
from autosci.engine.skills.skill import built_in_skills, parse_skill
from autosci.engine.text import one_line
from autosci.store import skill_use
from autosci.store.records import Record, SkillReport, SkillVersion


async def list_skills(engine: Engine, command: api.ListSkills) -> api.SkillList:
    project, uses = await _project(engine, command), await _uses(engine) if command.use else Uses()
    return api.SkillList(
        skills=[summary(engine.library, name, project, uses) for name in built_in_skills()],
        project=project,
        refused=[why for _, why in engine.library.refusals(project)],
    )


async def show(engine: Engine, command: api.ShowSkill) -> SkillReport:
    project, uses = await _project(engine, command), await _uses(engine)
    return report(engine.library, _version(engine, command.name, command.version, project), project, uses)


async def diff(engine: Engine, command: api.DiffSkill) -> api.SkillDiff:
    library, name, project = engine.library, command.name, await _project(engine, command)
    new = _version(engine, name, command.new, project)
    if command.built_in:
        if command.old or command.new:
            raise UsageError("--built-in goes with no versions.")
        old = library.version(name, new.based_on)
        new = library.newer_built_in(new) or old
    else:
        old = library.version(name, command.old) if command.old else library.previous(name, project) or new
    return api.SkillDiff(name=name, old=old.version, new=new.version, diff=skill_diff(name, old.text, new.text))


async def edit(engine: Engine, command: api.EditSkill) -> api.SkillChange:
    name, project = command.name, await _project(engine, command)
    owner = project if command.project else engine.library.place_in_force(name, project).project
    if command.text == (current := engine.library.current(name, project)).text and not refusals_of(
        engine.library, name, project
    ):
        raise UsageError(f"Nothing was changed: that is the text of {name} {current.version}.")
    try:
        await engine.library.add(name, command.text, owner, expected=command.expected)
    except InvalidSkill as error:
        raise UsageError(f"{name} is unchanged. Its new text is refused at {error}") from None
    return _changed(engine, name, project, "is now")


async def roll_back(engine: Engine, command: api.RollBackSkill) -> api.SkillChange:
    project = await _project(engine, command)
    owner = engine.library.place_in_force(command.name, project).project
    await engine.library.roll_back(command.name, project, command.to, expected=command.expected)
    return _changed(engine, command.name, project, "is back at", owner)


async def reset(engine: Engine, command: api.ResetSkill) -> api.SkillChange:
    library, name, project = engine.library, command.name, await _project(engine, command)
    place = library.place_in_force(name, project)
    has_refused_own = any(
        str(library.file(name, own_place(project))) in why for why in refusals_of(engine.library, name, project)
    )
    if place.layer == "checkout" and not has_refused_own:
        raise UsageError(
            f"{name} comes from your checkout, which is never written to. Delete {library.file(name, place)}, "
            f"or override it: `autosci-tui skills rollback {name}`."
        )
    await library.reset(name, owner := project if command.project or has_refused_own else place.project)
    return _changed(engine, name, project, "is back at", owner)


async def merge(engine: Engine, command: api.MergeSkill) -> api.SkillChange:
    library, name, project = engine.library, command.name, await _project(engine, command)
    own, owner = library.current(name, project), library.place_in_force(name, project).project
    if (newer := library.newer_built_in(own)) is None:
        raise UsageError(f"{name} {own.version} has all that the built-in has.")
    base = library.version(name, own.based_on).text

    def merged() -> str:
        ours = with_version(own.text, parse_skill(name, base).version)
        return carried_over({name: base}, {name: newer.text}, {name: ours}).get(name) or ours

    try:
        text = await asyncio.to_thread(merged)
        await library.add(name, text, owner, cause="merge", expected=own.version, based_on=newer.version)
    except (Conflict, InvalidSkill):
        raise UsageError(
            f"Your {name} and the built-in have changed the same place. See `autosci-tui skills diff {name} "
            f"--built-in`, then edit yours and write version = {built_in_skills()[name].version} in it, or `reset` it."
        ) from None
    return _changed(engine, name, project, "is now")


def _changed(engine: Engine, name: str, project: str | None, verb: str, owner: str | None = None) -> api.SkillChange:
    shown = summary(engine.library, name, project, Uses())
    is_projects = owner or shown.layer in ("project", "checkout")
    where = f"for {project}" if is_projects else "wherever a project has none of its own"
    return api.SkillChange(**dict(shown), message=f"{name} {verb} version {shown.version}, {where}.")


def _version(engine: Engine, name: str, version: str | None, project: str | None) -> SkillVersion:
    return engine.library.version(name, version) if version else engine.library.current(name, project)


async def _uses(engine: Engine) -> Uses:
    return await read_aside(engine, lambda reader, _: Uses(skill_use.proposals(reader), skill_use.calls(reader)))


async def _project(engine: Engine, scope: api.SkillScope) -> str | None:
    """With its hand edits taken in."""
    if scope.user and scope.project:
        raise UsageError("Give --user or --project, and not both.")
    if "\0" in (scope.project or "") + scope.folder:
        raise UsageError("--project: a path cannot hold a NUL.")
    project = None if scope.user else await _named_or_usual(engine, scope)
    await engine.library.refresh(project)
    return project


async def _named_or_usual(engine: Engine, scope: api.SkillScope) -> str | None:
    runs = sorted((run for run in engine.runs.values() if not run.imported), key=lambda run: run.created_at)
    known = {run.project for run in runs} | {step.project for step in engine.library.steps.values()}
    folder = await asyncio.to_thread(os.path.realpath, Path(scope.folder, scope.project or ""))
    if not scope.project:
        is_project = folder in known or await asyncio.to_thread(os.path.isfile, Path(folder, "autosci.toml"))
        return folder if is_project else runs[-1].project if runs else None
    if folder in known or await asyncio.to_thread(os.path.isdir, folder):
        return folder
    if run := next((run for run in runs if scope.project in (run.id, run.name)), None):
        return run.project
    raise UsageError(f'--project: "{one_line(scope.project, 200)}" is neither a folder nor a run of this machine.')


SKILL_HANDLERS: dict[type[Command[Any]], Callable[[Engine, Any], Awaitable[Record]]] = {
    api.ListSkills: list_skills,
    api.ShowSkill: show,
    api.DiffSkill: diff,
    api.EditSkill: edit,
    api.RollBackSkill: roll_back,
    api.ResetSkill: reset,
    api.MergeSkill: merge,
}
