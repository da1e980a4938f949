"""The verbs of `compare`."""

import sys
from collections.abc import Sequence

from autosci.engine.api import UsageError
from autosci.engine.api.text import counted, one_line
from autosci.engine.api.wording.comparisons import comparison_tables, cost_in_words, plan_in_words, progress_in_words
from autosci.store.records import Comparison, ComparisonReport, Quote, Replicate
from autosci.tui import wording
from autosci.tui.cli import plain
from autosci.tui.cli.busy import busy
from autosci.tui.cli.documents import deliver_report
from autosci.tui.cli.invocation import Invocation, tell_of_failure

_OF_THE_PLAN = ("runs", "measure", "min_effect", "solved_at", "confidence")


@busy("checking the project and its models")
def start(call: Invocation) -> int:
    given, client = call.arguments, call.client
    options = {key: getattr(given, key) for key in _OF_THE_PLAN if getattr(given, key) is not None} | given.settings
    quote = client.comparisons.quote(given.path, given.arm, plan=given.plan, **options)
    if given.dry_run:
        call.answer(quote, _opening(quote))
        return 0
    call.say(_opening(quote))
    with busy("starting"):
        started = client.comparisons.start(
            given.path, given.arm, plan=given.plan, name=given.name, parallel=given.parallel, **options
        )
    call.say(f"Started {started.id} ({started.name}). Its plan is frozen, with the digest {started.digest}.")
    if given.detach and started.state in ("running", "finished"):
        call.answer(started, _next_steps(started))
        return 0
    return _attach(call, started.id) if call.has_screen and not given.headless else _wait(call, started.id)


def list_(call: Invocation) -> None:
    call.answer_list(found := call.client.comparisons.list(), _listing(found))


def show(call: Invocation) -> None:
    call.answer(shown := call.client.comparisons.show(call.arguments.comparison), _details(shown))


def attach(call: Invocation) -> None:
    if call.arguments.json:
        show(call)
    else:
        _attach(call, call.arguments.comparison)


def wait(call: Invocation) -> int:
    return _wait(call, call.arguments.comparison)


def stop(call: Invocation) -> None:
    call.answer(after := call.client.comparisons.stop(call.arguments.comparison), _headline(after))


@busy("checking the project, and resuming")
def resume(call: Invocation) -> None:
    call.answer(after := call.client.comparisons.resume(call.arguments.comparison), _headline(after))


def report(call: Invocation) -> None:
    deliver_report(call, call.client.comparisons.report, call.arguments.comparison)


def delete(call: Invocation) -> None:
    shown = call.client.comparisons.show(call.arguments.comparison, curves=False)
    what = f"{shown.id} ({shown.name}) and its {counted(sum(each.run is not None for each in shown.replicates), 'run')}"
    call.confirm_deletion(shown.id, what)
    call.answer(call.client.comparisons.delete(shown.id), f"{what} were deleted.")


def _attach(call: Invocation, comparison: str) -> int:
    from autosci.tui.launch import open_ui

    shown = call.client.comparisons.show(comparison, curves=False)
    number = shown.id
    if not call.has_screen:
        raise UsageError(
            f"attach needs a terminal. Use `autosci-tui compare show {number}` or `compare wait {number}`."
        )
    open_ui(call.client, None, comparison=shown)
    if call.client.engine_status().running:
        for last in (found for found in call.client.comparisons.list() if found.id == number):
            call.say("\n".join(filter(None, [_headline(last), last.conclusion, _next_steps(last)])))
    return 0


def _wait(call: Invocation, comparison: str) -> int:
    shown, client = call.client.comparisons.show(comparison, curves=False), call.client
    told = {each.run for each in shown.replicates if each.result}
    try:
        for summary in client.comparisons.follow(shown.id):
            for each in client.comparisons.show(shown.id, curves=False).replicates if summary.ended > len(told) else ():
                if each.result and each.run not in told:
                    told.add(each.run)
                    call.say(f"{len(told)} of {summary.cost.runs}: {_ended(shown, each)}")
    except KeyboardInterrupt:
        print(f"\n{_next_steps(shown)}", file=sys.stderr)
        raise
    shown = client.comparisons.show(shown.id)
    call.answer(shown, f"\n{_details(shown)}")
    if shown.state in ("failed", "interrupted"):
        tell_of_failure(shown.id, shown.state, shown.stop_reason)
        return 1
    return 0


def _opening(quote: Quote) -> str:
    arms = ", ".join(arm.name for arm in quote.plan.arms[1:])
    lines = [f"Comparing {arms} against {quote.plan.arms[0].name}, on {quote.project}.", plan_in_words(quote.plan)]
    warnings = (f"Warning: {caution}" for caution in quote.cautions)
    return "\n".join([*quote.recognised, *lines, cost_in_words(quote), *warnings])


def _ended(shown: ComparisonReport, replicate: Replicate) -> str:
    assert replicate.result
    result = replicate.result
    value = [f"{shown.plan.metric.name} {wording.number(result.curve[-1])}"] if result.curve else []
    return ", ".join([f"{replicate.run} ({replicate.arm})", *value, *filter(None, [result.failure])])


def _headline(comparison: Comparison) -> str:
    return f"{comparison.id} ({comparison.name}) {comparison.state}: {progress_in_words(comparison)}."


def _next_steps(comparison: Comparison) -> str:
    number = comparison.id
    if comparison.state == "running":
        return f"It goes on in the background: autosci-tui compare attach|wait|stop {number}"
    if comparison.state in ("interrupted", "stopped"):
        return f"To go on: autosci-tui compare resume {number}"
    return f"With plots: autosci-tui compare report {number} --out {number}.html" if comparison.conclusion else ""


def _details(shown: ComparisonReport) -> str:
    analysis = shown.analysis
    under_way = [f"{run.id} ({run.name}) {run.state}, at {wording.experiments(run)}" for run in shown.under_way]
    tables = [
        "\n".join(filter(None, [title, plain.table(rows, "  "), remark and f"  {remark}"]))
        for title, rows, remark in comparison_tables(shown.plan, analysis)
    ]
    findings = [*dict.fromkeys(each.statement for each in analysis.contrasts)]
    findings += [f"Warning: {warning}" for warning in analysis.warnings]
    parts = ["\n".join([_headline(shown), plan_in_words(shown.plan), *under_way]), *tables, "\n".join(findings)]
    return "\n\n".join(filter(None, [*parts, _next_steps(shown)]))


def _listing(found: Sequence[Comparison]) -> str:
    rows = [
        [
            each.id,
            each.name,
            each.state,
            f"{each.ended}/{each.cost.runs}",
            wording.moment(each.created_at),
            one_line(each.conclusion or " | ".join(arm.name for arm in each.plan.arms), 100),
        ]
        for each in found
    ]
    empty = "No comparisons yet. Try: autosci-tui compare --arm policy=ucb --arm policy=greedy"
    return plain.table([["id", "name", "state", "runs", "started", "verdict, or arms"], *rows]) if rows else empty
