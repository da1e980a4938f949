"""How much of the time the workers run an experiment: beside a slow model, and when there are 64 of them."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from figures import Figure, print_heading
from loopback_model import LoopbackModel
from scratch import scratch_engine, stored_events
from toy_search import CONSTANTS, MODEL, TRAINING, OurModel, use_plain_python, write_project

from autosci.store.records import BASELINE

_PARTS = ("busy", "many")
_SLEEPER = """

print("began at", time.time_ns())
time.sleep({seconds})
train()
"""


@dataclass(frozen=True)
class Span:
    """An execution's sleep, by its own clock."""

    node: int
    is_screen: bool
    began: float
    ended: float


def run_sleepers(seconds: float, **settings: Any) -> list[Span]:
    with scratch_engine() as client:
        script = f"import time\n{CONSTANTS}{TRAINING}{_SLEEPER.format(seconds=seconds)}"
        run = client.start(write_project(client.home.root.with_name("project"), script), **settings).id
        report = client.wait(run)
        if report.state != "finished" or report.experiments != settings["experiments"]:
            raise RuntimeError(f"The run is {report.state} at {report.experiments} experiments: {report.stop_reason}")
        spans = []
        for execution in (each for event in stored_events(client, run) for each in event.executions):
            if execution.outcome == "ok":  # whatever else a worker did was wasted
                log = (client.home.runs / run / "executions" / str(execution.id) / "log").read_text()
                began = int(re.findall(r"began at (\d+)", log)[0]) / 1e9
                spans.append(Span(execution.node, execution.purpose == "screen", began, began + seconds))
        return spans


def busy_percent(spans: Sequence[Span], workers: int, start: float, end: float) -> float:
    busy = sum(max(0.0, min(span.ended, end) - max(span.began, start)) for span in spans)
    return 100 * busy / (workers * (end - start))


def report(name: str, spans: Sequence[Span], workers: int, target: float | None) -> None:
    steps = sorted([*((span.began, 1) for span in spans), *((span.ended, -1) for span in spans)])
    most_at_once = max(accumulate(step for _, step in steps))
    if most_at_once > workers:
        raise RuntimeError(f"{most_at_once} experiments ran at once on {workers} workers.")
    after_baseline = next(span.ended for span in spans if span.node == BASELINE and span.is_screen)
    starts = sorted(span.began for span in spans if span.node != BASELINE and span.is_screen)
    remark = f"{len(spans)} executions, at most {most_at_once} at once, over {starts[-1] - after_baseline:.0f} s"
    print(Figure(name, busy_percent(spans, workers, after_baseline, starts[-1]), "%", at_least=target, remark=remark))
    print(Figure("  without the first proposal's wait", busy_percent(spans, workers, starts[0], starts[-1]), "%"))
    last = max(span.ended for span in spans)
    print(
        Figure("  to the end of the last execution", busy_percent(spans, workers, after_baseline, last), "%"),
        flush=True,
    )


def beside_a_model(rounds: int, seconds: float) -> None:
    print_heading(f"Busy workers: an experiment takes {seconds:g} s, a proposal and a review {seconds / 2:g} s each")
    for workers in (1, 4):
        with LoopbackModel(OurModel(lambda: seconds / 2)) as model:
            spans = run_sleepers(
                seconds,
                workers=workers,
                experiments=rounds * workers,
                proposer="llm",
                model=MODEL,
                api_base=model.api_base,
            )
        report(f"{workers} worker{'s' if workers > 1 else ''}", spans, workers, 97)


def many_workers(rounds: int, seconds: float, workers: int) -> None:
    print_heading(f"Share of the ideal throughput: {workers} workers, with the tuner")
    for sleep, target in ((seconds, 90), (seconds / 4, None)):
        spans = run_sleepers(sleep, workers=workers, experiments=rounds * workers)
        report(f"experiments that sleep {sleep:g} s", spans, workers, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=int, nargs="?", help="candidates for each worker (default: 24, and 8 for `many`)")
    parser.add_argument("--seconds", type=float, help="an experiment's sleep (default: 10, and 30 for `many`)")
    parser.add_argument("--workers", type=int, default=64, help="in the part `many` (default 64)")
    parser.add_argument("--part", choices=_PARTS, help="only this part")
    options = parser.parse_args()
    if options.size is not None and options.size < 2:
        parser.error("the size must be at least 2")
    with TemporaryDirectory(prefix="autosci-bench-") as folder:
        use_plain_python(Path(folder))
        if options.part != "many":
            beside_a_model(options.size or 24, options.seconds or 10)
        if options.part != "busy":
            many_workers(options.size or 8, options.seconds or 30, options.workers)


if __name__ == "__main__":
    main()
