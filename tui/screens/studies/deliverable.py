"""One deliverable of a study in full, with links to what it was made from and to what came of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from textual.widget import Widget

from autosci.engine.api.commands.research import StudyReport
from autosci.engine.api.text import counted
from autosci.store.records import Deliverable
from autosci.tui.actions import Action
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.memory.pages import MemoryScreen
from autosci.tui.views import deliverables
from autosci.tui.views.lines import Line, spread
from autosci.tui.widgets.rows import Listing, Page


@dataclass(frozen=True)
class _Link:
    relation: str
    title: str
    kind: Literal["deliverable", "run", "page"]
    target: str


def _links(deliverable: Deliverable, report: StudyReport) -> list[_Link]:
    origin, titles = deliverable.provenance, {each.id: each.title for each in report.contents}
    labels, pilot = {run.run: run.label for run in report.runs}, deliverable.body.get("pilot") or {}
    page = deliverable.entity or deliverable.body.get("entity")
    runs = dict.fromkeys(filter(None, [pilot.get("run"), *origin.runs]))
    same = [each for each in report.contents if (each.kind, each.key) == (deliverable.kind, deliverable.key)]
    return [
        *(_Link("run", labels.get(run, ""), "run", run) for run in runs),
        *([_Link("in memory", "its page", "page", page)] if page else []),
        *(
            _Link("earlier" if each.number < deliverable.number else "later", each.title, "deliverable", each.id)
            for each in same
            if each.number != deliverable.number
        ),
        *(_Link("made from", titles.get(id, "of another study"), "deliverable", id) for id in origin.deliverables),
        *(
            _Link("read for", each.title, "deliverable", each.id)
            for each in report.contents
            if deliverable.id in each.provenance.deliverables
        ),
        *(_Link("drew on", "a page in memory", "page", id) for id in origin.entities),
    ]


def _link_row(link: _Link, width: int) -> Line:
    if link.kind == "page":
        return spread([(f"{link.relation:<11}", "accent"), (link.target, "")], [("memory", "dim")], width)
    return spread([(f"{link.relation:<11}", "accent"), (link.title, "")], [(link.target, "dim")], width)


class DeliverableScreen(BaseScreen):
    SCOPE = "deliverable"

    def __init__(self, deliverable: Deliverable, report: StudyReport) -> None:
        super().__init__()
        self._deliverable, self._report, links = deliverable, report, _links(deliverable, report)
        self._page = Page("page", f"{deliverable.kind.capitalize()} {deliverable.id}")
        self._page.show(lambda width: deliverables.page(deliverable, width), deliverable.text)
        self._links = Listing(lambda: links, _link_row, "links", counted(len(links), "link"))
        self._links.always_show_cursor, self._links.display = False, bool(links)

    def body(self) -> Iterable[Widget]:
        return [self._page, self._links]

    def crumbs(self) -> list[str]:
        return [
            "studies",
            f"{self._report.id} {self._report.name}",
            f"{self._deliverable.number} {self._deliverable.kind}",
        ]

    def label_of(self, action: Action) -> str:
        return ("follow" if self.focused is self._links else "links") if action.name == "open" else action.label

    def on_resize(self) -> None:
        self._links.styles.height = 2 + min(self._links.count(), max(3, self.size.height // 5))

    def on_descendant_focus(self) -> None:
        self.footer.redraw()

    def do_graphs(self) -> None:
        self.cockpit.open_graphs(study=self._report.id)

    async def do_open(self) -> None:
        if not (link := self._links.selected):
            self.cockpit.say("It has no links.", "warning")
        elif self.focused is not self._links:
            self.set_focus(self._links)
        elif link.kind == "run":
            await self.cockpit.open_run(link.target, keep_current=True)
        elif link.kind == "page":
            if page := await self.fetch_next(lambda: self.client.memory.show(link.target)):
                self.show_next(MemoryScreen(self._report.project, first=page))
        else:
            study = link.target.partition("/")[0]
            report = (
                self._report
                if study == self._report.id
                else await self.fetch_next(lambda: self.client.studies.show(study))
            )
            if report:
                self.show_next(DeliverableScreen(next(a for a in report.contents if a.id == link.target), report))
