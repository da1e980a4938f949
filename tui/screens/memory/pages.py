"""Searches memory, shows a page and walks its links, with back and forward as in a browser."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import get_args

from textual.widget import Widget

from autosci.engine.api.commands.recall import Link, MemoryHits, MemoryPage
from autosci.engine.api.text import counted
from autosci.store.records import Kind, MemoryHit, Recalled
from autosci.tui.actions import Action
from autosci.tui.screens.base import BaseScreen
from autosci.tui.screens.dialogs import Field, Menu, Option
from autosci.tui.screens.memory import literature
from autosci.tui.views import memory as views
from autosci.tui.views.lines import Line, paragraph
from autosci.tui.widgets.canvas import Drawing
from autosci.tui.widgets.rows import FAR, Listing, Page
from autosci.tui.wording import memory as words

_HITS = 100
_EMPTY = "Memory is empty. Finished runs write their findings here. Press A to add papers, or I to import a wiki."


@dataclass
class _Results:
    query: str
    hits: list[MemoryHit]
    title: str
    cursor: int = 0


@dataclass
class _Visit:
    page: MemoryPage
    query: str = ""
    passage: str = ""
    diff: list[str] | None = None
    cursor: int = 0


@dataclass
class _Trail:
    behind: list[_Results | _Visit] = field(default_factory=list)
    ahead: list[_Results | _Visit] = field(default_factory=list)


def memory_screen_for(caller: BaseScreen) -> "MemoryScreen":
    """From a node's screen, it opens on what that node recalled."""
    now = caller.situation()
    project = now.run.project if now.run and not now.run.imported else None
    node = (now.run.id, now.node.id) if caller.SCOPE == "node" and now.run and now.node else None
    return MemoryScreen(project, node)


