"""The report of a suite, in the blocks of the morning report."""

from autosci.engine.api.wording.suites import METHOD, NO_SPEED, problem_rows, suite_outcome, total_rows
from autosci.engine.results.report import rendered
from autosci.engine.results.report.blocks import Figure, Paragraph, Report, Section, Table
from autosci.engine.results.report.words import moment
from autosci.engine.text import one_line
from autosci.store.records.kernel_suite import KernelSuiteReport


def write_suite_report(suite: KernelSuiteReport, html: bool) -> str:
    totals, (columns, *sums), (header, *problems) = suite.totals, total_rows(suite), problem_rows(suite)
    figures = [Figure("Correct", f"{totals.correct} of {totals.problems}")]
    if totals.geometric_mean is not None:
        figures.append(Figure("Geometric mean", f"{totals.geometric_mean:.2f}x", "over eager PyTorch"))
        figures.append(Figure("fast_1", f"{totals.fast_p['1']:.0%}", "correct, and faster"))
    why = f": {one_line(suite.stop_reason, 400).rstrip('.')}" if suite.stop_reason else ""
    report = Report(
        title=f"{one_line(suite.name, 80)} ({suite.id})",
        outcome=suite_outcome(suite),
        tone="good" if totals.fast_p.get("1") else "plain",
        figures=figures,
        opening=[
            Paragraph(f"The suite is {suite.state}{why}."),
            Paragraph(METHOD if suite.measured_speed else NO_SPEED),
        ],
        sections=[
            Section("Totals", [Table(columns, sums, range(1, len(columns)))]),
            Section("Problems", [Table(header, problems, {4} if suite.measured_speed else ())]),
        ],
        footer=f"{one_line(suite.folder, 300)}. Begun {moment(suite.created_at)}.",
    )
    return rendered(report, html)
