"""Data reports: what one holds, and how a client asks for one."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from autosci.engine.api.asking import Asking
from autosci.engine.api.commands import Command
from autosci.store.records import Record, Spend

ColumnType = Literal["integer", "number", "boolean", "date", "datetime", "text"]
Level = Literal["problem", "warning", "note"]
Value = bool | int | float | str


class Hints(Record):
    """What the user knows of the files. All else is worked out."""

    target: str | None = None
    encoding: str | None = None
    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    header_row: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """From 1. With 0 there is none."""
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    missing: list[str] = []
    not_missing: list[str] = []


class Frequent(Record):
    value: Value
    count: int


class Column(Record):
    name: str
    type: ColumnType
    missing: int
    distinct: int = 0
    """Estimated where the table's `estimated` is set, unless it is small or the column is a key."""
    unreadable: int = 0
    """Cells that are neither missing nor of the column's type."""
    outliers: int = 0
    is_key: bool = False
    unit: str | None = None
    minimum: Value | None = None
    maximum: Value | None = None
    mean: float | None = None
    deviation: float | None = None
    median: float | None = None
    histogram: list[int] = []
    frequent: list[Frequent] = []
    meaning: str | None = None
    """A model's guess."""


class Table(Record):
    path: str
    """Within the folder. For a single file, its name."""
    rows: int
    columns: list[Column]
    part: str | None = None
    """The sheet, key, group or member, where a file holds several tables."""
    format: str = ""
    duplicates: int = 0
    target: str | None = None
    estimated: bool = False
    """Medians, histograms and large counts of distinct values come from a sample."""
    reading: list[str] = []
    """How it was read, where that is not plain."""
    names_may_be_data: bool = False
    """Nothing shows that its first row is a header, so a model gets the names only with `show_rows`."""
    first_rows: list[list[str]] = []
    """Only with `show_rows`."""
    meaning: str | None = None

    @property
    def name(self) -> str:
        return f"{self.path}#{self.part}" if self.part else self.path


class Finding(Record):
    kind: str
    level: Level
    table: str
    column: str | None = None
    count: int | None = None
    text: str
    """It holds no value of a cell."""
    examples: list[str] = []
    """Values of cells."""


class Link(Record):
    kind: Literal["key", "files"]
    table: str
    column: str
    to: str
    """A table, or a folder."""
    to_column: str | None = None
    matched: int
    unmatched: int
    """Both count distinct values."""


class Skipped(Record):
    path: str
    reason: str


class DataReport(Record):
    path: str = ""
    files: int = 0
    size: int = 0
    tables: list[Table] = []
    findings: list[Finding] = []
    links: list[Link] = []
    other_files: dict[str, int] = {}
    """By suffix, those that hold no table."""
    skipped: list[Skipped] = []
    summary: str | None = None
    """A model's."""
    readers: dict[str, str] = {}
    """By suffix, the code that a model wrote."""
    cleaned: list[str] = []
    warnings: list[str] = []
    spend: Spend = Field(default_factory=Spend)


class Profiling(Record):
    """Until `report` is set, it only says what is being done."""

    step: str = ""
    done: float = 0.0
    report: DataReport | None = None


class ProfileData(Command[Profiling]):
    reply = Profiling
    path: str
    asking: Asking
    hints: Hints = Field(default_factory=Hints)
    clean: str | None = None
    drop_duplicates: bool = False
    show_rows: bool = False


def in_order(findings: Sequence[Finding]) -> list[Finding]:
    """The gravest first."""
    return sorted(findings, key=lambda finding: ("problem", "warning", "note").index(finding.level))
