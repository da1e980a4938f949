"""Works out what a write would do to the graph, and what is wrong with its form."""

import re
from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from autosci.engine.memory import form, merging
from autosci.engine.memory.quotes import SourceText
from autosci.engine.memory.schema import LIFECYCLES, RELATIONS, UPKEEP, short_digest
from autosci.engine.text import one_line, printable
from autosci.store import memory
from autosci.store.database import Store
from autosci.store.records.memory import FOLDERS, Entity, Relation, Write

_CONTENT = [
    "title",
    "summary",
    "sections",
    "fields",
    "extra",
    "aliases",
    "state",
    "tier",
    "project",
    "run",
    "weight",
    "archived",
    "merged_into",
]
_PAGES = tuple(f"{FOLDERS[kind]}/" for kind in merging.ENRICHED)


@dataclass
class Plan:
    entities: dict[str, Entity] = field(default_factory=dict)
    """Only those that change."""
    relations: dict[tuple[str, str, str, str | None], Relation] = field(default_factory=dict)
    ids: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    misquotes: list[str] = field(default_factory=list)
    """Unlike the problems, these the user may overrule."""


class Known:
    """The part of the graph that some writes can touch, read in a few queries."""

    def __init__(self, store: Store, writes: Sequence[Write]) -> None:
        wanted = {name for write in writes for entity in write.merges for name in memory.names_of(entity)}
        self.names = memory.named(store, wanted)
        ids = {id for found in self.names.values() for id in found}
        for write in writes:
            ends = (end for relation in write.relations for end in (relation.source, relation.target))
            given = {*(entity.id for entity in (*write.entities, *write.merges)), *ends, *write.based_on}
            ids.update(place for id in given for place in _places(id, write))
        self.entities = memory.entities(store, ids)
        while heirs := {e.merged_into for e in self.entities.values() if e.merged_into} - ids:
            ids |= heirs
            self.entities |= memory.entities(store, heirs)
        replaced = {place for write in writes for entity in write.entities for place in _places(entity.id, write)}
        linking = any(write.relations for write in writes)
        sources = self.entities if linking else replaced & self.entities.keys()
        self.relations = {relation.key: relation for relation in memory.relations_from(store, sources)}
        # The pages that tell of an entity must stop when it is hidden.
        pages = {r.target for r in self.relations.values() if r.source in replaced and r.target.startswith(_PAGES)}
        self.entities |= memory.entities(store, pages - ids)

    def take(self, entities: Iterable[Entity], relations: Iterable[Relation]) -> None:
        for entity in entities:
            self.entities[entity.id] = entity
            for name in memory.names_of(entity):
                self.names.setdefault(name, []).append(entity.id)
        self.relations.update((relation.key, relation) for relation in relations)


def plan(write: Write, known: Known) -> Plan:
    return _Planner(write, known).plan()


def says_the_same(one: Entity, other: Entity) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in _CONTENT)


def link_says_the_same(one: Relation, other: Relation) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in ("evidence", "quote", "confidence", "archived"))


def _places(id: str, write: Write) -> list[str]:
    """An id that is taken by what the writer may not change gets a suffix, which is the same each time."""
    owners = [write.run and f"{write.project} {write.run}", write.project, "shared"]
    return [*(f"{id}-{short_digest(owner)}" for owner in owners if owner), id]


