"""How long the quick subcommands take, beside an interpreter that does nothing."""

import resource
import subprocess
import sys
import time
from statistics import median

from figures import Figure, print_heading
from scratch import COMMAND, finished_run, scratch_engine

_ROUNDS, _STORED_RUNS = 21, 10
_CASES = {
    "python -c pass": ([sys.executable, "-c", "pass"], None),
    "autosci-tui --help": ([COMMAND, "--help"], 300),
    "autosci-tui runs": ([COMMAND, "runs"], 400),
}


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _timed(command: list[str]) -> tuple[float, float]:
    """Milliseconds of wall time and of CPU time."""
    cpu, began = _children_cpu(), time.perf_counter()
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    return 1000 * (time.perf_counter() - began), 1000 * (_children_cpu() - cpu)


def main() -> None:
    print_heading(f"Commands, as medians of {_ROUNDS}")
    with scratch_engine() as client:
        for _ in range(_STORED_RUNS):
            finished_run(client)
        # Interleaved, so that a busy spell slows all of them alike. The first round fills the caches.
        rounds = [{name: _timed(command) for name, (command, _) in _CASES.items()} for _ in range(1 + _ROUNDS)][1:]
    for name, (_, target) in _CASES.items():
        wall, cpu = (median(times) for times in zip(*(each[name] for each in rounds), strict=True))
        print(Figure(name, wall, "ms", target, f"CPU {cpu:.0f} ms"))


if __name__ == "__main__":
    main()
