"""One node: its story, diff, log, curves and prompts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from autosci.engine.api import AutosciError, commands
from autosci.engine.api.replies import NodeReport
from autosci.store.records import BASELINE, Curves, Node
from autosci.tui.actions import Situation
from autosci.tui.screens.runs.steering import SteeringScreen
from autosci.tui.views import details, diff, nodes
from autosci.tui.views.lines import Line, paragraph
from autosci.tui.widgets.curves_view import CurvesView
from autosci.tui.widgets.log_view import LogView
from autosci.tui.widgets.rows import Page
from autosci.tui.widgets.tabs import Tabs

if TYPE_CHECKING:
    from autosci.tui.screens.runs.run import TreeScreen

_WAITING = "Waiting for the engine."


class NodeScreen(SteeringScreen):
    SCOPE = "node"
    AUTO_FOCUS = ""

    def __init__(self, owner: "TreeScreen") -> None:
        super().__init__()
        assert owner.tree_view.selected
        self.owner, self._number = owner, owner.tree_view.selected.id
        owner.tree_view.following = False
        self._report: NodeReport | None = None
        self._reference: tuple[int, Curves] | None = None
        self._against_baseline = self._stale = False
        self._overview, self._diff, self._prompts = (
            Page("overview", "Overview"),
            Page("diff", "Diff"),
            Page("prompts", "Prompts"),
        )
        self._log, self._curves = LogView("log", "Log"), CurvesView(owner.model.run.settings.metric.name)
        panes = [self._overview, self._diff, self._log, self._curves, self._prompts]
        self._tabs = Tabs(panes, lambda pane: pane is not self._overview or not self.has_class("-wide"))

    @property
    def node(self) -> Node:
        return self.owner.model.nodes[self._number]

    def body(self) -> Iterable[Widget]:
        yield self._tabs.strip
        yield Horizontal(
            self._overview, Vertical(self._diff, self._log, self._curves, self._prompts, id="tabbed"), id="node-panes"
        )

    def crumbs(self) -> list[str]:
        return [*self.owner.crumbs(), f"node {self._number}"]

    def situation(self) -> Situation:
        return replace(self.owner.situation(), node=self.node, item=self.owner.model.question_about(self._number))

    def on_mount(self) -> None:
        self._tabs.on_change = lambda: self.set_class(self._tabs.current is self._overview, "-overview")
        self._tabs.show(self._overview, focus=True)
        self._forget_report()
        self._load()

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit_tabs)

    def _fit_tabs(self) -> None:
        if self._tabs.current not in self._tabs.offered:
            has_log = self.node.status in ("running", "failed") or self._number == BASELINE
            self._tabs.show(self._log if has_log else self._diff, focus=True)
        self._tabs.strip.redraw()

    def changed(self, numbers: set[int]) -> None:
        self._stale = self._stale or self._number in numbers
        self._show_overview()
        self.footer.redraw()

    def tick(self) -> None:
        if not self.is_fetching and (self._stale or (self.node.status == "running" and self._curves.size.area)):
            self._load()

    def _load(self) -> None:
        self._stale = False
        self._show_overview()
        self.run_worker(self._fetch(), exclusive=True)

    async def _fetch(self) -> None:
        run, reference = self.owner.model.run.id, self.owner.model.reference(self.node)
        try:
            old, new = self._report, await self.poll(commands.ShowNode(run=run, node=self._number))
            if reference and (self._reference is None or self._reference[0] != reference.id):
                self._reference = (
                    reference.id,
                    (await self.poll(commands.ShowNode(run=run, node=reference.id))).curves,
                )
        except AutosciError:
            self._stale = True
            if self._report and self._report.node.id != self._number:
                self._forget_report()  # another node's diff and log must not pass for this one's
            return
        self._report, is_other = new, old is None or old.node.id != new.node.id
        self._show_overview(from_top=is_other)
        if old is None or is_other or old.diff != new.diff:
            self._show_diff()
        if old is None or is_other or old.calls != new.calls:
            self._prompts.show(lambda width: self._prompt_lines(new, width), details.transcript(new.calls), is_other)
        self._log.open(new.log, "This node has not run, so it has no log.")
        behind = [(f"node {self._reference[0]}", self._reference[1], "dim")] if reference and self._reference else []
        self._curves.show([*behind, (f"node {new.node.id}", new.curves, "accent")])

    def _forget_report(self) -> None:
        self._report = None
        for page in (self._diff, self._prompts):
            page.show(lambda _: [[(_WAITING, "dim")]])
        self._log.open(None, _WAITING)
        self._curves.show([])

    def _show_overview(self, from_top: bool = False) -> None:
        model, node = self.owner.model, self.node
        report = self._report if self._report and self._report.node.id == node.id else None
        self._overview.show(
            lambda width: [*nodes.summary(model, node, width), *(details.evidence(report, width) if report else [])],
            from_top=from_top,
        )

    def _show_diff(self) -> None:
        if report := self._report:
            text = report.baseline_diff if self._against_baseline else report.diff
            base = "the baseline" if self._against_baseline or not report.node.parent else f"node {report.node.parent}"
            nothing = "This is the baseline." if report.node.id == BASELINE else "This node has no change."
            self._diff.caption(f"Diff against {base}")
            self._diff.show(lambda width: diff.unified(text, width) or [[(nothing, "dim")]], text, from_top=True)

    def _prompt_lines(self, report: NodeReport, width: int) -> list[Line]:
        return details.conversation(report.calls, width) or paragraph(
            "No model was called for this node.", width, "dim"
        )

    def do_next_tab(self) -> None:
        self._tabs.step(1, focus=True)

    def do_previous_tab(self) -> None:
        self._tabs.step(-1, focus=True)

    def do_next_pane(self) -> None:
        if self.has_class("-wide"):
            self.focus_next()
        else:
            self.do_next_tab()

    def do_previous_pane(self) -> None:
        if self.has_class("-wide"):
            self.focus_previous()
        else:
            self.do_previous_tab()

    def do_diff_base(self) -> None:
        self._against_baseline ^= self._tabs.current is self._diff
        self._tabs.show(self._diff, focus=True)
        self._show_diff()

    def do_follow(self) -> None:
        self._log.follow(not self._log.following or self._tabs.current is not self._log)
        self._tabs.show(self._log, focus=True)

    def do_next_node(self) -> None:
        self._go_to_neighbour(1)

    def do_previous_node(self) -> None:
        self._go_to_neighbour(-1)

    def _go_to_neighbour(self, direction: int) -> None:
        tree = self.owner.tree_view
        tree.go_to_node(self._number)
        tree.move(direction)
        if tree.selected:
            self._number = tree.selected.id
            self._load()
            self.redraw()
