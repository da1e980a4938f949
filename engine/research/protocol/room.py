"""How large a protocol fits what is left of the budget, and what each run may use."""

import math
from dataclasses import dataclass

from autosci.engine.research.budget import Left
from autosci.engine.research.protocol.rig import Reserve, Seen
from autosci.engine.text import counted, duration
from autosci.store.records import Budget, Record, Research, Settings

FEWEST_SEEDS = REPRODUCTION_SEEDS = 3
_SLOWER, _OVERHEAD = 1.2, 0.5
_WORTH_FEWER_SEEDS = 2
"""Arms besides the idea."""


class Room(Record):
    seeds: int
    arms: int
    """Besides the baseline and the idea."""
    reserve: Reserve


@dataclass(frozen=True)
class NoRoom:
    reason: str


def kept_for_the_paper(left: Left) -> Reserve:
    return Reserve(usd=(left.usd or 0) / 2, tokens=(left.tokens or 0) / 2, seconds=(left.seconds or 0) / 4)


def kept_from_a_pilot(left: Left) -> Reserve:
    return Reserve(**{name: 0.75 * (getattr(left, name) or 0) for name in Reserve.model_fields})


def budget_for(left: Left, reserve: Reserve, experiments: int) -> Budget | NoRoom:
    if left.experiments is not None and left.experiments < experiments:
        return NoRoom(f"the budget has {counted(left.experiments, 'experiment')} left, and it needs {experiments}")
    limits: dict[str, float] = {}
    for name, key in {"usd": "usd", "tokens": "tokens", "gpu_hours": "gpu_hours", "seconds": "time"}.items():
        if (amount := getattr(left, name)) is not None:
            free = amount - getattr(reserve, name)
            limits[key] = int(free) if name == "tokens" else free
            if limits[key] <= 0:
                return NoRoom(f"the budget of {key} has nothing left for runs")
    return Budget(experiments=experiments).but(**limits)


def room_for(left: Left, sizes: Research, settings: Settings, nodes: list[Seen]) -> Room | NoRoom:
    """By what `nodes` took. Seeds are given up for the first few arms, and arms for seeds after that."""
    if left.experiments == 0:
        return NoRoom("the budget has no experiment left")
    reserve, each = kept_for_the_paper(left), _SLOWER * max(node.seconds for node in nodes) + _OVERHEAD
    cards = max(node.cards for node in nodes)
    by_clock = math.inf if left.seconds is None else (left.seconds - reserve.seconds) * settings.workers / each
    by_cards = math.inf if left.gpu_hours is None or not cards else left.gpu_hours * 3600 / (each * cards)
    wanted = sizes.controls + sizes.sensitivity + sizes.ablations
    wanted = wanted if left.experiments is None else min(wanted, left.experiments - 1)
    most = 2 if settings.deterministic else sizes.seeds
    for seeds in range(most, min(most, FEWEST_SEEDS) - 1, -1):
        arms = max((n for n in range(wanted + 1) if _executions(seeds, n) <= min(by_clock, by_cards)), default=-1)
        if arms >= min(wanted, _WORTH_FEWER_SEEDS):
            break
    if arms >= 0:
        return Room(seeds=seeds, arms=arms, reserve=reserve)
    least = _executions(seeds, 0)
    limit = "time" if by_clock < by_cards else "gpu_hours"
    return NoRoom(
        f"the smallest protocol takes {least} executions of about {duration(each)}, and the budget of {limit} has room "
        f"for {int(min(by_clock, by_cards))}"
    )


def _executions(seeds: int, arms: int) -> int:
    """Each node has a screen as well, and so has the baseline of the two runs for further arms."""
    return min(seeds, REPRODUCTION_SEEDS) + 1 + (2 + arms) * (seeds + 1) + min(arms, 2)
