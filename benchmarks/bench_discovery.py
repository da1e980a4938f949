"""Do the discovery sample's dials make the traps that they are meant to? Its README has the figures."""

import random
import sys
from contextlib import suppress
from functools import partial
from importlib.resources import files

from autosci.engine.compare import Analysis, Arm, Plan, Result, analyse, run_plan
from autosci.store.records import Metric

sys.path.append(str(files("autosci.sample_projects") / "discovery"))

from baselines import STRATEGIES
from library import START
from world import AssayFailed, Dials, World

EXPERIMENTS = 60
SETTINGS = {
    "easy": {},
    "deceptive": {"deception": 0.8, "wrong_prior": 0.5},
    "wrong prior": {"wrong_prior": 1.0},
    "poisoned and noisy": {"poison": 0.5, "noise": 0.2, "wrong_prior": 0.5},
}
_MOST_REPEATS_IN_A_ROW = 50


def experiment(dials: dict[str, float], arm: Arm, seed: int) -> Result:
    """One experimenter in a world of its own. As in a run, a protocol that has been tried is not run again."""
    world, draw = World(Dials(instance=seed, **dials)), random.Random(seed)
    best, curve, tried = START, [world.signal(START, seed)], {START}
    while len(curve) <= EXPERIMENTS:
        ideas = (STRATEGIES[arm.name](draw, best) for _ in range(_MOST_REPEATS_IN_A_ROW))
        protocol = next((idea for idea in ideas if idea not in tried), best)
        tried.add(protocol)
        curve.append(curve[-1])
        with suppress(AssayFailed):
            if (signal := world.signal(protocol, seed)) > curve[-1]:
                best, curve[-1] = protocol, signal
    return Result(curve=curve, experiments=EXPERIMENTS)


def compare(dials: dict[str, float], runs: int) -> Analysis:
    plan = Plan(
        arms=[Arm(name=name) for name in STRATEGIES],
        runs=runs,
        metric=Metric(name="signal", direction="maximize"),
        measure="hitting_time",
        solved_at=1.0,
        executions=EXPERIMENTS + 1,
    )
    return analyse(plan, run_plan(plan, partial(experiment, dials)))


def main(runs: int = 400) -> None:
    print(f"Discovery: worlds solved in {EXPERIMENTS} experiments, of {runs}, and the verdict against random")
    for name, dials in SETTINGS.items():
        found = compare(dials, runs)
        verdicts = {contrast.arm: f" ({contrast.verdict.replace('_', ' ')})" for contrast in found.contrasts}
        cells = [
            f"{arm.name} {arm.hitting.rate.value:.0%}{verdicts.get(arm.name, '')}" for arm in found.arms if arm.hitting
        ]
        print(f"  {name:<20}" + "".join(f"{cell:<28}" for cell in cells).rstrip())


if __name__ == "__main__":
    main()
