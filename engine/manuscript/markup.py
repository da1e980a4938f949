"""Reads a draft's text: paragraphs, lists, emphasis, code, maths and placeholders. All else is plain text.

A Markdown parser would take far more than this as markup, and the checks must see all that a reader will.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from autosci.engine.text import printable

Style = Literal["plain", "emphasis", "strong", "code"]
SlotKind = Literal["number", "cite", "table", "figure"]

PLACEHOLDER = re.compile(r"\{\{\s*(?:(cite|table|figure)\s*:)?\s*([^{}]{1,300}?)\s*\}\}")
_INLINE = re.compile(
    r"\\(?P<escaped>[\\*`${}#%_&-])"
    rf"|(?P<slot>{PLACEHOLDER.pattern})"
    r"|`(?P<code>[^`]{1,400})`"
    r"|\$(?P<maths>[^$\s](?:[^$]{0,400}[^$\s\\])?)\$(?!\d)"
    r"|\\\((?P<bracketed>.{1,400}?)\\\)"
    r"|\*\*(?P<strong>[^*\s](?:[^*]{0,400}[^*\s])?)\*\*"
    r"|(?<![\w*])\*(?P<emphasis>[^*\s](?:[^*]{0,400}[^*\s])?)\*(?![\w*])"
)
_DISPLAY = re.compile(r"(?<!\\)\$\$([^$]{1,1000})\$\$")
_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+")
_HEADING = re.compile(r"\s*#{1,6}\s+(?:\d+(?:\.\d+)*\.?\s+)?")


@dataclass(frozen=True)
class Text:
    text: str
    style: Style = "plain"


@dataclass(frozen=True)
class Maths:
    source: str
    """LaTeX, as the writer gave it."""


@dataclass(frozen=True)
class Slot:
    kind: SlotKind
    name: str

    @property
    def names(self) -> list[str]:
        """A citation may list several."""
        return [name.strip().removeprefix("cite:").strip() for name in re.split("[,;]", self.name)]


Span = Text | Maths | Slot


@dataclass(frozen=True)
class Passage:
    shape: Literal["paragraph", "item", "heading", "equation"]
    spans: list[Span]


def visible(text: str) -> str:
    """Without characters that print as nothing, and so could hide a number from the checks."""
    return "".join(c for c in printable(text) if unicodedata.category(c) not in ("Cf", "Co"))


def literal(text: str) -> str:
    """Outside text, such that `spans` gives it back."""
    return re.sub(r"[\\*`${}#]", r"\\\g<0>", " ".join(text.split()))


def slot_of(placeholder: re.Match[str]) -> Slot:
    kinds: dict[str, SlotKind] = {"cite": "cite", "table": "table", "figure": "figure"}
    return Slot(kinds.get(placeholder[1] or "", "number"), placeholder[2])


def passages(text: str) -> list[Passage]:
    found: list[Passage] = []
    for position, part in enumerate(_DISPLAY.split(visible(text))):
        found += [Passage("equation", [Maths(" ".join(part.split()))])] if position % 2 else _of_prose(part)
    return found


def _of_prose(text: str) -> Iterator[Passage]:
    for group in re.split(r"\n\s*\n", text):
        lines: list[tuple[Literal["paragraph", "item", "heading"], str]] = []
        for line in filter(str.strip, group.split("\n")):
            # A wrapped line may begin with a number that ends a sentence.
            continues = bool(lines) and lines[-1][0] == "paragraph" and not lines[-1][1].rstrip().endswith((":", "."))
            if mark := _HEADING.match(line):
                lines.append(("heading", line[mark.end() :]))
            elif (mark := _ITEM.match(line)) and not (continues and mark[0].strip()[0].isdigit()):
                lines.append(("item", line[mark.end() :]))
            elif lines and lines[-1][0] != "heading":
                lines[-1] = (lines[-1][0], f"{lines[-1][1]} {line}")
            else:
                lines.append(("paragraph", line))
        yield from (Passage(shape, spans(line)) for shape, line in lines if line.strip())


def spans(line: str) -> list[Span]:
    found: list[Span] = []
    for span in _spans(" ".join(visible(line).split()), "plain"):
        if isinstance(span, Text) and found and isinstance(last := found[-1], Text) and last.style == span.style:
            found[-1] = Text(last.text + span.text, span.style)
        elif not isinstance(span, Text) or span.text:
            found.append(span)
    return found


def _spans(line: str, style: Style) -> Iterator[Span]:
    position = 0
    for match in _INLINE.finditer(line):
        yield Text(line[position : match.start()], style)
        position = match.end()
        if match["escaped"]:
            yield Text(match["escaped"], style)
        elif match["slot"]:
            yield from map(slot_of, PLACEHOLDER.finditer(match["slot"]))
        elif match["code"]:
            yield from with_slots(match["code"], "code")
        elif source := match["maths"] or match["bracketed"]:
            yield Maths(source)
        else:
            yield from _spans(match["strong"] or match["emphasis"], "strong" if match["strong"] else "emphasis")
    yield Text(line[position:], style)


def with_slots(text: str, style: Style) -> Iterator[Text | Slot]:
    """Within code and maths, only placeholders are read. `x^{{a}}` is none: a quantity's name has a dot."""
    position = 0
    for match in PLACEHOLDER.finditer(text):
        if match[1] or "." in match[2]:
            yield Text(text[position : match.start()], style)
            yield slot_of(match)
            position = match.end()
    yield Text(text[position:], style)
