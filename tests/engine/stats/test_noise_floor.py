import math

import pytest

from autosci.engine.stats.noise import noise_floor, tracks_steps


def test_the_floor_needs_a_repeat():
    assert noise_floor([[1.0], []]) is None


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_the_floor_pools_the_variation_within_nodes(scale):
    deviation, executions = noise_floor([scale * v for v in values] for values in ([1, 2, 3], [50], [10, 14]))
    assert (deviation / scale, executions) == (pytest.approx(math.sqrt(10 / 3)), 5)


def test_a_constant_metric_has_no_noise():
    assert noise_floor([[0.1] * 3]) == (0, 3)


def test_noise_tracks_steps_only_where_more_steps_clearly_score_better():
    steps = [283, 298, 290, 287, 295, 292]
    assert tracks_steps([-1.169, -1.162, -1.166, -1.167, -1.163, -1.165], steps)
    assert not tracks_steps([3, 4, 1, 5, 2, 6], steps)
    assert not tracks_steps(steps[:3], steps[:3])
    assert not tracks_steps(steps, [296] * 6)
