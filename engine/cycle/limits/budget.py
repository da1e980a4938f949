"""Says when a run has had what it was allowed, and what it must keep back. docs/models/budgets.md has the rules."""

import math
from dataclasses import dataclass

from autosci.engine.cycle.state.tree import Tree
from autosci.engine.errors import UsageError
from autosci.engine.stats.evidence import FEWEST_PAIRS
from autosci.engine.text import counted, duration, size
from autosci.store.records import Run, Settings, now

_SPARE_REPEATS, _SLOWER_THAN_USUAL = 2, 1.2
_MOST_KEPT_FOR_CONFIRMING, _MOST_KEPT_FOR_HOLDOUT = 0.5, 0.2
_HOLDOUT_EXECUTIONS = 3  # two, with room for a holdout that is larger than what the search is scored on
_LEAST_DISK, _DISK_MARGIN = 1 << 18, 1.25


@dataclass(frozen=True)
class Compute:
    """An amount of time on the clock and on cards, in seconds."""

    clock: float = 0.0
    cards: float = 0.0

    def __add__(self, other: "Compute") -> "Compute":
        return Compute(self.clock + other.clock, self.cards + other.cards)


def clock_limits(run: Run) -> dict[str, float]:
    """The seconds that `time` and `until` leave, by the reason that each gives for ending."""
    moment, limit = now(), run.settings.budget.time
    limits = {f"time budget of {duration(limit)} reached": limit - run.seconds_at(moment)} if limit else {}
    if run.stop_at:
        limits[f"stop time of {run.stop_at.astimezone():%H:%M} reached"] = (run.stop_at - moment).total_seconds()
    return limits


def left(run: Run) -> Compute:
    """Infinite where there is no limit. Executions in flight have yet to be charged for their cards."""
    gpu_hours = run.settings.budget.gpu_hours or math.inf
    return Compute(min(clock_limits(run).values(), default=math.inf), (gpu_hours - run.spend.gpu_hours) * 3600)


def out_of_compute(run: Run, wanted: Compute = Compute()) -> str | None:
    """Why there is no room for `wanted`. With nothing wanted, that also ends the work in flight."""
    if reason := next((reason for reason, seconds in clock_limits(run).items() if seconds <= wanted.clock), None):
        return reason
    limit = run.settings.budget.gpu_hours
    if limit and run.spend.gpu_hours + wanted.cards / 3600 >= limit:
        return f"budget of {limit:g} GPU-hours reached"
    return None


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


def out_of_search(tree: Tree, screens: Compute, at_once: int, cards_each: int) -> str | None:
    """Why these `screens` would not leave enough to confirm a leader, and to score the holdout."""
    kept = kept_for_confirming(tree, at_once, cards_each) + kept_for_holdout(tree, cards_each)
    reason = out_of_compute(tree.run, screens + kept)
    return reason and f"{reason}, as the rest is too little to try and confirm another idea"


def disk_places(tree: Tree, kept: int) -> float:
    """How many executions fit beside the `kept` bytes. One alone needs no margin."""
    if not (limit := tree.run.settings.budget.disk):
        return math.inf
    room, usual = limit - kept, tree.pace.disk
    return max(room // max(_LEAST_DISK, _DISK_MARGIN * usual), int(room >= max(_LEAST_DISK, usual)))


def out_of_disk(tree: Tree, kept: int, active: int = 0) -> str | None:
    limit = tree.run.settings.budget.disk
    return f"disk budget of {size(limit)} reached" if limit and active >= disk_places(tree, kept) else None


def check_holds_project(settings: Settings, copy: int) -> None:
    if settings.budget.disk and settings.budget.disk - copy < _LEAST_DISK:
        raise UsageError(
            f"budget.disk: the run's copy of the project takes {size(copy)}, which leaves no room within "
            f"{size(settings.budget.disk)}. Raise it, or exclude files."
        )


def check_can_end(settings: Settings, uses_cards: bool) -> None:
    limits = settings.budget.model_dump(exclude_none=True)
    asks_a_model = settings.model_for("propose") or settings.model_for("judge") or settings.model_for("research")
    idle = {} if uses_cards else {"gpu_hours": "its experiments use no GPU"}
    idle |= {} if asks_a_model else dict.fromkeys(("usd", "tokens"), "it calls no model itself")
    if limits and limits.keys() <= idle.keys():
        key = next(iter(limits))
        raise UsageError(f"budget.{key}: the run would never end, since {idle[key]}. Add experiments, time or until.")


def needed_to_confirm(tree: Tree, at_once: int, cards_each: int) -> Compute:
    """For a leader to become the best: its own repeats, and those that the best still lacks."""
    run, each = tree.run, _SLOWER_THAN_USUAL * tree.pace.seconds
    pairs = 1 if run.settings.deterministic else FEWEST_PAIRS
    own = pairs + _SPARE_REPEATS
    both = own + (0 if tree.is_noiseless else max(0, pairs + 1 - len(tree.scores(run.best))))
    side_by_side = min(at_once, 2) if run.settings.budget.gpu_hours else at_once
    rounds = own if tree.is_noiseless else both if at_once == 1 else math.ceil(both / side_by_side) + _SPARE_REPEATS
    return Compute(rounds * each, both * each * cards_each)


def kept_for_confirming(tree: Tree, at_once: int, cards_each: int) -> Compute:
    return _at_most(needed_to_confirm(tree, at_once, cards_each), _MOST_KEPT_FOR_CONFIRMING, tree.run)


def kept_for_holdout(tree: Tree, cards_each: int) -> Compute:
    if not tree.run.settings.holdout or (tree.run.holdout and not tree.run.holdout.again):
        return Compute()
    seconds = _HOLDOUT_EXECUTIONS * tree.pace.seconds
    return _at_most(Compute(seconds, seconds * cards_each), _MOST_KEPT_FOR_HOLDOUT, tree.run)


def _at_most(wanted: Compute, share: float, run: Run) -> Compute:
    clock, cards = run.seconds_at(now()) + left(run).clock, (run.settings.budget.gpu_hours or math.inf) * 3600
    return Compute(min(wanted.clock, share * max(0.0, clock)), min(wanted.cards, share * cards))