class MemoryScreen(BaseScreen):
    SCOPE = "memory"
    DEFAULT_CSS = """
    MemoryScreen #passage { height: 45%; }
    MemoryScreen #why { height: 2; padding: 0 2; border: none; }
    """

    def __init__(
        self, project: str | None = None, node: tuple[str, int] | None = None, first: MemoryPage | None = None
    ) -> None:
        super().__init__()
        self._project, self._node = project, node
        self._kind: Kind | None = None
        self._archived = False
        self._trail = _Trail()
        self._place: _Results | _Visit = _Visit(first) if first else _Results("", [], "Loading…")
        self._found = Listing(self._hits, views.hit_row, "found", "Memory")
        self._passage = Drawing(self._preview, "passage", "Passage")
        self._page = Page("page", "Page")
        self._links = Listing(self._page_links, views.link_row, "links", "Links", "Nothing links to it or from it.")
        self._links.always_show_cursor = False
        self._why = Drawing(self._evidence, "why")

    def body(self) -> Iterable[Widget]:
        return [self._found, self._passage, self._page, self._links, self._why]

    def crumbs(self) -> list[str]:
        place = self._place
        return ["memory", *filter(None, [place.page.entity.id if isinstance(place, _Visit) else place.query])]

    def footer_actions(self) -> Iterable[str]:
        forward = ["memory_forward"] if self._trail.ahead else []
        if isinstance(self._place, _Visit):
            return ["open", "back", *forward, "memory_versions", "memory_changes", "search_memory", "next_pane"]
        rarer = ["memory_kind", "export_wiki", "import_wiki"]
        return ["open", "search_memory", *forward, "back", "discover_papers", "add_papers", *rarer]

    def label_of(self, action: Action) -> str:
        if action.name == "open" and isinstance(self._place, _Visit):
            return "follow" if self.focused is self._links else "links"
        return action.label

    def on_mount(self) -> None:
        self._show(self._place)
        if isinstance(self._place, _Results):
            self.run_worker(self._begin())

    def on_resize(self) -> None:
        self._links.styles.height = 2 + min(max(1, len(self._page_links())), max(3, self.size.height // 4))

    def on_rows_moved(self) -> None:
        self.redraw()

    def on_descendant_focus(self) -> None:
        self._why.display = self.focused is self._links and bool(self._page_links())
        self.footer.redraw()

    def _hits(self) -> list[MemoryHit]:
        return self._place.hits if isinstance(self._place, _Results) else []

    def _page_links(self) -> list[Link]:
        return self._place.page.links if isinstance(self._place, _Visit) else []

    def _preview(self, width: int, height: int) -> list[Line]:
        return views.preview(hit, self._place.query, width, height) if (hit := self._found.selected) else []

    def _evidence(self, width: int, height: int) -> list[Line]:
        link = self._links.selected
        return paragraph(words.evidence(link) or "No evidence was given.", width, "dim")[:height] if link else []

    async def _begin(self) -> None:
        first = self._place
        results = await self.ask(lambda: self._recalled() or self._search("")[0])
        if self._place is first:
            self._show(results or _Results("", [], "Memory"))

    def _recalled(self) -> _Results | None:
        source = self.client.node(*self._node).source if self._node else None
        if not (source and source.recalled):
            return None
        return _Results("", list(map(_as_hit, source.recalled)), f"What node {source.node} recalled")

    def _search(self, query: str) -> tuple[_Results, MemoryHits]:
        kinds = [self._kind] if self._kind else []
        found = self.client.memory.search(
            query, kinds=kinds, limit=_HITS, project=self._project, everything=True, archived=self._archived
        )
        more = "+" * (len(found.hits) == _HITS)
        parts = [f"{len(found.hits)}{more} found, best first" if query else "All projects, latest first", self._kind]
        return _Results(query, found.hits, ", ".join(filter(None, [*parts, "archived too" * self._archived]))), found

    def _take(self, answer: tuple[_Results, MemoryHits] | None) -> None:
        if answer:
            self._go(answer[0])
            for warning in answer[1].warnings:
                self.cockpit.say(warning, "warning")

    def _go(self, place: _Results | _Visit) -> None:
        self._trail.behind.append(self._leave())
        self._trail.ahead.clear()
        self._show(place)

    def _leave(self) -> _Results | _Visit:
        self._place.cursor = (self._links if isinstance(self._place, _Visit) else self._found).cursor
        return self._place

    def _show(self, place: _Results | _Visit) -> None:
        self._place, is_page = place, isinstance(place, _Visit)
        self._found.display = self._passage.display = not is_page
        self._page.display = self._links.display = is_page
        self._why.display = False
        if isinstance(place, _Results):
            self._found.cursor = place.cursor
            self._found.caption(
                place.title, "? unreviewed · ! doubted" * any(hit.trust != "pass" for hit in place.hits)
            )
            is_filtered = place.query or self._kind
            self._found.when_empty = "" if place.title == "Loading…" else "Nothing matches." if is_filtered else _EMPTY
            self.set_focus(self._found)
        else:
            self._show_page(place)
        self.redraw()

    def _show_page(self, visit: _Visit) -> None:
        page, diff = visit.page, visit.diff
        if diff is None:
            self._page.show(lambda width: views.page(page, visit.query, width), page.entity.text, from_top=True)
        else:
            self._page.show(lambda width: views.changes_page(page.entity, diff, width), from_top=True)
        which = f"version {page.entity.version} of {page.versions[0].version}"
        self._page.caption(f"{page.entity.kind.capitalize()}, {which}" if diff is None else f"The changes in {which}")
        self._links.caption(
            f"The latest {len(page.links)} links" if page.more_links else counted(len(page.links), "link")
        )
        self._links.cursor = visit.cursor
        self.on_resize()
        self.set_focus(self._page)
        if visit.passage and diff is None:
            self.call_after_refresh(self._find_passage, visit)

    def _find_passage(self, visit: _Visit) -> None:
        """A long paper opens at the passage that was found."""
        if self._place is visit:
            self._page.move(-FAR)
            self._page.move(views.row_of(visit.page, visit.passage, visit.query, max(20, self._page.size.width - 2)))

    async def _visit(self, id: str, version: int | None = None, query: str = "", passage: str = "") -> None:
        asked_at = self._place
        page = await self.ask(lambda: self.client.memory.show(id, version))
        if page and self._place is asked_at:
            self._go(_Visit(page, query, passage))

    def _open_page(self) -> _Visit | None:
        if not isinstance(self._place, _Visit):
            self.cockpit.say("Open a page first (enter).", "warning")
            return None
        return self._place

    async def do_open(self) -> None:
        if hit := self._found.selected:
            await self._visit(hit.id, hit.version if not hit.updated_at else None, self._place.query, hit.text)
        elif (link := self._links.selected) and self.focused is self._links:
            await self._visit(link.other.id)
        elif link:
            self.set_focus(self._links)

    def do_back(self) -> None:
        if self._trail.behind:
            self.do_memory_back()
        else:
            super().do_back()

    def do_memory_back(self) -> None:
        self._step(self._trail.behind, self._trail.ahead)

    def do_memory_forward(self) -> None:
        self._step(self._trail.ahead, self._trail.behind)

    def _step(self, toward: list[_Results | _Visit], away: list[_Results | _Visit]) -> None:
        if toward:
            away.append(self._leave())
            self._show(toward.pop())

    async def do_search_memory(self) -> None:
        fields = [Field("", self._place.query, "does a longer warm-up help?")]
        self._take(await self.fill_in("Search memory", fields, lambda values: self._search(values[0])))

    async def do_memory_kind(self) -> None:
        options = [Option(name) for name in ("all", *get_args(Kind))]
        if choice := await self.cockpit.dialog(Menu("Show only", options, self._kind or "all")):
            self._kind = next((kind for kind in get_args(Kind) if kind == choice), None)
            self._take(await self.ask(lambda: self._search(self._place.query)))

    async def do_memory_archived(self) -> None:
        self._archived = not self._archived
        self._take(await self.ask(lambda: self._search(self._place.query)))

    async def do_memory_versions(self) -> None:
        if visit := self._open_page():
            entity = visit.page.entity
            options = [Option(*words.version(one).split("  ", 1)) for one in visit.page.versions]
            if choice := await self.cockpit.dialog(Menu("Versions", options, f"v{entity.version}")):
                await self._visit(entity.id, int(choice[1:]))

    async def do_memory_changes(self) -> None:
        if not (visit := self._open_page()):
            return
        entity = visit.page.entity
        if visit.diff is not None:
            visit.diff = None
        elif entity.version == 1:
            visit.diff = await asyncio.to_thread(views.changes, None, entity)
        elif before := await self.ask(lambda: self.client.memory.show(entity.id, entity.version - 1)):
            visit.diff = await asyncio.to_thread(views.changes, before.entity, entity)
        if self._place is visit:
            self._show(self._leave())

    async def do_discover_papers(self) -> None:
        if await literature.discover_papers(self, self._project):
            self._take(await self.ask(lambda: self._search("")))

    async def do_add_papers(self) -> None:
        if await literature.add_papers(self, self._project):
            self._take(await self.ask(lambda: self._search("")))

    async def do_export_wiki(self) -> None:
        own = ", and this project's own" if self._project else ""
        if report := await self.fill_in(
            "Export a wiki",
            [Field("folder", "wiki")],
            lambda values: self.client.memory.export_wiki(values[0] or "wiki", project=self._project),
            f"Markdown that Obsidian opens. It holds what all projects share{own}.",
        ):
            self.cockpit.say(words.exported(report), "warning" if report.skipped else "information")

    async def do_import_wiki(self) -> None:
        if report := await self.fill_in(
            "Import a wiki",
            [Field("folder", "", "an export, or an AutoSci wiki")],
            lambda values: self.client.memory.import_wiki(values[0] or ".", project=self._project),
        ):
            self._take(await self.ask(lambda: self._search("")))
            named = [f"{one.file}: {one.reason}." for one in report.skipped[:3]]
            self.cockpit.say(" ".join([words.imported(report), *named]), "warning" if named else "information")


def _as_hit(entry: Recalled) -> MemoryHit:
    """It has no `updated_at`, and so opens at the version that was recalled."""
    text = f"Version {entry.version} of {entry.id} was in the brief."
    return MemoryHit(kind=entry.kind, text=text, **entry.model_dump())
