"""`rerun`."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from autosci.engine.api import EngineGone, UsageError
from autosci.engine.api.replies import RerunReport
from autosci.tui import wording
from autosci.tui.cli.invocation import Invocation, warn

_LOOK_EVERY = 0.25
_MOST_AT_ONCE = 1 << 16


def rerun(call: Invocation) -> int:
    given, client = call.arguments, call.client
    if given.cancel and (given.seed is not None or given.artifacts):
        raise UsageError("--cancel ends the node's rerun, and takes no --seed or --artifacts.")
    if given.cancel:
        report = client.cancel_rerun(given.run, given.node)
        call.answer(report, _outcome(report))
        return 0
    report = client.rerun(given.run, given.node, seed=given.seed, artifacts=given.artifacts, wait=False)
    again = f"autosci-tui rerun {report.run} {report.node}"
    ways = f"The rerun goes on. Follow it: {again}    End it: {again} --cancel"
    call.say(f"Node {report.node} of {report.run} is run again, with seed {report.seed}.")
    for difference in report.differences:
        warn(difference)
    if given.detach:
        call.answer(report, ways)
        return 0
    try:
        report = _followed(call, report)
    except KeyboardInterrupt:
        print(f"\n{ways}", file=sys.stderr)
        raise
    call.answer(report, "\n" + _outcome(report))
    return int(report.state != "ended" or report.match == "differs")


def _followed(call: Invocation, report: RerunReport) -> RerunReport:
    """Prints its log as it grows, and why it waits."""
    log, told = _Log(call.say), ""
    while report.is_under_way:
        time.sleep(_LOOK_EVERY)
        with suppress(EngineGone):  # the next engine says what became of it
            report = call.client.last_rerun(report.run, report.node)
        if report.state == "waiting" and report.progress != told:
            call.say(told := report.progress)
        if report.log:
            log.print_more(Path(report.log))
    return report


class _Log:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._file, self._offset = say, Path(), 0

    def print_more(self, file: Path) -> None:
        """Whole lines. A flood is skipped, and of a progress bar only the latest state is printed."""
        if file != self._file:
            self._file, self._offset = file, 0
        with suppress(OSError), file.open("rb") as log:
            start = log.seek(max(self._offset, file.stat().st_size - _MOST_AT_ONCE))
            lines, newline, _ = log.read(_MOST_AT_ONCE).rpartition(b"\n")
            self._offset = start + len(lines) + len(newline)
            for line in lines.decode(errors="replace").split("\n"):
                self._say(line.rstrip("\r").rpartition("\r")[2])


def _outcome(report: RerunReport) -> str:
    lines = [f"Rerun of node {report.node}: {report.summary}."]
    if report.state == "ended":
        lines += report.differences or ["No difference in the environment was found."]
    lines += [f"Artifacts: {wording.artifacts(report.artifacts)}"] if report.artifacts else []
    return "\n".join([*lines, *([f"Log: {report.log}"] if report.log else [])])
