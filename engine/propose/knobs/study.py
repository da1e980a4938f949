"""Asks Optuna where to look next. Imported late, because Optuna is slow to load."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import TrialState, create_trial

from autosci.engine.propose.knobs.axis import Axis
from autosci.store.records import KnobValue

optuna.logging.set_verbosity(optuna.logging.ERROR)

# The baseline is a good first trial. Optuna's ten random ones would take a third of a short run.
_STARTUP_TRIALS = 1


@dataclass(frozen=True)
class Observation:
    values: Mapping[str, KnobValue]
    score: float | None
    """Higher is better; None while the experiment runs."""


class _Space(dict[str, BaseDistribution]):
    """Optuna copies every trial that it is told of, and with it the space, which never changes."""

    def __deepcopy__(self, _: object) -> Self:
        return self


def positions(axes: Sequence[Axis], observations: Sequence[Observation], seed: int) -> Iterator[list[float]]:
    """Promising positions on the axes, without end. Each one steers clear of those before it."""
    sampler = optuna.samplers.TPESampler(
        seed=seed,
        n_startup_trials=_STARTUP_TRIALS,
        multivariate=True,
        constant_liar=True,
    )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    space = _Space({axis.name: _distribution(axis) for axis in axes})
    for observation in observations:
        known = {axis.name: axis.position(observation.values[axis.name]) for axis in axes}
        if None not in known.values():
            state = TrialState.RUNNING if observation.score is None else TrialState.COMPLETE
            study.add_trial(create_trial(state=state, value=observation.score, params=known, distributions=space))
    while True:
        trial = study.ask(space)
        yield [trial.params[axis.name] for axis in axes]


def _distribution(axis: Axis) -> BaseDistribution:
    if axis.is_ordered:
        return FloatDistribution(0.0, 1.0)
    return CategoricalDistribution([axis.position(value) for value in axis.values])
