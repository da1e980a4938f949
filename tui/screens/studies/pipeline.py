"""One study as it goes on: its stages and their deliverables, its funnel of ideas, and the row under the cursor."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from textual.containers import Container
from textual.widget import Widget

from autosci.engine.api import AutosciError
from autosci.engine.api.commands.research import ShowStudy, StudyReport
from autosci.store.records import Budget, Deliverable, Gate, Idea, Study, StudyRun
from autosci.tui.actions import Situation
from autosci.tui.screens.memory.pages import MemoryScreen
from autosci.tui.screens.studies.deliverable import DeliverableScreen
from autosci.tui.screens.studies.steering import StudySteering
from autosci.tui.views import pipeline as views
from autosci.tui.views.lines import Line
from autosci.tui.widgets.canvas import Banner
from autosci.tui.widgets.rows import Listing, Page
from autosci.tui.widgets.tabs import Tabs
from autosci.tui.wording import studies as words


@dataclass(frozen=True)
class _FunnelRow:
    idea: Idea
    deliverable: Deliverable
    is_reason: bool = False


class _Funnel(Listing[_FunnelRow]):
    """The cursor passes over the rows that give a reason."""

    def move(self, rows: int) -> None:
        super().move(rows)
        if (row := self.selected) and row.is_reason:
            super().move(1 if rows > 0 and self.cursor < self.count() - 1 else -1)


class PipelineScreen(StudySteering):
    SCOPE = "study"
    DEFAULT_CSS = """
    PipelineScreen {
        #study-panes { height: 1fr; }
        &.-narrow .tab { display: none; }
        &.-narrow .tab.-current { display: block; }
        &.-narrow #reading { max-height: 42%; }
        &.-narrow.-about #reading { display: none; }
        &.-wide #tabs { display: none; }
        &.-wide #study-panes { layout: grid; grid-size: 2; grid-columns: 4fr 3fr; grid-rows: 3fr 2fr; }
    }
    """

    def __init__(self, report: StudyReport) -> None:
        super().__init__()
        self._report = report
        self._study_now: Study = report
        self._fetched_for: object = None
        self._is_listed = False
        self._steps: list[views.Step] = []
        self._funnel: list[_FunnelRow] = []
        self._read: views.Step | None = None
        self._header = Banner(lambda width: views.header(*self._facts[:2], width), "header")
        self._stages = Listing(lambda: self._steps, self._step_row, "stages", "Stages", "It has not begun.")
        self._ideas = _Funnel(lambda: self._funnel, self._idea_row, "ideas", "Ideas", "No ideas yet.")
        self._ideas.heading = views.idea_columns
        self._stages.always_show_cursor, self._ideas.always_show_cursor = True, False
        self._about, self._reading = Page("about", "Study"), Page("reading", "Details")
        self._tabs = Tabs([self._stages, self._ideas, self._about])
        self._tabs.on_change = self._tab_changed
        self._on_ideas = False

    def body(self) -> Iterable[Widget]:
        panes = Container(self._stages, self._reading, self._ideas, self._about, id="study-panes")
        return [self._header, self._tabs.strip, panes]

    def crumbs(self) -> list[str]:
        return ["studies", f"{self._report.id} {self._report.name}"]

    def situation(self) -> Situation:
        return Situation(studies=[self._study_now])

    def footer_actions(self) -> Iterable[str]:
        study, usual = self._study_now, list(super().footer_actions())
        urgent = ["fund_study"] if words.limit_reached(study) else []
        paper = ["read_paper", "review_study"] if study.paper else []
        return dict.fromkeys([*usual[:3], *urgent, *paper, *usual[3:], "fund_study", "back"])

    def tells_of(self, run: str) -> bool:
        return run == self._report.id

    def budget_to_raise(self) -> Budget:
        return self._facts[1]

    def at_hand(self) -> tuple[Sequence[Deliverable] | None, str | None]:
        row = self._ideas.selected if self._on_ideas else None
        is_current = self._report.revision == self._study_now.revision
        return self._report.contents if is_current else None, row.idea.id if row else None

    @property
    def _facts(self) -> tuple[Study, Budget, Sequence[Deliverable]]:
        study = self._study_now
        return study, self._report.budget if study.programme else study.settings.budget, self._report.contents

    def _step_row(self, step: views.Step, width: int) -> Line:
        return views.step_row(step, self._study_now, self.cockpit.runs, width)

    def _idea_row(self, row: _FunnelRow, width: int) -> Line:
        return (views.reason_row if row.is_reason else views.idea_row)(row.idea, width)

    def on_mount(self) -> None:
        self._fetched_for = self._version()
        self._take(self._report)
        self.set_focus(self._stages)

    def on_resize(self) -> None:
        """In the grid, the details lie beside the stages. In a column, they lie below whichever list is shown."""
        panes, is_wide = self.query_one("#study-panes"), self.size.width >= self.HORIZONTAL_BREAKPOINTS[-1][0]
        panes.move_child(self._reading, after=self._stages if is_wide else self._about)

    def overview_changed(self) -> None:
        latest = self.cockpit.studies.get(self._report.id)
        if latest is None and self._is_listed:
            if self.is_active:
                self.cockpit.say(f"{self._report.id} was deleted.", "warning")
                self.cockpit.go_back()
            return
        if latest:
            self._is_listed = True
            self._study_now = max(latest, self._study_now, key=lambda study: study.updated_at)
        self._lay_out()
        self.tick()

    def tick(self) -> None:
        self._header.redraw()
        if self._version() != self._fetched_for and not self.is_fetching:
            self.run_worker(self._fetch())

    def _version(self) -> object:
        """It changes with the deliverables, and with whatever moves its share of a programme's budget."""
        study = self._study_now
        others = self.cockpit.studies.values() if study.programme else ()
        sharing = [each for each in others if each.programme == study.programme]
        return study.revision, [(each.state, each.settings.budget) for each in sharing]

    async def _fetch(self) -> None:
        with suppress(AutosciError):  # the top bar says that the engine is away
            while (version := self._version()) != self._fetched_for:
                command = ShowStudy(study=self._report.id)
                self._take(await asyncio.to_thread(self.client.send, command, start_engine=False))
                self._fetched_for = version

    def _take(self, report: StudyReport) -> None:
        self._report, selected, funnel = report, self._ideas.selected, words.funnel(report.contents)
        self._funnel = [
            _FunnelRow(idea, deliverable, is_reason)
            for idea, deliverable in funnel
            for is_reason in ([False, True] if idea.reason else [False])
        ]
        same = (index for index, row in enumerate(self._funnel) if selected and row.idea.id == selected.idea.id)
        self._ideas.cursor = next(same, 0)
        self._ideas.caption("Ideas", words.tally([idea for idea, _ in funnel]) if funnel else "")
        self._lay_out()

    def _lay_out(self) -> None:
        """The cursor stays on its row. From the last row, it follows the study."""
        held = self._stages.selected if self._stages.cursor < len(self._steps) - 1 else None
        self._steps = views.steps(self._study_now, self._report.contents)
        same = (row for row, step in enumerate(self._steps) if held and views.identity(step) == views.identity(held))
        self._stages.cursor = next(same, max(0, len(self._steps) - 1))
        self._header.refit()
        self._about.show(lambda width: views.about(*self._facts, width))
        self.on_rows_moved()

    def _selected(self) -> views.Step | None:
        if self._on_ideas:
            return row.deliverable if (row := self._ideas.selected) else None
        return self._stages.selected

    def on_rows_moved(self) -> None:
        before, step = self._read, self._selected()
        self._read, is_same = step, before and step and views.identity(before) == views.identity(step)

        def layout(width: int) -> list[Line]:
            facts = self._study_now, self._report.contents, self.cockpit.runs
            return views.step_page(step, *facts, width) if step else []

        if step is not before or not isinstance(step, Deliverable):  # a paper is too long to lay out at each change
            self._reading.show(layout, from_top=not is_same)
        self.redraw()

    def on_descendant_focus(self) -> None:
        if self.focused in (self._stages, self._ideas, self._about) and self.focused is not self._tabs.current:
            self._tabs.show(next(pane for pane in self._tabs.offered if pane is self.focused))

    def _tab_changed(self) -> None:
        current = self._tabs.current
        self.set_class(current is self._about, "-about")
        if current is not self._about:
            self._on_ideas = self._ideas.always_show_cursor = current is self._ideas
            self._stages.always_show_cursor = not self._on_ideas
        self.on_rows_moved()

    async def do_open(self) -> None:
        step = self._selected()
        if isinstance(step, Deliverable):
            self.app.push_screen(DeliverableScreen(step, self._report))
        elif isinstance(step, StudyRun):
            await self.cockpit.open_run(step.run, keep_current=True)
        elif isinstance(step, Gate):
            await self.do_answer_gate()
        elif self._reading.display:
            self.set_focus(self._reading)

    def do_read_paper(self) -> None:
        if papers := [deliverable for deliverable in self._report.contents if deliverable.kind == "manuscript"]:
            self.app.push_screen(DeliverableScreen(papers[-1], self._report))
        else:
            self.cockpit.say("No paper has been written yet.", "warning")

    def do_graphs(self) -> None:
        self.cockpit.open_graphs(study=self._report.id)

    def do_memory(self) -> None:
        self.app.push_screen(MemoryScreen(self._report.project))

    def do_next_tab(self) -> None:
        self._tabs.step(1, focus=True)

    def do_previous_tab(self) -> None:
        self._tabs.step(-1, focus=True)
