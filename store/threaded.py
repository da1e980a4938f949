"""The store for an event loop: every use runs on one thread, in the order asked.

Commits that wait together are stored together, with one fsync.

A full disk is no error for a commit. It draws on the reserve, and `is_full` is set until the reserve is whole again.
Once the reserve is used up as well, commits wait, in order, for as long as it takes. Other uses then go ahead of
them, and see what is stored.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any, Protocol, TypeVar

from autosci.store.database import Store
from autosci.store.errors import DiskFull, StoreError
from autosci.store.journal import Attachments, Entry, entry_of
from autosci.store.records import Event

T = TypeVar("T")

_RETRY_SECONDS = 0.5
_LONGEST_WAIT = 0.05
_LARGEST_GROUP = 64


class Author(Protocol):
    """Of a series of commits, each of which builds on the one before."""

    failure: StoreError | None
    """Set by the first commit that fails. No later one is stored."""

    def on_settled(self, stored: Event | None) -> None:
        """Called on the event loop, before the commit's future is done. None stands for a failure."""


@dataclass(eq=False)
class _Use:
    future: asyncio.Future[Any]
    call: Callable[[Store], Any]
    keeps_its_place: bool = False


@dataclass(eq=False)
class _Commit:
    future: asyncio.Future[None]
    event: Event
    attachments: Attachments
    author: Author
    entry: Entry | None = None

    def prepare(self) -> StoreError | None:
        """Returns what keeps it from being stored."""
        try:
            self.entry = self.entry or entry_of(self.event, self.attachments)
        except Exception as error:
            return self.author.failure or _as_store_error(error)
        return self.author.failure


