import random

import pytest
from scipy import stats

from autosci.engine.stats.paired import CONFIDENCE, LOOKS, decide, error_allowed, interval

NOISE = {
    "normal": lambda rng: rng.gauss(0, 1),
    "skewed": lambda rng: rng.expovariate(1),
    "heavy-tailed": lambda rng: rng.gauss(0, 1) / max(rng.random(), 1e-9) ** 0.4,
    "coarse": lambda rng: 0.9 + 0.05 * (rng.random() < 0.5),
}


def challenge(differences, attempt):
    seen = []
    while (outcome := decide(seen, error_allowed(attempt))) == "open":
        seen.append(next(differences))
    return outcome, len(seen)


def share_of_runs_with_a_win(noise, runs, challenges, gain=0.0):
    """As in a real run, every challenger meets the same results of the incumbent."""
    rng, wins = random.Random(0), 0
    for _ in range(runs):
        incumbent = [noise(rng) for _ in range(LOOKS[-1])]
        wins += any(
            challenge((gain + noise(rng) - theirs for theirs in incumbent), attempt)[0] == "won"
            for attempt in range(1, challenges + 1)
        )
    return wins / runs


@pytest.mark.parametrize("noise", NOISE.values(), ids=NOISE)
def test_with_no_true_effect_at_most_one_run_in_twenty_has_a_win(noise):
    assert share_of_runs_with_a_win(noise, runs=600, challenges=40) <= 1 - CONFIDENCE


def test_a_gain_of_three_standard_deviations_is_nearly_always_found():
    assert share_of_runs_with_a_win(NOISE["normal"], runs=300, challenges=1, gain=3) >= 0.9


def test_the_errors_of_any_number_of_challenges_stay_within_the_whole():
    assert sum(map(error_allowed, range(1, 10_000))) < 1 - CONFIDENCE


def test_a_challenge_ends_early_either_way():
    assert challenge(iter([-0.1]), attempt=1) == ("not_distinguished", 1)
    assert challenge(iter([1.0, 1.1, 0.9]), attempt=1) == ("won", 3)


def test_a_gain_that_is_the_same_on_every_seed_wins_once_chance_is_ruled_out():
    assert challenge(iter([0.05] * 12), attempt=1) == ("won", 5)
    assert challenge(iter([0.05] * 12), attempt=40) == ("won", 12)


def test_the_interval_is_students():
    differences = [0.3, 0.1, 0.25, -0.05]
    assert interval(differences) == pytest.approx((0.15, *stats.ttest_1samp(differences, 0).confidence_interval()))
