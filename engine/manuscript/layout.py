"""Lays a manuscript out as a document: the writer's text, and around it all that code says for itself."""

import re
from collections.abc import Iterator, Sequence

from autosci.engine.manuscript.document import Block, Diff, Document, Figure, Items, Line, Prose, Section, Table
from autosci.engine.manuscript.filling import Filler
from autosci.engine.manuscript.markup import PLACEHOLDER, Text
from autosci.engine.text import counted, one_line
from autosci.store.records.evidence import Measured, Quantity
from autosci.store.records.manuscript import Manuscript

_OF_RESULTS = re.compile(r"result|finding|evaluation", re.IGNORECASE)
_NUMBERED = re.compile(r"^\s*\d{1,2}\.?\s+")
_MOST_RANGES = 12


def lay_out(manuscript: Manuscript) -> Document:
    return _Layout(manuscript).document()


def filler_after(manuscript: Manuscript) -> Filler:
    """For a text about the paper: it gives references, tables and figures the numbers that they have there."""
    layout = _Layout(manuscript)
    layout.document()
    return layout.filler


class _Layout:
    def __init__(self, manuscript: Manuscript) -> None:
        self._manuscript, self._draft, self._dossier = manuscript, manuscript.draft, manuscript.dossier
        self.filler = Filler(manuscript.dossier)
        self._placed: set[tuple[str, str]] = set()

    def document(self) -> Document:
        filler, manuscript = self.filler, self._manuscript
        title, abstract = filler.line(self._draft.title), list(filler.prose(self._draft.abstract))
        sections = list(self._sections())
        sections.append(Section(str(len(sections) + 1), [Text("Disclosures")], self._disclosures()))
        appendix = [(title, blocks) for title, blocks in self._appendix() if blocks]
        by = f"the model {one_line(manuscript.writer, 80)}" if manuscript.writer else "no language model"
        failed = "".join(
            f" Run {run.id} failed, and only what it had measured by then is reported."
            for run in self._dossier.runs
            if run.failure
        )
        return Document(
            title=title,
            author=f"Written by autosci-tui, with {by}",
            date=f"{manuscript.created_at.day} {manuscript.created_at:%B %Y}",
            notice=(
                f"A machine wrote this {'paper' if manuscript.writer else 'report'}. {self._dossier.effort} Code "
                f"filled in each result from a trusted experiment, and the appendix says from which.{failed}"
            ),
            abstract=abstract,
            sections=sections,
            references={key: manuscript.papers[key] for key in filler.cited},
            appendix=[Section("ABC"[n], [Text(title)], blocks) for n, (title, blocks) in enumerate(appendix)],
            numbers=list(filler.quantities),
        )

    def _sections(self) -> Iterator[Section]:
        written = self._draft.sections
        home = next((one for one in written if _OF_RESULTS.search(one.title)), written[max(0, len(written) - 2)])
        for number, section in enumerate(written, start=1):
            title, blocks = self.filler.line(_NUMBERED.sub("", section.title)), list[Block]()
            for block in self.filler.prose(section.text):
                blocks += [block, *self._newly_mentioned()]
            if section is home:
                self._mention_the_rest()
                blocks += self._newly_mentioned()
            yield Section(str(number), title, blocks)

    def _mention_the_rest(self) -> None:
        """No table or figure can be kept from the reader by not speaking of it."""
        spoken_of = {found[2] for section in self._draft.sections for found in PLACEHOLDER.finditer(section.text)}
        for table in self._dossier.tables:
            if table.id not in (*spoken_of, "attempts"):
                self.filler.number_of("table", table.id)
        for figure in self._dossier.figures:
            if figure.id not in spoken_of:
                self.filler.number_of("figure", figure.id)

    def _newly_mentioned(self) -> Iterator[Block]:
        tables, figures = {t.id: t for t in self._dossier.tables}, {f.id: f for f in self._dossier.figures}
        mentioned = self.filler.mentioned
        # A caption may mention yet another.
        while new := [(kind, n) for kind, names in mentioned.items() for n in names if (kind, n) not in self._placed]:
            self._placed.add(new[0])
            (kind, name), number = new[0], self.filler.number_of(*new[0])
            if kind == "figure":
                yield Figure(number, self._caption(name, figures[name].caption), figures[name].svg)
                continue
            table = tables[name]
            for quantity in table.quantities:
                self.filler.quantity(quantity)
            wide = [] if table.wide is None else [table.wide]
            yield Table(number, self._caption(name, table.caption), table.header, table.rows, table.numeric, wide)

    def _caption(self, name: str, by_code: str) -> Line:
        own = self._draft.captions.get(name, "").strip()
        return (
            [*self.filler.line(own if own.endswith(".") else f"{own}."), Text(f" {by_code}")]
            if own
            else [Text(by_code)]
        )

    def _disclosures(self) -> list[Block]:
        manuscript, said = self._manuscript, list(self._dossier.disclosures)
        if manuscript.writer:
            review = "No model checked that its claims follow from their evidence."
            if manuscript.judge:
                is_same = manuscript.judge == manuscript.writer
                who = "The same model" if is_same else f"The model {one_line(manuscript.judge, 80)}"
                review = f"{who}, in a separate conversation, checked that its claims follow from their evidence."
            said.insert(0, f"The text passed code's checks after {counted(manuscript.drafts, 'draft')}. {review}")
        table = self.filler.number_of("table", "attempts")
        opening = f"Code wrote this section. {self._dossier.effort} Table\u00a0{table} counts the candidates."
        items = [Items([[Text(text)] for text in said])] if said else []
        return [Prose([Text(opening)]), *items, *self._newly_mentioned()]

    def _appendix(self) -> Iterator[tuple[str, list[Block]]]:
        claims = [
            [one_line(claim.id, 20), claim.kind, self.filler.plain(claim.text), ", ".join(claim.evidence)]
            for claim in self._draft.claims
        ]
        if claims:
            caption = "Each claim, with its evidence. A name like r1.n8 is node 8 of run r1."
            header = ["Claim", "Kind", "Statement", "Evidence"]
            yield "Evidence map", [self._table(caption, header, claims, wide=[2, 2, 2, 3])]
        if used := [one for name, one in self._dossier.quantities.items() if name in self.filler.quantities]:
            caption = (
                "Each result in the text and the tables, with the executions behind it. "
                "The file provenance.json has the unrounded values."
            )
            rows = [[one.text, one.meaning, *_origin(one)] for one in used]
            header = ["Number", "What it is", "Run", "Node: executions"]
            table = self._table(caption, header, rows, wide=[1, 1, 1, 3, 3], anchors=[one.name for one in used])
            yield "Where each number comes from", [table]
        blocks: list[Block] = []
        for listing in self._dossier.listings:
            blocks += [Prose([Text(listing.text)]), *([Diff(listing.diff)] if listing.diff else [])]
        yield "Reproduction", blocks

    def _table(
        self, caption: str, header: list[str], rows: list[list[str]], wide: list[int], anchors: Sequence[str] = ()
    ) -> Table:
        self._placed.add(("table", caption))
        return Table(self.filler.number_of("table", caption), [Text(caption)], header, rows, (), wide, anchors)


def _origin(quantity: Quantity) -> tuple[str, str]:
    runs = list(dict.fromkeys(source.run for source in quantity.sources))
    nodes = (f"{f'{one.run}.n' if len(runs) > 1 else ''}{one.node}: {_ranges(one)}" for one in quantity.sources)
    return ", ".join(runs) or quantity.run or "all", "; ".join(nodes) or "the run's records"


def _ranges(source: Measured) -> str:
    groups: list[list[int]] = []
    for number in sorted(source.executions):
        if groups and groups[-1][-1] == number - 1:
            groups[-1].append(number)
        else:
            groups.append([number])
    shown = [f"{group[0]}–{group[-1]}" if len(group) > 1 else str(group[0]) for group in groups[:_MOST_RANGES]]
    return ", ".join([*shown, *(["…"] if len(groups) > _MOST_RANGES else [])])
