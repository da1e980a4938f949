"""Tries a patch on stored cases, under the version that it was made for and under its own."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from autosci.engine.forge import cases, trials
from autosci.engine.forge.deriving import gives_signals
from autosci.engine.forge.ranges import Tried, regions_in
from autosci.engine.forge.scoring import Culprit, culprits_of, fault_of
from autosci.engine.forge.trials import Pair, not_tried
from autosci.engine.llm import ModelRefused, ModelUnavailable, Prompt, Section
from autosci.engine.project.changes.preflight import Preflight
from autosci.engine.secrets import Secrets
from autosci.engine.service.aside import read_aside
from autosci.engine.service.engine import Engine
from autosci.engine.service.forge.paying import Payer
from autosci.engine.skills import Skill, parse_skill
from autosci.engine.text import counted, one_line
from autosci.store import signals as stored
from autosci.store.records import KnobValue, Patch, Proposed, Role, Run, Trial
from autosci.store.records.lesson import Region
from autosci.store.records.signal import Signal

_ROLES: dict[str, Role] = {"propose": "propose", "research": "research", "judge": "judge"}
_LATEST_RUNS = 5
_SHARE_UNASKED = 0.25
"""Of the tokens that the run has used."""
_MOST_UNASKED = 2
"""Paid replays for each run."""


def runs_of(engine: Engine, project: str | None) -> list[Run]:
    """Oldest first."""
    return [run for run in engine.runs.values() if gives_signals(run) and project in (None, run.project)]


async def tuned_in(
    engine: Engine, project: str | None, signals: Sequence[Signal]
) -> tuple[list[Tried], dict[str, KnobValue]]:
    """The runs behind the signals, and the project's latest."""
    every = runs_of(engine, project) if project else []
    cited = [run for run in every if any(signal.run == run.id for signal in signals)][-_LATEST_RUNS:]
    runs = [run for run in every if run in cited or run in every[-_LATEST_RUNS:]]
    return await read_aside(engine, lambda reader, _: cases.tuned(reader, runs, signals))


def versions_of(engine: Engine, patch: Proposed) -> tuple[Skill, Skill]:
    library, name = engine.library, patch.target.name
    base = library.version(name, patch.base_version)
    text = patch.final_text if isinstance(patch, Patch) else patch.text
    return library.parsed(base), parse_skill(name, text, library.version(name, base.based_on).text)


def newly_avoided(old: Skill, new: Skill) -> list[Region]:
    return regions_in([entry for entry in new.avoid if entry not in old.avoid])


async def free_trial(engine: Engine, patch: Proposed, signals: Sequence[Signal]) -> Trial | None:
    """None where a trial takes a model."""
    name = patch.target.name
    old, new = versions_of(engine, patch)
    if name == "tune":
        tried, _ = await tuned_in(engine, patch.target.project, signals)
        noun = {"failure": "failed", "veto": "were vetoed"}.get(signals[0].kind if signals else "", "gave a signal")
        return await asyncio.to_thread(trials.of_regions, tried, newly_avoided(old, new), noun)
    if name not in _ROLES:
        why = "An agent leaves no call to ask again" if name == "target" else f"Code cannot score a reply of {name}"
        return not_tried(f"{why}. `autosci-tui patches try ID --compare` tries it in real runs.")
    if old.system == new.system:
        return not_tried("It leaves the instructions as they are, and a replay changes only those.")
    return None


async def replay(engine: Engine, patch: Patch, signals: Sequence[Signal], payer: Payer | None, asked: bool) -> Trial:
    """Unless the user `asked` for it, it happens only where it is cheap beside the run."""
    name, advice = patch.target.name, f"`autosci-tui patches try {patch.id}` runs it."
    if payer is None:
        return not_tried("No run that it could be tried on is left." if asked else f"A replay takes a model. {advice}")
    run, runs = engine.runs[payer.run], dict(engine.runs)
    found = await read_aside(engine, lambda reader, _: cases.calls_behind(reader, name, signals, runs, run))
    found = [case for case in found if name != "propose" or engine.folder(case.run.id).base.is_dir()]
    if not (planned := trials.schedule(found)) or not run.settings.model_for(_ROLES[name]):
        return not_tried(f"No stored call of {name} can be asked again.")
    tokens = 2 * sum(case.call.input_tokens + case.call.output_tokens for case in planned)
    if not asked and (tokens > _SHARE_UNASKED * run.spend.tokens or _replays_of(engine, run) >= _MOST_UNASKED):
        cost = f"{counted(2 * len(planned), 'request')} and about {tokens:,} tokens"
        return not_tried(f"A replay takes {cost}, which is too much to spend unasked. {advice}")
    diffs = await read_aside(engine, lambda reader, _: cases.diffs_behind(reader, signals[-20:]))
    # Under names of their own, so that the record of a version holds only its real work.
    old, new = versions_of(engine, patch)
    old, new = replace(old, version=f"{old.version} (trial)"), replace(new, version=f"{patch.id} (trial)")
    first = await engine.store(lambda store: store.last_event(run.id))
    pairs, notes, culprits = [], [], culprits_of(signals, diffs)
    try:
        for case in planned:
            before = await _fault(engine, payer, old, case, culprits)
            pairs.append(Pair(case, before, await _fault(engine, payer, new, case, culprits)))
    except (ModelUnavailable, ModelRefused) as error:
        if not pairs:
            return not_tried(f"The model could not be asked: {one_line(str(error))}")
        notes.append(f"It ended after {len(pairs)} of {len(planned)} cases: {one_line(str(error))}")
    if not any(case.signal for case in found):
        notes.append("No call lies behind its signals, so this shows only whether it does harm.")
    versions = [old.version, new.version]
    requests, spend = await read_aside(engine, lambda reader, _: stored.spent_on(reader, run.id, versions, first))
    return trials.of_replies(pairs, requests, spend, notes)


async def _fault(
    engine: Engine, payer: Payer, skill: Skill, case: cases.Case, culprits: Sequence[Culprit]
) -> str | None:
    title, _, text = case.call.messages[1].content.removeprefix("## ").partition("\n")
    prompt = Prompt(skill.name, skill.version, skill.system, [Section(title, text, 100)])
    reply = await payer.gateway.ask_aside(_ROLES[skill.name], prompt)
    preflight = Preflight(case.run.settings, engine.folder(case.run.id).base, Secrets(payer.environment))
    return await asyncio.to_thread(fault_of, skill.name, case, reply, culprits, preflight)


def _replays_of(engine: Engine, run: Run) -> int:
    patches = [patch for patch in engine.patches.all.values() if patch.run == run.id and patch.target.name in _ROLES]
    return sum(trial.method == trials.REPLAY and trial.cases > 0 for patch in patches for trial in patch.trials)
