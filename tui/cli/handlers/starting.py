"""`demo`, `init` and `run`."""

import sys

from autosci.engine.api import UsageError
from autosci.engine.api.replies import RunReport
from autosci.tui.cli import plain
from autosci.tui.cli.busy import busy
from autosci.tui.cli.handlers.watching import conclude, open_ui
from autosci.tui.cli.invocation import Invocation


@busy("copying the sample, and starting")
def demo(call: Invocation) -> int:
    from autosci.tui.wording.samples import listing

    arguments = call.arguments
    if arguments.list:
        samples = call.client.samples()
        call.answer_list(samples, listing(samples))
        return 0
    return _see_through(call, call.client.demo(arguments.sample, name=arguments.name, **arguments.settings))


def init(call: Invocation) -> None:
    from autosci.tui.cli.handlers import from_data, init

    (from_data if call.arguments.data else init).set_up(call)


def run(call: Invocation) -> int:
    arguments = call.arguments
    if arguments.data and arguments.origin is None:
        from autosci.tui.cli.handlers.from_data import write_project

        write_project(call)
        arguments.settings = {}  # they are in its file now
    return _start(call)


@busy("checking the project and its models, and copying it")
def _start(call: Invocation) -> int:
    arguments = call.arguments
    if arguments.origin is not None:
        return _see_through(call, _start_from(call))
    if call.client.suites.problems(arguments.path, **arguments.settings):
        from autosci.tui.cli.handlers import suites

        return suites.start(call)
    named = {"name": arguments.name, "lessons_from": arguments.lessons_from}
    return _see_through(call, call.client.start(arguments.path, **named, **arguments.settings))


def _start_from(call: Invocation) -> RunReport:
    given = call.arguments
    if given.path != "." or given.data:
        raise UsageError("--from takes the project of that run. Give no path and no --data.")
    run, colon, node = given.origin.rpartition(":")
    if not (colon and node.isdecimal()) or any(other.name == given.origin for other in call.client.runs()):
        run, node = given.origin, ""
    number = int(node) if node else None
    return call.client.start_from(run, number, name=given.name, lessons_from=given.lessons_from, **given.settings)


def _see_through(call: Invocation, started: RunReport) -> int:
    call.say(plain.opening(started))
    if call.arguments.detach:
        call.answer(started, plain.next_steps(started))
        return 0
    if call.has_screen and not call.arguments.headless:
        return open_ui(call, started.id)
    try:
        for event in call.client.events(started.id, after=1):
            call.say(plain.progress(event))
    except KeyboardInterrupt:
        print(f"\n{plain.next_steps(started)}", file=sys.stderr)
        raise
    return conclude(call, call.client.show(started.id))
