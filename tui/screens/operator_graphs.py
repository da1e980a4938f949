"""Operator graphs: the traces of a node, a run, a study or all, and the templates."""

import asyncio
from collections.abc import Iterable

from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from autosci.engine.api import AutosciError
from autosci.engine.api.commands.operator_graphs import ListTemplates, ListTraces, TemplateReport
from autosci.engine.api.text import counted
from autosci.store.records import TemplateVersion, Trace, TraceReport
from autosci.tui.screens.base import BaseScreen
from autosci.tui.views import operator_graphs as views
from autosci.tui.views.lines import Line, paragraph
from autosci.tui.widgets.rows import Listing, Page


class GraphsScreen(BaseScreen):
    SCOPE = "graphs"
    DEFAULT_CSS = """
    GraphsScreen #graph-lists { width: 26; }
    GraphsScreen.-wide #graph-lists { width: 36; }
    GraphsScreen #graph-lists #templates { height: 9; }
    """

    def __init__(self, run: str | None = None, node: int | None = None, study: str | None = None) -> None:
        super().__init__()
        self._wanted = ListTraces(run=run, node=node, study=study)
        self._traces: list[Trace] = []
        self._templates: list[TemplateVersion] = []
        self._shown: TraceReport | TemplateReport | None = None
        self._trace_list = Listing(lambda: self._traces, views.trace_row, "traces", "Traces", "None yet.")
        self._template_list = Listing(lambda: self._templates, views.template_row, "templates", "Templates")
        self._trace_list.always_show_cursor = self._template_list.always_show_cursor = False
        self._page, self._on_templates = Page("graph", "Graph"), False

    def body(self) -> Iterable[Widget]:
        return [Horizontal(Vertical(self._trace_list, self._template_list, id="graph-lists"), self._page)]

    def crumbs(self) -> list[str]:
        wanted = self._wanted
        node = "" if wanted.node is None else f"node {wanted.node}"
        return [*filter(None, [wanted.study, wanted.run, node]), "graphs"]

    def on_mount(self) -> None:
        self._load()

    def tick(self) -> None:
        if not self.is_fetching:
            self._load()

    def on_rows_moved(self) -> None:
        self._load()

    def on_descendant_focus(self) -> None:
        if self.focused is not self._page:
            self._on_templates = self.focused is self._template_list
            self._load()

    def do_open(self) -> None:
        self.set_focus(self._page)

    async def do_morph(self) -> None:
        if morphed := await self.ask(self.client.graphs.morph):
            raised = f"The inbox has {counted(len(morphed.patches), 'change')} to templates." * bool(morphed.patches)
            self.cockpit.say(raised or next(iter(morphed.notes), "The traces suggest no change."))

    async def do_roll_back_template(self) -> None:
        if not isinstance(shown := self._shown, TemplateReport):
            self.cockpit.say("Select a template first (tab).", "warning")
        elif now := await self.ask(lambda: self.client.graphs.rollback(shown.name, expected=shown.version)):
            self.cockpit.say(f"{now.name} is back at version {now.version}.")

    def _load(self) -> None:
        self.run_worker(self._fetch(), exclusive=True)

    async def _fetch(self) -> None:
        shown: TraceReport | TemplateReport | None = None
        try:
            traces = (await self.poll(self._wanted)).traces[::-1]
            self._templates = (await self.poll(ListTemplates())).templates
            held, self._traces = self._trace_list.selected, traces
            self._trace_list.select(lambda trace: held and trace.id == held.id)
            if self._on_templates and (template := self._template_list.selected):
                shown = await asyncio.to_thread(self.client.graphs.show, template.name)
            elif trace := self._trace_list.selected:
                shown = await asyncio.to_thread(self.client.graphs.trace, trace.id)
        except AutosciError:
            return
        if shown is None or shown != self._shown:
            is_another, self._shown = _title(shown) != _title(self._shown), shown
            self._page.caption(_title(shown))
            self._page.show(self._lines, from_top=is_another)
        self.redraw()

    def _lines(self, width: int) -> list[Line]:
        if isinstance(shown := self._shown, TemplateReport):
            return views.template_page(shown, shown.history, width)
        return views.trace_page(shown, shown.outputs, width) if shown else paragraph(views.NO_TRACES, width, "dim")


def _title(shown: TraceReport | TemplateReport | None) -> str:
    if isinstance(shown, TemplateReport):
        return f"{shown.name} {shown.version}"
    return f"{shown.id}: {shown.template} {shown.version}" if shown else "Graph"
