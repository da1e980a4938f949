"""Short, seeded versions of the benchmark's rows."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

bench = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "bench_wins.py")))


@pytest.mark.parametrize(
    "noise",
    ["Normal", "Normal, candidates 3× as noisy", "Only candidates skewed down", "Heavy-tailed", "Two values"],
)
def test_few_runs_ever_report_a_false_win(noise):
    assert bench.measure(bench.NULLS[noise], [bench.FALSE_WINS], 150, "test")[0] <= 0.05


@pytest.mark.parametrize(("size", "share"), [(3, 0.8), (4, 0.95)])
def test_a_planted_gain_is_found_and_covered_within_the_budget(size, share):
    columns = [bench.GAIN_COLUMNS[0], bench.COVERAGE, bench.EXECUTIONS]
    found, covered, executions = bench.measure(bench.World(bench.planted(size)), columns, 200, "test")
    assert found >= share
    assert covered >= 0.93
    assert executions <= 1.75 * 41


def test_successive_gains_are_confirmed_while_a_long_run_goes_on():
    world = bench.STAIRCASES["20 steps of 3σ in 400"]
    assert bench.measure(world, bench.STAIRCASE_COLUMNS[:1], 5, "test")[0] >= 0.95
