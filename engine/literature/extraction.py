"""Asks a model what one part of a text says, and keeps only what it can quote."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from autosci.engine.literature.words import folded, words
from autosci.engine.llm import Prompt, Reply, Section
from autosci.engine.llm.models import Models, ask_for
from autosci.engine.memory.quotes import SourceText
from autosci.engine.memory.schema import RELATIONS
from autosci.engine.skills import load_skill
from autosci.engine.text import one_line
from autosci.store.records import Role
from autosci.store.records.memory import Kind

PART = 24_000
_TEXT = "The text"
_OVERLAP, _SMALLEST_PART = 300, 1500
_GAP = re.compile(r"\w.*(\.\.\.|…).*\w", re.DOTALL)
_FEWEST_WORDS, _LONGEST_QUOTE, _MOST = 4, 600, 30
KIND_BY_RELATION: dict[str, Kind] = {
    **{name: ends.targets[0] for name, ends in RELATIONS.items() if ends.sources == ("paper",)},
    "in_topic": "topic",
}


class Note(BaseModel):
    about: Literal["problem", "method", "result", "limitation"]
    text: str
    quote: str


class Mention(BaseModel):
    name: str
    relation: str
    description: str = ""
    quote: str


class Link(BaseModel):
    source: str
    relation: str
    target: str
    quote: str


class Claims(BaseModel):
    notes: list[Note]
    authors: list[str] = []
    mentions: list[Mention] = []
    links: list[Link] = []


class Extract(BaseModel):
    claims: Claims
    model: str | None = None
    dropped: int = 0


class TooLong(Exception):
    """For the model's context window."""


def parts_of(text: str, size: int = PART) -> list[str]:
    """Cut at a paragraph or a sentence. They overlap, so that one of them has each sentence whole."""
    parts, start = [], 0
    while len(text) - start > size:
        window = text[start : start + size]
        cuts = (window.rfind(mark, size * 3 // 4) for mark in ("\n\n", ". ", "\n", " "))
        end = next((cut + 1 for cut in cuts if cut > 0), size)
        parts.append(window[:end])
        start += end - min(_OVERLAP, size // 4)
    return [*parts, text[start:]]


@dataclass
class _Watched:
    models: Models
    may_split: bool
    model: str | None = None
    asked: int = 0

    def has(self, role: Role) -> bool:
        return self.models.has(role)

    async def ask(self, role: Role, prompt: Prompt) -> Reply:
        reply = await self.models.ask(role, prompt)
        if self.may_split and (_TEXT in reply.shortened or reply.cut_off) and not self.asked:
            raise TooLong
        self.model, self.asked = reply.model, self.asked + 1
        return reply


async def extract(models: Models, title: str, part: str, is_first: bool, known: Mapping[str, str]) -> Extract:
    """`known` has the titles of the pages that the whole text names, by id."""
    listed = "\n".join(f"{id.partition('/')[0].removesuffix('s')}: {name}" for id, name in known.items())
    sections = [
        Section("The title", title, 4, fenced=True),
        Section("Which part this is", "The beginning." if is_first else "A later part.", 4),
        Section("What memory has pages for", listed or "(nothing)", 1, fenced=True, part="names"),
        Section(_TEXT, part, 3, fenced=True),
    ]
    watched, source = _Watched(models, len(part) > _SMALLEST_PART), SourceText(part)
    papers = {folded(name) for id, name in known.items() if id.startswith("papers/")}

    def objection(claims: Claims) -> str | None:
        """What is still wrong in the last reply is dropped, and the rest kept."""
        faults = _sifted(claims, source, papers)[1]
        return "; ".join(faults[:8]) if faults and watched.asked < load_skill("read").attempts else None

    kept, faults = _sifted(await ask_for(watched, "research", "read", sections, Claims, objection), source, papers)
    return Extract(claims=kept, model=watched.model, dropped=len(faults))


def _sifted(claims: Claims, source: SourceText, papers: set[str]) -> tuple[Claims, list[str]]:
    faults: list[str] = []

    def holds(is_true: object, fault: str) -> bool:
        if not is_true:
            faults.append(fault)
        return bool(is_true)

    def is_quoted(quote: str) -> bool:
        shown = f'the quote "{one_line(quote, 80)}"'
        is_telling = len(words(quote)) >= _FEWEST_WORDS or (len(folded(quote)) >= 10 and " " not in quote.strip())
        return (
            holds(is_telling and len(quote) <= _LONGEST_QUOTE, f"{shown} must have from 4 to 60 words")
            # With a gap, "does ... improve" would pass for "does not improve".
            and holds(source.has_verbatim(quote) or not _GAP.search(quote), f"{shown} leaves words out")
            and holds(source.holds(quote), f"{shown} is not in the text")
        )

    def is_sound(mention: Mention) -> bool:
        kind, name = KIND_BY_RELATION.get(mention.relation), one_line(mention.name, 80)
        return (
            holds(kind, f'there is no relation "{one_line(mention.relation, 40)}" for a mention')
            and holds(folded(mention.name) in papers or kind != "paper", f'"{name}" is not among the listed papers')
            and holds(kind == "paper" or 0 < len(folded(mention.name)) <= 80, f'"{name}" is no short name')
            and is_quoted(mention.quote)
        )

    mentions = [mention for mention in claims.mentions[:_MOST] if is_sound(mention)]
    concepts = {folded(mention.name) for mention in mentions if KIND_BY_RELATION[mention.relation] == "concept"}

    def joins_concepts(link: Link) -> bool:
        ends, named = RELATIONS.get(link.relation), {folded(link.source), folded(link.target)}
        return (
            holds(
                ends and ends.sources == ("concept",),
                f'there is no relation "{one_line(link.relation, 40)}" for a link',
            )
            and holds(
                len(named & concepts) == 2, f'the link from "{one_line(link.source, 80)}" needs two of your concepts'
            )
            and is_quoted(link.quote)
        )

    kept = Claims(
        notes=[note for note in claims.notes[:_MOST] if note.text.strip() and is_quoted(note.quote)],
        authors=[
            one_line(name, 100)
            for name in claims.authors[:_MOST]
            if holds(len(folded(name)) > 1 and source.holds(name), f'"{one_line(name, 60)}" is not in the text')
        ],
        mentions=mentions,
        links=[link for link in claims.links[:_MOST] if joins_concepts(link)],
    )
    return kept, faults
