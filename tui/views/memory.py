"""Hits, pages and links of memory."""

import difflib
import re

from autosci.engine.api.commands.recall import Link, MemoryPage
from autosci.store.records import Entity, MemoryHit
from autosci.tui.views.lines import BLANK, Line, fit, heading, paragraph, spread
from autosci.tui.wording import memory as words

LONGEST_SHOWN = 300_000
_LEAST_ROWS = 3
_NEAR_THE_TOP = 600
_TRUST_MARKS = {
    "pass": (" ", ""),
    "warn": ("!", "warning bold"),
    "block": ("!", "bad bold"),
    "unreviewed": ("?", "dim"),
}
_WIKILINK = re.compile(r"\[\[([^\[\]|\n]{1,300})(?:\|([^\[\]\n]{1,300}))?\]\]")
_HEADING = re.compile(r"#{1,6} +(.*)")


def hit_row(hit: MemoryHit, width: int) -> Line:
    left: Line = [
        (f"{hit.kind:<11}", "info"),
        _TRUST_MARKS[hit.trust],
        (f" {hit.title}", "dim" if hit.archived else ""),
    ]
    notes = [hit.state, hit.tier != "shared" and hit.tier, hit.archived and "archived"]
    notes += ["linked"] if hit.found_by == ["link"] else []
    return spread(left, [(", ".join(note for note in notes if note), "dim")], width)


def preview(hit: MemoryHit, query: str, width: int, height: int) -> list[Line]:
    found = [f"found by {' and '.join(hit.found_by)}"] if hit.found_by else []
    above = [
        *paragraph(hit.title, width, "bold")[:2],
        fit([(" · ".join([*words.standing(hit), *found]), "dim")], width),
        *(line for one in hit.warnings[-1:] for line in paragraph(one, width, "warning", [("! ", "warning")])[:2]),
        *(paragraph(hit.link, width, "dim", [("link ", "info")])[:2] if hit.link else []),
    ]
    room = max(1, height - len(above))
    passages = [hit.text, *hit.other_passages][: max(1, (room + 1) // (_LEAST_ROWS + 1))]
    length = max(40, ((room + 1) // len(passages) - 1) * (width - 8))
    lines = [line for text in passages for line in [[], *paragraph(words.excerpt(text, query, length), width)]]
    return [*above, *(_marked(line, query) for line in lines[1:])]


def page(shown: MemoryPage, query: str, width: int) -> list[Line]:
    entity, latest = shown.entity, shown.versions[0].version
    lines = paragraph(entity.title, width, "bold")
    lines += paragraph(" · ".join([entity.id, *words.standing(entity)]), width, "dim")
    if entity.version != latest:
        lines += paragraph(f"An earlier version: {words.version(entity)}", width, "warning")
    for warning in entity.warnings:
        lines += paragraph(warning, width, "warning", [("! ", "warning")])
    for name, value in words.fields(entity):
        lines += paragraph(value, width, lead=[(f"{name}: ", "info")])
    for line in ["", *entity.text[:LONGEST_SHOWN].split("\n")] if entity.text else ():
        if title := _HEADING.fullmatch(line):
            lines.append(fit(heading(title[1]), width))
        elif line.strip():
            line = _WIKILINK.sub(lambda link: f"[{link[2] or link[1]}]", line)
            lead: Line = [("• ", "dim")] if line.startswith("- ") else BLANK
            lines += [_marked(row, query) for row in paragraph(line.removeprefix("- "), width, lead=lead)]
        elif lines[-1] and lines[-1][0][1] != "accent bold":
            lines.append(BLANK)
    if len(entity.text) > LONGEST_SHOWN:
        lines += paragraph(f"… `autosci-tui memory show {entity.id}` prints the rest.", width, "dim")
    return lines


def row_of(shown: MemoryPage, passage: str, query: str, width: int) -> int:
    """Of `page`, just above the query's first word in the passage. 0 if that is near the top."""
    text, pattern = shown.entity.text, words.query_pattern(query)
    word = pattern.search(passage) if pattern else None
    if (start := text.find(passage)) < 0 or (start := start + (word.start() if word else 0)) < _NEAR_THE_TOP:
        return 0
    return len(page(shown.but(entity=shown.entity.but(summary=text[:start], sections={})), "", width)) - 3


def changes(before: Entity | None, after: Entity) -> list[str]:
    """Slow for a long text, so it is worked out in a thread."""
    diff = difflib.unified_diff(_compared(before) if before else [], _compared(after), n=1, lineterm="")
    return list(diff)[2:2000]


def changes_page(entity: Entity, diff: list[str], width: int) -> list[Line]:
    lines = [*paragraph(entity.title, width, "bold"), *paragraph(words.version(entity), width, "dim")]
    for line in diff:
        role = {"+": "good", "-": "bad"}.get(line[0], "dim")
        lines += [BLANK] if line.startswith("@@") else paragraph(line[1:], width, role, [(f"{line[0]} ", role)])
    return lines if diff else [*lines, BLANK, *paragraph("Its words are those of the version before.", width, "dim")]


def link_row(link: Link, width: int) -> Line:
    doubted = link.other.trust == "warn" or (link.relation and link.relation.trust == "warn")
    label = fit([(words.relation(link), "accent")], min(24, width // 3))
    return spread(
        [*label, ("! " if doubted else "  ", "warning"), (link.other.title, "")], [(link.other.kind, "dim")], width
    )


def _compared(entity: Entity) -> list[str]:
    fields = (f"{name}: {value}" for name, value in words.fields(entity))
    text = filter(None, entity.text[:LONGEST_SHOWN].split("\n"))
    return [entity.title, ", ".join([*words.standing(entity), f"weight {entity.weight:.2g}"]), *fields, *text]


def _marked(line: Line, query: str) -> Line:
    if not (pattern := words.query_pattern(query)):
        return line
    return [
        (piece, "warning bold" if position % 2 else role)
        for text, role in line
        for position, piece in enumerate(pattern.split(text))
    ]
