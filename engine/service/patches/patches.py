"""What the engine holds of patches, and the only way to change one. Changes take turns, and are stored first."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence

from autosci.engine.errors import UsageError
from autosci.engine.forge import repeats, states
from autosci.engine.forge.binding import diff_of, digest_of
from autosci.engine.forge.patchable import Base, Patchable
from autosci.engine.text import one_line, printable
from autosci.store import standalone
from autosci.store.records import Edit, Evidence, Patch, Proposed, Target, Trial
from autosci.store.standalone import Row
from autosci.store.threaded import ThreadedStore

_MOST_EVIDENCE = 200
_LONGEST_PROSE = 4000

log = logging.getLogger(__name__)


class Patches:
    def __init__(self, store: ThreadedStore, kinds: Mapping[str, Patchable], on_change: Callable[[], object]) -> None:
        self._store, self.kinds, self._on_change = store, kinds, on_change
        self.all: dict[str, Patch] = {}
        """Oldest first."""
        self.waiting: list[Patch] = []
        """A new list after each change."""
        self.on_raised: list[Callable[[Patch], object]] = []
        self.on_stale: list[Callable[[Patch], object]] = []
        """For whoever can make it again. A patch that is then submitted on its pattern replaces it."""
        self._turn = asyncio.Lock()
        self._reviews: set[asyncio.Task[None]] = set()

    async def recover(self) -> None:
        self._keep(await self._store(lambda store: standalone.read(store, "patches", Patch)))
        await self.review()

    def find(self, number: str) -> Patch:
        if patch := self.all.get(number) or self.all.get(f"p{number}"):
            return patch
        raise UsageError(f'There is no patch "{one_line(number, 40)}". `autosci-tui patches list` lists them.')

    def objection(self, target: Target, pattern: str, evidence: Sequence[Evidence]) -> str | None:
        """Why `submit` would refuse any patch on this pattern. Ask before paying a model to write one."""
        return repeats.objection(self.all.values(), target, pattern, evidence)

    async def submit(self, proposed: Proposed) -> Patch:
        """Leaves a patch waiting, or raises UsageError. New evidence for a change that waits is added to that one."""
        if not proposed.evidence or not proposed.rationale.strip():
            raise UsageError("A patch needs a rationale and evidence.")
        proposed, target = _bounded(proposed), proposed.target
        async with self._turn:
            await self._review_quietly()  # a rollback in a wider or narrower scope bears on this too
            base = await self._review(target)
            if base.version != proposed.base_version:
                raise UsageError(f"It was made for version {proposed.base_version} of {target}, not {base.version}.")
            diff = await asyncio.to_thread(diff_of, target, base.text, proposed.text)
            if objection := repeats.objection(self.all.values(), target, proposed.pattern, proposed.evidence, diff):
                raise UsageError(objection)
            marks = await self._kind(target).check(proposed, base)
            earlier = repeats.predecessors(self.all.values(), target, proposed.pattern, diff)
            if same := next((old for old in earlier if old.status == "waiting" and old.diff == diff), None):
                evidence = repeats.merged(same.evidence, proposed.evidence)[-_MOST_EVIDENCE:]
                return await self._save(same.but(evidence=evidence))
            patch = Patch(
                **dict(proposed.but(marks=list(dict.fromkeys([*marks, *proposed.marks])))),
                id=f"p{len(self.all) + 1}",  # none is ever deleted
                diff=diff,
                digest=digest_of(target.kind, target.name, target.project, base.version, diff),
                base_digest=digest_of(base.text),
                replaces=[old.id for old in earlier],
            )
            await self._save(patch, *(states.replaced(old, patch.id) for old in earlier))
        _tell(self.on_raised, patch)
        return patch

    async def approve(self, number: str, digest: str | None = None, text: str | None = None) -> Patch:
        """With `text`, the user's edit is applied in place of what was proposed."""
        async with self._turn:
            patch = self.find(number)
            target, kind = patch.target, self._kind(patch.target)
            base = await self._review(target)
            patch = self.all[patch.id]
            states.check_approval(patch, digest)
            if text is not None and text != patch.text:
                edit = Edit(text=text, diff=await asyncio.to_thread(diff_of, target, base.text, text))
                patch = patch.but(edit=edit)
            # Also without an edit: an upgrade may have made the checks stricter.
            marks = await kind.check(patch.but(text=text, restores=None) if patch.edit else patch, base)
            patch = patch.but(marks=list(dict.fromkeys([*patch.marks, *marks])))
            done = states.approved(patch, digest, base.version, patch.edit)
            try:
                await kind.apply(patch, lambda version: _row(done.but(version=version)))
            finally:
                await self._read_back(patch)
            await self._review_quietly()
            return self.all[patch.id]

    async def reject(self, number: str, reason: str) -> Patch:
        async with self._turn:
            return await self._save(states.rejected(self.find(number), one_line(reason, _LONGEST_PROSE)))

    async def withdraw(self, number: str, why: str) -> None:
        """For whoever raised it, when its evidence no longer stands."""
        async with self._turn:
            if (patch := self.find(number)).status == "waiting":
                await self._save(states.stale(patch, why))

    async def record_trial(self, number: str, trial: Trial) -> Patch:
        """It replaces the trial that has the same method and `at`, as when that one ends."""
        async with self._turn:
            return await self._save(states.with_trial(self.find(number), trial))

    async def review(self) -> None:
        """Finds the patches that have gone stale or were rolled back. Call it when a target has changed."""
        async with self._turn:
            await self._review_quietly()

    def review_soon(self) -> None:
        if self.all:
            self._reviews.add(task := asyncio.create_task(self.review()))
            task.add_done_callback(self._reviews.discard)

    async def close(self) -> None:
        await asyncio.gather(*self._reviews, return_exceptions=True)

    async def _review_quietly(self) -> None:
        """What cannot be stored now is found again by the next review, and before any approval."""
        for target in {patch.target for patch in self.all.values() if patch.status in ("waiting", "approved")}:
            try:
                await self._review(target)
            except Exception as error:
                log.warning("the patches to %s could not be reviewed: %s", target, error)

    async def _review(self, target: Target) -> Base:
        patches = [patch for patch in self.all.values() if patch.target == target]
        try:
            base = await self._kind(target).base(target)
        except UsageError as error:
            why = str(error).rstrip(".")
            await self._save_reviewed([states.stale(patch, why) for patch in patches if patch.status == "waiting"])
            raise
        await self._save_reviewed([new for old in patches if (new := states.in_view_of(old, base)) is not old])
        return base

    async def _save_reviewed(self, changed: Sequence[Patch]) -> None:
        if changed:
            await self._save(*changed)
        for patch in changed:
            if patch.status == "stale":
                _tell(self.on_stale, patch)

    def _kind(self, target: Target) -> Patchable:
        if target.kind not in self.kinds:
            raise UsageError(f'This version of autosci-tui cannot patch a "{target.kind}".')
        return self.kinds[target.kind]

    async def _save(self, *patches: Patch) -> Patch:
        try:
            await self._store(lambda store: standalone.write(store, [_row(patch) for patch in patches]))
        except asyncio.CancelledError:
            await self._read_back(*patches)
            raise
        self._keep(patches)
        return patches[0]

    async def _read_back(self, *patches: Patch) -> None:
        """A write may have gone through, even though its caller was cancelled or failed afterwards."""
        rows = await self._store(lambda store: [standalone.read_one(store, "patches", Patch, p.id) for p in patches])
        self._keep([patch for patch in rows if patch])

    def _keep(self, patches: Sequence[Patch]) -> None:
        self.all.update((patch.id, patch) for patch in patches)
        self.waiting = [patch for patch in self.all.values() if patch.status == "waiting"]
        self._on_change()


def _row(patch: Patch) -> Row:
    return Row("patches", patch.id, patch, patch.target.name)


def _bounded(proposed: Proposed) -> Proposed:
    """A model may have written any of it."""
    rationale = printable(proposed.rationale).strip()[:_LONGEST_PROSE]
    evidence = [piece.but(text=one_line(piece.text, 500)) for piece in proposed.evidence[-_MOST_EVIDENCE:]]
    return proposed.but(title=one_line(proposed.title or rationale, 120), rationale=rationale, evidence=evidence)


def _tell(listeners: Sequence[Callable[[Patch], object]], patch: Patch) -> None:
    for listener in listeners:
        try:
            listener(patch)
        except Exception:
            log.exception("a listener failed on %s", patch.id)
