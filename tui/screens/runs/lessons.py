"""A run's lessons, each with its evidence and its versions."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from textual.widget import Widget

from autosci.engine.api import AutosciError, commands
from autosci.store.records import Citation, Lesson, LessonReport
from autosci.tui.actions import Action, Situation
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field
from autosci.tui.screens.runs.node import NodeScreen
from autosci.tui.views import lessons
from autosci.tui.views.lines import Line
from autosci.tui.widgets.rows import Listing, Page
from autosci.tui.wording import lessons as lesson_wording

if TYPE_CHECKING:
    from autosci.tui.screens.runs.run import TreeScreen

_MOST_ROWS = 6
_NONE_YET = "None have been drawn. That happens after every five experiments, if the results show a pattern."
_HINT = 'One sentence. To bind the tuner, write it like "DROPOUT over 0.3 makes it worse".'


class LessonsScreen(BaseScreen):
    SCOPE = "lessons"

    def __init__(self, owner: "TreeScreen", first: Lesson | None = None) -> None:
        super().__init__()
        self.owner, self._shown = owner, first
        self._lessons: list[Lesson] = []
        self._report: LessonReport | None = None
        self._listing = Listing(lambda: self._lessons, lessons.wide_row, "all-lessons", "Lessons", _NONE_YET)
        self._evidence = Listing(self._citations, self._citation_row, "evidence", "Evidence")
        self._evidence.always_show_cursor = False
        self._page = Page("lesson", "The lesson and its versions")

    def body(self) -> Iterable[Widget]:
        return [self._listing, self._evidence, self._page]

    def crumbs(self) -> list[str]:
        return [*self.owner.crumbs(), "lessons"]

    def situation(self) -> Situation:
        return replace(self.owner.situation(), node=None, item=None, lesson=self._listing.selected)

    def label_of(self, action: Action) -> str:
        if action.name == "pin_lesson" and self._shown and self._shown.pinned:
            return "unpin"
        return "evidence" if action.name == "open" and self.focused is not self._evidence else action.label

    def on_mount(self) -> None:
        self.changed()

    def on_resize(self) -> None:
        self.changed()

    def changed(self) -> None:
        """The cursor stays on its lesson, wherever that has moved."""
        held = self._listing.selected or self._shown
        self._lessons = list(self.owner.model.run.lessons)
        numbers = [lesson.id for lesson in self._lessons]
        if held and held.id in numbers:
            self._listing.cursor = self._lessons.index(held) if held in self._lessons else numbers.index(held.id)
        rows = max(_MOST_ROWS, self.size.height // 3)
        self._listing.styles.height = min(len(numbers) or 2, rows) + 2
        self._evidence.styles.height = max(3, self.size.height // 4) + 2
        self.on_rows_moved()

    def tick(self) -> None:
        if self._shown and not self._report and not self.is_fetching:  # the engine was away
            self.run_worker(self._fetch(self._shown), exclusive=True)

    def on_rows_moved(self) -> None:
        lesson, before = self._listing.selected, self._shown
        if lesson != before or not (self._report or self.is_fetching):
            is_another = not (lesson and before and lesson.id == before.id)
            if is_another:
                self._report, self._evidence.cursor = None, 0
            self._shown = lesson
            self._evidence.when_empty = "Loading…" if lesson else ""
            self._page.show(self._details, from_top=is_another)
            if lesson:
                self.run_worker(self._fetch(lesson), exclusive=True)
        self.redraw()

    def on_descendant_focus(self) -> None:
        self.footer.redraw()

    async def _fetch(self, lesson: Lesson) -> None:
        model = self.owner.model
        replayed = model.event if self.owner.situation().replaying else None
        command = commands.ShowLesson(run=model.run.id, lesson=lesson.id, at_event=replayed)
        try:
            report = await self.poll(command)
        except AutosciError:
            return
        if self._shown == lesson:
            self._report, self._evidence.when_empty = report, "No node is cited."
            self._page.show(self._details)
            self.redraw()

    def _citations(self) -> list[Citation]:
        return self._report.citations if self._report else []

    def _citation_row(self, cited: Citation, width: int) -> Line:
        assert self._report
        rows = [lesson_wording.citation(one, self._report, self.owner.model.run.id) for one in self._citations()]
        return lessons.citation_row(rows, self._citations().index(cited))

    def _details(self, width: int) -> list[Line]:
        return lessons.details(self._shown, self._report.versions if self._report else [], width) if self._shown else []

    async def do_open(self) -> None:
        cited, model = self._evidence.selected, self.owner.model
        if self.focused is not self._evidence or not cited:
            self.set_focus(self._evidence)
        elif cited.run != model.run.id:
            await self.cockpit.open_run(cited.run, cited.node.id, keep_current=True)
        elif cited.node.id < len(model.nodes):
            self.owner.tree_view.go_to_node(cited.node.id)
            self.app.push_screen(NodeScreen(self.owner))

    def _selected(self) -> tuple[str, Lesson]:
        lesson = self._listing.selected
        assert lesson, "the action table checks this"
        return self.owner.model.run.id, lesson

    async def do_add_lesson(self) -> None:
        run = self.owner.model.run.id
        await self.fill_in("Add a lesson", [Field("")], lambda values: self.client.add_lesson(run, values[0]), _HINT)

    async def do_edit_lesson(self) -> None:
        run, lesson = self._selected()
        title, fields = f"Edit lesson {lesson.id}", [Field("", lesson.text)]
        await self.fill_in(title, fields, lambda values: self.client.edit_lesson(run, lesson.id, values[0]), _HINT)

    async def do_pin_lesson(self) -> None:
        run, lesson = self._selected()
        await self.ask(lambda: self.client.pin_lesson(run, lesson.id, pinned=not lesson.pinned))

    async def do_reject_lesson(self) -> None:
        run, lesson = self._selected()
        await self.ask(lambda: self.client.reject_lesson(run, lesson.id))
