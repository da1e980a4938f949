"""Short, seeded versions of the benchmark's rows."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return SimpleNamespace(**runpy.run_path(str(BENCHMARKS / "bench_compare.py")))


@pytest.mark.parametrize("case", ["Normal", "Heavy-tailed", "One arm 3.5× as spread", "Five arms"])
def test_equal_arms_seldom_get_a_verdict(bench, case):
    found = bench.simulate(bench.NULLS[case], 200)
    assert bench.share_with(["better", "worse"], found) <= 0.08 and bench.coverage(found, 0) >= 0.91


def test_the_runs_that_it_asks_for_find_the_effect_four_times_in_five(bench):
    assert 0.72 <= bench.share_with(["better"], bench.simulate(bench.with_the_runs_it_asks_for(1.5), 200)) <= 0.92


def test_more_screens_win_only_where_the_best_screen_is_taken_at_its_word(bench):
    ours, naive = (bench.simulate(case, 20) for case in [*bench.TEMPTATIONS.values()][:2])
    assert bench.share_with(["better"], ours) <= 0.1 and bench.share_with(["better"], naive) >= 0.6
