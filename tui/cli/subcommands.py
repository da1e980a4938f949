"""What each subcommand does. Each returns its exit status."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass

from autosci.engine.api import Client, Receipt, RunReport, UsageError
from autosci.engine.api.text import printable
from autosci.store.records import Record
from autosci.tui.cli import plain


@dataclass(frozen=True)
class Invocation:
    client: Client
    arguments: Namespace

    def say(self, text: str) -> None:
        """With --json, standard output is for the document alone."""
        if text:
            print(printable(text), file=sys.stderr if self.arguments.json else sys.stdout, flush=True)

    def answer(self, record: Record, text: str) -> None:
        if self.arguments.json:
            print(json.dumps(record.model_dump(mode="json")))
        else:
            self.say(text)

    @property
    def has_screen(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty() and not self.arguments.json


def home(call: Invocation) -> int:
    return _open_ui(call, None) if call.has_screen else runs(call)


def demo(call: Invocation) -> int:
    from autosci.tui.demo import start_demo

    arguments = call.arguments
    return _see_through(call, start_demo(call.client, arguments.sample, arguments.name, arguments.settings))


def run(call: Invocation) -> int:
    arguments = call.arguments
    return _see_through(call, call.client.start(arguments.path, name=arguments.name, **arguments.settings))


def _see_through(call: Invocation, started: RunReport) -> int:
    call.say(plain.opening(started))
    if call.arguments.detach:
        call.answer(started, plain.next_steps(started))
        return 0
    if call.has_screen and not call.arguments.headless:
        return _open_ui(call, started.id)
    try:
        for event in call.client.events(started.id, after=1):
            call.say(plain.progress(event))
    except KeyboardInterrupt:
        print(f"\n{plain.next_steps(started)}", file=sys.stderr)
        raise
    return _conclude(call, call.client.show(started.id))


def _conclude(call: Invocation, report: RunReport) -> int:
    call.answer(report, "\n" + plain.run_report(report, with_cause=report.state != "failed"))
    if report.state in ("failed", "interrupted"):
        print(f"autosci-tui: {report.id} {report.state}: {printable(report.stop_reason or '')}", file=sys.stderr)
        return 1
    return 0


def _open_ui(call: Invocation, run: str | None) -> int:
    from autosci.tui.app import open_ui

    last_seen = open_ui(call.client, run)
    if last_seen and call.client.engine_status().running:
        report = call.client.find(last_seen)
        call.say("\n".join([*plain.summary(report), plain.next_steps(report)]))
        return int(last_seen == run and report.state == "failed")
    return 0


def attach(call: Invocation) -> int:
    if call.arguments.json:
        return show(call)
    run = call.client.find(call.arguments.run).id
    if not call.has_screen:
        raise UsageError(f"attach needs a terminal. Use `autosci-tui show {run}` or `autosci-tui wait {run}`.")
    return _open_ui(call, run)


def runs(call: Invocation) -> int:
    found = call.client.runs()
    if call.arguments.json:
        print(json.dumps([run.model_dump(mode="json") for run in found]))
    else:
        call.say(plain.run_list(found))
    return 0


def show(call: Invocation) -> int:
    if (node := getattr(call.arguments, "node", None)) is not None:
        details = call.client.node(call.arguments.run, node)
        call.answer(details, plain.node_report(details))
    else:
        report = call.client.show(call.arguments.run)
        call.answer(report, plain.run_report(report))
    return 0


def wait(call: Invocation) -> int:
    return _conclude(call, call.client.wait(call.arguments.run))


def apply(call: Invocation) -> int:
    given = call.arguments
    applied = call.client.apply(
        given.run, given.node, branch=given.branch, patch=given.patch, merge=given.merge, force=given.force
    )
    if not given.patch or given.json:
        call.answer(applied, applied.message)
    elif not applied.patch:
        print(applied.message, file=sys.stderr)
    elif sys.stdout.isatty():
        call.say(applied.patch.removesuffix("\n"))
    else:
        sys.stdout.buffer.write(applied.patch.encode())
    return 0


def engine(call: Invocation) -> int:
    verb = call.arguments.verb
    if verb == "start":
        call.client.runs()
    status = call.client.stop_engine() if verb == "stop" else call.client.engine_status()
    call.answer(status, plain.engine_status(status))
    return 0


def _steering(act: Callable[[Client, Namespace], Receipt]) -> Callable[[Invocation], int]:
    def subcommand(call: Invocation) -> int:
        receipt = act(call.client, call.arguments)
        for warning in receipt.warnings:
            print(f"warning: {printable(warning)}", file=sys.stderr)
        call.answer(call.client.show(receipt.run.id) if call.arguments.json else receipt, receipt.message)
        return 0

    return subcommand


SUBCOMMANDS: dict[str | None, Callable[[Invocation], int]] = {
    None: home,
    "demo": demo,
    "run": run,
    "attach": attach,
    "runs": runs,
    "show": show,
    "wait": wait,
    "apply": apply,
    "engine": engine,
    "pause": _steering(lambda client, given: client.pause(given.run, now=given.now)),
    "resume": _steering(lambda client, given: client.resume(given.run)),
    "stop": _steering(lambda client, given: client.stop(given.run)),
    "adjust": _steering(lambda client, given: client.adjust(given.run, **given.settings)),
    "note": _steering(lambda client, given: client.note(given.run, " ".join(given.text))),
    "approve": _steering(lambda client, given: client.approve(given.run, given.node)),
    "veto": _steering(lambda client, given: client.veto(given.run, given.node, given.reason)),
    "prune": _steering(lambda client, given: client.prune(given.run, given.node)),
    "restore": _steering(lambda client, given: client.restore(given.run, given.node)),
    "overrule": _steering(
        lambda client, given: client.overrule(
            given.run, given.node, trust=given.verdict == "trusted", reason=given.reason
        )
    ),
}
