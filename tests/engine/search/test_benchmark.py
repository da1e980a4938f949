"""The search benchmark measures the product: its simulated run is the engine's run."""

import sys
from pathlib import Path

import pytest

from autosci.engine.stats.seeds import derived_seed
from support.projects import make_project

sys.path.insert(0, str(Path(__file__).parents[3] / "benchmarks"))

from search_suite.simulated import Simulation
from search_suite.tasks import HALVES, Task, task_of

RANGES = {name: (0.5, {"min": 0.0, "max": 1.0}) for name in "XY"}
TRAINING = """
import sys
if X > 0.7:
    sys.exit(1)
print(f"val_loss: {1 + 4 * (X - 0.62) ** 2 + (Y - 0.2) ** 2:.9f}")
"""


async def test_a_simulated_run_makes_the_proposals_of_a_real_one(client, tmp_path):
    task = Task(
        RANGES,
        loss=lambda values: 1 + 4 * (values["X"] - 0.62) ** 2 + (values["Y"] - 0.2) ** 2,
        crashes=lambda values, seed: values["X"] > 0.7,
    )
    settings = {"seed": 1, "search": {"plateau": 2}, "deterministic": True, "baseline": {"long_after": "1d"}}
    knobs = "[knobs]\n" + "".join(f"{name} = {{ min = 0.0, max = 1.0 }}\n" for name in RANGES)
    project = make_project(tmp_path, {"train.py": task.script + TRAINING}, tables=knobs)
    run = client.start(project, experiments=17, **settings).id
    simulation = Simulation(task, {**settings, "budget": {"experiments": 17}})
    await simulation.run()
    report = client.wait(run)

    def told(node):
        return node.parent, node.operation, node.focus, node.why, node.hypothesis, node.status, node.confirmed

    assert [*map(told, report.nodes[1:])] == [*map(told, simulation.tree.nodes.values())][1:]
    assert (report.best, report.executions) == (simulation.tree.best, simulation.tree.run.executions)
    assert {node.operation for node in report.nodes} >= {"draft", "improve", "ablate"}
    assert "failed" in {node.status for node in report.nodes}


@pytest.mark.parametrize("name", [name for half in HALVES.values() for name in half])
def test_a_task_starts_well_and_its_seed_decides_its_results(name):
    task, seed = task_of(name, 5), derived_seed(5, "draw", 0)
    assert {knob.name: knob.value for knob in task.knobs} == task.start
    assert task.regret(task.start) == 1 and task.loss(task.start) > task.least
    assert task.execute(task.start, seed) == task_of(name, 5).execute(task.start, seed) is not None
