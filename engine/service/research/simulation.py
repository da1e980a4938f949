"""With neither code nor data, the model writes a small experiment, which a real baseline run then checks."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from autosci.engine.errors import UsageError
from autosci.engine.files import remove_folder
from autosci.engine.llm.models import ask_for
from autosci.engine.onboard.writing import toml_of
from autosci.engine.project.command import python_of
from autosci.engine.project.environment import describe_environment
from autosci.engine.project.settings_file import FILE_NAME
from autosci.engine.research.briefing import question_section
from autosci.engine.research.protocol.building import notes_section
from autosci.engine.research.protocol.rig import Order
from autosci.engine.research.protocol.room import kept_from_a_pilot
from autosci.engine.service.research.bench import Bench
from autosci.engine.service.research.rig import StudyRig, packages_section
from autosci.engine.stats.samples import varies
from autosci.store.records import BASELINE, Record

_SEEDS = 2


class _Simulation(Record):
    goal: str
    metric: Annotated[str, Field(pattern=r"^[A-Za-z]\w{0,39}$")]
    direction: Literal["minimize", "maximize"]
    readme: str
    world: str = ""
    experiment: str
    evaluator: str


async def write_simulation(bench: Bench, project: Path, frozen: Callable[[], Awaitable[StudyRig]]) -> StudyRig:
    work, rigs, folder_is_ours = bench.work, list[StudyRig](), asyncio.Lock()
    python = python_of(bench.environment)

    async def objection(simulation: _Simulation) -> str | None:
        async with folder_is_ours:  # the branches of an operator graph are checked at once
            return await tried(simulation)

    async def tried(simulation: _Simulation) -> str | None:
        # By its content, so that the run of an earlier simulation is never taken for this one's.
        key = f"simulation {hashlib.sha256(repr(simulation).encode(errors='replace')).hexdigest()[:8]}"
        await asyncio.to_thread(_write, project, simulation, python)
        try:
            rigs.append(await frozen())
        except UsageError as error:
            return str(error)
        order = Order(key, "check of the simulation", [], {BASELINE: _SEEDS}, 0, kept_from_a_pilot(work.left))
        ran = await rigs[-1].carry_out(order, key)
        if (baseline := ran.nodes[BASELINE]).status != "trusted" or len(baseline.values) < _SEEDS:
            return f"it was run, and did not give {simulation.metric}: {baseline.reason or ran.ending}\n{baseline.log}"
        if not varies([*baseline.values.values(), *filter(None, [baseline.screen])]):
            return f"{simulation.metric} is the same on every seed. All randomness must come from AUTOSCI_SEED"
        return None

    environment = await asyncio.to_thread(describe_environment, f"{python} experiment.py", project, bench.environment)
    sections = [
        question_section(work),
        packages_section(environment),
        notes_section(work),
    ]
    work.doing("writing a simulation")
    await ask_for(work, "research", "simulation", sections, _Simulation, objection)
    return rigs[-1]


def _write(project: Path, simulation: _Simulation, python: str) -> None:
    table = {
        "goal": simulation.goal,
        "run": f"{python} experiment.py",
        "edit": ["experiment.py"],
        "evaluate": f"{python} -m sealed.evaluate",
        "outputs": ["output.json"],
        "hidden": ["sealed"],
        "timeout": "5m",
        "gpus": 0,
        "metric": {"name": simulation.metric, "direction": simulation.direction},
    }
    files = {"README.md": simulation.readme, "world.py": simulation.world, "experiment.py": simulation.experiment}
    files |= {"sealed/evaluate.py": simulation.evaluator, FILE_NAME: toml_of(table)}
    remove_folder(project)
    (project / "sealed").mkdir(parents=True)
    for path, text in files.items():
        if text:
            (project / path).write_text(text, encoding="utf-8", errors="replace")