class _Planner:
    def __init__(self, write: Write, known: Known) -> None:
        self.write, self.known, self.result = write, known, Plan()
        self.entities = ChainMap(self.result.entities, known.entities)
        self.names: dict[str, list[str]] = {}
        self.by = write.origin.by
        self.scope = write.scope.but(archived=True, everything=self.by in UPKEEP)
        self.source = SourceText(write.source)

    def plan(self) -> Plan:
        result = self.result
        for id, version in self.write.based_on.items():
            if (present := self.entities.get(id)) is None or present.version != version:
                result.problems.append(f"{id} has changed since version {version}, which this was made from")
        for entity in self.write.entities:
            self._replace(self._owned(entity))
        for entity in self.write.merges:
            self._merge(self._owned(entity))
        for relation in self.write.relations:
            self._link(relation)
        for id, new in list(result.entities.items()):
            if (old := self.known.entities.get(id)) and (old.archived, old.audience) != (new.archived, new.audience):
                self._retell(new)
        for id, new in list(result.entities.items()):
            old = self.known.entities.get(id)
            if old and says_the_same(old, new):
                del result.entities[id]
            else:
                result.problems += [*form.of_entity(new), *form.of_move(old, new, self.by)]
        return result

    def _owned(self, entity: Entity) -> Entity:
        if self.by in UPKEEP:
            return _cleaned(entity)
        tier = "project" if self.write.private and entity.tier == "shared" else entity.tier
        return _cleaned(entity).but(tier=tier, project=self.write.project, run=entity.run or self.write.run)

    def _replace(self, entity: Entity) -> None:
        def is_own(old: Entity) -> bool:
            same_owner = old.project is not None and old.project == entity.project and self.scope.sees(old)
            return old.audience == entity.audience or same_owner

        places = [entity.id] if self.by in UPKEEP else _places(entity.id, self.write)
        found = (self.entities[id] for id in places if id in self.entities)
        old = next((each for each in found if self.by in UPKEEP or is_own(each)), None)
        if old is None:
            self._add(entity)
            return
        owner = old.project if old.tier == entity.tier == "shared" else entity.project
        self._put(entity.id, entity.but(id=old.id, state=entity.state or old.state, project=owner))

    def _add(self, entity: Entity) -> None:
        owner = " ".join(map(str, entity.audience)) or "shared"
        id = next((id for id in (entity.id, f"{entity.id}-{short_digest(owner)}") if id not in self.entities), None)
        if id is None:
            self.result.problems.append(f"{entity.id} is taken by another entity")
            return
        first = next(iter(LIFECYCLES.get(entity.kind, ())), None)
        self._put(entity.id, entity.but(id=id, state=entity.state or first))

    def _merge(self, entity: Entity) -> None:
        names = memory.names_of(entity)
        ids = [id for name in names for id in (*self.known.names.get(name, ()), *self.names.get(name, ()))]
        found = [
            e for id in (*ids, *_places(entity.id, self.write)) if (e := self._seen(id)) and not are_distinct(e, entity)
        ]
        if old := next((each for each in found if each.audience == entity.audience), None):
            revived = {"archived": False, "weight": 1.0, "state": entity.state or old.state}
            # What the Guard took out must not come back on the strength of another write.
            new = entity.but(id=old.id, state=revived["state"]) if old.trust == "block" else merging.merged(old, entity)
            self._put(entity.id, new.but(**revived))
        elif (wider := next((e for e in found if not e.archived), None)) and not (entity.text or entity.fields):
            self.result.ids[entity.id] = wider.id
        else:
            self._add(entity)

    def _seen(self, id: str) -> Entity | None:
        """Follows a merge to its survivor."""
        entity, passed = self.entities.get(id), {id}
        while entity and (heir := entity.merged_into) and heir not in passed and self.by not in UPKEEP:
            passed.add(heir)
            entity = self.entities.get(heir)
        return entity if entity and self.scope.sees(entity) else None

    def _put(self, given: str, entity: Entity) -> None:
        self.result.ids[given], self.result.entities[entity.id] = entity.id, entity
        for name in memory.names_of(entity) if self.write.merges else ():
            self.names.setdefault(name, []).append(entity.id)

    def _end(self, id: str) -> Entity | None:
        if id in self.result.ids:
            return self.entities[self.result.ids[id]]
        places = [id] if self.by in UPKEEP else _places(id, self.write)
        return next(filter(None, map(self._seen, places)), None)

    def _link(self, relation: Relation) -> None:
        source, target = self._end(relation.source), self._end(relation.target)
        if source and target and source.id == target.id and relation.source != relation.target:
            return  # its ends proved to be one entity
        if problems := list(form.of_relation(relation, source, target, self.by)):
            self.result.problems += problems
            return
        assert source and target
        is_quoting = relation.quote and not relation.archived and self.by not in (*UPKEEP, "import")
        if is_quoting and not self.source.holds(relation.quote):
            self.result.misquotes.append(f'{relation}: "{one_line(relation.quote, 120)}" is not in the source')
        ends = [source.id, target.id]
        first, second = sorted(ends) if RELATIONS[relation.type].symmetric else ends
        evidence, quote = printable(relation.evidence).strip(), printable(relation.quote).strip()
        new = relation.but(source=first, target=second, evidence=evidence, quote=quote)
        if self.by not in UPKEEP:
            new = new.but(project=self.write.project if self.write.private else None, owner=self.write.project)
        old = self.known.relations.get(new.key)
        if old is None or not link_says_the_same(old, new):
            self.result.relations[new.key] = new
            self._enrich(target, source, new)

    def _retell(self, entity: Entity) -> None:
        for relation in (self.known.relations | self.result.relations).values():
            if relation.source == entity.id and relation.target in self.entities:
                self._enrich(self.entities[relation.target], entity, relation)

    def _enrich(self, page: Entity, source: Entity, relation: Relation) -> None:
        if page.kind not in merging.ENRICHED or source.kind not in merging.MENTIONS or page.archived:
            return
        # Whoever reads the page must be allowed to see the line.
        may_see_source = page.audience[: len(source.audience)] == source.audience and not source.archived
        may_see_relation = relation.project is None or page.audience[:1] == (relation.project,)
        if not may_see_source or (relation.archived and may_see_relation):
            self.result.entities[page.id] = merging.without_mentions(page, {source.id})
        elif may_see_relation and self.by not in (*UPKEEP, "import"):
            self.result.entities[page.id] = merging.mentioning(page, source, relation).but(weight=1.0)


def are_distinct(one: Entity, other: Entity) -> bool:
    """Two papers of one title are two papers if their identifiers say so."""
    ours, theirs = _identifiers(one), _identifiers(other)
    in_both = ours.keys() & theirs.keys()
    return bool(in_both) and all(ours[name] != theirs[name] for name in in_both)


def _identifiers(entity: Entity) -> dict[str, str]:
    """In lower case, and an arXiv id without its version."""
    given = {name: str(value).lower() for name in ("doi", "arxiv", "pmid") if (value := entity.fields.get(name))}
    return {name: re.sub(r"v\d+$", "", value) if name == "arxiv" else value for name, value in given.items()}


def _cleaned(entity: Entity) -> Entity:
    return entity.but(
        title=" ".join(printable(entity.title).split()),
        summary=printable(entity.summary).strip(),
        sections={printable(heading).strip(): printable(body).strip() for heading, body in entity.sections.items()},
        aliases=list(dict.fromkeys(filter(None, (one_line(alias) for alias in entity.aliases)))),
        fields={name: _printable(value) for name, value in entity.fields.items() if value is not None},
    )


def _printable(value: Any) -> Any:
    if isinstance(value, list):
        return [printable(each) if isinstance(each, str) else each for each in value]
    return printable(value) if isinstance(value, str) else value
