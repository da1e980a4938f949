"""CPU time and memory for each experiment, over all processes: beside two peers, and as the history grows."""

import argparse
import json
import operator
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import family
import peers
from figures import Figure, print_heading
from loopback_model import LoopbackModel
from peers import Cost, NotMeasured, check_counts
from scratch import COMMAND, scratch_engine
from toy_search import MODEL, SCRIPT, OurModel, use_plain_python, write_project

from autosci.engine.api.replies import RunReport

_PARTS = ("peers", "model", "tuner")
_POLL = 0.25
_BURN = 2.0


@dataclass(frozen=True)
class Checkpoint:
    experiments: int
    executions: int
    cpu_seconds: float

    def __sub__(self, earlier: "Checkpoint") -> "Checkpoint":
        return Checkpoint(*map(operator.sub, astuple(self), astuple(earlier)))

    @property
    def each(self) -> float:
        """Milliseconds."""
        return 1000 * self.cpu_seconds / max(1, self.experiments)

    @property
    def each_execution(self) -> float:
        return 1000 * self.cpu_seconds / max(1, self.executions)

    def figure(self, name: str) -> Figure:
        return Figure(name, self.each, "ms", remark=f"{self.executions} executions of {self.each_execution:.0f} ms")


@dataclass(frozen=True)
class OurCost(Cost):
    report: RunReport
    checkpoints: list[Checkpoint]
    engine_megabytes: float

    def at(self, experiments: int) -> Checkpoint:
        return next(checkpoint for checkpoint in self.checkpoints if checkpoint.experiments >= experiments)

    @property
    def total(self) -> Checkpoint:
        return Checkpoint(self.report.experiments, self.report.executions, self.cpu_seconds)


