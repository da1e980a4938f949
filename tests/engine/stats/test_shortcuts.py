"""The rules that stop a curve early and that weigh a proxy."""

import random

import pytest
from scipy.stats import spearmanr

from autosci.engine.stats import proxy
from autosci.engine.stats.hopeless import shortfall


def curve(score, points=50):
    return [(n, score((n + 1) / points)) for n in range(points)]


def learning(t):
    return -1 / (1 + 40 * t)


def stopped_at(own, parents):
    shares = (
        count / len(own) for count in range(1, len(own)) if shortfall(own[:count], parents, count / len(own), 0.2)
    )
    return next(shares, None)


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (curve(lambda t: learning(t) - 0.1), 0.5),
        (curve(lambda t: -1.0), 0.5),
        (curve(lambda t: learning(max(0, t - 0.2) * 4) + 0.01), None),
        (curve(learning, points=200), None),
        (curve(learning, points=20), None),
        (curve(lambda t: learning(t) - 5 * (t == 0.4)), None),
        (curve(lambda t: learning(t) - (t > 0.85)), None),
    ],
    ids=["worse", "dud", "slow starter", "logs more", "logs less", "spike", "too late to save"],
)
def test_only_a_hopeless_curve_is_stopped(own, expected):
    assert stopped_at(own, curve(learning)) == (expected and pytest.approx(expected, abs=0.03))


def test_a_curve_that_is_never_behind_is_never_stopped_at_any_scale():
    rng = random.Random(1)
    for _ in range(100):
        scale, points = 10 ** rng.uniform(-200, 200), rng.randrange(1, 60)
        parents = curve(lambda t, scale=scale: scale * (learning(t) + rng.gauss(0, 0.02)), points)
        assert stopped_at([(n, score + scale * rng.random() / 50) for n, score in parents], parents) is None


def test_the_rank_correlation_is_scipys_and_its_interval_covers():
    rng = random.Random(2)

    def sample(count, digits):
        return [(round(x := rng.gauss(0, 1), digits), x + rng.gauss(0, 1)) for _ in range(count)]

    tied = sample(30, 0)
    assert proxy.agreement(tied).value == pytest.approx(spearmanr(*zip(*tied, strict=True)).statistic)
    found = [proxy.agreement(sample(15, 9)) for _ in range(400)]
    assert sum(each.low <= 0.69 <= each.high for each in found) > 0.92 * len(found)


def test_a_proxy_that_is_constant_or_noise_is_given_up():
    rng = random.Random(3)
    noise = [(rng.random(), rng.random()) for _ in range(100)]

    assert proxy.agreement([(1.0, n) for n in range(12)]) is None
    assert [proxy.trust(pairs, None, 0, 0) for pairs in (3, 4, 12)] == ["learning", "doubted", "abandoned"]
    assert proxy.trust(100, proxy.agreement(noise), 0, 0) == "abandoned"
    assert proxy.trust(20, proxy.Agreement(0.9, 0.7, 1.0), audits=4, missed=2) == "doubted"
