"""The only way to change a run: commit, then tell."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from autosci.engine.cycle.judge.observing import lessons_left
from autosci.engine.cycle.state.tree import Tree
from autosci.engine.lessons.life import news_of
from autosci.engine.text import one_line
from autosci.store.database import Attachments
from autosci.store.errors import StoreError
from autosci.store.records import Event, Execution, History, Node, Note, Source, Spend, Verdict, now
from autosci.store.threaded import AuthorsView, ThreadedStore

_NO_ATTACHMENTS = Attachments()


def unawaited(commit: asyncio.Future[None]) -> None:
    """For a commit that nothing needs to wait for. `Ledger.failure` reports its error."""
    commit.add_done_callback(lambda done: done.cancelled() or done.exception())


class Ledger:
    """`tree` changes at once, so checking it and then committing is atomic. Clients hear only of what is stored."""

    def __init__(self, history: History, store: ThreadedStore, tell: Callable[[Event], None]) -> None:
        self.tree = Tree(history)
        self._store, self.store = store, AuthorsView(store)
        self.changed = asyncio.Event()
        self.failure: StoreError | None = None
        """Once a write has failed, `tree` is ahead of the store and this ledger is of no further use.

        A full disk is no failure: commits wait for room, and `store.is_full` says so."""
        self.recent: deque[Event] = deque(maxlen=128)
        self._number = history.event
        self._tell = tell

    def commit(
        self,
        kind: str,
        text: str = "",
        *,
        node: int | None = None,
        by_human: bool = False,
        run: Mapping[str, Any] | None = None,
        spend: Spend | None = None,
        nodes: Sequence[Node] = (),
        sources: Sequence[Source] = (),
        executions: Sequence[Execution] = (),
        verdicts: Sequence[Verdict] = (),
        notes: Sequence[Note] = (),
        attachments: Attachments = _NO_ATTACHMENTS,
        in_passing: bool = False,
    ) -> asyncio.Future[None]:
        """`run` holds the run's changed fields. `spend` is added to the run's, and to that of `node`.

        `in_passing` is for a step that a restart would simply take again, and that nobody waits for. It shares the
        next commit's fsync, and like any other it is told only once it is stored.
        """
        moment, current = now(), self.tree.run
        fields = {"seconds": current.seconds_at(moment), "updated_at": moment, **(run or {})}
        if fields.get("state", "running") not in ("running", "paused"):
            fields["waits"] = {}
        if spend:
            fields["spend"] = current.spend + spend
            if node is not None:
                spender = self.tree.nodes[node]
                nodes = [*nodes, spender.but(spend=spender.spend + spend)]
        draft = Event(
            number=self._number + 1,
            kind=kind,
            text=one_line(text, 400),
            node=node,
            by_human=by_human,
            at=moment,
            run=current.but(**fields),
            nodes=list(nodes),
            sources=list(sources),
            executions=list(executions),
            verdicts=[self._with_protection(verdict) for verdict in verdicts],
            notes=list(notes),
        )
        event = self.tree.apply(draft)
        self._number = event.number
        self.changed.set()
        stored = self._write(event, attachments, in_passing)
        if in_passing:
            unawaited(stored)
        if (left := lessons_left(self.tree, event.nodes)) is not None:
            unawaited(self.commit("lessons_checked", news_of(event.run.lessons, left), run={"lessons": left}))
        return stored

    def _write(self, event: Event, attachments: Attachments, in_passing: bool) -> asyncio.Future[None]:
        return self._store.commit(event, attachments, self, can_wait=in_passing)

    def wait_for(self, topic: str, reason: str | None) -> None:
        """Says why work is held up or, with None, that it no longer is. It may be said again at no cost."""
        run, reason = self.tree.run, reason and one_line(reason, 400)
        if run.waits.get(topic) != reason and (run.live or reason is None) and not self.failure:
            waits = {other: text for other, text in run.waits.items() if other != topic}
            waits |= {topic: reason} if reason else {}
            unawaited(self.commit("run_waiting", reason or "", run={"waits": waits}))

    def warn(self, about: str, text: str | None, all_clear: str = "") -> None:
        """Sets the standing warning on a topic or, with None, lifts it. It may be said again at no cost."""
        warnings = self.tree.run.warnings
        if warnings.get(about) != text:
            others = {topic: warning for topic, warning in warnings.items() if topic != about}
            changed = others | ({about: text} if text else {})
            unawaited(self.commit("warning", text or all_clear, run={"warnings": changed}))

    def _with_protection(self, verdict: Verdict) -> Verdict:
        screen = self.tree.screen(verdict.node)
        return verdict.but(protection=screen.protection) if screen else verdict

    async def stored(self) -> None:
        """Waits for every commit so far."""
        await self.store(lambda _: None)
        if self.failure:
            raise self.failure

    def on_settled(self, stored: Event | None) -> None:
        """For the store to call."""
        if stored:
            self.recent.append(stored)
            self._tell(stored)
        else:
            self.changed.set()
