"""What a paper may rest on. Code reads all of it from the store, and no model has a part in it."""

from typing import Literal

from autosci.store.records.base import Record

EvidenceKind = Literal["search", "node", "gain", "contrast", "criterion", "context", "paper"]


class NodeRef(Record):
    run: str
    node: int


class Measured(NodeRef):
    """The executions of one node that stand behind a number."""

    executions: list[int] = []


class Quantity(Record):
    """What the placeholder `{{name}}` stands for."""

    name: str
    text: str
    """As it is printed."""
    numbers: list[float]
    """Unrounded. An interval has two."""
    meaning: str
    unit: str = ""
    """`metric`, `gain`, `percent`, `interval`, `setting`, or what is counted, such as `seed`."""
    metric: str = ""
    run: str = ""
    """Empty for a count over the whole study."""
    sources: list[Measured] = []


class Exhibit(Record):
    """One thing that a claim can point to."""

    id: str
    kind: EvidenceKind
    summary: str
    """In code's words."""
    quoted: str = ""
    """Outside text, such as a hypothesis, a diff or an abstract."""
    quantities: list[Quantity] = []
    node: NodeRef | None = None
    """Of a contrast, the first."""
    is_win: bool = False
    """A gain that repeats have confirmed."""
    doubt: str = ""
    """Why its numbers may not be used."""
    withheld: list[float] = []
    """Those numbers, so that a text which has them can be told why."""


class DataTable(Record):
    id: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[int] = []
    wide: int | None = None
    """The column that takes the room left over."""
    quantities: list[str] = []
    """The names of those in its cells."""


class Drawing(Record):
    id: str
    caption: str
    svg: str


class Listing(Record):
    """How to repeat a run's best result."""

    run: str
    text: str
    diff: str = ""


class RunOutline(Record):
    id: str
    label: str
    purpose: str
    goal: str
    metric: str
    direction: str
    method: str
    """Who proposed and who judged, as a clause."""
    failure: str = ""
    """Why it failed, if it did."""
    nodes: int
    experiments: int
    best: int
    steps: list[str] = []
    """The hypotheses on the path to the best."""
    is_planned: bool = False
    """Its nodes and seeds were fixed beforehand."""


class Dossier(Record):
    """All the evidence of a study, as of one moment."""

    runs: list[RunOutline]
    exhibits: list[Exhibit]
    tables: list[DataTable] = []
    figures: list[Drawing] = []
    listings: list[Listing] = []
    metrics: list[str] = []
    """The names of all that were reported."""
    effort: str = ""
    """How many attempts stood behind the result, in a sentence."""
    disclosures: list[str] = []

    @property
    def quantities(self) -> dict[str, Quantity]:
        return {one.name: one for exhibit in self.exhibits if not exhibit.doubt for one in exhibit.quantities}
