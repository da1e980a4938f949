"""Finds the most promising positions within a trust region."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from autosci.engine.propose.knobs.tuning.space import Floats, Space

_DRAWS, _ROUNDS, _KEPT = 128, 4, 8


def best_rows(
    space: Space,
    centre: Floats,
    is_free: NDArray[np.bool_],
    region: tuple[Floats, Floats],
    promise: Callable[[Floats], Floats],
    chance: np.random.Generator,
) -> Floats:
    """Best first. Each round scatters, ever more closely, around the best rows of those before."""
    rows, worth, parents = np.empty((0, len(centre))), np.empty(0), centre[None]
    (low, high), radius = region, float((region[1] - region[0]).max()) / 2
    for done in range(_ROUNDS):
        starts = parents[chance.integers(len(parents), size=_DRAWS)]
        if not done:
            starts[::2] = chance.uniform(low, high, starts[::2].shape)
        spread = radius * 0.6**done * np.exp(chance.uniform(-2.5, 0, (_DRAWS, 1)))
        share = chance.uniform(0.15, 1.2, (_DRAWS, 1))
        moves = chance.random(starts.shape) < share
        moves[np.arange(_DRAWS), chance.choice(np.flatnonzero(is_free), _DRAWS)] = True
        stepped = np.clip(starts + spread * chance.standard_normal(starts.shape), low, high)
        # A choice has no neighbours, and an integer's may lie beyond the radius.
        leaps = chance.random(starts.shape) < space.leap_chance
        drawn = np.where(moves, np.where(leaps, chance.random(starts.shape), stepped), starts)
        drawn = np.where(is_free, space.snapped(drawn), centre)
        rows, worth = np.vstack([rows, drawn]), np.concatenate([worth, promise(drawn)])
        order = np.argsort(-worth, kind="stable")
        parents = rows[order[:_KEPT]]
    return rows[order]
