"""All that awaits a human: every run's items, which bring their own choices, and then the patches."""

from collections.abc import Iterable
from contextlib import suppress

from textual.widget import Widget

from autosci.engine.api import AutosciError, commands
from autosci.engine.api.commands.research import ShowStudy
from autosci.engine.api.replies import NodeReport
from autosci.engine.api.text import one_line
from autosci.store.records import Deliverable, InboxItem, Patch, Run, Study, Written, now
from autosci.tui.actions import Action, Situation
from autosci.tui.screens.dialogs import Menu, Option
from autosci.tui.screens.inbox import patches, quarantine
from autosci.tui.screens.runs.steering import SteeringScreen
from autosci.tui.screens.studies import gates
from autosci.tui.views import details, diff, nodes
from autosci.tui.views import patches as patch_views
from autosci.tui.views.lines import BLANK, Line, paragraph, spread
from autosci.tui.widgets.rows import Listing, Page

_Item = Study | InboxItem | Patch | Written


def _subject(item: _Item) -> tuple[str, int, str]:
    if isinstance(item, Study | Patch | Written):
        return item.id, 0, type(item).__name__
    return item.run, item.id if item.node is None else item.node, item.kind


class InboxScreen(SteeringScreen):
    SCOPE = "inbox"

    def __init__(self) -> None:
        super().__init__()
        self._items: list[_Item] = []
        self._listing = Listing(lambda: self._items, self._row, "items", "Waiting for you", "Nothing awaits you.")
        self._page = Page("item", "Details")
        self._item: _Item | None = None
        self._contents: list[Deliverable] = []
        self._report: NodeReport | None = None
        self._fetched_for: Run | None = None

    @property
    def _question(self) -> InboxItem | None:
        """The item, if it is a run's."""
        return self._item if isinstance(self._item, InboxItem) else None

    @property
    def _patch(self) -> Patch | None:
        return self._item if isinstance(self._item, Patch) else None

    @property
    def _blocked(self) -> Written | None:
        return self._item if isinstance(self._item, Written) else None

    @property
    def _study(self) -> Study | None:
        return self._item if isinstance(self._item, Study) else None

    def body(self) -> Iterable[Widget]:
        return [self._listing, self._page]

    def crumbs(self) -> list[str]:
        return ["inbox"]

    def situation(self) -> Situation:
        run = self.cockpit.runs.get(self._question.run) if self._question else None
        return Situation(
            run,
            self._report.node if self._report else None,
            self._question,
            patch=self._patch,
            is_on_blocked_write=bool(self._blocked),
            studies=[self._study] if self._study else [],
        )

    def label_of(self, action: Action) -> str:
        return "evidence" if action.name == "open_node" and self._patch else super().label_of(action)

    def on_mount(self) -> None:
        self.overview_changed()

    def overview_changed(self) -> None:
        # By what an item is about: an edit replaces the item, and the cursor must not slip to another node.
        selected = self._listing.selected
        self._items = [*self.cockpit.asking, *sorted(self.cockpit.inbox, key=_subject)]
        self._items += [*self.cockpit.patches, *self.cockpit.quarantine]
        self._listing.select(lambda item: selected and _subject(item) == _subject(selected))
        self._listing.styles.height = max(1, min(len(self._items), 6)) + 2
        self.on_rows_moved()

    def tells_of(self, run: str) -> bool:
        return any(item.run == run for item in self.cockpit.inbox) or any(s.id == run for s in self.cockpit.asking)

    def tick(self) -> None:
        self._listing.redraw()
        # A node can change while its item stays the same, as when a proposal is edited twice.
        if (
            self._question
            and not self.is_fetching
            and self.cockpit.runs.get(self._question.run) is not self._fetched_for
        ):
            self._load(self._question)

    def on_rows_moved(self) -> None:
        before, item = self._item, self._listing.selected
        self._item = item
        if isinstance(item, Study):
            if not (isinstance(before, Study) and (before.id, before.gate) == (item.id, item.gate)):
                self._contents, self._report = [], None
                self._page.show(self._details, from_top=True)
                self.run_worker(self._fetch_contents(item.id), exclusive=True)
        elif item != before:
            # A patch grows by a trial or by evidence, and the reader keeps their place.
            has_only_grown = isinstance(item, Patch) and isinstance(before, Patch) and item.id == before.id
            self._report = None
            self._page.show(self._details, from_top=not has_only_grown)
            if isinstance(item, InboxItem):
                self._load(item)
        self.redraw()

    def _load(self, item: InboxItem) -> None:
        self._fetched_for = self.cockpit.runs.get(item.run)
        if item.node is not None:
            self.run_worker(self._fetch(item.run, item.node), exclusive=True)

    async def _fetch(self, run: str, node: int) -> None:
        try:
            report = await self.poll(commands.ShowNode(run=run, node=node))
        except AutosciError:
            self._fetched_for = None
            return
        if self._question and (self._question.run, self._question.node) == (run, node) and report != self._report:
            self._report = report
            self._page.show(self._details)
            self.redraw()

    async def _fetch_contents(self, study: str) -> None:
        with suppress(AutosciError):
            report = await self.poll(ShowStudy(study=study))
            if self._study and self._study.id == study:
                self._contents = report.contents
                self._page.show(self._details)

    def _row(self, item: _Item, width: int) -> Line:
        if isinstance(item, Study):
            return gates.row(item, width)
        if isinstance(item, Patch):
            return patch_views.row(item, width)
        if isinstance(item, Written):
            return quarantine.row(item, width)
        run = self.cockpit.runs.get(item.run)
        left: Line = [(f"{run.name if run else item.run}  ", "dim"), (f"{item.title}  ", "bold"), (item.detail, "dim")]
        return spread(left, [(nodes.asks(item, now()), "warning bold")], width)

    def _details(self, width: int) -> list[Line]:
        if self._study:
            return gates.details(self._study, self._contents, width)
        if self._patch:
            return patch_views.details(self._patch, self.cockpit.runs, width)
        if self._blocked:
            return quarantine.details(self._blocked, width)
        lines = paragraph(self._question.detail, width) if self._question else []
        if report := self._report:
            evidence = details.evidence(report, width) if report.verdicts else []
            lines += [*evidence, BLANK, *diff.unified(report.diff, width)]
        return lines

    async def do_answer(self) -> None:
        if self._study:
            await gates.answer(self, self._study, self._contents)
            return
        if self._blocked:
            await quarantine.answer(self, self._blocked)
            return
        if self._patch:
            await patches.answer(self, self._patch)
            return
        item = self._question
        assert item
        menu = Menu(item.title, [Option(choice) for choice in item.choices], hint=one_line(item.detail, 200))
        if choice := await self.cockpit.dialog(menu):
            await self.ask(lambda: self.client.answer(item.run, item.id, choice))

    async def do_approve(self) -> None:
        await (patches.approve(self, self._patch) if self._patch else super().do_approve())

    async def do_edit(self) -> None:
        await (patches.edit(self, self._patch) if self._patch else super().do_edit())

    async def do_reject_patch(self) -> None:
        assert self._patch
        await patches.reject(self, self._patch)

    async def do_try_patch(self) -> None:
        assert self._patch
        await patches.try_patch(self, self._patch)

    async def do_forge(self) -> None:
        patches.forge(self)

    async def do_open_node(self) -> None:
        if self._study:
            await self.cockpit.open_study(self._study.id)
        elif self._patch:
            await patches.open_evidence(self, self._patch)
        elif self._question:
            await self.cockpit.open_run(self._question.run, self._question.node, keep_current=True)
