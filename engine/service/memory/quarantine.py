"""What becomes of a write after its verdict: release, discard, a late review, or an undo."""

import re
from functools import partial

from autosci.engine.api.commands.memory import Reviewed
from autosci.engine.errors import UsageError
from autosci.engine.llm.models import Models
from autosci.engine.memory import reviewing, undoing
from autosci.engine.memory.admitting import Admission, context_of, held, refusal
from autosci.engine.memory.planning import plan
from autosci.engine.memory.reviewing import NO_NEW_WORDS, Review
from autosci.engine.service.memory.graph import Memory
from autosci.engine.text import one_line
from autosci.store import memory as stored
from autosci.store.database import Store
from autosci.store.memory import Changes
from autosci.store.records.memory import Write, Written


def find(store: Store, id: str) -> tuple[Written, Write | None]:
    if (number := re.fullmatch(r"w?(\d{1,15})", id)) and (found := stored.write(store, int(number[1]))):
        return found
    raise UsageError(f'There is no write "{one_line(id, 40)}". `autosci-tui memory quarantine` lists those that wait.')


async def release(memory: Memory, id: str) -> Written:
    """The user overrules the reviewer, or a quote that was not found. The reasons stay, as warnings."""
    _, blocked = await memory.store(partial(_waiting, id=id))
    write = await memory.within_its_project(blocked)

    def enter(store: Store) -> tuple[Changes, Written]:
        written, _ = _waiting(store, id)
        admission = Admission(store, [write])
        if (planned := plan(write, admission.known)).problems:
            raise UsageError(f"{written.id} cannot be released. {refusal(planned.problems)}")
        written = admission.enter(write, planned, written.but(status="released", excerpt=""))
        admission.changes.writes.append((written, None))
        return admission.changes, written

    return await memory.transact(enter)


async def discard(memory: Memory, id: str) -> Written:
    def close(store: Store) -> tuple[Changes, Written]:
        written, write = _waiting(store, id)
        written = written.but(status="discarded")
        return Changes(writes=[(written, write)]), written

    return await memory.transact(close)


async def undo(memory: Memory, id: str, why: str) -> Written:
    def reverse(store: Store) -> tuple[Changes, Written]:
        written, _ = find(store, id)
        if not written.is_stored or written.origin.by == "guard":
            what = written.status if not written.is_stored else "itself an undo"
            raise UsageError(f"{written.id} is {what}, so it cannot be undone.")
        changes, result = _reverse(store, undoing.reversal(store, written, why))
        changes.writes.append((written.but(status="undone"), None))
        return changes, result

    return await memory.transact(reverse)


async def review_waiting(memory: Memory, models: Models, project: str | None, limit: int) -> Reviewed:
    """Oldest first. A project that does not share is shown only to its own reviewer."""
    if not models.has("judge"):
        raise UsageError("There is no reviewer. Name one with --judge-model, or in autosci.toml or defaults.toml.")
    numbers, done, problem = await memory.store(stored.unreviewed), list[Written](), None
    for number in numbers:
        written, write = await memory.store(partial(find, id=str(number)))
        if write is None or not await memory.may_show(write, project):
            continue
        touched = list(written.ids.values())
        known = await memory.store(partial(context_of, write=write, ids=touched, made=written.versions))
        if (review := await reviewing.review(write, known, models)).verdict == "unreviewed":
            problem = f"{written.id}: {review.reasons[0]}"
            break
        done.append(await memory.transact(partial(_settle, id=written.id, review=review)))
        if len(done) >= limit:
            break
    return Reviewed(writes=done, left=len(numbers) - len(done), problem=problem)


def _settle(store: Store, id: str, review: Review) -> tuple[Changes, Written]:
    written, write = find(store, id)
    if write is None or (written.verdict, written.status) != ("unreviewed", "stored"):  # settled meanwhile
        return Changes(), written
    if review.verdict != "block":
        changes = undoing.reviewed(store, written, review)
        return changes, changes.writes[0][0]
    changes, _ = _reverse(store, undoing.reversal(store, written, f"{id} was blocked on review", is_blocked=True))
    written = held(written, write).but(reasons=review.reasons, reviewer=review.reviewer, versions={}, relations=0)
    changes.writes.append((written, write.but(based_on={})))
    return changes, written


def _reverse(store: Store, write: Write) -> tuple[Changes, Written]:
    admission = Admission(store, [write])
    return admission.changes, admission.admit(write, NO_NEW_WORDS, refuse=True)


def _waiting(store: Store, id: str) -> tuple[Written, Write]:
    written, write = find(store, id)
    if written.status != "quarantined" or write is None:
        raise UsageError(f"{written.id} is not in quarantine: it is {written.status}.")
    return written, write
