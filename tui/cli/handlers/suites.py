"""`run` on a folder of KernelBench problems, and the verbs of `suites`."""

import sys
from collections.abc import Sequence

from autosci.engine.api import UsageError
from autosci.engine.api.text import counted, one_line
from autosci.engine.api.wording.suites import suite_in_words
from autosci.store.records import KernelSuite, KernelSuiteReport
from autosci.tui import wording
from autosci.tui.cli import plain
from autosci.tui.cli.busy import busy
from autosci.tui.cli.documents import deliver_report
from autosci.tui.cli.invocation import Invocation, tell_of_failure


def start(call: Invocation) -> int:
    given = call.arguments
    if given.lessons_from:
        raise UsageError("--lessons-from is for one run. The problems of a suite each start afresh.")
    started = call.client.suites.start(given.path, name=given.name, **given.settings)
    limits = ", ".join(f"{key} {value:g}" for key, value in started.settings["budget"].items() if key != "until")
    call.say(f"Recognised as a suite of {counted(len(started.problems), 'KernelBench problem')}.")
    call.say(f"Started {started.id} ({started.name}), with a run for each problem, {started.parallel} at a time.")
    call.say(limits and f"The budget of each: {limits}.")
    for run in [problem.run for problem in started.problems if problem.run][:1]:
        call.say("\n".join(f"Warning: {warning}" for warning in call.client.find(run).warnings.values()))
    if given.detach:
        call.answer(started, _next_steps(started))
        return 0
    return _see_through(call, started)


def list_(call: Invocation) -> None:
    call.answer_list(found := call.client.suites.list(), _listing(found))


def show(call: Invocation) -> None:
    call.answer(shown := call.client.suites.show(call.arguments.suite), _in_words(shown))


def wait(call: Invocation) -> int:
    return _see_through(call, call.client.suites.show(call.arguments.suite))


def stop(call: Invocation) -> None:
    call.answer(shown := call.client.suites.stop(call.arguments.suite), _in_words(shown))


@busy("checking the project, and resuming")
def resume(call: Invocation) -> int:
    call.answer(shown := call.client.suites.resume(call.arguments.suite), _in_words(shown))
    return int(shown.state == "interrupted")


def report(call: Invocation) -> None:
    deliver_report(call, call.client.suites.report, call.arguments.suite)


def delete(call: Invocation) -> None:
    shown = call.client.suites.show(call.arguments.suite)
    call.confirm_deletion(shown.id, f"{shown.id} ({shown.name}) and its runs")
    call.answer(call.client.suites.delete(shown.id), f"{shown.id} and its runs were deleted.")


def _see_through(call: Invocation, started: KernelSuite) -> int:
    told = set[str]()
    try:
        for latest in call.client.suites.follow(started.id):
            for place, problem in enumerate(latest.problems, start=1):
                if problem.run and problem.run not in told:
                    told.add(problem.run)
                    call.say(f"{place}/{len(latest.problems)}  {one_line(problem.file)} is {problem.run}")
    except KeyboardInterrupt:
        print(f"\n{_next_steps(started)}", file=sys.stderr)
        raise
    ended = call.client.suites.show(started.id)
    call.answer(ended, f"\n{_in_words(ended)}")
    if ended.state == "interrupted" or all(result.state == "failed" for result in ended.results):
        why = ended.stop_reason or f"each problem failed; the first: {ended.results[0].reason}"
        tell_of_failure(ended.id, ended.state, why)
        return 1
    return 0


def _in_words(shown: KernelSuiteReport) -> str:
    tables, lines = suite_in_words(shown)
    state = f"{shown.id} ({shown.name}) {shown.state}" + (f": {shown.stop_reason}" if shown.stop_reason else "")
    return "\n\n".join([*map(plain.table, tables), "\n  ".join([state, *lines])]) + f"\n{_next_steps(shown)}"


def _next_steps(shown: KernelSuite) -> str:
    if shown.state == "running":
        return f"It goes on. See it: autosci-tui suites show {shown.id}    End it: autosci-tui suites stop {shown.id}"
    if shown.state == "finished":
        return f"Its report: autosci-tui suites report {shown.id}    Take a kernel home: autosci-tui apply RUN NODE"
    return f"Continue it: autosci-tui suites resume {shown.id}"


def _listing(suites: Sequence[KernelSuite]) -> str:
    if not suites:
        return "No suites yet. Start one with `autosci-tui run` on a folder of KernelBench problems."
    rows = [
        [
            one.id,
            one_line(one.name, 40),
            one.state,
            wording.moment(one.created_at),
            f"{sum(problem.run is not None for problem in one.problems)}/{len(one.problems)}",
        ]
        for one in suites
    ]
    return plain.table([["id", "name", "state", "started", "problems begun"], *rows])
