"""The report of a run that was read from another tool's table of results."""

from collections.abc import Sequence

from autosci.engine.results.report.blocks import Figure, Paragraph, Plot, Plots, Report, Section, Series, Table
from autosci.engine.results.report.facts import Facts
from autosci.engine.results.report.words import number
from autosci.engine.text import one_line
from autosci.store.records import BASELINE, Node

_MOST_ROWS = 60
_CAVEAT = (
    "These numbers were read from a file, and autosci-tui has not verified them: it ran no experiment, saw no code "
    "and made no repeat. Each change was kept on a single result, so a small gain may be noise."
)


def compose_unverified(facts: Facts) -> Report:
    run, name = facts.run, one_line(facts.run.settings.metric.name, 60)
    kept = facts.path_to_best
    failed = [node for node in facts.nodes if node.status == "failed"]
    if run.baseline_metric is None:
        outcome = "Not verified: the file holds no result."
    elif run.best == BASELINE:
        outcome = f"Not verified: the file has {name} at {number(run.baseline_metric)}, and keeps no change."
    else:
        outcome = (
            f"Not verified: the file has {name} go from {number(run.baseline_metric)} to {number(run.best_metric)}."
        )
    return Report(
        title=f"{one_line(run.name, 80)} ({run.id})",
        outcome=outcome,
        tone="plain",
        figures=[
            Figure("Experiments", f"{run.experiments:,}"),
            Figure("Kept", f"{len(kept) - 1:,}", "none confirmed"),
            Figure("Failed", f"{len(failed):,}"),
        ],
        opening=[Paragraph(_CAVEAT), *_plots(facts, kept, failed)],
        sections=[
            Section("What was kept", _listed(kept, name)),
            Section("Failures", _listed(failed, name) if failed else [Paragraph("There were none.")]),
        ],
        footer="Written by autosci-tui.",
    )


def _listed(nodes: Sequence[Node], name: str) -> list[Table | Paragraph]:
    rows = [
        [str(n.id), number(n.metric), one_line(n.hypothesis, 200), one_line(n.why, 120)] for n in nodes[-_MOST_ROWS:]
    ]
    rest = [Paragraph(f"These are the last {_MOST_ROWS} of {len(nodes):,}.", aside=True)] * (len(nodes) > _MOST_ROWS)
    return [Table(["Node", name, "Description", "From"], rows, numeric={0, 1}), *rest]


def _plots(facts: Facts, kept: Sequence[Node], failed: Sequence[Node]) -> list[Plots]:
    results = [(node.id, node.metric) for node in facts.nodes if node.metric is not None]
    steps = [(node.id, node.metric) for node in kept if node.metric is not None]
    if len(results) < 2 or not steps:
        return []
    series = [
        Series("result", "baseline", "dots", results),
        Series("failed", "failed", "ticks", [(node.id, 0) for node in failed]),
        Series("kept", "best", "steps", [*steps, (len(facts.nodes) - 1, steps[-1][1])]),
    ]
    ordered = sorted(value for _, value in results)
    trim = len(ordered) // 8  # or one result that diverged would flatten the rest
    shown = [*ordered[trim : len(ordered) - trim], *(value for _, value in steps)]
    plot = Plot(one_line(facts.run.settings.metric.name, 60), "node", series, (min(shown), max(shown)))
    return [Plots([plot], "A dot is one row of the file. The line follows what it kept.")]
