"""The test that says when a version does worse."""

import runpy
from pathlib import Path

RUNS = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "bench_skill_alarms.py"))


def test_false_alarms_are_rare_over_runs_and_late_in_one():
    assert RUNS["share"](RUNS["alarm_after_runs"], 150) <= 0.05
    assert RUNS["share"](RUNS["alarm_within_a_run"], 150) <= 0.02


def test_a_version_that_is_much_worse_is_found():
    assert RUNS["share"](RUNS["alarm_after_runs"], 40, valid=0.7) >= 0.8
    assert RUNS["share"](RUNS["alarm_after_runs"], 150, wins=0.1) >= 0.4
