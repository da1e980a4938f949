"""What the gateway needs of its run."""

from collections.abc import Awaitable, Set
from typing import Protocol

from autosci.store.records import Budget, ModelCall, Spend
from autosci.store.records.call import OpenCall


class Books(Protocol):
    @property
    def budget(self) -> Budget | None:
        """As it is now. None before the run exists."""

    @property
    def spent(self) -> Spend: ...

    @property
    def proposing(self) -> Set[int]:
        """The nodes whose change has yet to be written."""

    @property
    def unjudged(self) -> Set[int]:
        """The nodes with a change, on which no model has given a verdict yet."""

    @property
    def has_proposals(self) -> bool: ...

    def open(self, note: OpenCall) -> Awaitable[None]:
        """Stores that a request is about to be sent."""

    def close(self, note: OpenCall | None, call: ModelCall | None) -> Awaitable[None]:
        """Replaces the note with the call, in one step. There is no call if the request was never sent."""

    def wait_for(self, reason: str | None) -> None: ...

    def announce(self, news: str) -> None: ...
