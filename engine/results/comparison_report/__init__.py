"""The report of a comparison, in the blocks of the morning report."""

import json

from autosci.engine.api.wording.comparisons import (
    MEASURES,
    comparison_tables,
    cost_in_words,
    plan_in_words,
    progress_in_words,
)
from autosci.engine.results.comparison_report.plots import in_characters, plots_of
from autosci.engine.results.report import rendered
from autosci.engine.results.report.blocks import Block, Figure, Paragraph, Report, Section, Table, Tone
from autosci.engine.results.report.words import moment, number
from autosci.engine.text import counted, one_line
from autosci.store.records import ComparisonReport, Contrast

__all__ = ["write_comparison_report"]

_MOST_REPLICATES = 200
_METHOD = (
    "A run's best so far counts only confirmed nodes, each with the mean of its repeats. A verdict needs both the "
    "t-test and the permutation test, after Holm's adjustment for the number of arms. The other p-values are as they "
    "came, and all are two-sided."
)


def write_comparison_report(shown: ComparisonReport, html: bool) -> str:
    analysis = shown.analysis
    opening: list[Block] = [Paragraph(plan_in_words(shown.plan), aside=True)]
    opening += [Paragraph(text) for text in dict.fromkeys(contrast.statement for contrast in analysis.contrasts)]
    opening += [Paragraph(f"Warning: {warning}") for warning in analysis.warnings]
    for plots in plots_of(shown.plan, analysis):
        opening += [plots] if html else in_characters(plots)
    sections = [
        Section(
            title, [Table(rows[0], rows[1:], range(1, len(rows[0]))), *([Paragraph(remark, True)] if remark else [])]
        )
        for title, rows, remark in comparison_tables(shown.plan, analysis)
    ]
    report = Report(
        title=f"{shown.id}: {shown.name}",
        outcome=f"{shown.conclusion}." if shown.conclusion else f"{shown.state.title()}: {progress_in_words(shown)}.",
        tone=_tone(shown),
        figures=[*(_figure(shown, contrast) for contrast in analysis.contrasts), *_effort(shown)],
        opening=opening,
        sections=[*sections, _plan(shown), _replicates(shown)],
        footer=f"{shown.project}. Begun {moment(shown.created_at)}. {_METHOD}",
    )
    return rendered(report, html)


def _tone(shown: ComparisonReport) -> Tone:
    verdicts = {contrast.verdict for contrast in shown.analysis.contrasts}
    return "bad" if shown.state == "failed" or verdicts == {"worse"} else "good" if verdicts == {"better"} else "plain"


def _figure(shown: ComparisonReport, contrast: Contrast) -> Figure:
    effect = contrast.differences[shown.plan.measure].effect
    interval = "" if effect.low is None else f", {effect.low:+.2g} to {effect.high:+.2g}"
    detail = f"{MEASURES[shown.plan.measure]}{interval}; positive is better"
    return Figure(f"{contrast.arm} against {contrast.control}", f"{effect.value:+.3g}", detail)


def _effort(shown: ComparisonReport) -> list[Figure]:
    executions = sum(len(each.result.curve) for each in shown.replicates if each.result)
    return [Figure("Runs", f"{shown.ended} of {shown.cost.runs}", counted(executions, "execution"))]


def _plan(shown: ComparisonReport) -> Section:
    rows = [
        [
            arm.name,
            one_line(json.dumps(arm.settings, ensure_ascii=False)) if arm.settings else "the project's",
            ", ".join(f"{name} {version}" for name, version in shown.skills.get(arm.name, {}).items()),
        ]
        for arm in shown.plan.arms
    ]
    inputs = ", ".join(f"{name} {digest}" for name, digest in shown.plan.inputs.items())
    frozen = (
        f"The plan, with the digest {shown.digest}, was frozen before the first run, and with it the project's files, "
        f"the skills and {counted(max(map(len, shown.lessons.values()), default=0), 'lesson')}."
    )
    return Section(
        "The plan",
        [
            Paragraph(frozen),
            Table(["arm", "settings", "skills"], rows),
            Paragraph(f"{cost_in_words(shown)} Digests: {inputs}.", aside=True),
        ],
    )


def _replicates(shown: ComparisonReport) -> Section:
    rows = [
        [
            each.run or "-",
            each.arm,
            str(each.seed),
            number(each.result.curve[-1] if each.result.curve else None),
            number(each.result.screened),
            str(len(each.result.curve)),
            one_line(each.result.failure or ("steered" if each.result.steered else ""), 160),
        ]
        for each in shown.replicates
        if each.result
    ]
    header = ["run", "arm", "seed", "final best", "best screen", "executions", "remark"]
    more = f" `compare show {shown.id} --json` has all {len(rows):,}." if len(rows) > _MOST_REPLICATES else ""
    remark = f"The best screen is the luckiest of many draws, so no test uses it.{more}"
    blocks: list[Block] = [Table(header, rows[:_MOST_REPLICATES], (2, 3, 4, 5)), Paragraph(remark, aside=True)]
    return Section("Replicates", blocks if rows else [Paragraph("None has ended.")])
