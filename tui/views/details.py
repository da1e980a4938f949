"""All that is recorded about one node: verdicts, executions, curves and model calls."""

from collections.abc import Sequence

from autosci.engine.api.replies import NodeReport
from autosci.engine.api.text import counted, duration
from autosci.store.records import Curves, Execution, ModelCall, Usage, Verdict
from autosci.tui import wording
from autosci.tui.look.glyphs import CHECKS
from autosci.tui.views.chart import Chart
from autosci.tui.views.lines import BLANK, Line, folded, heading, joined, paragraph
from autosci.tui.views.run import verdict_mark

_COUNTERS = {"epoch", "step", "steps", "iter", "iteration", "it", "global_step"}


def evidence(report: NodeReport, width: int) -> list[Line]:
    lines = paragraph(_usage(report.node.usage), width, "dim") if report.node.usage else []
    # That a challenge was opened says nothing once another verdict has followed.
    verdicts = [
        v for v in report.verdicts if not (v.challenge and v.decision == "undecided") or v is report.verdicts[-1]
    ]
    if verdicts:
        lines += [BLANK, heading("Verdicts")]
        lines += paragraph(str(verdicts[-1].protection), width, "dim") if verdicts[-1].protection else []
        lines += [line for verdict in verdicts for line in _verdict(verdict, width)]
    if report.executions:
        lines += [
            BLANK,
            heading("Executions"),
            *(line for execution in report.executions for line in _execution(execution, width)),
        ]
    if source := report.source:
        lines += [BLANK, heading("Recalled from memory (Y)")] if source.recalled else []
        lines += [row for entry in source.recalled for row in paragraph(str(entry), width, lead=[("• ", "dim")])]
        version = f"skill version {source.skill_version}" if source.skill_version else None
        origin = ", ".join(filter(None, [source.proposer, source.model, version]))
        lines += [BLANK, *paragraph(f"Written by: {origin}", width, "dim")]
    return lines


def _verdict(verdict: Verdict, width: int) -> list[Line]:
    mark, role = verdict_mark(verdict)
    remarks = [
        verdict.model,
        None if verdict.confidence is None else f"confidence {verdict.confidence:.0%}",
        verdict.next_action and f"next: {verdict.next_action.replace('_', ' ')}",
    ]
    finding = verdict.reason if verdict.challenge or verdict.judge == "human" else None
    lead: Line = [(f"{mark} ", role), (f"{verdict.judge}: ", "bold")]
    lines = paragraph(finding or verdict.decision, width, lead=lead)
    lines += paragraph(", ".join(filter(None, remarks)), width, "dim", [("  ", "")]) if any(remarks) else []
    if verdict.reason and not verdict.checks and not finding:
        lines += paragraph(verdict.reason, width, lead=[("  ", "")])
    for check in verdict.checks:
        mark, role = CHECKS[check.result]
        name = f"{check.name}, not run" if check.result == "not_run" else check.name
        text = f"{name}: {check.detail}" if check.detail else name
        lines += paragraph(text, width, "dim" if check.result == "not_run" else "", [(f"  {mark} ", role)])
    if verdict.notice:
        lines += paragraph(verdict.notice, width, "warning", [("  ! ", "warning")])
    for concern in verdict.concerns:
        lines += paragraph(concern.text, width, lead=[("  ! ", "warning")])
        lines += paragraph(concern.evidence, width, "dim", [("    │ ", "border")]) if concern.evidence else []
    return lines


