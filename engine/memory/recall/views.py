"""A skill's view of memory: the parts that its `[memory]` table names, within a budget of tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from autosci.engine.llm import Section
from autosci.engine.llm.tokens import text_tokens
from autosci.engine.memory.recall.documents import Group, Wanted
from autosci.engine.memory.recall.passages import excerpt
from autosci.engine.skills import Skill
from autosci.engine.skills.skill import built_in_skills
from autosci.engine.text import one_line
from autosci.store.records.recall import MemoryHit, Recalled

MOST_OF_A_PART = 6
_PRIORITY = 38
_EXCERPTS = (500, 200, 0)
_AROUND_A_SECTION = 12
_SETTLED = ("tested", "validated", "failed", "completed", "abandoned")
_MARKS = {"warn": "doubted by a reviewer", "unreviewed": "not reviewed"}


@dataclass(frozen=True)
class Part:
    title: str
    holds: Wanted
    points: int = 3
    """The least of `Subject.points`. A finding is short, and a paper has some words in common with anything."""


def _is_finding(group: Group) -> bool:
    return group.is_lesson or (group.kind in ("idea", "experiment") and group.state in _SETTLED)


def _is_knowledge(group: Group) -> bool:
    return group.kind in ("topic", "concept", "method", "foundation") and not group.is_lesson


PARTS = {
    "findings": Part(
        "Findings of earlier runs, which held under their own conditions and may not here", _is_finding, 2
    ),
    "knowledge": Part("Concepts and methods from memory, which may bear on this", _is_knowledge),
    "papers": Part("Papers from memory, which may bear on this", lambda group: group.kind == "paper"),
    "ideas": Part("Earlier ideas, and what became of them", lambda group: group.kind == "idea", 2),
    "manuscripts": Part("Earlier manuscripts", lambda group: group.kind == "manuscript"),
    "reviews": Part("What reviewers said of earlier work", lambda group: group.kind == "review"),
    "people": Part("People who work on this", lambda group: group.kind == "people", 2),
}


@dataclass(frozen=True)
class View:
    sections: Sequence[Section] = ()
    """For the prompt, fenced."""
    hits: Sequence[MemoryHit] = ()
    warnings: Sequence[str] = ()

    @property
    def recalled(self) -> tuple[Recalled, ...]:
        return tuple(
            Recalled(id=hit.id, version=hit.version, title=one_line(hit.title, 160), trust=hit.trust)
            for hit in self.hits
        )


def parts_of(skill: Skill) -> list[str]:
    """A version that is older than a part has it too, since it has not left it out."""
    built_in = built_in_skills().get(skill.name, skill)
    return [name for name in {**built_in.memory, **skill.memory} if name in PARTS and name not in skill.left_out]


def fitted(found: Mapping[str, Sequence[MemoryHit]], wanted: frozenset[int], tokens: int) -> View:
    """The parts take turns, best hit first. An entry is shortened before it is left out, but keeps its conditions."""
    lines: dict[str, list[str]] = {name: [] for name in found}
    taken: dict[str, MemoryHit] = {}
    for rank in zip_longest(*found.values()):
        for name, hit in zip(found, rank, strict=True):
            if hit is None or hit.id in taken:
                continue
            opening = 0 if lines[name] else text_tokens(PARTS[name].title) + _AROUND_A_SECTION
            for entry in (_entry(hit, wanted, length) for length in _EXCERPTS):
                if (cost := opening + text_tokens(entry + "\n")) <= tokens:
                    tokens, taken[hit.id] = tokens - cost, hit
                    lines[name].append(entry)
                    break
    sections = [
        Section(PARTS[name].title, "\n".join(entries), _PRIORITY, fenced=True, part=name)
        for name, entries in lines.items()
        if entries
    ]
    return View(sections, list(taken.values()))


def _entry(hit: MemoryHit, wanted: frozenset[int], length: int) -> str:
    notes = ", ".join(filter(None, [hit.id, hit.state, _MARKS.get(hit.trust)]))
    text = hit.text.replace(hit.conditions, "").replace("## Conditions", "") if hit.conditions else hit.text
    lines = [
        f"- {one_line(hit.title, 240)} [{notes}]",
        f"  {excerpt(text, wanted, length)}" if length and text.strip() not in hit.title else "",
        f"  Conditions: {one_line(hit.conditions, 400)}" if hit.conditions else "",
        f"  The doubt: {one_line(hit.warnings[-1], 200)}" if hit.trust == "warn" and hit.warnings else "",
    ]
    return "\n".join(filter(None, lines))
