"""Words for memory, shared by the subcommands and the screen."""

import json
import re
from pathlib import PurePath

from autosci.engine.api.commands.recall import Link, WikiReport
from autosci.engine.api.text import counted, one_line
from autosci.store.records import TRUST_IN_WORDS, Entity, MemoryHit
from autosci.tui import wording

_COMMON = {
    "the", "and", "for", "how", "why", "what", "does", "with", "that", "are", "was", "can", "whic", "when", "from",
}  # fmt: skip
"""As stems."""


def standing(entry: Entity | MemoryHit) -> list[str]:
    """What a reader should know before relying on it."""
    owner = f"only in {PurePath(entry.project or '').name}" if entry.tier != "shared" else None
    return list(filter(None, [entry.state, TRUST_IN_WORDS[entry.trust], owner, "archived" if entry.archived else None]))


def relation(link: Link) -> str:
    if link.relation is None:
        return "→ mentions"
    return f"{'→' if link.relation.target == link.other.id else '←'} {link.relation.type.replace('_', ' ')}"


def evidence(link: Link) -> str:
    said = [link.relation.evidence, link.relation.quote and f'"{link.relation.quote}"'] if link.relation else []
    return one_line(" ".join(said), 600)


def version(entity: Entity) -> str:
    origin = entity.provenance[-1].by if entity.provenance else ""
    when = wording.moment(entity.versioned_at or entity.updated_at)
    return f"v{entity.version}  {when}  {one_line(': '.join(filter(None, [origin, entity.why])))}"


def fields(entity: Entity) -> list[tuple[str, str]]:
    given = {"also called": entity.aliases or None, **entity.fields, **entity.extra, "merged into": entity.merged_into}
    return [(one_line(name, 30), _value(value)) for name, value in given.items() if value not in (None, "", [])]


def _value(value: object) -> str:
    if isinstance(value, list):
        return one_line(", ".join(map(_value, value)), 600)
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), 600)


def query_pattern(query: str) -> re.Pattern[str] | None:
    """Near enough to the stems that the engine matches, for marking them and choosing an excerpt."""
    stems = {word[: max(4, len(word) - 3)] for word in re.findall(r"\w{3,}", query.lower())} - _COMMON
    return re.compile(rf"\b((?:{'|'.join(map(re.escape, sorted(stems)))})\w*)", re.IGNORECASE) if stems else None


def without_conditions(hit: MemoryHit) -> str:
    """For where they have a line of their own."""
    return hit.text.replace(f"## Conditions\n\n{hit.conditions}", "") if hit.conditions else hit.text


def excerpt(text: str, query: str, length: int) -> str:
    """The stretch with the most words of the query."""
    text, pattern = one_line(re.sub(r"(?m)^## (.+)", r"\1:", text), 4000), query_pattern(query)
    found = list(pattern.finditer(text)) if pattern and len(text) > length else []
    starts = [0, *(text.rfind(" ", 0, max(0, word.start() - 20)) + 1 for word in found)]
    start = max(starts, key=lambda at: len({w[0][:4].lower() for w in found if at <= w.start() < at + length - 12}))
    return one_line(("…" if start else "") + text[start:], length)


def exported(report: WikiReport) -> str:
    parts = [
        f"Wrote {counted(report.pages, 'page')} and {counted(report.relations, 'link')} in {report.folder}.",
        f"Removed {counted(report.removed, 'page')} of an earlier export." if report.removed else "",
        f"Left {counted(len(report.skipped), 'file')} alone." if report.skipped else "",
        f"An export of all would add {counted(report.hidden, 'private or archived page')}." if report.hidden else "",
    ]
    return " ".join(filter(None, parts))


def imported(report: WikiReport) -> str:
    rest = {"unchanged": report.unchanged, "in quarantine": len(report.quarantined), "skipped": len(report.skipped)}
    others = "".join(f"; {count:,} {name}" for name, count in rest.items() if count)
    return f"Imported {counted(report.pages, 'page')} and {counted(report.relations, 'link')}{others}."
