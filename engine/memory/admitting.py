"""Turns writes into the rows to store. All of it runs on the store's thread, so nothing changes meanwhile."""

import hashlib
from collections.abc import Sequence

from autosci.engine.errors import UsageError
from autosci.engine.memory import form
from autosci.engine.memory.planning import Known, Plan, plan
from autosci.engine.memory.reviewing import Review, lines_of
from autosci.engine.memory.schema import UPKEEP
from autosci.engine.text import counted, one_line, printable
from autosci.store import memory
from autosci.store.database import Store
from autosci.store.memory import Changes
from autosci.store.records import now
from autosci.store.records.memory import Entity, Trust, Write, Written

_MOST_REASONS = 20
_MOST_NOTED = 30
_MOST_NEIGHBOURS = 16
_EXCERPT = 3000
_CLAIMS = ("title", "summary", "sections", "fields", "extra")
_TIMES = {"__all__": {"created_at", "updated_at", "at"}}


class Admission:
    """Of several writes in one transaction. Each sees those before it."""

    def __init__(self, store: Store, writes: Sequence[Write]) -> None:
        for write in writes:
            if problem := next(form.beyond_limits(write), None):
                raise UsageError(f"{problem}.")
        self.known, self.changes = Known(store, writes), Changes()
        self._number = memory.last_write(store)
        self._earlier = memory.writes_by_key(store, [write.key or _digest(write) for write in writes])

    def repeated(self, write: Write) -> Written | None:
        """What came of it the last time, if it need not be tried again."""
        if not self._earlier or (earlier := self._earlier.get(write.key or _digest(write))) is None:
            return None
        if write.key and (earlier.is_stored or earlier.status == "undone"):
            return earlier
        # What was malformed may be sound by now, as when the other end of a relation has come.
        is_settled = earlier.status == "quarantined" or (write.key and earlier.status == "discarded")
        is_cured = earlier.malformed and not plan(write, self.known).problems
        return earlier if is_settled and earlier.digest == _digest(write) and not is_cured else None

    def admit(self, write: Write, review: Review, refuse: bool = False) -> Written:
        if earlier := self.repeated(write):
            return earlier
        planned = plan(write, self.known)
        if faults := [*planned.problems, *planned.misquotes]:
            if refuse:
                raise refusal(faults)
            review = Review("block", faults)
        written = Written(
            id=f"w{self._number + 1}",
            verdict=review.verdict,
            title=_title(write),
            reasons=review.reasons[:_MOST_REASONS],
            reviewer=review.reviewer,
            origin=write.origin,
            project=write.project,
            key=write.key,
        )
        if review.verdict == "block":
            written = held(written, write).but(malformed=bool(planned.problems))
        elif planned.entities or planned.relations:
            written = self.enter(write, planned, written)
        else:
            trusts = [self.known.entities[id].trust for id in planned.ids.values()]
            return written.but(id="", ids=planned.ids, verdict=_worst(trusts), reasons=[], reviewer=None)
        self._number += 1
        earlier = self._earlier.get(written.key or _digest(write)) if self._earlier else None
        if earlier and earlier.status == "quarantined":
            self.changes.writes.append((earlier.but(status="discarded", reasons=[f"{written.id} replaced it"]), None))
        if written.key:
            self._earlier[written.key] = written
        self.changes.writes.append((written, write if written.verdict in ("block", "unreviewed") else None))
        return written

    def enter(self, write: Write, planned: Plan, written: Written) -> Written:
        replaced = {planned.ids.get(entity.id) for entity in write.entities}
        entities = [
            _stamped(new, self.known.entities.get(id), write, written, id in replaced)
            for id, new in planned.entities.items()
        ]
        is_by_guard = write.origin.by == "guard"
        trust = "warn" if written.verdict == "block" else written.verdict  # it is being released
        relations = [r if is_by_guard else r.but(write=written.id, trust=trust) for r in planned.relations.values()]
        self.known.take(entities, relations)
        self.changes.versions += entities
        self.changes.relations += relations
        versions, linked = {e.id: e.version for e in entities}, sorted({relation.source for relation in relations})
        return written.but(ids=planned.ids, versions=versions, relations=len(relations), linked=linked)


