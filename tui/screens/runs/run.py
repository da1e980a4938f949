"""One run: its tree, with the header and the panes around it."""

import asyncio
import time
from collections.abc import Iterable
from functools import partial

from textual.containers import Container, Horizontal, Vertical
from textual.widget import Widget

from autosci.engine.api import commands
from autosci.store.records import Event, Lesson, Node, Verdict
from autosci.tui.actions import Action, Situation
from autosci.tui.screens.dialogs import Menu, Option
from autosci.tui.screens.runs.compare import CompareNodesScreen
from autosci.tui.screens.runs.lessons import LessonsScreen
from autosci.tui.screens.runs.node import NodeScreen
from autosci.tui.screens.runs.steering import SteeringScreen
from autosci.tui.screens.skills import SkillsScreen
from autosci.tui.state.feed import Feed
from autosci.tui.state.outline import FILTERS
from autosci.tui.state.run_model import RunModel
from autosci.tui.views import lessons, machine, nodes, run
from autosci.tui.views.header import header
from autosci.tui.views.lines import Line
from autosci.tui.widgets.canvas import Banner, Drawing
from autosci.tui.widgets.rows import Listing, Page
from autosci.tui.widgets.tabs import Tabs
from autosci.tui.widgets.tree_view import TreeView

_PLOT_SHARE_OF_TIME = 0.01
_MOST_GPU_ROWS = 8


class TreeScreen(SteeringScreen):
    """What a live run, a past run and a replay have in common."""

    AUTO_FOCUS = "#tree"

    def __init__(self, model: RunModel) -> None:
        super().__init__()
        self.model = model
        self.tree_view = TreeView(model)
        self.header = Banner(self.header_lines, "header")
        self._plot = Drawing(lambda width, height: run.plot(self.model, width, height), "plot", "Plot")
        self._preview = Page("preview", "Node")
        self._gpus = Drawing(lambda w, h: machine.brief(self.cockpit.machine, self.model.run.id, w, h), "gpus", "GPUs")
        self._activity = Listing(
            lambda: self.model.activity, run.activity_row, "activity", "Activity", "Nothing yet.", tail=True
        )
        self._verdicts = Listing(
            lambda: self.model.verdicts, run.verdict_row, "verdicts", "Verdicts", "None yet.", tail=True
        )
        self._lessons = Listing(
            lambda: self.model.run.lessons, lessons.row, "lessons", "Lessons", "None have been drawn."
        )
        for listing in (self._activity, self._verdicts, self._lessons):
            listing.always_show_cursor = False
        self._tabs = Tabs([self._plot, self._preview, self._activity, self._verdicts, self._lessons, self._gpus])
        self._plot_timer: asyncio.TimerHandle | None = None
        self._plot_due = 0.0

    def body(self) -> Iterable[Widget]:
        yield self.header
        yield Container(
            self.tree_view,
            self._tabs.strip,
            Vertical(self._plot, self._preview, self._gpus, id="side"),
            Horizontal(self._activity, self._verdicts, self._lessons, id="below"),
            id="run-panes",
        )

    def header_lines(self, width: int) -> list[Line]:
        return header(self.model, width)

    def crumbs(self) -> list[str]:
        return [f"{self.model.run.name} ({self.model.run.id})"]

    def situation(self) -> Situation:
        node = self._node_at_cursor()
        return Situation(self.model.run, node, self.model.question_about(node.id) if node else None)

    def _node_at_cursor(self) -> Node | None:
        """In a list of events or verdicts, the keys act on the node of the highlighted row."""
        if not isinstance(self.focused, Listing):
            return self.tree_view.selected
        row: Event | Verdict | Lesson | None = self.focused.selected
        number = row.node if isinstance(row, Event | Verdict) else None
        return self.model.nodes[number] if number is not None and 0 <= number < len(self.model.nodes) else None

    def label_of(self, action: Action) -> str:
        return "pane" if action.name == "next_tab" and self.has_class("-wide") else super().label_of(action)

    def on_mount(self) -> None:
        self._tabs.on_change = self._tab_changed
        at_gate = any(item.kind == "approval" for item in self.model.inbox.values())
        self._tabs.show(self._preview if at_gate or self.model.run.state == "failed" else self._plot)
        self.machine_changed()
        self._selection_changed()

    def on_unmount(self) -> None:
        if self._plot_timer:
            self._plot_timer.cancel()

    def on_screen_resume(self) -> None:
        self._selection_changed()

    def _tab_changed(self) -> None:
        self.query_one("#run-panes").set_class(self._tabs.current.parent is self.query_one("#below"), "-below")

    def changed(self, numbers: set[int]) -> None:
        self.tree_view.update(numbers)
        self.header.refit()
        if self.is_current:
            for pane in (self.header, self._activity, self._verdicts, self._lessons):
                pane.redraw()
            self._selection_changed()
            if numbers and self._plot_timer is None:
                delay = self._plot_due - time.monotonic()
                self._plot_timer = asyncio.get_running_loop().call_later(delay, self._redraw_plot)

    def _redraw_plot(self) -> None:
        """Its cost grows with the run, so a larger run's plot is redrawn less often."""
        began = time.thread_time()  # not the clock, or a busy machine would leave the plot stale
        self._plot.redraw()
        self._plot_timer, self._plot_due = None, time.monotonic() + (time.thread_time() - began) / _PLOT_SHARE_OF_TIME

    def tick(self) -> None:
        if self.model.run.live:
            self.header.redraw()
        if any(item.due for item in self.model.inbox.values()):
            self.tree_view.redraw()

    @property
    def wants_machine(self) -> bool:
        return bool(self._gpus.size.area)

    def machine_changed(self) -> None:
        cards = len(self.cockpit.machine.gpus) if self.cockpit.machine else 0
        self._gpus.caption("GPUs" if cards or not self.cockpit.machine else "CPU (no GPU)")
        self._gpus.styles.height = min(cards or 2, _MOST_GPU_ROWS) + 2
        self._gpus.redraw()

    def _selection_changed(self) -> None:
        tree, model = self.tree_view, self.model
        following = "following" if tree.following and model.run.live else ""
        tree.caption(f"Experiments: {tree.outline.filter_name}" if tree.outline.filter else "Experiments", following)
        self._plot.caption(f"{model.run.settings.metric.name} by node")
        tree.always_show_cursor = not isinstance(self.focused, Listing)
        if node := self._node_at_cursor() or tree.selected:
            failed = model.run.state == "failed" and node.id == model.run.baseline
            self._preview.show(
                lambda width: run.failure(model.run, width) if failed else nodes.summary(model, node, width)
            )
        self.footer.redraw()

    def on_rows_moved(self) -> None:
        self._selection_changed()

    def on_descendant_focus(self) -> None:
        self._selection_changed()
        self.tree_view.redraw()

    def do_open(self) -> None:
        row = self.focused.selected if isinstance(self.focused, Listing) else None
        if self.focused is self._lessons:
            self.do_lessons()
            return
        if isinstance(row, Event) and row.node is None:
            self.cockpit.say(row.text)  # the list has room for its start only
        if node := self._node_at_cursor():
            self.tree_view.go_to_node(node.id)
            self.app.push_screen(NodeScreen(self))

    def do_skills(self) -> None:
        self.app.push_screen(SkillsScreen(None if self.model.run.imported else self.model.run.project))

    def do_lessons(self) -> None:
        self.app.push_screen(LessonsScreen(self, self._lessons.selected))

    def do_next_tab(self) -> None:
        self._step_tab(1)

    def do_previous_tab(self) -> None:
        self._step_tab(-1)

    def _step_tab(self, direction: int) -> None:
        if self.has_class("-wide"):  # every pane is in view
            (self.focus_next if direction > 0 else self.focus_previous)()
            return
        self._tabs.step(direction)

    async def do_prune(self) -> None:
        self.tree_view.following = False  # so that undo finds the node still under the cursor
        await super().do_prune()

    async def do_veto(self) -> None:
        if not self.situation().item:  # at the gate, the cursor goes on to the next proposal
            self.tree_view.following = False
        await super().do_veto()

    def do_best(self) -> None:
        self.set_focus(self.tree_view)
        self.tree_view.go_to_node(self.model.run.best)

    def do_follow(self) -> None:
        self.tree_view.following = not self.tree_view.following
        self.changed(set())

    async def do_filter(self) -> None:
        current = self.tree_view.outline.filter_name
        if choice := await self.cockpit.dialog(Menu("Show", [Option(name) for name in FILTERS], current)):
            self.tree_view.outline.filter = FILTERS[choice]
            self.tree_view.rearrange()

    def do_fold_all(self) -> None:
        self.tree_view.toggle_all_folds()

    async def do_compare_nodes(self) -> None:
        tree = self.tree_view
        first, second, tree.following = tree.marked, self._selected()[1].id, False
        tree.marked = second if first is None else None
        tree.redraw()
        if first is None:
            self.cockpit.say(f"Node {second} is marked. Move to another, and press c again.")
        elif first != second and (screen := await CompareNodesScreen.load(self, self.model, first, second)):
            self.show_next(screen)


