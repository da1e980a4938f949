"""Splits a reply into edit blocks, plain code listings and prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from autosci.engine.propose.edits.errors import FORMAT

_SEARCH = re.compile(r"(?P<indent>\s*)(?:<{3,}\s*SEARCH\b[:>]*(?P<rest>.*)|<{5,9}\s*)", re.IGNORECASE)
_REPLACE = re.compile(r"\s*(?:>{4,}\s*(?i:REPLACE)|>{3}\s*REPLACE|>{5,9})[\s.>]*(?P<fence>`{3,})?\s*")
_FENCE = re.compile(r"(?P<indent>\s*)(?P<run>`{3,}|~{3,})(?P<info>[^`]*)")
_START_OF_MARKER = re.compile(r"\s*<+\s*(?:S|SE|SEA|SEAR|SEARC)?")

_CUT_OFF = "Your reply was cut off in the middle of an edit. Send all of the edits again, and keep them short."
_UNPAIRED = f"The markers of an edit are incomplete. Each edit needs all three, on lines of their own:\n\n{FORMAT}"


@dataclass(frozen=True)
class Block:
    """What stands between a SEARCH and a REPLACE marker, the divider included."""

    lead: list[str]
    """The lines since the last block or listing. One of them may name the file."""
    body: list[str]
    indent: str


@dataclass(frozen=True)
class Listing:
    """Fenced text without markers."""

    lead: list[str]
    info: str
    body: list[str]


@dataclass
class Parts:
    blocks: list[Block] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    """The lines outside blocks and fences. An empty one stands in the place of each of those."""
    flaw: str | None = None
    """Why some edit in the reply cannot be read."""


@dataclass
class _Fence:
    indent: str
    run: str
    info: str
    lines: list[str] = field(default_factory=list)
    holds_blocks: bool = False
    depth: int = 1


def lines_of(reply: str) -> list[str]:
    # Not `splitlines`, which also splits at a form feed or U+2028 inside a string literal.
    return reply.replace("\r\n", "\n").split("\n")


def is_fence(line: str) -> bool:
    return bool(_FENCE.fullmatch(line))


def scan(reply: str) -> Parts:
    return _Scanner().scan(iter(lines_of(reply.rstrip())))


class _Scanner:
    def __init__(self) -> None:
        self._parts = Parts()
        self._lead: list[str] = []
        self._fence: _Fence | None = None

    def scan(self, lines: Iterator[str]) -> Parts:
        line = ""
        for line in lines:
            if opening := _SEARCH.fullmatch(line):
                self._read_block(opening, lines)
            elif _REPLACE.fullmatch(line):
                self._note(_UNPAIRED)
            elif self._fence:
                self._read_fenced(self._fence, line)
            elif opening := _FENCE.fullmatch(line):
                self._fence = _Fence(opening["indent"], opening["run"], opening["info"].strip())
                self._parts.prose.append("")
            else:
                self._lead.append(line)
                self._parts.prose.append(line)
        if _START_OF_MARKER.fullmatch(line) or self._ends_in_open_listing():
            self._note(_CUT_OFF)
        return self._parts

    def _ends_in_open_listing(self) -> bool:
        """A fence left open after the last block, or a stray closing one, loses nothing."""
        fence = self._fence
        if fence is None or fence.holds_blocks:
            return False
        return bool(fence.info or fence.lines) and (bool(fence.info) or not self._parts.blocks)

    def _note(self, flaw: str) -> None:
        self._parts.flaw = self._parts.flaw or flaw

    def _read_block(self, opening: re.Match[str], lines: Iterator[str]) -> None:
        lead, self._lead = self._lead, []
        if fence := self._fence:
            lead += fence.lines if fence.holds_blocks else [fence.info, *fence.lines]
            fence.lines, fence.holds_blocks = [], True
        self._parts.prose.append("")
        body: list[str] = []
        for line in lines:
            if closing := _REPLACE.fullmatch(line):
                self._parts.blocks.append(Block([*lead, opening["rest"] or ""], body, opening["indent"]))
                if closing["fence"]:
                    self._fence = None
                return
            if _SEARCH.fullmatch(line):
                self._note(_UNPAIRED)
            body.append(line)
        self._note(_CUT_OFF)

    def _read_fenced(self, fence: _Fence, line: str) -> None:
        found = _FENCE.fullmatch(line)
        # One that is indented further belongs to the text, as in a docstring.
        if found and found["run"].startswith(fence.run) and len(found["indent"]) <= len(fence.indent) + 1:
            fence.depth += 1 if found["info"].strip() else -1
        if fence.depth:
            fence.lines.append(line)
            return
        self._fence = None
        if fence.holds_blocks:
            self._lead = fence.lines
        elif any(text.strip() for text in fence.lines):
            body = [text.removeprefix(fence.indent) for text in fence.lines]
            self._parts.listings.append(Listing(self._lead, fence.info, body))
            self._lead = []