def held(written: Written, write: Write) -> Written:
    digest, text = _digest(write), printable("\n".join(lines_of(write)))
    excerpt = text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}…"
    return written.but(verdict="block", status="quarantined", digest=digest, key=write.key or digest, excerpt=excerpt)


def refusal(faults: Sequence[str]) -> UsageError:
    more = f" There are {len(faults) - 3} more." if len(faults) > 3 else ""
    return UsageError(" ".join(f"{fault}." for fault in faults[:3]) + more)


def context_of(store: Store, write: Write, ids: Sequence[str], made: dict[str, int]) -> list[Entity]:
    """What a reviewer holds a write against: what it touches, as that was before the versions `made`, and beside it."""
    ends = (end for relation in write.relations for end in (relation.target, relation.source))
    touched = list(dict.fromkeys([*ids, *ends]))[:_MOST_NEIGHBOURS]
    present = memory.entities(store, touched)
    before = [memory.version(store, id, made[id] - 1) if id in made else present.get(id) for id in touched]
    found = {entity.id: entity for entity in before if entity and write.scope.sees(entity)}
    for id in list(found)[:4]:
        near = memory.neighbours(store, id, write.scope, limit=4)
        found |= {each.entity.id: each.entity for each in near if each.entity.id not in (*made, *found)}
    return list(found.values())[:_MOST_NEIGHBOURS]


def trust_of(entity: Entity) -> Trust:
    return "warn" if entity.warnings else "unreviewed" if entity.unreviewed else "pass"


def _stamped(new: Entity, old: Entity | None, write: Write, written: Written, is_replaced: bool) -> Entity:
    moment = now()
    stamp = {"version": old.version + 1 if old else 1, "write": written.id, "why": write.why, "versioned_at": moment}
    says_more = old is None or any(getattr(old, name) != getattr(new, name) for name in _CLAIMS)
    unseen = [written.id] if written.verdict == "unreviewed" and says_more else []
    if write.origin.by in UPKEEP and old:  # upkeep makes nothing fresher, or more trusted
        new = new.but(**stamp, unreviewed=[*new.unreviewed, *unseen][-_MOST_NOTED:], updated_at=old.updated_at)
        return new if new.trust == "block" else new.but(trust=trust_of(new))
    # A doubt stands for as long as the words do.
    is_rewritten = is_replaced and old is not None and old.text not in new.text
    kept = old if old and not is_rewritten else Entity(id=new.id, title="")
    doubts = written.reasons if written.verdict in ("warn", "block") else []
    origins = [*(old.provenance if old else new.provenance), write.origin]
    new = new.but(
        **stamp,
        provenance=list(dict.fromkeys(origins))[-_MOST_NOTED:],
        warnings=list(dict.fromkeys([*kept.warnings, *doubts]))[-_MOST_NOTED:],
        unreviewed=[*kept.unreviewed, *unseen][-_MOST_NOTED:],
        created_at=old.created_at if old else new.created_at,
        updated_at=new.updated_at if write.origin.by == "import" and not old else moment,
    )
    return new.but(trust=trust_of(new))


def _worst(trusts: Sequence[Trust]) -> Trust:
    return "warn" if "warn" in trusts else "pass" if set(trusts) == {"pass"} else "unreviewed"


def _title(write: Write) -> str:
    things = [*(entity.title for entity in (*write.entities, *write.merges)), *map(str, write.relations)]
    more = f" and {counted(len(things) - 1, 'more thing')}" if len(things) > 1 else ""
    return one_line(things[0], 100) + more if things else "nothing"


def _digest(write: Write) -> str:
    text = write.model_dump_json(exclude=dict.fromkeys(("entities", "merges", "relations"), _TIMES))
    return hashlib.sha256(text.encode()).hexdigest()[:24]