class RunScreen(TreeScreen):
    SCOPE = "run"

    def on_mount(self) -> None:
        run_id, start = self.model.run.id, self.model.event
        self._feed: Feed[Event] = Feed(
            self.client,
            lambda last: commands.Follow(run=run_id, after=last.number if last else start, forever=True),
            partial(self.call_later, self._take),
        )

    def on_screen_resume(self) -> None:
        self.cockpit.now_watching(self.model.run.id)

    def on_unmount(self) -> None:
        self._feed.close()

    def tells_of(self, run: str) -> bool:
        return run == self.model.run.id

    def _take(self, events: list[Event]) -> None:
        was = self.model.run
        for event in events:
            self.model.apply(event)
        now, tree, numbers = self.model.run, self.tree_view, {node.id for event in events for node in event.nodes}
        self.changed(numbers)
        if tree.following and was.live and now.ended:
            tree.go_to_node(now.baseline if now.state == "failed" else now.best)
        # For the first question only: after that, the choice of tab is the user's.
        if (now.state == "failed" != was.state) or (tree.following and now.waiting and not was.asked):
            self._tabs.show(self._preview)
        if now.name != was.name:
            self.overview_changed()
        for screen in self.app.screen_stack:
            if isinstance(screen, NodeScreen) and screen.owner is self:
                screen.changed({*numbers, *(event.node for event in events if event.node is not None)})
            elif isinstance(screen, LessonsScreen) and screen.owner is self and now.lessons != was.lessons:
                screen.changed()

    def do_replay(self) -> None:
        self.cockpit.open_replay(self.model)
