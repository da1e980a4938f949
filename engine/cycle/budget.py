"""Says when a run has had what it was allowed."""

from autosci.engine.text import counted, duration
from autosci.store.records import Run, Spend, now

_CONFIRMING_EXECUTIONS = 12
_MOST_KEPT = 0.25


def seconds_left(run: Run) -> float | None:
    limit = run.settings.budget.time
    return None if limit is None else limit - run.seconds_at(now())


def out_of_compute(run: Run) -> str | None:
    """These budgets also end the work in flight."""
    budget, left = run.settings.budget, seconds_left(run)
    if budget.time is not None and left is not None and left <= 0:
        return f"time budget of {duration(budget.time)} reached"
    if budget.gpu_hours is not None and run.spend.gpu_hours >= budget.gpu_hours:
        return f"budget of {budget.gpu_hours:g} GPU-hours reached"
    return None


def kept_for_confirming(run: Run, seconds_each: float, cards_each: int) -> str | None:
    """The last part of a time or GPU budget goes to confirming the leader, and not to new candidates."""
    budget, needed = run.settings.budget, _CONFIRMING_EXECUTIONS * seconds_each
    later = run.but(
        seconds=run.seconds + min(needed, _MOST_KEPT * (budget.time or 0)),
        spend=run.spend + Spend(gpu_hours=min(needed * cards_each / 3600, _MOST_KEPT * (budget.gpu_hours or 0))),
    )
    return out_of_compute(later)


def out_of_proposals(run: Run, promised: int = 0) -> str | None:
    """These budgets let the work in flight finish. `promised` nodes have yet to start their experiment."""
    budget = run.settings.budget
    if budget.experiments is not None and run.experiments + promised >= budget.experiments:
        return f"budget of {counted(budget.experiments, 'experiment')} reached"
    if budget.usd is not None and run.spend.usd is None:
        return f"the budget of ${budget.usd:g} cannot be kept, because a model has no known price"
    if budget.usd is not None and run.spend.usd is not None and run.spend.usd >= budget.usd:
        return f"budget of ${budget.usd:g} reached"
    if budget.tokens is not None and run.spend.tokens >= budget.tokens:
        return f"budget of {counted(budget.tokens, 'token')} reached"
    return None
