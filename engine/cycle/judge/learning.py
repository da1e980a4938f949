"""Draws the lessons every few experiments, beside the work of the run."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any

from autosci.engine.cycle.judge.observing import observations, teaches
from autosci.engine.cycle.state.ledger import Ledger, unawaited
from autosci.engine.lessons.ask import Story, claims_of_model
from autosci.engine.lessons.claims import Results, is_for_a_model, merged
from autosci.engine.lessons.extract import extract
from autosci.engine.lessons.life import news_of, without_discredited
from autosci.engine.lessons.observations import EVERY, FEWEST_FOR, Observation
from autosci.engine.llm import Gateway, ModelUnavailable, ReplyError
from autosci.engine.project.changes.diffs import readable_diff
from autosci.engine.project.source_text import Files
from autosci.store.records import BASELINE, Lesson

_SHOWN_CHANGES = 16
"""The latest. A model also sees those that its lessons cite."""
_LONGEST_DIFF = 3000
_GRACE = 5.0
"""Seconds for which a run that has finished waits for a model's last lessons."""

log = logging.getLogger(__name__)


class Learning:
    def __init__(self, ledger: Ledger, gateway: Gateway, files: Callable[[int], Awaitable[Files]]) -> None:
        self._ledger, self._tree, self._gateway, self._files = ledger, ledger.tree, gateway, files
        self._round = self._due_round()
        self._counting: asyncio.Task[None] | None = None
        self._asking: asyncio.Task[None] | None = None
        self._before: tuple[int, Sequence[Lesson]] = (BASELINE, [])
        """The node that was next when the last extraction began, and the lessons of that time."""
        self._drawn: Sequence[Lesson] = []
        self._stories: dict[int, Story] = {}
        self._reply_seconds = 0.0
        self._trouble: str | None = None

    def look(self) -> None:
        """Starts an extraction if one is due."""
        tree, settings = self._tree, self._tree.run.settings
        if not settings.lessons.enabled or (due := self._due_round()) <= self._round or _is_busy(self._counting):
            return
        self._round, self._before = due, (len(tree.nodes), tree.run.lessons)
        seen = observations(tree)
        self._counting = self._start(self._count(seen))
        is_last = settings.budget.experiments is not None and due * EVERY >= settings.budget.experiments
        if (
            settings.model_for("learn")
            and not _is_busy(self._asking)
            and not (is_last and self._reply_seconds > _GRACE)
        ):
            self._asking = self._start(self._ask(seen))

    async def established(self, node: int) -> list[Lesson]:
        """For a node's brief. An extraction counts from the node after next, however quick it is: so no proposal waits
        for one, and the same seed still gives the same run."""
        first, before = self._before
        if node > first and self._counting and not self._counting.done():
            await asyncio.wait([self._counting])
        lessons: Sequence[Lesson] = self._tree.run.lessons
        if node <= first and lessons is self._drawn:
            lessons = before
        is_on = self._tree.run.settings.lessons.enabled
        return [lesson for lesson in lessons if is_on and lesson.status == "established"]

    async def finish(self, is_finished: bool) -> None:
        """Before the run ends."""
        for _ in range(2):  # one that is under way may have put off the last
            if self._counting:
                await asyncio.wait([self._counting])
            if is_finished:
                self.look()
        if self._asking and is_finished:
            await asyncio.wait([self._asking], timeout=_GRACE)
        self.close()

    def close(self) -> None:
        for task in filter(None, (self._counting, self._asking)):
            task.cancel()

    def _due_round(self) -> int:
        tree = self._tree
        under_way = sum(node != BASELINE and tree.nodes[node].executions > 0 for node in tree.unsettled)
        return (tree.run.experiments - under_way) // EVERY

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def done(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()):  # a run can do without its lessons
                log.error("%s, drawing lessons", self._tree.run.id, exc_info=error)

        task = asyncio.create_task(work)
        task.add_done_callback(done)
        return task

    async def _count(self, seen: Sequence[Observation]) -> None:
        tree = self._tree
        while True:
            previous = tree.run.lessons
            drawn = await asyncio.to_thread(extract, seen, previous)
            if previous is tree.run.lessons and all(teaches(tree, one.node) for one in seen):
                break
            seen = observations(tree)  # the user or a model had a word meanwhile
        self._commit(drawn)
        self._drawn = tree.run.lessons if previous is self._before[1] else []

    async def _ask(self, seen: Sequence[Observation]) -> None:
        tree, run = self._tree, self._tree.run
        changes = [one for one in seen if one.code == one.node != BASELINE]
        cited = {
            node for one in run.lessons if one.stands and is_for_a_model(one) for node in one.evidence + one.against
        }
        changes = [one for one in changes if one.node in cited or one in changes[-_SHOWN_CHANGES:]]
        # The same changes again would be no new test of a lesson.
        if len(changes) < FEWEST_FOR or all(one.node in self._stories for one in changes):
            return
        noise = 0.0 if run.settings.deterministic else run.noise.deviation if run.noise else None
        stories = {one.node: self._stories.get(one.node) or await self._story(one.node) for one in changes}
        began = time.monotonic()
        try:
            claims = await claims_of_model(self._gateway, run.settings, Results(changes, noise), stories, run.lessons)
        except (ModelUnavailable, ReplyError) as error:
            if self._trouble is None:  # once for each row of failures
                unawaited(self._ledger.commit("learning_skipped", f"no lessons from the model this time: {error}"))
            self._trouble = str(error)
            return
        self._stories, self._reply_seconds, self._trouble = stories, time.monotonic() - began, None
        believed = Results([one for one in changes if teaches(tree, one.node)], noise)
        self._commit(merged(tree.run.lessons, claims, believed))

    async def _story(self, number: int) -> Story:
        node = self._tree.nodes[number]
        parent = node.parent or BASELINE
        diff = await asyncio.to_thread(readable_diff, await self._files(parent), await self._files(number))
        diff = "\n".join(line for line in diff.split("\n") if line[1:].strip() and not line.startswith((" ", "--- ")))
        return Story(parent, node.hypothesis, diff if len(diff) <= _LONGEST_DIFF else f"{diff[:_LONGEST_DIFF]}\n[cut]")

    def _commit(self, drawn: list[Lesson]) -> None:
        before, lessons = self._tree.run.lessons, without_discredited(drawn, partial(teaches, self._tree))
        if lessons != before and not self._ledger.failure:
            self._ledger.commit("lessons_drawn", news_of(before, lessons), run={"lessons": lessons}, in_passing=True)


def _is_busy(task: asyncio.Task[None] | None) -> bool:
    return task is not None and not task.done()
