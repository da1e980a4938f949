"""One pass of Forge over a project: from its patterns to waiting patches, each with its trial."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from autosci.engine.api.commands.signals import Forged
from autosci.engine.errors import UsageError
from autosci.engine.forge import cases
from autosci.engine.forge.amendments import Amendment, rule_amendment, summary_of, tuner_amendment
from autosci.engine.forge.asking import SHOWN_SIGNALS, reworded
from autosci.engine.forge.patterns import find_patterns, patches_of, unanswered
from autosci.engine.forge.ranges import differ, regions_in
from autosci.engine.forge.trials import REPLAY
from autosci.engine.llm import ModelRefused, ModelUnavailable, ReplyError
from autosci.engine.service.aside import read_aside
from autosci.engine.service.engine import Engine
from autosci.engine.service.forge import replaying
from autosci.engine.service.forge.paying import Payer
from autosci.engine.text import one_line
from autosci.store import signals as stored
from autosci.store.records import Evidence, Patch, Proposed, Target
from autosci.store.records.signal import Pattern, Signal

MOST_WAITING = 3
"""For each project."""

_MOST_EVIDENCE = 40


async def forge(
    engine: Engine, project: str | None, signals: Sequence[Signal], run: str | None, payer: Payer | None, asked: bool
) -> Forged:
    """Where the user `asked`, a model may also reword a waiting patch of code's."""
    await engine.patches.review()
    await _withdraw_unfounded(engine, project)
    made, notes = list[Patch](), list[str]()
    own = [signal for signal in signals if signal.project == project]
    for found in await asyncio.to_thread(find_patterns, own):
        earlier = patches_of(found, engine.patches.all.values())
        pattern = unanswered(found, earlier)
        try:
            if waiting := next((patch for patch in earlier if patch.status == "waiting"), None):
                await _add_evidence(engine, waiting, pattern or found)
                if not (asked and payer and waiting.origin == "code" and _has_model(engine, found, payer)):
                    raise UsageError(f"{waiting.id} is waiting already.")
                made.append(await _in_place_of(engine, waiting, pattern or found, payer))
                continue
            if not pattern:
                raise UsageError(f"{earlier[-1].id} was {earlier[-1].status.replace('_', ' ')}, and too little is new.")
            if sum(patch.target.project == project for patch in engine.patches.waiting) >= MOST_WAITING:
                raise UsageError(f"{MOST_WAITING} patches are waiting. Decide on one first.")
            made.append(await _patch(engine, pattern, earlier, run, payer))
        except UsageError as error:
            notes.append(f"{found.skill}, {summary_of(found)}: {error}")
    for patch in made:  # only now, so that no patch waits for another's trial
        is_decided = engine.patches.find(patch.id).status != "waiting"
        if not is_decided and not any(trial.method == REPLAY for trial in patch.trials):
            trial = await replaying.replay(engine, patch, await signals_behind(engine, patch), payer, asked=False)
            await engine.patches.record_trial(patch.id, trial)
    return Forged(patches=[engine.patches.find(patch.id) for patch in made], notes=notes)


async def signals_behind(engine: Engine, patch: Patch) -> list[Signal]:
    ids = [str(piece.signal) for piece in patch.evidence if piece.signal is not None]
    found = await engine.store(lambda store: stored.with_ids(store, ids))
    return sorted((one for one in found if one.run is None or one.run in engine.runs), key=lambda one: one.at)


async def _patch(
    engine: Engine, pattern: Pattern, earlier: Sequence[Patch], run: str | None, payer: Payer | None
) -> Patch:
    project = pattern.project
    amendment = await _by_code(engine, pattern)
    target = Target(name=amendment.skill, project=project)
    if objection := engine.patches.objection(target, pattern.key, _evidence(pattern)):
        raise UsageError(objection)
    skill = engine.library.skills(project)[amendment.skill]
    if set(amendment.rules) <= set(skill.rules) and all(
        region in regions_in(skill.avoid) for region in regions_in(amendment.avoid)
    ):
        raise UsageError("the skill says that already.")
    if stale := next((patch for patch in earlier if patch.status == "stale" and patch.origin == "model"), None):
        old, new = replaying.versions_of(engine, stale)  # its words are paid for
        rules = [rule for rule in new.rules if rule not in old.rules]
        amendment = Amendment(amendment.skill, stale.title, stale.rationale, rules, model=stale.model)
    elif payer and _has_model(engine, pattern, payer):
        try:
            amendment = await _by_model(engine, pattern, amendment, payer)
        except UsageError as error:
            amendment = replace(amendment, rationale=f"{amendment.rationale}\n\n{error}")
    return await _submit(engine, pattern, amendment, run)


async def _in_place_of(engine: Engine, waiting: Patch, pattern: Pattern, payer: Payer) -> Patch:
    amendment = await _by_model(engine, pattern, rule_amendment(pattern), payer)
    await engine.patches.withdraw(waiting.id, "a model has reworded it")
    return await _submit(engine, pattern, amendment, waiting.run)


