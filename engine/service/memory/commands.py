"""The commands that change memory."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from autosci.engine.api.asking import Asking
from autosci.engine.api.commands import Command
from autosci.engine.api.commands import memory as api
from autosci.engine.errors import UsageError
from autosci.engine.memory import reviewing
from autosci.engine.memory.schema import FIELDS, LIFECYCLES, RELATIONS, TEXT, TEXTS, UPKEEP, id_for
from autosci.engine.memory.sections import cut
from autosci.engine.service.engine import Engine
from autosci.engine.service.memory import dreams, quarantine
from autosci.engine.service.memory.target import key_of
from autosci.engine.service.models import models_for
from autosci.engine.text import printable
from autosci.store import memory
from autosci.store.records import Entity, Record, Relation, Write, Written

_LONGEST_SHOWN = 100_000


async def _add(engine: Engine, command: api.AddEntity) -> Written:
    is_active, project = command.kind in LIFECYCLES, command.asking.project
    tier = command.tier or ("project" if is_active and project else "shared")
    entity = _worded(Entity(id=id_for(command.kind, command.title), title=command.title, tier=tier), command)
    return await _write(
        engine, Write(merges=[entity], source=command.evidence, project=project, why="added by hand"), command.asking
    )


async def _edit(engine: Engine, command: api.EditEntity) -> Written:
    old = await engine.memory.require(command.id)
    given = {"title": command.title, "tier": command.tier, "archived": command.archived}
    new = _worded(old, command).but(**{name: value for name, value in given.items() if value is not None})
    project = old.project or (command.asking.project if new.tier != "shared" else None)
    if new.tier == "shared" != old.tier and not await engine.memory.shares(project):
        raise UsageError(f"{old.id} cannot be shared: its project has `share = false` under [memory].")
    why = f"{old.state} → {new.state}" if new.state != old.state else "archived" if command.archived else "edited"
    write = _replacing(old, new, f"{why} by hand").but(project=project, source=command.evidence)
    write = write.but(based_on={old.id: command.version or old.version})
    says_more = (new.title, new.text, new.fields, new.extra) != (old.title, old.text, old.fields, old.extra)
    return await _write(engine, write, command.asking if says_more else None)


async def _link(engine: Engine, command: api.LinkEntities) -> Written:
    ends = [await engine.memory.require(id) for id in (command.source, command.target)]
    narrow = max(ends, key=lambda entity: len(entity.audience))
    project, run = (narrow.project, narrow.run) if narrow.audience else (command.asking.project, None)
    relation = Relation(source=command.source, type=command.type, target=command.target, evidence=command.evidence)
    if not command.remove:
        return await _write(
            engine, Write(relations=[relation], project=project, run=run, why="linked by hand"), command.asking
        )
    pairs = [(command.source, command.target)]
    pairs += [pairs[0][::-1]] if command.type in RELATIONS and RELATIONS[command.type].symmetric else []
    stored = await engine.store(partial(memory.relations_from, ids=[command.source, command.target]))
    same = (r for r in stored if r.type == command.type and (r.source, r.target) in pairs and not r.archived)
    if (old := next((r for r in same if r.project in (None, project)), None)) is None:
        raise UsageError(f"There is no link {relation}.")
    project = project if old.project or narrow.audience else None
    write = Write(relations=[old.but(archived=True)], project=project, run=run, private=bool(old.project))
    return await _write(engine, write.but(why="unlinked by hand"), None)


async def _write_unit(engine: Engine, command: api.WriteMemory) -> Written:
    if command.write.origin.by in UPKEEP:
        raise UsageError(f'Only the engine writes as "{command.write.origin.by}".')
    write = command.write.but(project=command.write.project or command.asking.project)
    return await _write(engine, write, command.asking, refuse=False)


async def _history(engine: Engine, command: api.ShowEntityVersions) -> api.EntityVersions:
    await engine.memory.settled()
    return api.EntityVersions(versions=await engine.memory.history((await engine.memory.require(command.id)).id))


async def _restore(engine: Engine, command: api.RestoreMemory) -> Written:
    what = command.what
    if re.fullmatch(r"[pw]\d+", what):
        if command.version is not None:
            raise UsageError("A version goes with an entity's id, not with a write or a patch.")
        undone = await quarantine.undo(engine.memory, await _write_of(engine, what), f"{what} was undone")
        await engine.patches.review()
        return undone
    old = await engine.memory.require(what)
    number = command.version
    wanted = old if number is None else await engine.store(partial(memory.version, id=what, number=number))
    if wanted is None:
        raise UsageError(f"{what} has the versions 1 to {old.version}.")
    if "block" in (old.trust, wanted.trust) or wanted.write in [each.id for each in engine.memory.quarantine]:
        raise UsageError("The Trust Guard blocked that. `autosci-tui memory quarantine` lists what can be released.")
    new = wanted.but(archived=False, merged_into=None, weight=1.0, state=old.state, tier=old.tier)
    return await _write(engine, _replacing(old, new, f"version {wanted.version} restored by hand"), None)


async def _write_of(engine: Engine, what: str) -> str:
    if what.startswith("w"):
        return what
    patch = engine.patches.find(what)
    if written := (await engine.store(partial(memory.writes_by_key, keys=[key_of(patch.id)]))).get(key_of(patch.id)):
        return written.id
    raise UsageError(f"{patch.id} has changed nothing in memory: it is a patch to {patch.target}, and {patch.status}.")


async def _list(engine: Engine, _: api.ListQuarantine) -> api.WriteList:
    await engine.memory.settled()
    return api.WriteList(writes=engine.memory.quarantine)


async def _show(engine: Engine, command: api.ShowWrite) -> api.WriteReport:
    written, write = await engine.store(partial(quarantine.find, id=command.write))
    return api.WriteReport(written=written, text="\n".join(reviewing.lines_of(write))[:_LONGEST_SHOWN] if write else "")


async def _settle(engine: Engine, command: api.SettleWrite) -> Written:
    return await (quarantine.release if command.release else quarantine.discard)(engine.memory, command.write)


async def _review(engine: Engine, command: api.ReviewMemory) -> api.Reviewed:
    await engine.memory.settled()
    async with models_for(engine, command.asking) as models:
        reviewed = await quarantine.review_waiting(engine.memory, models, command.asking.project, command.limit)
    await engine.patches.review()
    return reviewed


async def _dream(engine: Engine, command: api.Dream) -> api.Dreamt:
    await engine.memory.settled()
    async with models_for(engine, command.asking) as models:
        return await dreams.dream(engine, models.settings.memory, command.asking.project, models)


async def _write(engine: Engine, write: Write, asking: Asking | None, refuse: bool = True) -> Written:
    """Without `asking` no reviewer is asked, as for a change that makes no new claim."""
    if asking and write.project != asking.project and not await engine.memory.shares(asking.project):
        raise UsageError(
            f"{asking.project} does not share, so it changes only its own pages. "
            "`memory add` gives it a page of its own. To change this one for all, do so outside the project."
        )
    if asking is None or not await engine.memory.may_show(write, asking.project):
        return await engine.memory.write(write, refuse=refuse)
    async with models_for(engine, asking) as models:
        return await engine.memory.write(write, models, refuse)


def _replacing(old: Entity, new: Entity, why: str) -> Write:
    return Write(entities=[new], project=old.project, run=old.run, why=why, based_on={old.id: old.version})


def _worded(entity: Entity, command: api.AddEntity | api.EditEntity) -> Entity:
    fields, extra, known = dict(entity.fields), dict(entity.extra), FIELDS[entity.kind]
    for name, value in command.fields.items():
        if known.get(name) is TEXTS and isinstance(value, str):
            value = [part.strip() for part in value.split(",")]
        elif name in known and isinstance(value, int | float) and (known[name] is TEXT or known[name].fits(str(value))):
            value = str(value)
        table = fields if name in known else extra
        table[name] = value
        if value is None:
            del table[name]
    entity = entity.but(fields=fields, extra=extra, aliases=[*entity.aliases, *command.aliases])
    entity = entity.but(state=command.state or entity.state)
    if command.text is None:
        return entity
    summary, sections = cut(printable(command.text))
    return entity.but(summary=summary, sections=sections)


MEMORY_HANDLERS: dict[type[Command[Any]], Callable[[Engine, Any], Awaitable[Record]]] = {
    api.AddEntity: _add,
    api.EditEntity: _edit,
    api.LinkEntities: _link,
    api.WriteMemory: _write_unit,
    api.ShowEntityVersions: _history,
    api.RestoreMemory: _restore,
    api.ListQuarantine: _list,
    api.ShowWrite: _show,
    api.SettleWrite: _settle,
    api.ReviewMemory: _review,
    api.Dream: _dream,
}
