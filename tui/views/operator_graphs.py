"""Templates and traces as lines, for the screen and the subcommand alike."""

from collections.abc import Mapping, Sequence

from autosci.engine.api.text import counted
from autosci.store.records import GraphStep, TemplateRecord, TemplateVersion, Trace, TraceStep
from autosci.tui.views.boxes import Box, drawn
from autosci.tui.views.lines import BLANK, Line, Span, heading, paragraph, spread

NO_TRACES = 'No skill has run as a graph here. Try --graph propose=auto on `run`, or propose = "auto" under [graphs].'

_MARKS = {
    "waiting": ("◌", "info"),
    "done": ("✓", "good"),
    "skipped": ("–", "dim"),
    "pruned": ("⊘", "dim"),
    "failed": ("✗", "bad"),
}
_WHEN = {"always": "", "weak": "if weak", "failed": "if failed"}


def place(trace: Trace) -> str:
    node = "" if trace.node is None else f"node {trace.node}"
    return " ".join(filter(None, [trace.run or trace.study, node]))


def result(trace: Trace) -> str:
    if trace.state != "finished":
        return trace.state
    if trace.result is None:
        return "no valid result"
    score = "" if trace.score is None else f"{trace.score}/10"
    test, outcome = (
        trace.test and f"test {trace.test.replace('_', ' ')}",
        trace.outcome and f"experiment {trace.outcome}",
    )
    return ", ".join(filter(None, [trace.result, score, test, outcome]))


def record(of: TemplateRecord) -> str:
    if not of.uses:
        return "not used yet"
    score = "" if of.score is None else f", score {of.score:g}"
    results = f"{of.valid} valid, {of.failed} failed{score}"
    return f"{counted(of.uses, 'use')}: {results}, {of.calls:g} calls each, merit {of.merit:.2f}"


def trace_row(trace: Trace, width: int) -> Line:
    ended = _MARKS["failed" if trace.result is None or trace.has_failed else "done"]
    glyph, role = {"running": ("▶", "accent"), "interrupted": ("!", "warning")}.get(trace.state, ended)
    return spread(
        [(glyph, role), (f" {trace.id} {trace.skill}", "")], [(place(trace).replace(" node ", "#"), "dim")], width
    )


def template_row(version: TemplateVersion, width: int) -> Line:
    return spread([(version.name, "")], [(version.version, "dim")], width)


def trace_page(trace: Trace, outputs: Mapping[str, str], width: int) -> list[Line]:
    boxes = [Box(step.id, step.after, _summary(step, trace), _role(step), step.reason) for step in trace.steps]
    tokens = sum(step.tokens for step in trace.steps)
    lines = [
        *paragraph(
            f"{result(trace)} · {counted(trace.calls, 'call')}",
            width,
            "bold",
            [("★ ", "warning bold")] * bool(trace.result),
        ),
        *drawn(boxes, width),
        BLANK,
        *paragraph(f"{trace.skill} as {trace.template} {trace.version}, {trace.chosen}.", width, "dim"),
        *paragraph(
            f"About {counted(tokens, 'token')}." + (f" Ended: {trace.ending}." if trace.ending else ""), width, "dim"
        ),
    ]
    for step in trace.steps:
        facts = [
            step.state,
            step.calls and counted(step.calls, "call"),
            step.routing and f"router: {', '.join(step.routing)}",
        ]
        lines += [BLANK, [*heading(step.id), (" ", ""), *_summary(step, trace)]]
        lines += paragraph("; ".join(str(fact) for fact in [*facts, step.reason] if fact), width, "dim")
        lines += paragraph(outputs[step.id].strip(), width, lead=[("  ", "")]) if outputs.get(step.id) else []
    return lines


def template_page(version: TemplateVersion, history: Sequence[TemplateVersion], width: int) -> list[Line]:
    template = version.template
    lines = paragraph(template.purpose or version.name, width, "bold")
    lines += drawn([Box(step.id, step.after, _planned(step), remark=step.angle) for step in template.step], width)
    lines += [
        BLANK,
        *paragraph(f"Stage: {template.stage}. At most {counted(template.max_calls, 'call')}.", width, "dim"),
    ]
    lines += [BLANK, heading("Versions")]
    for each in reversed(history):
        lead: Line = [("● " if each.in_force else "  ", "good")]
        lines += paragraph(f"{each.version} ({each.cause}), {record(each.record)}", width, lead=lead)
    return lines


def _planned(step: GraphStep) -> Line:
    return [(step.operator, ""), (f" {_WHEN[step.when]}".rstrip(), "warning")]


def _summary(step: TraceStep, trace: Trace) -> Line:
    mark: Span = ("★", "warning bold") if step.id == trace.result else _MARKS[step.state]
    mark = {"failed": _MARKS["failed"], "not_run": _MARKS["skipped"]}.get(step.test or "", mark)
    notes = [
        "" if step.score is None else f"{step.score}/10",
        (step.test or "").replace("_", " "),
        f"x{step.routing.count('retry') + 1}" if "retry" in step.routing else "",
        "■" if "stop" in step.routing else "",
    ]
    is_idle = step.state in ("skipped", "pruned")
    return [mark, (f" {step.operator}", "dim" if is_idle else ""), *((f" {note}", "info") for note in notes if note)]


def _role(step: TraceStep) -> str:
    return "accent" if step.in_result else "bad" if "failed" in (step.state, step.test) else "dim"