def _has_model(engine: Engine, pattern: Pattern, payer: Payer) -> bool:
    run = engine.runs.get(payer.run)
    return pattern.skill != "tune" and run is not None and run.settings.model_for("forge") is not None


async def _submit(engine: Engine, pattern: Pattern, amendment: Amendment, run: str | None) -> Patch:
    project = pattern.project
    await engine.library.refresh(project)
    base = engine.library.current(amendment.skill, project)
    proposed = Proposed(
        target=Target(name=amendment.skill, project=project),
        base_version=base.version,
        text=await asyncio.to_thread(amendment.applied_to, base.text),
        title=amendment.title,
        rationale=amendment.rationale,
        evidence=_evidence(pattern),
        pattern=pattern.key,
        origin="model" if amendment.model else "code",
        model=amendment.model,
        run=run or pattern.chief.run,
    )
    trial = await replaying.free_trial(engine, proposed, pattern.signals)
    return await engine.patches.submit(proposed.but(trials=[trial] if trial else []))


async def _by_code(engine: Engine, pattern: Pattern) -> Amendment:
    if pattern.skill != "tune":
        return rule_amendment(pattern)
    tried, baseline = await replaying.tuned_in(engine, pattern.project, pattern.signals)
    return await asyncio.to_thread(tuner_amendment, pattern, tried, baseline)


async def _by_model(engine: Engine, pattern: Pattern, amendment: Amendment, payer: Payer) -> Amendment:
    skills, shown = engine.library.skills(pattern.project), pattern.signals[-SHOWN_SIGNALS:]
    diffs = await read_aside(engine, lambda reader, _: cases.diffs_behind(reader, shown))
    target = Target(name=amendment.skill, project=pattern.project)
    refused = [one for one in engine.patches.all.values() if one.status == "rejected" and one.target == target]
    rejections = [f"{patch.title}: {patch.reason}" for patch in refused[-3:] if patch.reason]
    try:
        return await reworded(
            payer.gateway, skills["forge"], skills[amendment.skill], pattern, amendment, diffs, rejections
        )
    except (ModelUnavailable, ModelRefused, ReplyError) as error:
        raise UsageError(f"The model gave no better wording: {one_line(str(error))}") from None


async def _add_evidence(engine: Engine, patch: Patch, pattern: Pattern) -> None:
    cited = {piece.signal for piece in patch.evidence}
    if not (new := [piece for piece in _evidence(pattern) if piece.signal not in cited]):
        return
    with suppress(UsageError):
        if pattern.skill == "tune" and await _moved_range(engine, patch, pattern):
            return
        same = Proposed(**{name: getattr(patch, name) for name in Proposed.model_fields})
        await engine.patches.submit(same.but(evidence=new))
        if patch.target.name == "tune" and (trial := await replaying.free_trial(engine, patch, pattern.signals)):
            first = next((earlier for earlier in patch.trials if earlier.method == REPLAY), trial)
            await engine.patches.record_trial(patch.id, trial.but(at=first.at))


async def _moved_range(engine: Engine, patch: Patch, pattern: Pattern) -> bool:
    """Puts a new patch in its place, if the evidence now points to another range."""
    avoided = replaying.newly_avoided(*replaying.versions_of(engine, patch))
    tried, baseline = await replaying.tuned_in(engine, pattern.project, pattern.signals)
    amendment = await asyncio.to_thread(tuner_amendment, pattern, tried, baseline)
    regions = regions_in(amendment.avoid)
    is_restated = pattern.chief.source == "user" and regions != avoided
    if not regions or not (is_restated or differ(avoided, regions, tried)):
        return False
    successor = await _submit(engine, pattern, amendment, patch.run)
    if successor.target != patch.target:  # `submit` replaces only patches to the same skill
        await engine.patches.withdraw(patch.id, f"{successor.id} took its place")
    return True


async def _withdraw_unfounded(engine: Engine, project: str | None) -> None:
    """What is left of its pattern may then make a new patch. One whose run was deleted keeps its own evidence."""
    for patch in [patch for patch in engine.patches.waiting if patch.target.project == project]:
        derived = [
            str(e.signal) for e in patch.evidence if e.run in engine.runs and f"{e.signal}".startswith(f"{e.run}.")
        ]
        if derived and (gone := set(derived) - {signal.id for signal in await signals_behind(engine, patch)}):
            await engine.patches.withdraw(patch.id, f"the signal {min(gone)} behind it was withdrawn")


def _evidence(pattern: Pattern) -> list[Evidence]:
    return [
        Evidence(text=f"{one.kind.replace('_', ' ')}: {one.text}", signal=one.id, run=one.run, node=one.node, at=one.at)
        for one in pattern.signals[-_MOST_EVIDENCE:]
    ]
