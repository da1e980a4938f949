"""Runs every benchmark, keeps its output in build/bench/, and lists the targets that were missed."""

import argparse
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_HERE = Path(__file__).parent
_KEPT = _HERE.parent / "build" / "bench"
# These count outcomes, which other load does not change. So they give way to the timings beside them.
_COUNTING = [
    *["search", "samples", "phantoms", "lessons", "wins", "compare"],
    *["long", "skill_alarms", "baselines", "discovery", "recall"],
]
_LANES = [["overhead", "kills", "workers"], ["soak"], _COUNTING]
"""They run side by side, after all other benchmarks have had the machine to themselves."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedding-model", help="for bench_memory and bench_recall")
    parser.add_argument("--texts", metavar="FOLDER", help="for bench_recall")
    given = parser.parse_args()
    embedding = ["--embedding-model", given.embedding_model] if given.embedding_model else []
    flags = {"memory": embedding, "recall": [*embedding, *filter(None, [given.texts])]}

    def failures_of(lane: list[str]) -> list[str]:
        return [name for name in lane if not _ran(name, flags.get(name, []))]

    names = sorted(file.stem.removeprefix("bench_") for file in _HERE.glob("bench_*.py"))
    _KEPT.mkdir(parents=True, exist_ok=True)
    failed = failures_of([name for name in names if not any(name in lane for lane in _LANES)])
    with ThreadPoolExecutor(len(_LANES)) as pool:
        failed += [name for lane in pool.map(failures_of, _LANES) for name in lane]

    print("== Missed targets")
    for name in names:
        for line in (_KEPT / f"{name}.txt").read_text().splitlines():
            if "MISSED" in line:
                print(f"{name}: {line.strip()}")
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(failed)}. Their output is in {_KEPT}.")


def _ran(name: str, flags: list[str]) -> bool:
    print(f"== {name} has started", flush=True)
    politely = ["nice"] if name in _COUNTING else []
    command = [*politely, sys.executable, "-u", str(_HERE / f"bench_{name}.py"), *flags]
    kept, started = _KEPT / f"{name}.txt", time.monotonic()
    with kept.open("w") as output:
        status = subprocess.run(command, stdout=output, stderr=subprocess.STDOUT, check=False).returncode
    print(f"== {name} took {time.monotonic() - started:.0f} s\n{kept.read_text()}", flush=True)
    return status == 0


if __name__ == "__main__":
    main()
