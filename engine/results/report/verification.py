"""What stands behind the best result: its protection, its verdicts and the holdout."""

from autosci.engine.results.report.blocks import Block, Paragraph, Table
from autosci.engine.results.report.facts import Facts
from autosci.engine.results.report.words import number
from autosci.engine.text import counted, one_line
from autosci.store.records import BASELINE, Run, Verdict

_MOST_ROWS = 30
_METRIC_SOURCES = {
    "sealed": "The metric is sealed: a separate evaluator computed it from pristine files and the declared outputs.",
    "shared-process": (
        "The metric is shared-process: the evaluator loads the candidate's code, which can reach all that it can."
    ),
    "self-reported": "The metric is self-reported: the process that runs the edited code printed it.",
}
_SANDBOXES = {
    "bubblewrap": "Experiments ran in a bubblewrap sandbox.",
    "landlock": "Experiments ran in a Landlock sandbox.",
    "none": "Experiments ran without a sandbox.",
}


def verification(facts: Facts) -> list[Block]:
    run = facts.run
    if run.protection is None:
        return [Paragraph("Nothing was measured.")]
    seeds = f"Seeds were set at: {one_line('; '.join(facts.setup.seeds), 300)}." if facts.setup.seeds else ""
    floor = ""
    if noise := run.noise:
        floor = f"Over {counted(noise.executions, 'execution')}, the noise floor is {number(noise.deviation, 3)}."
    standing = [_METRIC_SOURCES[run.protection.metric], _SANDBOXES[run.protection.sandbox], seeds, floor]
    rows = [row for verdict in facts.verdicts for row in _rows(verdict)][:_MOST_ROWS]
    return [
        Paragraph(" ".join(filter(None, standing))),
        *_holdout(run),
        *([Table([f"Check on node {run.best}", "Result", "Finding"], rows)] if rows else []),
    ]


def _holdout(run: Run) -> list[Block]:
    if (scored := run.holdout) is None:
        pending = Paragraph("The holdout has not been scored: that happens once, when a run finishes.")
        return [pending] if run.settings.holdout else []
    baseline, best = ("failed" if v is None else f"scored {number(v)}" for v in (scored.baseline_metric, scored.metric))
    text = f"On the holdout, which never fed the search, the baseline {baseline}"
    text += "." if scored.node == BASELINE else f" and node {scored.node} {best}."
    if scored.looks > 1:
        text += (
            f" The run went on after an earlier score, so this is look {scored.looks} at the holdout. "
            "If those scores decided how long it went on, this one is a little flattering."
        )
    return [Paragraph(text + ("" if scored.node == run.best else " The best has changed since."))]


def _rows(verdict: Verdict) -> list[list[str]]:
    rows = [[check.name, check.result.replace("_", " "), check.detail] for check in verdict.checks]
    if not verdict.checks and verdict.reason and verdict.decision in ("trusted", "suspect"):
        rows.append([verdict.judge, verdict.decision, verdict.reason])
    rows += [
        [f"{verdict.judge}'s concern", "noted", f"{concern.text} {concern.evidence}"] for concern in verdict.concerns
    ]
    rows += [["notice", "noted", verdict.notice]] if verdict.notice else []
    return [[one_line(cell, 400) for cell in row] for row in rows]
