"""The subcommands that look at runs."""

from autosci.engine.api import UsageError
from autosci.engine.api.replies import RunReport
from autosci.store.records import GateItem, InboxItem, PatchItem, QuarantineItem
from autosci.tui.cli import plain
from autosci.tui.cli.busy import busy
from autosci.tui.cli.invocation import Invocation, tell_of_failure, tell_of_other_hosts


def home(call: Invocation) -> int:
    if call.has_screen:
        return open_ui(call, None)
    runs(call)
    return 0


def attach(call: Invocation) -> int:
    if call.arguments.json:
        return show(call)
    run = call.client.find(call.arguments.run).id
    if not call.has_screen:
        raise UsageError(f"attach needs a terminal. Use `autosci-tui show {run}` or `autosci-tui wait {run}`.")
    return open_ui(call, run)


def runs(call: Invocation) -> None:
    found = [run for run in call.client.runs() if call.arguments.all or not (run.archived or run.is_replicate)]
    call.answer_list(found, plain.run_list(found))
    tell_of_other_hosts(call.client)


def show(call: Invocation) -> int:
    if (node := getattr(call.arguments, "node", None)) is not None:
        details = call.client.node(call.arguments.run, node)
        call.answer(details, plain.node_report(details))
    else:
        report = call.client.show(call.arguments.run)
        call.answer(report, plain.run_report(report))
    return 0


def wait(call: Invocation) -> int:
    now = call.client.snapshot(call.arguments.run)
    with busy(plain.standing(now.run)) as line:
        for event in call.client.events(now.run.id, after=now.event):
            line.tell(plain.standing(event.run))
    return conclude(call, call.client.show(now.run.id))


def inbox(call: Invocation) -> None:
    items: list[InboxItem | PatchItem | QuarantineItem | GateItem] = [*call.client.inbox()]
    items += [GateItem.of(study) for study in call.client.studies.list().studies if study.live and study.gate]
    items += [
        *map(PatchItem.of, call.client.patches.list("waiting")),
        *map(QuarantineItem.of, call.client.memory.quarantine()),
    ]
    call.answer_list(items, plain.inbox(items))


def search(call: Invocation) -> None:
    hits = call.client.search(" ".join(call.arguments.text))
    call.answer_list(hits, plain.hits(hits))


def conclude(call: Invocation, report: RunReport) -> int:
    call.answer(report, "\n" + plain.run_report(report, with_cause=report.state != "failed"))
    if report.state in ("failed", "interrupted"):
        tell_of_failure(report.id, report.state, report.stop_reason)
        return 1
    return 0


def open_ui(call: Invocation, run: str | None) -> int:
    from autosci.tui import launch

    last_seen = launch.open_ui(call.client, run)
    if last_seen and call.client.engine_status().running:
        report = call.client.find(last_seen)
        call.say("\n".join(plain.parting(report)))
        return int(last_seen == run and report.state == "failed")
    return 0
