"""The lab: the list of comparisons, and one comparison's curves, tests and replicates."""

import math
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from autosci.engine.api.wording.comparisons import comparison_tables, cost_in_words, plan_in_words, progress_in_words
from autosci.store.records import Comparison, ComparisonReport, Replicate
from autosci.tui import wording
from autosci.tui.look.glyphs import STATES
from autosci.tui.views.chart import Chart
from autosci.tui.views.lines import (
    BLANK,
    Line,
    bar,
    fit,
    heading,
    in_columns,
    joined,
    length,
    paragraph,
    room_left,
    spread,
)

_ROLES = ("accent", "warning", "good", "bad", "info", "text")
_VERDICTS = {"better": ("▲ ", "good"), "worse": ("▼ ", "bad"), "cannot_tell": ("? ", "")}
_MOST_STATEMENT_LINES, _MOST_LEGEND_LINES = 5, 3
_EDGE = "·"
_REPLICATE_COLUMNS = (5, 3, 0, 13, 7, 10)


def role_of(shown: Comparison, arm: str) -> str:
    return _ROLES[[each.name for each in shown.plan.arms].index(arm) % len(_ROLES)]


def _state(state: str) -> Line:
    glyph, role = STATES[state]
    return [(f"{glyph} {state}", role)]


def _name(text: str, size: int) -> str:
    """Cut in the middle, since arms' names often differ only at their ends."""
    if cell_len(text) <= size:
        return text
    tail = set_cell_size(text[::-1], 2 * (size - 1) // 3)[::-1]
    return f"{set_cell_size(text, size - 1 - cell_len(tail))}…{tail}"


def list_columns(width: int) -> Line:
    return _list_row([[(name, "dim")] for name in ("id", "name", "state", "runs", "verdict, or arms")], width)


def list_row(comparison: Comparison, width: int) -> Line:
    cells: list[Line] = [
        [(comparison.id, "dim")],
        [(comparison.name, "bold" if comparison.state == "running" else "")],
        _state(comparison.state),
        [(f"{comparison.ended}/{comparison.cost.runs}", "")],
        [(comparison.conclusion or " | ".join(arm.name for arm in comparison.plan.arms), "")],
    ]
    return _list_row(cells, width)


def _list_row(cells: Sequence[Line], width: int) -> Line:
    return in_columns(cells, [4, max(12, width // 5), 13, 7, 0], width)


def summary(comparison: Comparison | None, width: int) -> list[Line]:
    if comparison is None:
        return []
    return [
        *paragraph(comparison.conclusion or progress_in_words(comparison), width),
        *paragraph(plan_in_words(comparison.plan), width, "dim"),
        fit([(f"{wording.moment(comparison.created_at)}  {comparison.project}", "dim")], width),
    ]


def header(shown: ComparisonReport, width: int) -> list[Line]:
    progress: Line = [*bar(shown.ended / shown.cost.runs, 12), (f" {shown.ended}/{shown.cost.runs} runs", "")]
    now: list[Line] = [
        [(f"{run.id} waits for {wording.awaited(run)}", "warning")]
        if run.waits
        else [(f"{run.id} at {wording.experiments(run)}" if run.state == "running" else f"{run.id} {run.state}", "dim")]
        for run in shown.under_way
    ]
    first = spread(joined([_state(shown.state), progress, *now]), [(f"plan {shown.digest[:8]}", "dim")], width)
    lines = _findings(shown, width) or paragraph(cost_in_words(shown), width, "dim")
    if len(lines) > _MOST_STATEMENT_LINES:
        lines[_MOST_STATEMENT_LINES - 1 :] = [[("There is more under Tests.", "dim")]]
    return [first, *lines]


def _findings(shown: ComparisonReport, width: int) -> list[Line]:
    lines = (
        paragraph(shown.stop_reason, width, "bad" if shown.state == "failed" else "warning")
        if shown.stop_reason
        else []
    )
    for statement, verdict in {each.statement: each.verdict for each in shown.analysis.contrasts}.items():
        glyph, role = _VERDICTS[verdict]
        lines += paragraph(statement, width, role, [(glyph, f"{role} bold")])
    for warning in [*([] if shown.analysis.complete else shown.cautions), *shown.analysis.warnings]:
        lines += paragraph(warning, width, "warning", [("! ", "warning bold")])
    return lines


def curves(shown: ComparisonReport, width: int, height: int) -> list[Line]:
    analysis = shown.analysis
    if not analysis.arms:
        return paragraph("The curves appear once each arm has ended a run.", width, "dim")
    legend = _legend(shown, width)
    chart = Chart(width, height - len(legend), (1, analysis.horizon), analysis.range)
    low, high = analysis.range
    for arm in analysis.arms:
        for edge in (arm.band.low, arm.band.high):
            shares = [column / width for column in range(width + 1)]
            dots = [(1 + (analysis.horizon - 1) * share, edge[round(share * (len(edge) - 1))]) for share in shares]
            chart.points([(x, y) for x, y in dots if low <= y <= high], _EDGE, role_of(shown, arm.name))
    for arm in analysis.arms:
        chart.line([*zip(arm.band.executions, arm.band.mean, strict=True)], f"{role_of(shown, arm.name)} bold")
    level = f"{_EDGE * 2} {shown.plan.confidence * 100:g}% interval of the mean; executions, with repeats"
    return [*legend, *chart.lines([(level, "dim")])]


def _legend(shown: ComparisonReport, width: int) -> list[Line]:
    arms, rows = shown.analysis.arms, [BLANK]
    room = width // math.ceil(len(arms) / _MOST_LEGEND_LINES)
    for arm in arms:
        final: Line = [(f" {wording.number(arm.means['final'].value)}  ", "dim")]
        entry = [("━ ", role_of(shown, arm.name)), (_name(arm.name, max(room - length(final) - 2, 2)), ""), *final]
        fits = length([*rows[-1], *entry]) <= width
        rows[-1:] = [[*rows[-1], *entry]] if fits else [rows[-1], entry]
    return rows


def tests(shown: ComparisonReport, width: int) -> list[Line]:
    lines: list[Line] = []
    for title, rows, remark in comparison_tables(shown.plan, shown.analysis):
        sizes = [max(cell_len(row[column]) for row in rows) for column in range(len(rows[0]))]
        first = min(sizes[0], max(8, width - sum(size + 2 for size in sizes[1:])))
        lines += paragraph(title, width, "accent bold")
        for number, (label, *figures) in enumerate(rows):
            role = "" if number else "dim"
            cells = [(figure.rjust(size + 2), role) for figure, size in zip(figures, sizes[1:], strict=True)]
            lines.append(fit([*fit([(_name(label, first), role)], first), *cells], width))
        lines += [*(paragraph(remark, width, "dim") if remark else []), BLANK]
    if findings := _findings(shown, width):
        lines += [heading("Verdict"), *findings, BLANK]
    plan = f"{plan_in_words(shown.plan)} {cost_in_words(shown)} Frozen with the digest {shown.digest}."
    return [*lines, heading("The plan"), *paragraph(plan, width)]


def replicate_columns(width: int) -> Line:
    return _replicate_row([[(name, "dim")] for name in ("run", "#", "arm", "state", "tried", "best")], width)


def replicate_row(shown: ComparisonReport, replicate: Replicate, width: int) -> Line:
    run = next((run for run in shown.under_way if run.id == replicate.run), None)
    state, tried, best = [("○ waiting", "dim")], "", None
    if result := replicate.result:
        state = [("✗ ended early", "bad")] if result.failure else _state("finished")
        tried, best = str(result.experiments), result.curve[-1] if result.curve else None
    elif run:
        state, tried, best = _state(run.state), wording.experiments(run), run.best_metric
    cells: list[Line] = [
        [(replicate.run or "", "dim")],
        [(str(replicate.index + 1), "dim")],
        [(_name(replicate.arm, room_left(_REPLICATE_COLUMNS, width)), role_of(shown, replicate.arm))],
        state,
        [(tried, "")],
        [("" if best is None else wording.number(best), "")],
    ]
    return _replicate_row(cells, width)


def _replicate_row(cells: Sequence[Line], width: int) -> Line:
    return in_columns(cells, _REPLICATE_COLUMNS, width)