def _execution(execution: Execution, width: int) -> list[Line]:
    took = duration(execution.seconds) if execution.outcome else ""
    outcome = wording.number(execution.metric, 6) if execution.metric is not None else execution.outcome or "running"
    role = {"ok": "", None: "accent"}.get(execution.outcome, "bad" if execution.conclusive else "dim")
    line: Line = [
        (f"{execution.purpose:<8}", "dim"),
        (f"{outcome:<12}", role),
        (f"{took:>6}  seed {execution.seed}", "dim"),
    ]
    remarks = [
        execution.cause,
        execution.resumed and f"from a checkpoint with {duration(execution.resumed.seconds)} of work",
        execution.origin and f"reused from node {execution.origin.node} of {execution.origin.run}",
        execution.usage and _usage(execution.usage),
        f"on CPU {', '.join(map(str, execution.cores))} alone" if execution.cores else None,
    ]
    return [line, *(row for remark in remarks if remark for row in paragraph(remark, width, "dim", [("  ", "")]))]


def _usage(usage: Usage) -> str:
    busy = "utilisation n/a" if usage.utilisation is None else f"{usage.utilisation:.0f}% busy"
    memory = "memory n/a" if usage.peak_memory is None else f"peak {usage.peak_memory / 2**30:.1f} GiB"
    hours = (usage.joules or 0) / 3600
    energy = "energy n/a" if usage.joules is None else f"{hours / 1000:.2f} kWh" if hours > 999 else f"{hours:.3g} Wh"
    return f"GPU {busy}, {memory}, {energy}"


def conversation(calls: Sequence[ModelCall], width: int) -> list[Line]:
    lines: list[Line] = []
    for position, call in enumerate(calls, start=1):
        facts = [
            call.model,
            f"skill {call.skill} v{call.skill_version}",
            counted(call.input_tokens + call.output_tokens, "token"),
        ]
        lines += [*([BLANK] if lines else []), heading(f"Call {position} of {len(calls)}: {call.role}")]
        lines += paragraph(", ".join([*facts, wording.dollars(call.usd), duration(call.seconds)]), width, "dim")
        turns = [
            *((message.role, message.content) for message in call.messages),
            ("error" if call.error else "reply", call.error or call.reply),
        ]
        for speaker, text in turns:
            role = {"reply": "good bold", "error": "bad bold"}.get(speaker, "info bold")
            lines += [BLANK, [("── ", "border"), (speaker, role), (" " + "─" * (width - len(speaker) - 4), "border")]]
            lines += [row for line in text.split("\n") for row in folded([(line, "")], width)]
    return lines


def transcript(calls: Sequence[ModelCall]) -> str:
    parts = [
        [*(f"[{m.role}]\n{m.content}" for m in call.messages), f"[reply]\n{call.error or call.reply}"] for call in calls
    ]
    return "\n\n".join(part for call in parts for part in call)


def curve_names(metric: str, *sets: Curves) -> list[str]:
    """The target first, and no mere counters."""
    names = dict.fromkeys(name for curves in sets for name, points in curves.items() if points)
    return sorted(
        (name for name in names if name == metric or name.lower() not in _COUNTERS), key=lambda name: name != metric
    )


def curves(name: str, series: Sequence[tuple[str, Curves, str]], width: int, height: int) -> list[Line]:
    """One curve of several nodes, each with its label and role. The last lies on top."""
    drawn = [(label, found[name], role) for label, found, role in series if found.get(name)]
    values = [value for _, points, _ in drawn for _, value in points]
    # The first steps of a training curve would flatten the part that matters.
    settled = [value for _, points, _ in drawn for _, value in points[len(points) // 10 :]]
    reach = max(settled) - min(settled)
    span = (max(min(values), min(settled) - reach), min(max(values), max(settled) + reach))
    chart = Chart(width, height - 1, (1, max(points[-1][0] for _, points, _ in drawn) + 1), span)
    for _, points, role in drawn:
        shown = [(step + 1.0, value) for step, value in points if span[0] <= value <= span[1]]
        chart.line(shown, role)
        chart.points(shown if len(points) == 1 else [], "●", role)
    legend = joined(
        ([("━━ ", role), (f"{label} ", "dim"), (wording.number(points[-1][1]), "")] for label, points, role in drawn),
        ("   ", ""),
    )
    return [[(name, "bold"), ("   ", ""), *legend], *chart.lines([])]
