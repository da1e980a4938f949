"""What a plan will cost, and what it cannot show, before any of it runs."""

from collections.abc import Mapping, Sequence

from autosci.engine.compare.contrast import fewest_runs
from autosci.engine.text import counted
from autosci.store.records import Budget, Cost, Plan, Run, Settings, Spend


def cost_of(plan: Plan, settings: Mapping[str, Settings], earlier: Sequence[Run]) -> Cost:
    """`earlier` are the project's runs, oldest first. The latest with an arm's proposer and model is its guide."""
    runs = plan.runs * len(plan.arms)
    limits = {key: limit * runs for key, limit in plan.budget.model_dump(exclude_none=True).items()}
    cost = Cost(runs=runs, limits=Budget(**limits))
    guides = [guide for own in settings.values() if (guide := _guide(own, earlier))]
    if len(guides) < len(settings):
        return cost
    seconds, spend = 0.0, Spend()
    for guide in guides:
        times, spent = plan.runs * _share(plan.budget, guide), guide.spend
        seconds += guide.seconds * times
        usd = None if spent.usd is None else spent.usd * times
        spend += Spend(usd=usd, tokens=round(spent.tokens * times), gpu_hours=spent.gpu_hours * times)
    return cost.but(seconds=seconds, spend=spend, basis=[*dict.fromkeys(guide.id for guide in guides)])


def _guide(settings: Settings, earlier: Sequence[Run]) -> Run | None:
    def kind(of: Settings) -> tuple[object, ...]:
        return of.run, of.proposer_name, of.model

    return next((run for run in reversed(earlier) if run.experiments and kind(run.settings) == kind(settings)), None)


def _share(budget: Budget, run: Run) -> float:
    """How many runs like this one fit into the budget."""
    pairs = [
        (budget.experiments, run.experiments),
        (budget.time, run.seconds),
        (budget.usd, run.spend.usd),
        (budget.tokens, run.spend.tokens),
        (budget.gpu_hours, run.spend.gpu_hours),
    ]
    return min((limit / used for limit, used in pairs if limit is not None and used), default=1.0)


def cautions(plan: Plan, settings: Mapping[str, Settings]) -> list[str]:
    found = []
    if plan.runs < (fewest := fewest_runs(plan)):
        found.append(f"Too small to tell: {counted(plan.runs, 'run')} an arm can give no verdict. That takes {fewest}.")
    for arm in plan.arms:
        if arm.skills and settings[arm.name].proposer_name == "tuner" and not settings[arm.name].model_for("judge"):
            found.append(f'The arm "{arm.name}" uses no model or agent, so nothing reads its skills.')
    return found
