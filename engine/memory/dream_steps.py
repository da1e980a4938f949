"""The steps of a patch to memory: as text that the user can read and edit, and as a write."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from autosci.engine.errors import UsageError
from autosci.engine.memory import merging
from autosci.engine.memory.schema import RELATIONS
from autosci.engine.text import one_line
from autosci.store import memory
from autosci.store.database import Store
from autosci.store.records.memory import Entity, Provenance, Relation, Write

FORMS = {
    "fade": "fade ID VERSION WEIGHT",
    "archive": "archive ID VERSION",
    "compress": "compress ID VERSION HEADING",
    "merge": "merge ID into ID",
    "link": "link ID RELATION ID EVIDENCE",
}
_BODY = "| "
_MOST_SHOWN = 30
_INHERITED = ("provenance", "warnings", "unreviewed")


@dataclass(frozen=True)
class Step:
    verb: str
    words: tuple[str, ...]
    body: str = ""
    """Of `compress`: the section's new text."""
    why: str = ""
    was: str = ""
    by_model: bool = False

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.words[0], self.words[2]) if self.verb in ("merge", "link") else self.words[:1]

    @property
    def version(self) -> int | None:
        """Of the entity, where the step rests on how that was."""
        return None if self.verb in ("merge", "link") else int(self.words[1])

    @property
    def key(self) -> str:
        """The same however it is worded."""
        return " ".join([self.verb, *(sorted(self.ids) if self.version is None else self.words)])


def text_of(steps: Iterable[Step]) -> str:
    lines = []
    for step in steps:
        lines += [
            f"# {one_line(step.why)}",
            *(f"# was: {one_line(old)}" for old in step.was.splitlines()[:_MOST_SHOWN] if old),
        ]
        lines.append(shlex.join([step.verb, *step.words]))
        lines += [f"{_BODY}{line}".rstrip() for line in step.body.splitlines()]
    return "".join(f"{line}\n" for line in lines)


def steps_in(text: str) -> list[Step]:
    steps: list[Step] = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith("|") and steps and steps[-1].verb == "compress":
            steps[-1] = replace(steps[-1], body=f"{steps[-1].body}\n{line[1:].removeprefix(' ')}".lstrip("\n"))
        elif line.strip() and not line.lstrip().startswith("#"):
            try:
                verb, *words = shlex.split(line)
                step = Step(verb, tuple(words))
                if len(words) != len(FORMS[verb].split()) - 1 or (step.version or 0) < 0:
                    raise ValueError
                if verb == "fade":
                    float(words[2])
            except (ValueError, KeyError):
                raise UsageError(f"Line {number} is not a step. The forms are: {'; '.join(FORMS.values())}.") from None
            steps.append(step)
    if not steps:
        raise UsageError("No step is left. Reject the patch instead.")
    return steps


def write_for(store: Store, steps: Sequence[Step], project: str | None, origin: Provenance) -> Write:
    """Raises `UsageError` for a step that is out of date, or that reaches beyond the patch's project."""
    found = memory.entities(store, {id for step in steps for id in step.ids})
    present, relations = dict(found), dict[object, Relation]()
    for step in steps:
        _check(step, present, project)
        entity = present[step.words[0]]
        if step.verb == "fade":
            present[entity.id] = entity.but(weight=float(step.words[2]))
        elif step.verb == "archive":
            present[entity.id] = entity.but(archived=True)
        elif step.verb == "compress":
            present[entity.id] = entity.but(sections=entity.sections | {step.words[2]: step.body})
        elif step.verb == "link":
            _, type, target, evidence = step.words
            link = Relation(
                source=entity.id, type=type, target=target, evidence=evidence, project=project, owner=project
            )
            relations[link.key] = link
        else:
            heir = present[step.words[2]]
            doubts = {name: [*dict.fromkeys([*getattr(heir, name), *getattr(entity, name)])] for name in _INHERITED}
            present[heir.id] = merging.merged(heir, entity).but(**doubts)
            present[entity.id] = entity.but(archived=True, merged_into=heir.id)
    heirs = {id: entity.merged_into for id, entity in present.items() if entity.merged_into}
    relations |= {relation.key: relation for relation in _moved(store, heirs)}
    return Write(
        entities=[entity for id, entity in present.items() if entity is not found[id]],
        relations=list(relations.values()),
        source="\n\n".join(f"# {id}: {entity.title}\n{entity.text[:20_000]}" for id, entity in found.items()),
        origin=origin,
        why=f"Dream's patch {origin.ref}",
        project=project,
    )


def owner(entity: Entity) -> str | None:
    """The project of the patches that may change it."""
    return None if entity.tier == "shared" else entity.project


def _check(step: Step, present: dict[str, Entity], project: str | None) -> None:
    for id in step.ids:
        may_be_shared = step.verb == "link" and id != step.ids[0]
        if id not in present or owner(present[id]) not in (project, None if may_be_shared else project):
            raise UsageError(f'There is no "{one_line(id, 120)}" in the memory of {project or "all projects"}.')
        if present[id].archived:
            raise UsageError(f"{id} is archived.")
    first, last = present[step.ids[0]], present[step.ids[-1]]
    if step.version not in (None, first.version):
        raise UsageError(f"{first.id} has changed since version {step.version}.")
    if step.verb == "merge" and (first is last or (first.kind, first.audience) != (last.kind, last.audience)):
        raise UsageError(f"{first.id} cannot be merged into {last.id}: it takes two of one kind and one tier.")
    if step.verb == "compress" and (step.words[2] not in first.sections or not step.body.strip()):
        raise UsageError(f'{first.id} has no section "{one_line(step.words[2], 80)}", or its new text is empty.')


def _moved(store: Store, heirs: dict[str, str]) -> list[Relation]:
    """Each relation of a merged entity is archived, and its heir gets a copy, unless it has the like."""

    def last(id: str) -> str:
        return last(heirs[id]) if id in heirs else id

    standing = [each for each in memory.relations_at(store, {*heirs, *heirs.values()}) if not each.archived]
    taken, changed = {relation.key for relation in standing}, []
    for relation in (each for each in standing if each.source in heirs or each.target in heirs):
        ends = [last(relation.source), last(relation.target)]
        source, target = sorted(ends) if RELATIONS[relation.type].symmetric else ends
        copy = relation.but(source=source, target=target)
        changed += [relation.but(archived=True), *([copy] if source != target and copy.key not in taken else [])]
        taken.add(copy.key)
    return changed
