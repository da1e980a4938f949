import math
import random
from dataclasses import dataclass, field

import pytest

from autosci.engine.stats.evidence import FEWEST_PAIRS, error_allowed
from autosci.engine.stats.referee import gain, next_move
from autosci.engine.stats.standings import Challenge, Interval, Repeat, Rules


def noisy(level, deviation=1.0, scale=1.0):
    return lambda node, draw: scale * random.Random(f"{node} {draw}").gauss(level, deviation)


def constant(level):
    return lambda node, draw: level


@dataclass
class Run:
    rules: Rules = field(default_factory=Rules)
    closing: bool = False
    best: int = 0
    challenges: list = field(default_factory=list)
    vetoed: set = field(default_factory=set)
    sources: list = field(default_factory=list)
    results: list = field(default_factory=list)

    def leaders(self):
        return sorted(filter(self.is_eligible, range(len(self.results))), key=lambda node: -self.results[node][0])

    def is_eligible(self, node):
        return node not in self.vetoed

    def scores(self, node):
        return self.results[node]

    @property
    def repeats(self):
        return sum(len(scores) - 1 for scores in self.results)

    def screen(self, *sources):
        for source in sources:
            self.results.append({0: source(len(self.sources), 0)})
            self.sources.append(source)
        return self

    def step(self):
        move = next_move(self, self.rules)
        if isinstance(move, Challenge):
            self.challenges.append(move)
            self.best = move.node if move.outcome == "won" else self.best
            return move
        assert len({repeat.node for repeat in move}) == len(move)
        for repeat in move:
            assert repeat.draw not in self.results[repeat.node]
            self.results[repeat.node][repeat.draw] = self.sources[repeat.node](repeat.node, repeat.draw)
        return move

    def settle(self, moves=200):
        assert any(not self.step() for _ in range(moves))
        return self

    def open_challenge(self):
        while not isinstance(move := self.step(), Challenge):
            assert move
        return self


def except_on(draws, score, source):
    return lambda node, draw: score if draw in draws else source(node, draw)


def test_the_baseline_is_repeated_only_once_a_decision_needs_it():
    run = Run().screen(noisy(0), noisy(-20)).settle()
    assert run.repeats == 0
    assert run.screen(noisy(20)).step() == [Repeat(0, 1)]


def test_a_run_without_candidates_ends_with_a_few_repeats():
    run = Run(Rules(measures_noise=True), closing=True).screen(noisy(0)).settle()
    assert (run.repeats, gain(run, run.rules)) == (2, None)


def test_an_unlucky_baseline_draw_makes_no_win():
    assert Run(closing=True).screen(except_on({0}, -9, noisy(0)), *[noisy(0)] * 10).settle().best == 0


def test_a_lucky_baseline_draw_hides_no_win():
    assert Run(closing=True).screen(except_on({0}, 107, noisy(100)), noisy(105)).settle().best == 1


def test_a_lucky_screen_is_given_up_after_one_pair():
    run = Run().screen(noisy(0), except_on({0}, 50, noisy(-10))).settle()
    assert run.challenges == [Challenge(1, 0, "open"), Challenge(1, 0, "not_distinguished", 1)]


def test_the_screen_is_no_part_of_the_gain():
    run = Run().screen(noisy(0), except_on({0}, 1000, noisy(10))).settle()
    found = gain(run, run.rules)
    assert run.challenges[-1] == Challenge(1, 0, "won", FEWEST_PAIRS)
    assert 7 < found.low < 10 < found.high < 13


def test_wild_losers_do_not_keep_a_quiet_gain_from_winning():
    run = Run().screen(noisy(0), *[except_on({0}, 500, noisy(-500))] * 6).settle()
    assert run.screen(noisy(12)).settle().best == 7


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e300])
def test_the_magnitude_of_the_scores_changes_nothing(scale):
    def challenges(scale):
        return Run(closing=True).screen(noisy(0, scale=scale), noisy(3, scale=scale)).settle().challenges

    assert challenges(scale) == challenges(1) != []


@pytest.mark.parametrize(("min_gain", "best"), [(5, 1), (10, 0)])
@pytest.mark.parametrize("deviation", [0, 1])
def test_a_win_exceeds_the_smallest_gain_that_matters(deviation, min_gain, best):
    run = Run(Rules(min_gain=min_gain), closing=True).screen(noisy(0, deviation), noisy(10, deviation))
    assert run.settle().best == best


def test_a_declared_deterministic_project_repeats_each_side_once():
    run = Run(Rules(deterministic=True)).screen(constant(1.0), constant(1.5)).settle()
    assert (run.repeats, gain(run, run.rules)) == (2, Interval(0.5, 0.5, 0.5, exact=True))


def test_a_false_declaration_is_dropped_once_a_score_varies():
    run = Run(Rules(deterministic=True)).screen(noisy(0), noisy(10)).settle()
    assert run.challenges[-1].pairs == FEWEST_PAIRS


def test_ties_count_for_more_on_a_fine_metric_than_on_a_coarse_one():
    def ties(other):
        return Run().screen(constant(0.90), constant(other), constant(0.91)).settle().challenges[-1].pairs

    assert (ties(0.89), ties(0.89999)) == (7, 1)


def test_floating_point_error_is_no_gain():
    assert Run(closing=True).screen(constant(0.3), constant(0.1 + 0.2)).settle().challenges == []


@pytest.mark.parametrize("failure", [None, math.nan])
@pytest.mark.parametrize("failing", [0, 1])
def test_repeats_that_always_fail_are_given_up(failing, failure):
    sources = [noisy(0), noisy(10)]
    sources[failing] = except_on(range(1, 1000), failure, sources[failing])
    run = Run(closing=True).screen(*sources).settle()
    assert run.challenges[-1] == Challenge(1, 0, "not_distinguished", 0)
    assert run.repeats <= 12


def test_a_few_failed_draws_are_passed_over():
    assert Run().screen(except_on({1}, None, noisy(0)), except_on({3}, None, noisy(10))).settle().best == 1


def test_a_vetoed_challenger_is_dropped_and_taken_up_again_when_restored():
    run = Run().screen(noisy(0), noisy(10)).open_challenge()
    run.vetoed = {1}
    assert run.step() == []
    run.vetoed = set()
    assert run.settle().best == 1


def test_a_challenge_starts_again_when_the_best_changes_under_it():
    run = Run().screen(noisy(0), noisy(10)).settle().screen(noisy(20)).open_challenge()
    run.vetoed, run.best = {1}, 0
    assert run.step() == Challenge(2, 0, "open")
    assert run.settle().best == 2


def test_a_closed_run_goes_on_with_more_budget():
    run = Run(closing=True).screen(noisy(0), noisy(0)).settle()
    run.closing = False
    assert run.screen(noisy(10)).settle().best == 2


def test_the_errors_of_lost_challenges_stay_within_the_whole():
    opened = Challenge(1, 0, "open")
    assert sum(error_allowed([opened] * count, 0.95) for count in range(1, 1000)) < 0.05


def test_a_win_spends_no_error():
    opened, won = Challenge(1, 0, "open"), Challenge(1, 0, "won")
    assert error_allowed([opened, won] * 50 + [opened], 0.95) == error_allowed([opened], 0.95)
