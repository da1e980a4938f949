"""What one execution costs around its command: the workspace, the sandbox, the supervisor and the clean-up."""

import asyncio
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
from figures import Figure, print_heading

from autosci.engine.errors import UsageError
from autosci.engine.execute.backend import LocalBackend
from autosci.engine.execute.watch import RESULT_FILE, Watch
from autosci.engine.files import remove_folder
from autosci.engine.project.workspaces.layers import work_folder
from autosci.engine.project.workspaces.workspace import create_workspace, touched_files
from autosci.engine.sandbox.confinement import Confinement
from autosci.engine.sandbox.environment import in_workspace
from autosci.engine.sandbox.forking import FORKER
from autosci.engine.sandbox.mechanisms import choose_mechanism, overlay_works
from autosci.engine.sandbox.overlay import Overlay
from autosci.engine.sandbox.process import Job
from autosci.engine.sandbox.supervision.signals import adopt_orphans
from autosci.store.records import Execution, Mechanism, Sandbox, Settings, now

FILES = 5000
SLEEPERS, SLEEP_MEASURED = 64, 5.0
CHANGES = {"train.py": b"print('val_loss: 1')\n"}
SETTINGS = Settings.model_validate(
    {"run": "true", "edit": ["train.py"], "metric": {"name": "val_loss", "direction": "minimize"}}
)
NUMBERS = count(1)


class Project:
    """Runs commands as the engine does, without its store."""

    def __init__(self, root: Path, files: int) -> None:
        self.checkout, self.state = root / "project", root / "state"
        self.base, self.backend = self.state / "base", LocalBackend(self.state)
        self.checkout.mkdir(parents=True)
        for path in ["train.py", *(f"src/part_{n // 50}/module_{n}.py" for n in range(1, files))]:
            (self.base / path).parent.mkdir(parents=True, exist_ok=True)
            (self.base / path).write_text("value = 1\n" * 200)

    async def execute(self, command: str, mechanism: Mechanism, overlay: bool = False, reuse: bool = True) -> Execution:
        number = next(NUMBERS)
        folder, own = self.state / f"executions/{number}", self.state / f"workspaces/{number}"
        workspace, handle = own / "run/workspace/project", self.backend.handle_for(folder)
        await asyncio.to_thread(create_workspace, self.base, workspace, CHANGES, overlay)
        confinement = Confinement(
            mechanism,
            SETTINGS.sandbox,
            self.checkout,
            linked=[],
            state=self.state,
            hidden=[],
            scratch=own / "run/scratch",
            writable=[(folder / RESULT_FILE).parent],
            overlay=Overlay(self.base, work_folder(workspace), self.state / "veto") if overlay else None,
            spares=self.state / "workspaces/spares" if reuse else None,
        )
        environment = in_workspace(os.environ, self.checkout, workspace)
        await self.backend.start(handle, Job(command, workspace, environment, 600, 600, confinement=confinement))
        execution = Execution(id=number, node=0, purpose="screen", seed=0, draw=0, handle=handle, started_at=now())
        ended = await Watch(self.backend, execution, folder, SETTINGS).until_end()
        if ended.outcome != "ok":
            raise RuntimeError(f"The command failed: {ended.cause}")
        await asyncio.to_thread(touched_files, self.base, workspace, CHANGES)
        await asyncio.to_thread(remove_folder, own)
        return ended


async def until_start(project: Project, mechanism: Mechanism, overlay: bool, repeats: int) -> tuple[float, float]:
    """Medians of the time until the command's first act, and until all is cleared away. No sandbox is reused."""
    starts, wholes = [], []
    for _ in range(repeats):
        began = time.time()
        ended = await project.execute('echo "val_loss: ${EPOCHREALTIME/,/.}"', mechanism, overlay, reuse=False)
        assert ended.metric
        starts.append(ended.metric - began)
        wholes.append(time.time() - began)
    return statistics.median(starts) * 1000, statistics.median(wholes) * 1000


