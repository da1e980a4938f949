"""The half of the Trust Guard that is code. Each function gives what is wrong, in words."""

import math
import re
from collections.abc import Iterator

from autosci.engine.memory import schema
from autosci.engine.memory.schema import FIELDS, LIFECYCLES, RELATIONS, UPKEEP
from autosci.engine.secrets import spells_out_a_key
from autosci.engine.text import one_line, size
from autosci.store.records.memory import KINDS, Entity, Relation, Write

_SLUG = re.compile(r"[^\s/\\.\[\]|#:*?\"<>\x00-\x1f][^/\\\[\]|#:*?\"<>\x00-\x1f\x7f-\x9f]*")
# These tell of what happened elsewhere, so the states in between may never have been recorded.
_REPORTERS = ("import", "run", "research", *UPKEEP)


def of_id(id: str) -> Iterator[str]:
    folder, _, slug = id.partition("/")
    if folder not in KINDS:
        yield f'"{one_line(id, 80)}" is not an id. One is like papers/some-title, and begins with {", ".join(KINDS)}'
    elif not _SLUG.fullmatch(slug) or not slug.isprintable() or len(slug.encode()) > schema.LONGEST_SLUG:
        yield f'"{one_line(id, 80)}" needs a slug of up to {schema.LONGEST_SLUG} bytes that could name a file'


def of_entity(entity: Entity) -> Iterator[str]:
    id, known = entity.id, FIELDS[entity.kind]
    if not entity.title.strip() or len(entity.title) > schema.LONGEST_TITLE:
        yield f"{id} needs a title of up to {schema.LONGEST_TITLE} characters"
    if any(not heading.strip() or "\n" in heading for heading in entity.sections):
        yield f"{id} has a section whose heading is not one line"
    for name, value in entity.fields.items():
        if name not in known:
            yield f'{id} has no field "{one_line(name, 40)}". Its kind has {", ".join(sorted(known))}'
        elif not known[name].fits(value):
            yield f"{name} of {id} must be {known[name].name}, not {one_line(repr(value), 60)}"
    if not _is_plain(entity.fields, 0) or not _is_plain(entity.extra, 0):
        yield f"{id} has a field that is nested over {schema.DEEPEST_FIELD} deep, or a number that is not finite"
    elif len(text := f"{entity.title} {entity.text} {entity.fields} {entity.extra}") > schema.LARGEST_ENTITY:
        yield f"{id} has {len(text):,} characters, and an entity may have {schema.LARGEST_ENTITY:,}"
    elif spells_out_a_key(text):
        yield f"{id} holds what looks like an API key"
    if not 0 < entity.weight <= 1:
        yield f"the weight of {id} must be over 0, and at most 1"
    if None in entity.audience:
        yield f"{id} is of the {entity.tier} tier, so it needs a {'run' if entity.project else 'project'}"
    if entity.fields.get("lesson") and entity.tier != "run" and not str(entity.fields.get("conditions", "")).strip():
        yield f"{id} is a lesson, so it leaves its run only with the conditions under which it held"


def of_move(old: Entity | None, new: Entity, by: str) -> Iterator[str]:
    moves = LIFECYCLES.get(new.kind)
    if moves is None:
        yield from [f"{new.id} cannot have a state: its kind has no lifecycle"] if new.state else []
    elif new.state not in moves:
        yield f'{new.id} has no state "{one_line(new.state or "", 40)}". Its states are {", ".join(moves)}'
    elif old is None or old.state is None:
        if by not in _REPORTERS and new.state != (first := next(iter(moves))):
            yield f"{new.id} is new, so it starts as {first}, not {new.state}"
    elif new.state != old.state and by != "guard":
        allowed = schema.reachable(new.kind, old.state) if by in _REPORTERS else moves[old.state]
        if new.state not in allowed:
            after = f"It can become {' or '.join(moves[old.state])}" if moves[old.state] else "That is final"
            yield f"{new.id} cannot go from {old.state} to {new.state}. {after}"


def of_relation(relation: Relation, source: Entity | None, target: Entity | None, by: str) -> Iterator[str]:
    """An end is None where the writer can see no such entity."""
    ends, name = RELATIONS.get(relation.type), one_line(str(relation), 200)
    if ends is None:
        yield f'There is no relation "{one_line(relation.type, 40)}". There are {", ".join(sorted(RELATIONS))}'
    elif source is None or target is None:
        yield f"{name}: there is no {one_line(relation.target if source else relation.source, 100)}"
    elif source.kind not in ends.sources or target.kind not in ends.targets:
        yield f"{name}: {relation.type} leads from {' or '.join(ends.sources)} to {' or '.join(ends.targets)}"
    elif source.id == target.id:
        yield f"{name}: an entity cannot be related to itself"
    evidence = (relation.evidence + relation.quote).strip()
    is_new = not relation.archived and not (by in UPKEEP and relation.write)
    if not evidence and is_new and by != "import" and relation.type not in ("cites", "authored"):
        yield f"{name} needs evidence"
    if len(evidence) > schema.LONGEST_EVIDENCE:
        yield f"{name} has over {schema.LONGEST_EVIDENCE:,} characters of evidence"
    elif spells_out_a_key(evidence):
        yield f"{name} holds what looks like an API key"
    if isinstance(relation.confidence, float) and not 0 <= relation.confidence <= 1:
        yield f"the confidence of {name} must be from 0 to 1"


def beyond_limits(write: Write) -> Iterator[str]:
    """What is not even worth keeping in quarantine."""
    if len(write.entities) + len(write.merges) + len(write.relations) > schema.MOST_IN_A_WRITE:
        yield f"One write may hold {schema.MOST_IN_A_WRITE:,} entities and relations"
    if len(write.source) > schema.LARGEST_SOURCE:
        yield f"The source has {size(len(write.source))}, and may have {schema.LARGEST_SOURCE:,} characters"
    if write.private and not write.project:
        yield "A private write needs a project"
    for entity in (*write.entities, *write.merges):
        yield from of_id(entity.id)


def _is_plain(value: object, depth: int) -> bool:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return depth <= schema.DEEPEST_FIELD and all(_is_plain(each, depth + 1) for each in inner)
    return not isinstance(value, float) or math.isfinite(value)
