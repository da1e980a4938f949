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


def stopped_at(own, parents, leaders=()):
    shares = {count: count / len(own) for count in range(1, len(own))}
    return next((at for count, at in shares.items() if shortfall(own[:count], parents, at, 0.3, leaders=leaders)), None)


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (curve(lambda t: learning(t) - 0.1), 0.3),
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


def test_a_curve_behind_its_parents_must_be_able_to_reach_the_leader():
    def plateau(height):
        return curve(lambda t: height - 0.5 ** (40 * t))

    def late_and_slow(t):
        return learning(max(0, t - 0.25) / 0.75)

    assert stopped_at(curve(late_and_slow), curve(learning)) is None
    behind, parents = curve(lambda t: learning(t) - 0.005), curve(learning)
    assert stopped_at(behind, parents, leaders=plateau(0.5)) < (stopped_at(behind, parents) or 1)
    assert stopped_at(plateau(0.01), plateau(0), leaders=plateau(0.5)) is None, "it improves on its parent"


def test_the_proxys_pass_mark_follows_its_scatter():
    def pairs(scatter):
        return [(10 * full + scatter * (-1) ** full, full) for full in range(8)]

    assert proxy.bar(pairs(0)) == pytest.approx(70)
    assert 60 < proxy.bar(pairs(1)) < 69 and proxy.bar(pairs(10)) < 50
    assert proxy.bar(pairs(1), parents=pairs(1)[2]) == pytest.approx(21), "whoever beats its parent passes"
    assert proxy.bar([*pairs(0), (-1e6, 8)]) == -float("inf")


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
