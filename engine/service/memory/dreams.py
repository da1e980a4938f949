"""One pass of Dream: from what it finds to patches in the inbox."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from autosci.engine.api.commands.memory import Dreamt
from autosci.engine.errors import AutosciError, UsageError
from autosci.engine.llm import ReplyError
from autosci.engine.llm.models import Models
from autosci.engine.memory import dreaming
from autosci.engine.memory.dream_steps import Step, owner, steps_in, text_of
from autosci.engine.memory.dreaming import Found
from autosci.engine.project.defaults import settings_outside_a_run
from autosci.engine.service.aside import read_aside
from autosci.engine.service.engine import Engine
from autosci.engine.service.memory.target import check_steps
from autosci.engine.text import counted, one_line
from autosci.store.database import Store
from autosci.store.records import Entity, Evidence, Patch, Proposed, Target
from autosci.store.records.memory_settings import MemorySettings

_MOST_STEPS = 40
_LONGEST_TEXT = 100_000
_MOST_PATCHES = 12
_TARGETS = {"fade": "ageing", "archive": "ageing", "merge": "merges", "compress": "summaries", "link": "links"}
_WORDS = {
    "ageing": (
        "Age {}",
        "entity",
        "What has long gone unused should rank lower in retrieval, and in the end leave it.",
    ),
    "merges": (
        "Merge {}",
        "duplicate",
        "One thing should have one page. The duplicate is archived, and its links move.",
    ),
    "summaries": ("Shorten {}", "section", "What is said twice takes room in every view. The old version is kept."),
    "links": ("Add {}", "link", "Retrieval follows links, and these are missing."),
}


async def dream(
    engine: Engine, settings: MemorySettings, project: str | None, models: Models | None, is_asked: bool = True
) -> Dreamt:
    """Code looks at all projects. A model sees the shared tier, and then, apart from that, `project`'s own."""
    found = await read_aside(engine, lambda reader, _: dreaming.by_code(reader, time.time(), settings.stale_days))
    notes: list[str] = []
    for place in dict.fromkeys([None, project]) if models and models.has("summarise") else ():
        assert models
        found += await _of_model(engine, place, models, notes)
    refused, groups = _refused(engine), defaultdict[Target, dict[str, Step]](dict)
    for place, step in found:
        if step.key not in refused:
            groups[Target(kind="memory", name=_TARGETS[step.verb], project=place)].setdefault(step.key, step)
    patches: list[Patch] = []
    for target, steps in groups.items():
        if len(patches) >= _MOST_PATCHES or not (is_asked or await _wants_dreams(engine, target.project)):
            continue
        try:
            if patch := await _submit(engine, target, list(steps.values())):
                patches.append(patch)
        except UsageError as error:
            notes.append(str(error))
    return Dreamt(patches=patches, notes=notes)


async def withdraw_outdated(engine: Engine, changed: Sequence[Entity]) -> None:
    latest = {entity.id: entity for entity in changed}
    for patch in [patch for patch in engine.patches.waiting if patch.target.kind == "memory"]:
        ends = ((step, latest[id]) for step in steps_in(patch.text) for id in step.ids if id in latest)
        if moved := next((e for step, e in ends if e.archived or step.version not in (None, e.version)), None):
            await engine.patches.withdraw(
                patch.id, f"{moved.id} has changed. `autosci-tui memory dream` makes it again"
            )


async def _of_model(engine: Engine, project: str | None, models: Models, notes: list[str]) -> list[Found]:
    entities, relations = await engine.store(partial(dreaming.neighbourhood, project=project))
    if not any(owner(entity) == project for entity in entities):
        return []
    try:
        return await dreaming.by_model(models, entities, relations)
    except (AutosciError, ReplyError) as error:
        notes.append(f"The model added nothing: {one_line(str(error))}")
        return []


def _refused(engine: Engine) -> set[object]:
    """The steps that the user has rejected, undone or edited out."""
    keys: set[object] = set()
    for patch in (patch for patch in engine.patches.all.values() if patch.target.kind == "memory"):
        if patch.status in ("rejected", "rolled_back") or patch.edit:
            kept = {step.key for step in steps_in(patch.final_text)} if patch.status == "approved" else set()
            keys |= {piece.signal for piece in patch.evidence} - kept
    return keys


async def _wants_dreams(engine: Engine, project: str | None) -> bool:
    try:
        settings = await asyncio.to_thread(
            settings_outside_a_run, engine.home.root, Path(project) if project else None, {}
        )
    except AutosciError:
        return False
    return settings.memory.dream


def _sound(store: Store, steps: Sequence[Step], project: str | None) -> list[Step]:
    """Those that can be taken together."""
    kept: list[Step] = []
    for step in steps:
        if len(kept) >= _MOST_STEPS or len(text_of([*kept, step])) > _LONGEST_TEXT:
            continue
        try:
            check_steps(store, steps_in(text_of([*(old for old in kept if {*old.ids} & {*step.ids}), step])), project)
        except UsageError:
            continue
        kept.append(step)
    return kept


async def _submit(engine: Engine, target: Target, found: Sequence[Step]) -> Patch | None:
    if not (steps := await read_aside(engine, lambda reader, _: _sound(reader, found, target.project))):
        return None
    title, noun, rationale = _WORDS[target.name]
    proposed = Proposed(
        target=target,
        base_version=(await engine.patches.kinds["memory"].base(target)).version,
        text=text_of(steps),
        title=title.format(counted(len(steps), noun).replace("entitys", "entities")),
        rationale=f"{rationale} Edit the patch to leave out a step. `autosci-tui memory restore` undoes it.",
        evidence=[Evidence(text=step.why, signal=step.key) for step in steps],
        pattern=f"dream {target.name}",
        origin="model" if any(step.by_model for step in steps) else "code",
    )
    return await engine.patches.submit(proposed)
