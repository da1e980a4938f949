"""The statistics of a comparison give what scipy gives."""

import numpy as np
import pytest
from scipy import integrate, stats

from autosci.engine.stats import curves, hitting, power, two_samples


def samples(seed, first, second):
    random = np.random.default_rng(seed)
    return random.normal(0.6, 1, first).tolist(), random.exponential(2, second).round(1).tolist()


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
@pytest.mark.parametrize("seed", range(4))
def test_t_tests_and_the_test_of_variances_at_any_magnitude(seed, scale):
    ours, theirs = samples(seed, 5 + seed, 9)
    scaled = [[value * scale for value in sample] for sample in (ours, theirs)]
    welch, expected = two_samples.welch(*scaled), stats.ttest_ind(ours, theirs, equal_var=False)
    assert (welch.p, welch.freedom) == pytest.approx((expected.pvalue, expected.df))
    assert [end / scale for end in welch.interval(0.9)] == pytest.approx(expected.confidence_interval(0.9))
    paired, expected = two_samples.paired(scaled[0], scaled[1][: len(ours)]), stats.ttest_rel(ours, theirs[: len(ours)])
    assert paired.p == pytest.approx(expected.pvalue)
    assert [end / scale for end in paired.interval(0.95)] == pytest.approx(expected.confidence_interval())
    assert two_samples.variance_p(*scaled) == pytest.approx(stats.levene(ours, theirs, center="median").pvalue)


def test_the_posterior_is_that_of_jeffreys_prior():
    ours, theirs = samples(1, 8, 8)
    posterior, _, _ = stats.mvsdist(np.subtract(ours, theirs))
    assert two_samples.paired(ours, theirs).above(-0.5) == pytest.approx(posterior.sf(-0.5))


@pytest.mark.parametrize(("count", "leeway"), [(3, 1e-12), (7, 1e-12), (25, 0.015)])
@pytest.mark.parametrize(
    ("test", "kind"), [(two_samples.paired_permutation_p, "samples"), (two_samples.permutation_p, "independent")]
)
def test_permutation_tests(test, kind, count, leeway):
    ours, theirs = samples(count, count, count)
    ours = [round(value + 1, 1) for value in ours]  # with ties

    def gap(first, second, axis):
        return first.mean(axis) - second.mean(axis)

    expected = stats.permutation_test((ours, theirs), gap, permutation_type=kind, n_resamples=40_000, random_state=0)
    assert test(ours, theirs) == pytest.approx(expected.pvalue, abs=leeway)


def test_values_that_differ_only_by_rounding_show_nothing():
    ours, theirs = [0.1 + 0.2] * 12, [0.3] * 12
    assert two_samples.paired(ours, theirs).p == two_samples.welch(ours, theirs).p == 1
    assert two_samples.paired_permutation_p(ours, theirs) == two_samples.permutation_p(ours, theirs) == 1
    assert two_samples.variance_p(ours, theirs) == 1


def test_holm():
    assert two_samples.holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


@pytest.mark.parametrize("seed", range(4))
def test_hitting_times_with_censoring(seed):
    random = np.random.default_rng(seed)
    arms = [[hitting.Time(int(random.geometric(p)), random.random() < 0.7) for _ in range(15)] for p in (0.1, 0.2)]
    data = [stats.CensoredData.right_censored([t for t, _ in arm], [not solved for _, solved in arm]) for arm in arms]
    assert hitting.log_rank_p(*arms) == pytest.approx(stats.logrank(*data).pvalue)
    moments, unsolved = zip(*hitting.survival(arms[0]), strict=True)
    assert unsolved == pytest.approx(stats.ecdf(data[0]).sf.evaluate(moments))
    ours, theirs = (stats.beta(1 + solved, 16 - solved) for solved in (sum(t.solved for t in arm) for arm in arms))
    expected, _ = integrate.quad(lambda rate: ours.pdf(rate) * theirs.cdf(rate), 0, 1)
    assert hitting.probability_of_higher_rate(*arms) == pytest.approx(expected)


@pytest.mark.parametrize("solved", [0, 3, 10])
def test_the_interval_of_a_rate(solved):
    assert hitting.rate_interval(solved, 10, 0.9) == pytest.approx(stats.binomtest(solved, 10).proportion_ci(0.9))


def test_runs_needed_agree_with_the_noncentral_t():
    def chance(effect, runs):
        return stats.nct.sf(stats.t.isf(0.025, runs - 1), runs - 1, effect * runs**0.5)

    needed = power.runs_needed(0.5, 1, 0.05)
    assert needed == 34 and chance(0.5, needed - 1) < 0.8 <= chance(0.5, needed)
    assert power.runs_needed(0.5, 2**0.5, 0.05, is_paired=False) == 64
    assert chance(power.detectable_effect(3, 10, 0.05) / 3, 10) == pytest.approx(0.8)
    assert power.runs_needed(1e9, 1, 0.05) == power.runs_needed(1, 0, 0.05) == power.fewest_runs(0.05) == 6
    assert power.runs_needed(1e-9, 1, 0.05) is None and power.detectable_effect(1, 5, 0.05) is None


def test_evaluation_noise_is_told_from_the_variance_between_runs():
    random = np.random.default_rng(0)
    finals = random.normal(0, 3, 4000) + random.normal(0, 4, 4000)
    assert curves.split_spread(finals.tolist(), [4.0] * 4000) == pytest.approx((5, 3, 4), rel=0.06)