def cpu_so_far() -> float:
    """With all that has ended. Supervisors that outlive their forker come to us."""
    FORKER.close()
    with suppress(ChildProcessError):
        while os.wait():
            pass
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


async def cpu_each(project: Project, mechanism: Mechanism, repeats: int = 60) -> float:
    """The cost of the first execution, with the forker's start, is taken off, and so is that of the bare command."""
    marks = [cpu_so_far()]
    for executions in (1, 1 + repeats):
        for _ in range(executions):
            await project.execute(f"{sys.executable} train.py", mechanism)
        marks.append(cpu_so_far())
    for _ in range(repeats):
        subprocess.run([sys.executable, "train.py"], cwd=project.base, stdout=subprocess.DEVNULL, check=True)
    bare = cpu_so_far() - marks[2]
    return (marks[2] - 2 * marks[1] + marks[0] - bare) / repeats * 1000


async def sleepers(project: Project, mechanism: Mechanism) -> list[Figure]:
    command = "echo val_loss: 1; exec sleep 599"
    tasks = [asyncio.create_task(project.execute(command, mechanism)) for _ in range(SLEEPERS)]
    try:
        while [child.name() for child in psutil.Process().children(recursive=True)].count("sleep") < SLEEPERS:
            await asyncio.sleep(1)
        await asyncio.sleep(4)  # they are looked at more often at first
        supervisors = psutil.Process().children()[0].children()

        def cpu() -> float:
            nanoseconds = (Path(f"/proc/{one.pid}/schedstat").read_text().split()[0] for one in supervisors)
            return time.process_time() + sum(map(int, nanoseconds)) / 1e9

        before = cpu()
        await asyncio.sleep(SLEEP_MEASURED)
        share = (cpu() - before) / SLEEP_MEASURED * 100
        memory = statistics.mean(one.memory_full_info().pss for one in supervisors) / 1e6
    finally:
        for folder in (project.state / "executions").iterdir():
            await project.backend.cancel(project.backend.handle_for(folder))
        await asyncio.gather(*tasks, return_exceptions=True)
    return [Figure("CPU for all of them", share, "%", remark="of one core"), Figure("Memory for each", memory, "MB")]


def is_offered(mechanism: Mechanism) -> bool:
    with suppress(UsageError):
        return bool(choose_mechanism(Sandbox(mechanism=mechanism), os.environ))
    return False


async def main(root: Path) -> None:
    mechanisms: list[Mechanism] = list(filter(is_offered, ("bubblewrap", "landlock", "none")))
    large, small = Project(root / "large", FILES), Project(root / "small", 1)
    os.sync()
    print_heading(f"A workspace of {FILES:,} files, under {mechanisms[0]}")
    if mechanisms[0] == "bubblewrap" and overlay_works(os.environ["PATH"], root, root):
        start, whole = await until_start(large, "bubblewrap", overlay=True, repeats=15)
        print(Figure("Overlay: until the command starts", start, "ms", under=100))
        print(Figure("Overlay: until it is cleared away", whole, "ms"))
    else:
        print("  There are no overlays here. They need bubblewrap 0.9 or later, and a local disk.")
    start, whole = await until_start(large, mechanisms[0], overlay=False, repeats=3)
    print(Figure("Copy: until the command starts", start, "ms"))
    print(Figure("Copy: until it is cleared away", whole, "ms"))
    print_heading("CPU around an instant Python script, over all processes")
    for mechanism in mechanisms:
        print(Figure(mechanism, await cpu_each(small, mechanism), "ms"))
    print_heading(f"Supervising and watching {SLEEPERS} executions that sleep")
    print(*await sleepers(small, mechanisms[0]), sep="\n")


if __name__ == "__main__":
    # An installed package has its bytecode, so a checkout must be allowed to keep some too.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    adopt_orphans()
    with tempfile.TemporaryDirectory(prefix="autosci-bench-") as name:
        asyncio.run(main(Path(name).resolve()))
