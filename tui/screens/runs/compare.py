"""Two nodes side by side, and two runs overlaid."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from textual.widget import Widget

from autosci.engine.api.replies import NodeReport
from autosci.engine.api.text import duration
from autosci.store.records import Run
from autosci.tui import wording
from autosci.tui.screens.base import BaseScreen
from autosci.tui.state.run_model import RunModel
from autosci.tui.views import details, diff, nodes, run
from autosci.tui.views.chart import Chart
from autosci.tui.views.lines import BLANK, Line, beside, column_width, fit, heading, paragraph
from autosci.tui.widgets.canvas import Canvas, Drawing
from autosci.tui.widgets.curves_view import CurvesView
from autosci.tui.widgets.rows import Page
from autosci.tui.widgets.tabs import Tabs

_ROLES = ("warning", "accent")
_DURATIONS = {"time", "timeout", "stall", "veto_window", "agent_timeout", "model_timeout"}
_RESULTS: dict[str, Callable[[Run], str]] = {
    "baseline": lambda of: wording.number(of.baseline_metric),
    "best": lambda of: f"{wording.number(of.best_metric)} at node {of.best}" if of.best_metric is not None else "-",
    "gain": lambda of: wording.gain(of.gain).removeprefix("gain ") if of.gain else "-",
    "experiments": wording.experiments,
    "time": wording.elapsed,
}


class _CompareScreen(BaseScreen):
    SCOPE = "compare"

    def __init__(self, crumbs: list[str], panes: list[Canvas]) -> None:
        super().__init__()
        self._crumbs, self._panes, self._tabs = crumbs, panes, Tabs(panes)

    def crumbs(self) -> list[str]:
        return self._crumbs

    def body(self) -> Iterable[Widget]:
        return [self._tabs.strip, *self._panes]

    def on_mount(self) -> None:
        self.app.clear_notifications()  # the one that asked for a second mark

    def do_next_tab(self) -> None:
        self._tabs.step(1, focus=True)

    def do_previous_tab(self) -> None:
        self._tabs.step(-1, focus=True)

    do_next_pane, do_previous_pane = do_next_tab, do_previous_tab


class CompareNodesScreen(_CompareScreen):
    @classmethod
    async def load(cls, caller: BaseScreen, model: RunModel, first: int, second: int) -> "CompareNodesScreen | None":
        def fetch() -> list[tuple[NodeReport, Mapping[str, str]]]:
            client, run_id = caller.client, model.run.id
            numbers = sorted([first, second])  # the older on the left, so that what came later shows as added
            return [(client.node(run_id, number), client.files(run_id, number).files) for number in numbers]

        sides = await caller.fetch_next(fetch)
        return cls(caller.crumbs(), model, sides) if sides else None

    def __init__(self, crumbs: list[str], model: RunModel, sides: list[tuple[NodeReport, Mapping[str, str]]]) -> None:
        (left, left_files), (right, right_files) = sides
        names = [
            [(f"node {report.node.id}", f"{role} bold")] for report, role in zip((left, right), _ROLES, strict=True)
        ]

        def column(name: Line, report: NodeReport, width: int) -> list[Line]:
            node = report.node
            others = sorted(node.metrics.keys() - {model.run.settings.metric.name})
            metrics = [[(f"{key} ", "dim"), (wording.number(node.metrics[key], 6), "")] for key in others]
            return [name, *nodes.headline(model, node, width), *metrics, *paragraph(node.hypothesis, width)]

        def summary(width: int) -> list[Line]:
            half = column_width(width)
            changes = diff.side_by_side(left_files, right_files, width) or [[("Their files are the same.", "dim")]]
            return [*beside(column(names[0], left, half), column(names[1], right, half), width), BLANK, *changes]

        def verdicts(width: int) -> list[Line]:
            half = column_width(width)
            return beside([names[0], *details.evidence(left, half)], [names[1], *details.evidence(right, half)], width)

        changes, curves, evidence = (
            Page("changes", "Changes"),
            CurvesView(model.run.settings.metric.name),
            Page("evidence", "Verdicts"),
        )
        changes.show(summary)
        evidence.show(verdicts)
        curves.show(
            [
                (f"node {report.node.id}", report.curves, role)
                for report, role in zip((left, right), _ROLES, strict=True)
            ]
        )
        super().__init__([*crumbs, f"node {left.node.id} and node {right.node.id}"], [changes, curves, evidence])


class CompareRunsScreen(_CompareScreen):
    def __init__(self, left: RunModel, right: RunModel) -> None:
        self._models = (left, right)
        settings = Page("settings", "Results and settings")
        settings.show(self._settings)
        super().__init__([f"{left.run.name} and {right.run.name}"], [settings])
        self._overlay = Drawing(self._plot, "overlay", "Confirmed best by node")

    def body(self) -> Iterable[Widget]:
        return [self._overlay, *self._panes]

    def footer_actions(self) -> Iterable[str]:
        return [name for name in super().footer_actions() if name != "next_tab"]

    def _plot(self, width: int, height: int) -> list[Line]:
        left, right = (model.run.settings.metric.name for model in self._models)
        stairs = [run.best_so_far(model) for model in self._models]
        if left != right or not (values := [value for steps in stairs for _, value in steps]):
            why = f"One run measures {left} and the other {right}" if left != right else "Neither run has a result"
            return paragraph(f"{why}, so there is nothing to overlay.", width, "dim")
        chart = Chart(
            width, height, (0, max(len(model.nodes) - 1 for model in self._models)), (min(values), max(values))
        )
        legend: Line = []
        for model, steps, role in zip(self._models, stairs, _ROLES, strict=True):
            chart.line(steps, role)
            legend += [("━━ ", role), (f"{model.run.name}   ", "dim")]
        return chart.lines(legend)

    def _settings(self, width: int) -> list[Line]:
        left, right = (dict(_facts(model.run)) for model in self._models)
        differing = [key for key in {**left, **right} if left.get(key) != right.get(key)]
        label = min(24, max(map(len, ["experiments", *differing]))) + 2
        half = column_width(width - label)

        def row(key: str, ours: str, theirs: str, roles: tuple[str, str] = ("", "")) -> list[Line]:
            pairs = beside(paragraph(ours, half, roles[0]), paragraph(theirs, half, roles[1]), width - label)
            return [
                [*fit([(key if position == 0 else "", "dim")], label), *line] for position, line in enumerate(pairs)
            ]

        first, second = (model.run for model in self._models)
        lines = row("", first.name, second.name, (f"{_ROLES[0]} bold", f"{_ROLES[1]} bold"))
        for key, tell in _RESULTS.items():
            lines += row(key, tell(first), tell(second))
        if first.spend.tokens or second.spend.tokens:
            lines += row("cost", wording.dollars(first.spend.usd), wording.dollars(second.spend.usd))
        lines += [BLANK, heading("Settings that differ" if differing else "Their settings are the same")]
        return [*lines, *(line for key in differing for line in row(key, left.get(key, "-"), right.get(key, "-")))]


def _facts(of: Run) -> Iterator[tuple[str, str]]:
    def flattened(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
        for key, value in table.items():
            if isinstance(value, dict):
                yield from flattened(value, f"{prefix}{key}.")
            elif key in _DURATIONS and isinstance(value, float):
                yield prefix + key, duration(value)
            elif value not in (None, []):
                yield prefix + key, ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    yield "project", of.project
    yield from flattened({**of.settings.model_dump(), "proposer": of.settings.proposer_name}, "")