def ours(candidates: int, *, with_model: bool, script: str = SCRIPT) -> OurCost:
    """From the command that starts the engine until the last of our processes has ended."""
    memory, checkpoints, before = family.Memory(), [], family.cpu_seconds()
    with LoopbackModel(OurModel()) as model, scratch_engine() as client:
        project = write_project(client.home.root.with_name("project"), script)
        flags = ["--proposer=llm", f"--model={MODEL}", f"--api-base={model.api_base}"] if with_model else []
        command = [COMMAND, "run", str(project), "--detach", "--json", f"--experiments={candidates}", *flags]
        if (started := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise NotMeasured(f"the run did not start: {started.stderr}")
        number = json.loads(started.stdout)["id"]
        engine = client.engine_status().pid
        assert engine
        while True:
            run = client.find(number)
            checkpoints.append(Checkpoint(run.experiments, run.executions, family.cpu_seconds() - before))
            memory.sample()
            if not run.live:
                break
            time.sleep(_POLL)
        engine_megabytes = family.peak_megabytes(engine)
        asked = family.cpu_seconds()
        report = client.show(number)
        before += family.cpu_seconds() - asked  # the benchmark's own question is no part of the run
    if left := family.left_behind():
        raise NotMeasured(f"processes were left behind: {left}")
    if report.state != "finished" or report.experiments != candidates:
        raise NotMeasured(f"the run is {report.state} after {report.experiments} experiments: {report.stop_reason}")
    # A merge that comes to nothing is no candidate, and only adds to the cost.
    tried = (node for node in report.nodes if node.executions or node.operation not in ("ablate", "combine"))
    others = Counter(f"{node.status}: {node.reason}" for node in tried if node.status != "trusted")
    if others.total() > candidates / 20:  # a node that fails early is cheap
        raise NotMeasured(f"too many nodes are not trusted: {others.most_common(3)}")
    if with_model:
        check_counts("autosci-tui", candidates, proposals=model.calls["propose"], reviews=model.calls["judge"])
    return OurCost(family.cpu_seconds() - before, memory, model.calls, report, checkpoints, engine_megabytes)


def check_accounting() -> None:
    """The kernel forgets the time of a child that nobody waits for, which would flatter us."""
    burning = f"import time\n\nwhile time.process_time() < {_BURN}:\n    pass\n{SCRIPT}"
    ours(1, with_model=True)  # fills the bytecode caches, as installing does for the peers
    instant, cost = ours(0, with_model=False), ours(0, with_model=False, script=burning)
    burnt, seen = _BURN * cost.report.executions, cost.cpu_seconds - instant.cpu_seconds
    print(Figure("burnt CPU time that is counted", 100 * seen / burnt, "%", at_least=80, remark=f"of {burnt:g} s"))


def script_milliseconds(python: Path) -> float:
    with TemporaryDirectory() as folder:
        (script := Path(folder, "train.py")).write_text(SCRIPT)
        before = family.cpu_seconds()
        for _ in range(20):
            subprocess.run([python, script], stdout=subprocess.DEVNULL, check=True)
        return 1000 * (family.cpu_seconds() - before) / 20


def print_ours(cost: OurCost, script: float) -> None:
    run, first = cost.report, cost.at(1)
    work = f"{run.executions} executions, {run.wins} wins, {cost.calls.total()} calls; {run.protection}"
    print(Figure("autosci-tui", cost.total.each, "ms", remark=work))
    share = script * run.executions / run.experiments
    print(Figure("  of which the script itself", share, "ms", remark=f"{script:.1f} ms for each execution"))
    start_up = f"{first.cpu_seconds:.1f} s until the first experiment"
    print(Figure("  of which start-up", 1000 * first.cpu_seconds / run.experiments, "ms", remark=start_up), flush=True)


def memory_figure(name: str, cost: Cost, under: float | None = None) -> Figure:
    return Figure(name, cost.memory.megabytes, "MB", under, f"processes: {cost.memory.processes}")


def side_by_side(size: int, script: float, with_peers: bool) -> None:
    print_heading(f"CPU for each of {size:,} candidates, with a model proposing and judging")
    cost = ours(size, with_model=True)
    print_ours(cost, script)
    memories = [memory_figure("memory of autosci-tui", cost, 500)]
    for name, measure, target in (("aideml", peers.aideml, 0.5), ("openevolve", peers.openevolve, None)):
        try:
            theirs = measure(size) if with_peers else None
        except NotMeasured as error:
            print(f"  NOT MEASURED: {error}")
            continue
        if theirs:
            print(Figure(name, 1000 * theirs.cpu_seconds / size, "ms", remark=f"{theirs.calls.total()} calls"))
            print(
                Figure(f"  ours over {name}'s", cost.cpu_seconds / theirs.cpu_seconds, "×", at_most=target), flush=True
            )
            memories.append(memory_figure(f"memory of {name}", theirs))
    print(*memories, sep="\n")


def growth(size: int, large: int, script: float, *, with_model: bool) -> None:
    print_heading(f"CPU for each of {large:,} candidates, with {'a model' if with_model else 'the tuner'}")
    cost = ours(large, with_model=with_model)
    print_ours(cost, script)
    early = cost.at(size)
    print(early.figure(f"the same run at {early.experiments:,}"))
    print(Figure(f"  {large:,} over {size:,}", cost.total.each / early.each, "×", at_most=1.25))
    # Start-up and the repeats of early wins weigh on the early figure, and so could hide some growth.
    first, last = early - cost.at(1), cost.at(large) - cost.at(large - size)
    by_execution = f"{last.each_execution / first.each_execution:.2f} × for each execution"
    print(first.figure(f"the first {size:,}, without start-up"))
    print(last.figure(f"the last {size:,}"))
    print(Figure("  last over first", last.each / first.each, "×", remark=by_execution))
    print(Figure("memory of the engine", cost.engine_megabytes, "MB", None if with_model else 250))
    print(memory_figure("  with its helpers", cost, 500 if with_model else None), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=int, nargs="?", default=500, help="candidates beside the peers (default 500)")
    parser.add_argument("--large", type=int, help="candidates in the long runs (default: ten times the size)")
    parser.add_argument("--part", choices=_PARTS, action="append", help="only this part; may be repeated")
    parser.add_argument("--ours-only", action="store_true", help="only our side of the part `peers`")
    options = parser.parse_args()
    size, large = options.size, options.large or 10 * options.size
    if not 10 <= size <= large / 2:
        parser.error("the size must be at least 10, and at most half of --large")
    family.adopt_orphans()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with TemporaryDirectory(prefix="autosci-bench-") as folder:
        script = script_milliseconds(use_plain_python(Path(folder)))
        parts: dict[str, Callable[[], None]] = {
            "peers": partial(side_by_side, size, script, with_peers=not options.ours_only),
            "model": partial(growth, size, large, script, with_model=True),
            "tuner": partial(growth, size, large, script, with_model=False),
        }
        if not options.ours_only:
            print_heading("A check of the accounting")
            check_accounting()
        for part in options.part or (["peers"] if options.ours_only else _PARTS):
            try:
                parts[part]()
            except NotMeasured as error:
                print(f"  NOT MEASURED: {error}")


if __name__ == "__main__":
    main()
