"""What the subcommands print for people. It is plain text: nothing in it is read as markup."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent, wrap

from autosci.engine.api.replies import NodeReport, RunReport
from autosci.engine.api.text import counted, duration, one_line, size
from autosci.engine.api.wording.shortcuts import shortcuts_in_words
from autosci.store.records import (
    BASELINE,
    Event,
    Execution,
    GateItem,
    Hit,
    InboxItem,
    Node,
    PatchItem,
    QuarantineItem,
    Run,
    Verdict,
)
from autosci.tui import wording

_SUGGESTIONS = 8
_NARROWEST_COLUMN = 24
_LOG_LINES, _LOG_BYTES = 15, 8000


def table(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    """On a terminal that is too narrow, the last column goes on below itself."""
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    room = shutil.get_terminal_size().columns - len(indent) - sum(width + 2 for width in widths[:-1])
    if sys.stdout.isatty() and _NARROWEST_COLUMN <= room < widths[-1]:
        rows = [part for row in rows for part in _folded(row, room)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _folded(row: Sequence[str], room: int) -> list[list[str]]:
    *cells, last = row
    first, *rest = wrap(last, room, break_long_words=False, break_on_hyphens=False) or [""]
    return [[*cells, first], *([*[""] * len(cells), more] for more in rest)]


def opening(run: RunReport) -> str:
    lines = [f"Started {run.id} ({run.name}) on {run.project}, with the {run.settings.proposer_name} proposer."]
    lines += [wording.origin(run)] if run.started_from else run.recognised
    lines += [f"Warning: {warning}" for warning in run.warnings.values()]
    lines += [f"Not given, so proposed: {setting}" for setting in run.proposed]
    if run.seeds:
        lines.append(seeds(run.seeds))
    if run.knobs:
        rows = [[knob.name, str(knob.value), knob.space, f"{knob.file}:{knob.line}"] for knob in run.knobs]
        lines += ["Tuning:", table(rows, "  ")]
    if run.suggestions:
        rows = [[other.name, one_line(str(other.value), 20), other.reason] for other in run.suggestions[:_SUGGESTIONS]]
        lines += ["Left alone, unless you declare them under [knobs]:", table(rows, "  ")]
        if len(run.suggestions) > _SUGGESTIONS:
            lines.append(f"  and {len(run.suggestions) - _SUGGESTIONS} more, which `show {run.id} --json` lists")
    return "\n".join(lines)


def seeds(places: Sequence[str]) -> str:
    return f"Seeds, set for each execution:\n  {one_line('; '.join(places), 300)}"


def progress(event: Event) -> str:
    lines = [event.text, *(_question(item) for item in event.inbox if item.closed_at is None)]
    return "\n".join(f"{event.at.astimezone():%H:%M:%S}  {line}" for line in lines if line)


def _question(item: InboxItem | PatchItem | QuarantineItem | GateItem) -> str:
    if isinstance(item, GateItem):
        return f"{item.title} autosci-tui research answer {item.id} {'|'.join(item.choices)} [--reason TEXT]"
    if isinstance(item, QuarantineItem):
        return f"{item.title}: autosci-tui memory quarantine {item.id} [{'|'.join(item.choices)}]"
    if isinstance(item, PatchItem):
        return f"{item.title}: autosci-tui patches show {item.id}"
    return f"{item.title}: autosci-tui answer {item.run} {item.id} {'|'.join(item.choices)}"


def inbox(items: Sequence[InboxItem | PatchItem | QuarantineItem | GateItem]) -> str:
    return "\n".join(f"{_question(item)}\n{indent(item.detail, '  ')}" for item in items) or "Nothing awaits you."


def hits(found: Sequence[Hit]) -> str:
    rows = [
        [
            hit.run,
            str(hit.node.id),
            hit.node.status,
            wording.number(hit.node.metric),
            one_line(hit.node.hypothesis, 90),
            hit.line,
        ]
        for hit in found
    ]
    return table([["run", "node", "status", "metric", "hypothesis", "changed line"], *rows]) if rows else "No match."


def summary(run: Run, with_cause: bool = True) -> list[str]:
    cause = f": {run.stop_reason}" if run.stop_reason and with_cause else ""
    effort = [
        counted(run.experiments, "experiment"),
        counted(run.executions, "execution"),
        wording.elapsed(run),
    ]
    return [
        f"{run.id} ({run.name}) {run.state}{cause}",
        f"  {run.project}",
        f"  {wording.result(run)}",
        *([f"  {', '.join(wording.assurance(run))}"] if wording.assurance(run) else []),
        f"  {', '.join([*effort, *wording.spend(run.spend)])}",
        *(
            f"  {line}"
            for line in [wording.origin(run), wording.stop_time(run), wording.forecast(run), *wording.waits(run)]
            if line
        ),
        *(f"  {line}" for line in shortcuts_in_words(run)),
    ]


def standing(run: Run) -> str:
    state = f"waits for {wording.awaited(run)}" if run.waits else run.state
    return f"{run.id} {state}, {wording.experiments(run)} tried, {wording.result(run)}"


def parting(run: Run) -> list[str]:
    """What stays on the terminal after the UI. A log would push the cause of a failure off it."""
    cause, has_log, _ = (run.stop_reason or "").partition("\nThe end of its log:")
    log = [f"Its log: autosci-tui show {run.id} {BASELINE}"] if has_log else []
    return [*summary(run.but(stop_reason=cause)), *log, *_report_step(run), next_steps(run)]


def _report_step(run: Run) -> list[str]:
    is_worth_a_report = run.ended and run.experiments and not run.imported
    return [f"Its report, with any waits and interruptions: autosci-tui report {run.id}"] if is_worth_a_report else []


def next_steps(run: Run) -> str:
    if run.imported:
        return f"It was imported, so it can only be browsed. Read its report: autosci-tui report {run.id}"
    if run.live:
        return f"The run goes on. Watch it: autosci-tui attach {run.id}    End it: autosci-tui stop {run.id}"
    if run.state == "interrupted":
        return f"Continue it: autosci-tui resume {run.id}"
    return f"Take the best home: autosci-tui apply {run.id}" if run.best not in (BASELINE, run.applied) else ""


def run_report(run: RunReport, with_cause: bool = True) -> str:
    header = ["node", "from", "status", one_line(run.settings.metric.name, 30), "hypothesis"]
    nodes = table([header, *(_node_row(run, node) for node in run.nodes)])
    waiting = [
        f"  {line}" for line in [*map(_question, run.inbox), *map(_question, run.patches), *run.warnings.values()]
    ]
    learned = [f"  Lesson {one.id}: {one_line(one.text)}" for one in run.lessons if one.status == "established"]
    waiting += [f"  Artifacts of node {a.node} ({run.why_kept(a)}): {wording.artifacts(a)}" for a in run.artifacts]
    steps = [*_report_step(run), next_steps(run)]
    return "\n".join([nodes, "", *summary(run, with_cause), *learned, *waiting, *steps]).rstrip()


def _node_row(run: Run, node: Node) -> list[str]:
    marks = [
        node.status,
        *(["best"] if node.id == run.best != BASELINE else []),
        *(["pruned"] if node.pruned else []),
    ]
    story = " - ".join(filter(None, [node.hypothesis, one_line(node.reason or "", 160)]))
    parent = "" if node.parent is None else str(node.parent)
    return [str(node.id), parent, ", ".join(marks), wording.number(node.metric), story]


def run_list(runs: Sequence[Run]) -> str:
    if not runs:
        return "No runs yet. Try `autosci-tui demo`, or `autosci-tui run` in a project."
    own, of_studies = [run for run in runs if not run.study], [run for run in runs if run.study]
    tables = [_run_table(own)] if own else []
    return "\n\n".join([*tables, *([f"Started by studies:\n{_run_table(of_studies)}"] if of_studies else [])])


def _run_table(runs: Sequence[Run]) -> str:
    rows = [
        [
            run.id,
            one_line(run.name, 40),
            run.state + (f", waits for {wording.awaited(run)}" if run.waits else ""),
            wording.moment(run.created_at),
            wording.experiments(run),
            wording.result(run),
        ]
        for run in runs
    ]
    return table([["id", "name", "state", "started", "experiments", "result"], *rows])


def node_report(report: NodeReport) -> str:
    node = report.node
    lines = [
        f"node {node.id}: {node.status}" + (f": {node.reason}" if node.reason else ""),
        f"  {node.hypothesis}",
    ]
    if node.parent is not None:
        lines.append(f"  {node.operation} from node {node.parent}: {node.why}")
    lines += [f"  focus: {node.focus}"] if node.focus else []
    if node.parent is not None and (source := report.source):
        lines.append(f"  written by: {', '.join(filter(None, [source.proposer, source.model]))}")
    lines += [f"  {', '.join(wording.spend(node.spend))}"] if wording.spend(node.spend) else []
    lines += [f"  {e.protection}" for e in report.executions[:1] if e.protection]
    if report.executions:
        rows = [
            [
                e.purpose + (f" (from {e.origin.run})" if e.origin else ""),
                f"seed {e.seed}",
                duration(e.seconds),
                (e.outcome or "running") + (", from a checkpoint" if e.resumed else ""),
                e.cause or wording.number(e.metric),
                _cards_used(e),
            ]
            for e in report.executions
        ]
        lines += ["", "Executions", table(rows, "  ")]
    if report.source and report.source.recalled:
        lines += ["", "Recalled from memory", *(f"  {entry}" for entry in report.source.recalled)]
    if report.verdicts:
        lines += ["", "Verdicts", *(line for verdict in report.verdicts for line in _verdict(verdict))]
    reruns = [" ".join([f"  seed {rerun.seed}: {rerun.summary}.", *rerun.differences]) for rerun in node.reruns]
    lines += ["", "Reruns", *reruns] if reruns else []
    lines += ["", "Artifacts", *(f"  {wording.artifacts(a)}" for a in report.artifacts)] if report.artifacts else []
    lines += ["", report.diff.rstrip()] if report.diff else []
    lines += ["", f"Log: {report.log}", *_log_end(Path(report.log))] if report.log else []
    return "\n".join(lines)


def _cards_used(execution: Execution) -> str:
    """A card is named by the start of its UUID, as CUDA_VISIBLE_DEVICES accepts it."""
    parts = ["+".join(card[:12] for card in execution.gpus)] if execution.gpus else []
    if usage := execution.usage:
        parts += [] if usage.utilisation is None else [f"{usage.utilisation:.0f}% busy"]
        parts += [] if usage.peak_memory is None else [f"peak {size(usage.peak_memory)}"]
        parts += [] if usage.joules is None else [f"{usage.joules / 3600:,.{0 if usage.joules >= 36_000 else 2}f} Wh"]
    return ", ".join(parts)


def _verdict(verdict: Verdict) -> list[str]:
    return [
        f"  {verdict.judge}: {verdict.decision}" + (f": {verdict.reason}" if verdict.reason else ""),
        *(
            f"    {check.name}: {check.result.replace('_', ' ')}. {check.detail}".rstrip(". ")
            for check in verdict.checks
        ),
        *([f"    notice: {verdict.notice}"] if verdict.notice else []),
        *(f"    concern: {concern.text} {concern.evidence}".rstrip() for concern in verdict.concerns),
    ]


def _log_end(log: Path) -> list[str]:
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _LOG_BYTES))
            return file.read(_LOG_BYTES).decode(errors="replace").splitlines()[-_LOG_LINES:]
    except OSError:
        return []