class ThreadedStore:
    def __init__(self, store: Store) -> None:
        self._store = store
        store.reserve.restore()
        if store.reserve.is_short:
            store.reserve.release_for_start()
        self.is_full = store.reserve.is_short
        self._was_full, self._is_patient, self._is_closed = self.is_full, True, False
        self._next_try = 0.0
        self._jobs: deque[_Use | _Commit] = deque()
        self._queued = threading.Condition()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._alarm: asyncio.TimerHandle | None = None
        self._thread = threading.Thread(target=self._work, name="store", daemon=True)

    def __call__(self, use: Callable[[Store], T]) -> asyncio.Future[T]:
        """Queues `use` at once. It runs to its end even if the caller is cancelled."""
        return self._queue(_Use(asyncio.Future(), use))

    def commit(
        self, event: Event, attachments: Attachments, author: Author, can_wait: bool = False
    ) -> asyncio.Future[None]:
        """Done once the event is on the disk. It is stored even if the caller is cancelled.

        One that `can_wait` does so for a moment, to share the fsync of the next.
        """
        return self._queue(_Commit(asyncio.Future(), event, attachments, author), can_wait)

    def after_commits(self, use: Callable[[Store], T]) -> asyncio.Future[T]:
        """Like a call, but on a full disk it waits until every commit so far is stored, or has failed."""
        return self._queue(_Use(asyncio.Future(), use, keeps_its_place=True))

    def stop_waiting(self) -> None:
        """For an engine that is stopping: from now on, a commit that finds no room fails."""
        with self._queued:
            self._is_patient, self._next_try = False, 0.0
            self._queued.notify()

    async def close(self) -> None:
        if not self._is_closed:
            self.stop_waiting()
            closed = self.after_commits(Store.close)
            self._is_closed = True
            await closed

    def _queue(self, job: _Use | _Commit, can_wait: bool = False) -> asyncio.Future[Any]:
        if self._is_closed:
            raise StoreError("The store is closed.")
        if self._loop is None:
            self._loop = job.future.get_loop()
            self._thread.start()
        with self._queued:
            self._jobs.append(job)
        if not can_wait:
            self._wake()
        elif self._alarm is None:
            self._alarm = self._loop.call_later(_LONGEST_WAIT, self._wake)
        return job.future

    def _wake(self) -> None:
        if self._alarm:
            self._alarm.cancel()
            self._alarm = None
        with self._queued:
            self._queued.notify()

    # The rest runs on the store's thread.

    def _work(self) -> None:
        while True:
            match self._next():
                case _Use(call=Store.close) as use:
                    self._run(use)
                    return
                case _Use() as use:
                    self._run(use)
                case []:
                    self._next_try = time.monotonic() + _RETRY_SECONDS
                    self._store.reserve.restore()
                    self._tell_if_full()
                case list(commits):
                    self._commit(commits)
            self._store.tidy()

    def _next(self) -> _Use | list[_Commit]:
        """An empty list where it is time to look for room."""
        with self._queued:
            while True:
                until_try = self._next_try - time.monotonic() if self._store.reserve.is_short else None
                is_due = until_try is not None and until_try <= 0
                if self._store.is_behind and not is_due:
                    use = next((job for job in self._jobs if isinstance(job, _Use) and not job.keeps_its_place), None)
                elif is_due and not self._store.is_behind:
                    return []
                elif self._jobs and isinstance(self._jobs[0], _Use):
                    use = self._jobs[0]
                elif self._jobs:
                    first = takewhile(lambda job: isinstance(job, _Commit), islice(self._jobs, _LARGEST_GROUP))
                    commits = [job for job in first if isinstance(job, _Commit)]
                    for _ in commits:
                        self._jobs.popleft()
                    return commits
                else:
                    use = None
                if use:
                    self._jobs.remove(use)
                    return use
                self._queued.wait(until_try)

    def _run(self, use: _Use) -> None:
        try:
            result, error = use.call(self._store), None
        except BaseException as raised:
            result, error = None, raised
        self._tell_if_full()
        self._on_loop(_finish, use.future, result, error)

    def _commit(self, commits: list[_Commit]) -> None:
        self._store.is_behind = False
        # One that cannot be stored comes to the front and fails alone, once those before it are stored.
        group = list(takewhile(lambda commit: not commit.prepare(), commits)) or commits[:1]
        failure = group[0].prepare()
        try:
            if not failure:
                self._store.append([commit.entry for commit in group if commit.entry])
        except Exception as error:
            failure = _as_store_error(error)
        with self._queued:
            if isinstance(failure, DiskFull) and self._is_patient:
                self._store.is_behind, self._next_try, group = True, time.monotonic() + _RETRY_SECONDS, []
            self._jobs.extendleft(reversed(commits[len(group) :]))
        self._tell_if_full()
        for commit in group:
            commit.author.failure = commit.author.failure or failure
            self._on_loop(_settle, commit, failure)

    def _tell_if_full(self) -> None:
        if self._was_full != self._store.reserve.is_short:
            self._was_full = self._store.reserve.is_short
            self._on_loop(self._set_full, self._was_full)

    def _set_full(self, is_full: bool) -> None:
        self.is_full = is_full

    def _on_loop(self, callback: Callable[..., None], *arguments: object) -> None:
        assert self._loop
        with suppress(RuntimeError):  # the loop is closed, so nobody waits
            self._loop.call_soon_threadsafe(callback, *arguments)


class AuthorsView:
    """For one who acts on commits before they are stored, and whose reads must therefore never go ahead of them."""

    def __init__(self, store: ThreadedStore) -> None:
        self._store = store

    def __call__(self, use: Callable[[Store], T]) -> asyncio.Future[T]:
        return self._store.after_commits(use)

    @property
    def is_full(self) -> bool:
        return self._store.is_full


def _as_store_error(error: Exception) -> StoreError:
    return error if isinstance(error, StoreError) else StoreError(f"Cannot store: {error}")


def _settle(commit: _Commit, failure: StoreError | None) -> None:
    try:
        commit.author.on_settled(None if failure else commit.event)
    finally:
        _finish(commit.future, None, failure)


def _finish(future: asyncio.Future[Any], result: object, error: BaseException | None) -> None:
    if future.cancelled():
        return
    if error is None:
        future.set_result(result)
    else:
        # A future refuses this one, and would then never be done.
        future.set_exception(RuntimeError(error) if isinstance(error, StopIteration) else error)
