"""A suite of kernel problems: its rows and its totals, in the words of `suites show`."""

from collections.abc import Sequence

from autosci.engine.api.wording.suites import suite_in_words
from autosci.store.records import KernelSuiteReport
from autosci.tui.views.lines import BLANK, Line, fit, paragraph

_WIDEST_NAME = 36
_ROLES = {"failed": "bad", "interrupted": "warning", "waiting": "dim", "deleted": "dim"}


def _laid_out(rows: Sequence[Sequence[str]], roles: Sequence[str]) -> list[Line]:
    """The last column takes what room there is."""
    widths = [min(_WIDEST_NAME, max(len(row[column]) for row in rows)) for column in range(len(rows[0]) - 1)]

    def line(row: Sequence[str], role: str) -> Line:
        cells = ([*fit([(cell, role)], size), ("  ", "")] for cell, size in zip(row, widths, strict=False))
        return [*(span for cell in cells for span in cell), (row[-1], role)]

    return [line(row, role) for row, role in zip(rows, ["dim", *roles], strict=True)]


def problems(suite: KernelSuiteReport) -> list[Line]:
    """With a heading."""
    (rows, _), _ = suite_in_words(suite)
    return _laid_out(rows, [_ROLES.get(result.state, "") for result in suite.results])


def totals(suite: KernelSuiteReport, width: int) -> list[Line]:
    (_, rows), (outcome, *remarks) = suite_in_words(suite)
    state = ": ".join(filter(None, [suite.state, suite.stop_reason])).partition("\n")[0]
    lines = [
        *paragraph(outcome, width, "bold"),
        fit([(state, _ROLES.get(suite.state, "dim"))], width),
    ]
    if not suite.measured_speed:
        return [*lines, *paragraph(" ".join(remarks), width, "warning")]
    short = [[cell.removesuffix(" baselines").replace("geometric mean", "mean") for cell in row] for row in rows]
    narrow = [[row[0], *row[3:]] for row in short]  # fast_0 is the share that is correct
    return [*lines, BLANK, *_laid_out(rows if width >= 110 else narrow, [""] * (len(rows) - 1))]
