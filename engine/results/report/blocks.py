"""What a report is made of. Every string here is plain text, which a renderer escapes: none can carry markup."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]
Tone = Literal["good", "plain", "bad"]
Style = Literal[
    "best", "baseline", "trusted", "suspect", "failed", "arm-0", "arm-1", "arm-2", "arm-3", "arm-4", "arm-5"
]


@dataclass(frozen=True)
class Paragraph:
    text: str
    aside: bool = False


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()
    """The columns that are aligned to the right."""


@dataclass(frozen=True)
class Code:
    text: str
    language: Literal["diff", "sh", "text"]


@dataclass(frozen=True)
class Series:
    label: str
    style: Style
    shape: Literal["line", "steps", "dots", "ticks", "band"]
    """Ticks stand on the x axis, for what has no value. The points of a band are its outline."""
    points: Sequence[Point]


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    series: Sequence[Series]
    y_range: tuple[float, float]
    """Dots beyond it are shown at the edge, and lines are cut off."""


@dataclass(frozen=True)
class Plots:
    """Side by side, with one legend. Markdown leaves them out."""

    plots: Sequence[Plot]
    caption: str


Block = Paragraph | Table | Code | Plots


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Report:
    title: str
    outcome: str
    tone: Tone
    figures: Sequence[Figure]
    opening: Sequence[Block]
    sections: Sequence[Section]
    footer: str
