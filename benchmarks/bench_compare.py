"""How often the lab's verdict is wrong, and whether it finds what it says it will, by simulation."""

import argparse
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import bench_wins
from bench_wins import Noise, heavy_tailed, normal, rare_collapse, skewed_up, two_valued

from autosci.engine.compare import Analysis, Arm, Plan, Result, analyse, run_plan
from autosci.engine.stats.power import runs_needed
from autosci.engine.stats.standings import BASELINE, SCREEN
from autosci.store.records import Metric

Outcome = Callable[[int, random.Random, random.Random], Result]
"""Of an arm's position, the replicate's own chance, and the chance that it shares with the other arms."""


@dataclass(frozen=True)
class Case:
    outcome: Outcome
    arms: int = 2
    runs: int = 10
    common_seeds: bool = True
    solved_at: float | None = None
    effect: float = 0.0
    """The true one, of every arm against the control."""


def drawn(noise: Noise, effect: float = 0.0, loudness: float = 1.0, shared: float = 0.0) -> Outcome:
    def outcome(arm: int, own: random.Random, common: random.Random) -> Result:
        return Result(curve=[shared * normal(common) + (effect + loudness * noise(own) if arm else noise(own))])

    return outcome


def solving(arm: int, own: random.Random, common: random.Random) -> Result:
    """One execution in fifteen solves it, so a quarter of the runs are censored."""
    return Result(curve=[0.0] * min(int(own.expovariate(1 / 15)), 20) + [1.0])


def failing_when_bad(arm: int, own: random.Random, common: random.Random) -> Result:
    value = normal(own)
    return Result(failure="it crashed") if arm and value < 0 else Result(curve=[value])


def searching(gain: float, by_best_screen: bool) -> Outcome:
    """Through the real referee. Both arms have one true gain to find, and the second screens eight times as much."""

    def outcome(arm: int, own: random.Random, common: random.Random) -> Result:
        run = bench_wins.SimulatedRun(bench_wins.World(bench_wins.planted(gain), candidates=40 if arm else 5), own)
        if by_best_screen:
            return Result(curve=[run.scores(run.best_screen)[SCREEN]])
        scores = run.scores(run.best)
        return Result(curve=[fmean(scores[draw] for draw in scores if draw != SCREEN or run.best == BASELINE)])

    return outcome


NULLS = {
    "Normal": Case(drawn(normal)),
    "Normal, 6 runs": Case(drawn(normal), runs=6),
    "Normal, 30 runs": Case(drawn(normal), runs=30),
    "Mostly the seed's luck": Case(drawn(normal, shared=3)),
    "Separate seeds": Case(drawn(normal), common_seeds=False),
    "Skewed": Case(drawn(skewed_up)),
    "Heavy-tailed": Case(drawn(heavy_tailed)),
    "Two values": Case(drawn(two_valued)),
    "One run in ten collapses": Case(drawn(rare_collapse)),
    "One arm 3.5× as spread": Case(drawn(normal, loudness=3.5)),
    "One arm 3.5× as spread, and skewed": Case(drawn(skewed_up, loudness=3.5)),
    "Five arms": Case(drawn(normal), arms=5),
    "Hitting times, a quarter censored": Case(solving, solved_at=1.0),
}
TEMPTATIONS = {
    "8× the screens, no gain to find": Case(searching(0, by_best_screen=False)),
    "The same, if the best screen counted": Case(searching(0, by_best_screen=True)),
    "8× the screens, one gain of 2σ": Case(searching(2, by_best_screen=False)),
    "Fails where it would do badly": Case(failing_when_bad),
}


def with_the_runs_it_asks_for(effect: float) -> Case:
    return Case(drawn(normal, effect), runs=runs_needed(effect, 2**0.5, 0.05) or 0, effect=effect)


def simulate(case: Case, count: int) -> list[Analysis]:
    plan = Plan(
        arms=[Arm(name=str(position)) for position in range(case.arms)],
        runs=case.runs,
        common_seeds=case.common_seeds,
        metric=Metric(name="score", direction="maximize"),
        solved_at=case.solved_at,
        measure="final" if case.solved_at is None else "hitting_time",
        executions=1 if case.solved_at is None else 20,
    )

    def run(arm: Arm, seed: int) -> Result:
        return case.outcome(int(arm.name), random.Random(f"{seed} {arm.name}"), random.Random(seed))

    return [analyse(plan, run_plan(plan.but(seed=seed), run)) for seed in range(count)]


def share_with(verdicts: Sequence[str], analyses: Sequence[Analysis]) -> float:
    return fmean(any(contrast.verdict in verdicts for contrast in found.contrasts) for found in analyses)


def coverage(analyses: Sequence[Analysis], truth: float) -> float:
    effects = [found.contrasts[0].differences[found.measure].effect for found in analyses]
    return fmean((effect.low or 0) <= truth <= (effect.high or 0) for effect in effects)


def rejections(analyses: Sequence[Analysis], test: str) -> float:
    p_values = [getattr(found.contrasts[0].differences[found.measure], test) for found in analyses]
    return fmean(p is not None and p <= 0.05 for p in p_values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="comparisons for each row")
    count = parser.parse_args().count
    print(
        "| Arms with equal means | Verdict | Welch | Permutation | Variances | Interval covers |\n" + "|---" * 6 + "|"
    )
    for name, case in NULLS.items():
        found = simulate(case, count)
        tests = [rejections(found, test) for test in ("welch_p", "permutation_p", "variance_p")]
        _row(name, share_with(["better", "worse"], found), *tests, coverage(found, 0))
    print("\n| An arm that is no better | Found better | Found worse |\n|---|---|---|")
    for name, case in TEMPTATIONS.items():
        found = simulate(case, count // 4)
        _row(name, share_with(["better"], found), share_with(["worse"], found))
    print("\n| True effect, with the runs that it is said to need | Found | Interval covers |\n|---|---|---|")
    for effect in (0.75, 1.5, 3.0):
        found = simulate(case := with_the_runs_it_asks_for(effect), count)
        _row(f"{effect:g}σ, {case.runs} runs", share_with(["better"], found), coverage(found, effect))


def _row(name: str, *shares: float) -> None:
    print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
