"""A suite in words, the same in the subcommands and in its report."""

from autosci.engine.text import counted, one_line
from autosci.store.records.kernel_suite import KernelSuiteReport, ProblemResult, Totals

NO_SPEED = "No speed was measured, since no problem has been timed on a GPU. Only correctness is reported."
METHOD = (
    "Speed-ups are over eager PyTorch. The geometric mean is over the problems with a correct kernel, and fast_p is "
    "the share of all problems whose kernel is correct and over p times faster. A kernel counts as at most 1x until "
    "repeats have confirmed it."
)


def suite_outcome(suite: KernelSuiteReport) -> str:
    totals = suite.totals
    correct = f"{totals.correct} of {counted(totals.problems, 'problem')} with a correct kernel"
    if totals.geometric_mean is None:
        return f"{correct}."
    return f"{correct}: geometric mean {totals.geometric_mean:.2f}x, fast_1 {totals.fast_p['1']:.0%}."


def problem_rows(suite: KernelSuiteReport) -> list[list[str]]:
    """With a header."""

    def row(result: ProblemResult) -> list[str]:
        speed = ["-" if result.speedup is None else f"{result.speedup:.2f}x"] * suite.measured_speed
        kernel = "none" if result.node is None else f"node {result.node}"
        remark = one_line(result.reason or "", 160) or ("degenerate baseline" if result.degenerate else "")
        return [one_line(result.file, 80), result.run or "", result.state, kernel, *speed, remark]

    return [["problem", "run", "state", "kernel", *["speed-up"] * suite.measured_speed, ""], *map(row, suite.results)]


def total_rows(suite: KernelSuiteReport) -> list[list[str]]:
    """With a header."""
    thresholds = list(suite.totals.fast_p)

    def row(label: str, totals: Totals) -> list[str]:
        mean = ["-" if totals.geometric_mean is None else f"{totals.geometric_mean:.2f}x"] * suite.measured_speed
        shares = [f"{totals.fast_p[p]:.0%}" if p in totals.fast_p else "-" for p in thresholds]
        return [label, str(totals.problems), str(totals.correct), *mean, *shares]

    header = ["totals", "problems", "correct", *["geometric mean"] * suite.measured_speed]
    sound = [row("without degenerate baselines", suite.without_degenerate)] * suite.measured_speed
    return [[*header, *(f"fast_{p}" for p in thresholds)], row("all", suite.totals), *sound]


def suite_in_words(suite: KernelSuiteReport) -> tuple[list[list[list[str]]], list[str]]:
    """Its tables, and the lines that sum them up."""
    return [problem_rows(suite), total_rows(suite)], [suite_outcome(suite), *[NO_SPEED] * (not suite.measured_speed)]
