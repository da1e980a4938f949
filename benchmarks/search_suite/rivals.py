"""The searches that ours is measured against. Each starts from the baseline, and trusts its best single result.

They work on the same scales as the tuner, screen on one seed as it does, and spend nothing on repeats.
"""

import math
import random
from collections.abc import Generator, Iterator

import cmaes
import numpy as np
import optuna

from autosci.engine.compare import Result
from autosci.engine.propose.knobs.tuning.axis import Axis
from autosci.engine.stats.seeds import derived_seed
from search_suite.tasks import EXECUTIONS, Task, Values

optuna.logging.set_verbosity(optuna.logging.ERROR)

Search = Generator[Values, float, None]
"""Yields values, the baseline's first, and is sent their loss: infinity for a crash."""


def random_search(task: Task, chance: random.Random) -> Search:
    yield task.start
    while True:
        yield _anywhere(task, chance)


def keep_if_better(task: Task, chance: random.Random) -> Search:
    """A Gaussian step on one knob at a time, of a fifth of its range."""
    kept, least = task.start, (yield task.start)
    while True:
        tried = _stepped(kept, [chance.choice(task.axes)], 0.2, chance)
        if tried != kept and (loss := (yield tried)) < least:
            kept, least = tried, loss


def aide(task: Task, chance: random.Random) -> Search:
    """AIDE's policy with its defaults: five drafts, then a repair half the time, to a depth of three, or else the best.

    In its model's place, a draft is drawn at random, an improvement moves all knobs by a tenth of their range, and a
    repair goes halfway back to the best.
    """
    best, least = task.start, (yield task.start)
    broken: list[tuple[Values, int]] = []
    for number in range(EXECUTIONS):
        depth = 0
        if number < 5:
            tried = _anywhere(task, chance)
        elif broken and chance.random() < 0.5:
            failed, depth = broken.pop(chance.randrange(len(broken)))
            tried, depth = dict(_halfway(task, failed, best)), depth + 1
        else:
            tried = _stepped(best, task.axes, 0.1, chance)
        if (loss := (yield tried)) < least:
            best, least = tried, loss
        elif loss == math.inf and depth < 3:
            broken.append((tried, depth))


def tpe(task: Task, chance: random.Random) -> Search:
    """Optuna's defaults. A crash is told as the worst loss, which helps it more than a failed trial would."""
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=chance.getrandbits(31)))
    kinds = optuna.distributions
    space = {
        axis.name: kinds.FloatDistribution(0, 1) if axis.is_ordered else kinds.CategoricalDistribution(axis.values)
        for axis in task.axes
    }
    start = task.start
    study.enqueue_trial({a.name: a.position(start[a.name]) if a.is_ordered else start[a.name] for a in task.axes})
    while True:
        trial = study.ask(space)
        drawn = trial.params
        values = {a.name: a.value(drawn[a.name]) if a.is_ordered else drawn[a.name] for a in task.axes}
        study.tell(trial, (yield values if trial.number else start))


def cma_es(task: Task, chance: random.Random) -> Search:
    """Not one of the four rivals: a candidate for the tuner's own optimiser."""
    yield task.start
    mean = np.array([axis.position(task.start[axis.name]) for axis in task.axes])
    strategy = cmaes.CMA(mean, 0.2, bounds=np.array([[0.0, 1.0]] * len(mean)), seed=chance.getrandbits(31))
    while True:
        generation = []
        for row in [strategy.ask() for _ in range(strategy.population_size)]:
            loss = yield {axis.name: axis.value(at) for axis, at in zip(task.axes, row.tolist(), strict=True)}
            generation.append((row, min(loss, 1e30)))
        strategy.tell(generation)


RIVALS = {"random": random_search, "keep-if-better": keep_if_better, "AIDE": aide, "TPE": tpe}
OTHERS = {"CMA-ES": cma_es}


def run_rival(name: str, task: Task, seed: int) -> Result:
    search, screen = (RIVALS | OTHERS)[name](task, random.Random(seed)), derived_seed(seed, "draw", 0)
    values, least, regret, curve = next(search), math.inf, 1.0, []
    while True:
        loss = task.execute(values, screen)
        if loss is not None and loss < least:
            least, regret = loss, task.regret(values)
        curve.append(regret)
        if len(curve) == EXECUTIONS:
            return Result(curve=curve, experiments=EXECUTIONS - 1)
        values = search.send(math.inf if loss is None else loss)


def _anywhere(task: Task, chance: random.Random) -> Values:
    return {axis.name: axis.value(chance.random()) for axis in task.axes}


def _stepped(values: Values, axes: list[Axis], spread: float, chance: random.Random) -> Values:
    return {
        **values,
        **{axis.name: axis.value(chance.gauss(axis.position(values[axis.name]), spread)) for axis in axes},
    }


def _halfway(task: Task, failed: Values, working: Values) -> Iterator[tuple]:
    for axis in task.axes:
        middle = (axis.position(failed[axis.name]) + axis.position(working[axis.name])) / 2
        yield axis.name, axis.value(middle) if axis.is_ordered else working[axis.name]
