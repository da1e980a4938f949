"""Tries a patch in real runs: a comparison whose arms differ only in the version of one skill."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from autosci.engine.compare.cost import cautions, cost_of
from autosci.engine.compare.request import read_request
from autosci.engine.errors import UsageError
from autosci.engine.forge import trials
from autosci.engine.service.compare import freezing
from autosci.engine.service.compare.driving import drive
from autosci.engine.service.engine import Engine
from autosci.engine.service.forge.replaying import runs_of
from autosci.engine.skills.editing import with_version
from autosci.engine.text import counted
from autosci.store.records import Patch, Plan, Quote, Run, Settings, Spend, Trial

_CONTROL = "current"


async def start(
    engine: Engine, patch: Patch, run: Run, runs: int, experiments: int, environment: Mapping[str, str]
) -> Trial:
    """Each replicate has the settings of `run`, and its budgets but for the experiments."""
    name, library = patch.target.name, engine.library
    if name == "judge":
        raise UsageError("A comparison cannot try the judge's skill: a laxer judge would win it. Use the replay.")
    if not _uses(run.settings, name):
        raise UsageError(f"With the settings of {run.id}, nothing reads the skill {name}, so both arms would be alike.")
    if under_way := next((one for one in patch.trials if one.comparison in engine.comparisons.live), None):
        raise UsageError(f"{under_way.comparison} is trying {patch.id} already.")
    design = read_request([{"name": _CONTROL}, {"name": patch.id}], {"runs": runs}, None, Path(run.project)).design
    budget = run.settings.budget.but(experiments=experiments, until=None)
    settings = dict.fromkeys((_CONTROL, patch.id), run.settings.but(budget=budget, review=False, veto_window=None))
    texts = {
        _CONTROL: with_version(library.version(name, patch.base_version).text, patch.base_version),
        patch.id: with_version(patch.final_text, f"{patch.base_version}+{patch.id}"),
    }
    skills = {arm: library.frozen(run.project) | {name: text} for arm, text in texts.items()}
    plan = Plan(**dict(design), metric=run.settings.metric, budget=budget)
    cost = cost_of(plan, settings, runs_of(engine, run.project))
    quote = Quote(project=run.project, plan=plan, cost=cost, cautions=cautions(plan, settings))
    number = (await freezing.create(engine, freezing.Checked(quote, settings, skills), environment)).id
    summary = f"{counted(runs, 'run')} of {counted(experiments, 'experiment')} under each version, as {number}."
    trial = Trial(method="compare", summary=summary, details=quote.cautions, comparison=number)
    await engine.patches.record_trial(patch.id, trial)
    await drive(engine, number, environment).begun.wait()
    return trial


async def follow(engine: Engine, number: str) -> None:
    """Once the comparison is no longer running, gives its result to the patch that it tries, if any."""
    patches = engine.patches.all.values()
    tried = [(patch, trial) for patch in patches for trial in patch.trials if trial.comparison == number]
    for patch, trial in tried:
        if driver := engine.comparisons.live.get(number):
            await asyncio.wait([driver.task])
        if (ended := await _result(engine, number, trial)) != trial:
            await engine.patches.record_trial(patch.id, ended)


async def _result(engine: Engine, number: str, trial: Trial) -> Trial:
    if (comparison := engine.comparisons.all.get(number)) is None:
        return trial.but(verdict="not_tried", summary=f"{number} was deleted before it finished.")
    analysis = await engine.comparisons.analysis(number)
    if comparison.state != "finished" or not analysis.contrasts:
        advice = "" if comparison.state == "failed" else f" `autosci-tui compare resume {number}` goes on with it."
        why = f": {comparison.stop_reason}" if comparison.stop_reason else ""
        return trial.but(verdict="not_tried", summary=f"{number} is {comparison.state}{why}.{advice}")
    contrast, spend = analysis.contrasts[0], sum((arm.spend for arm in analysis.arms), Spend())
    executions = round(sum(arm.executions * arm.runs for arm in analysis.arms))
    cost = trials.spend_in_words(spend)
    details = [
        f"{counted(analysis.runs, 'run')} of each version took {executions:,} executions and {cost}.",
        *analysis.warnings,
        f"`autosci-tui compare show {number}` has the tests.",
    ]
    return trial.but(verdict=contrast.verdict, summary=contrast.statement, details=details, cases=2 * analysis.runs)


def _uses(settings: Settings, skill: str) -> bool:
    proposer = settings.proposer_name
    return {
        "tune": proposer in ("tuner", "mixed"),
        "target": proposer != "tuner",
        "research": bool(settings.model_for("research")),
        "lessons": bool(settings.model_for("learn")),
        "forge": False,
        "check": False,
    }.get(skill, settings.model_writes)
