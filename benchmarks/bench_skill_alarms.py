"""How often the test that raises a rollback is right, on invented runs under two versions of a skill."""

import math
import random

from autosci.engine.skills.record import does_worse
from autosci.store.skill_use import Proposals


def invented_run(chance, name, nodes, valid=0.9, runs_well=0.85, wins=0.5, luck=0.3):
    """Wins fall off as 1 / sqrt(node). `luck` is the deviation of a run's own log-odds from those of its version."""

    def own(rate):
        return 1 / (1 + (1 / rate - 1) * math.exp(chance.gauss(0, luck)))

    valid, runs_well, wins = own(valid), own(runs_well), own(wins)
    rows = []
    for node in nodes:
        is_valid = chance.random() < valid
        failed = is_valid and chance.random() > runs_well
        won = is_valid and not failed and chance.random() < wins / math.sqrt(node)
        rows.append(
            Proposals("propose", "", name, "", "", int(2 * math.log2(node)), 1, is_valid, is_valid, failed, won)
        )
    return rows


def alarm_after_runs(chance, runs=5, nodes=40, **worse):
    """With a look after each of the new version's runs."""
    old = [row for run in range(runs) for row in invented_run(chance, f"old{run}", range(1, nodes + 1))]
    new = []
    for run in range(runs):
        new += invented_run(chance, f"new{run}", range(1, nodes + 1), **worse)
        if does_worse(new, old):
            return True
    return False


def alarm_within_a_run(chance, nodes=200):
    """An equally good version takes over after a fifth of the run, when most of the wins have been had."""
    rows = invented_run(chance, "r1", range(1, nodes + 1))
    return any(does_worse(rows[nodes // 5 : end], rows[: nodes // 5]) for end in (64, 128, nodes))


def share(alarm, times, **options):
    chance = random.Random(0)
    return sum(alarm(chance, **options) for _ in range(times)) / times


if __name__ == "__main__":
    print(f"no worse, over runs: {share(alarm_after_runs, 2000):.1%}")
    print(f"no worse, late in one run: {share(alarm_within_a_run, 2000):.1%}")
    for change in ({"valid": 0.7}, {"runs_well": 0.6}, {"wins": 0.1}):
        print(f"{change}: {share(alarm_after_runs, 500, **change):.1%}")
