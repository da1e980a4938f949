"""Whose turn it is. This knows nothing of drivers or clocks."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Request = TypeVar("Request", bound=Hashable)
Thing = TypeVar("Thing", bound=Hashable)


@dataclass(frozen=True)
class Need(Generic[Thing]):
    among: Sequence[Thing]
    """Best first. Those that we hold belong here too."""
    count: int


class Turns(Generic[Request, Thing]):
    """The run that holds least goes first, and of equals the one that was served longest ago.

    A request keeps free things back until it has enough, so that smaller ones cannot starve it. One that could not be
    served even if we held nothing keeps nothing back.
    """

    def __init__(self) -> None:
        self.waiting: dict[Request, str] = {}
        """With their runs, oldest first."""
        self._holders: Counter[Thing] = Counter()
        self._held_by: Counter[str] = Counter()
        self._served: dict[str, int] = {}
        self._grants = 0

    def hold(self, run: str, things: Sequence[Thing]) -> None:
        self._holders.update(things)
        self._held_by[run] += len(things)

    def release(self, run: str, things: Sequence[Thing]) -> None:
        self._holders.subtract(things)
        self._held_by[run] -= len(things)

    def grant(self, needs_of: Callable[[Request], Sequence[Need[Thing]]]) -> Iterable[tuple[Request, list[Thing]]]:
        """The requests that can be served now, each with what it then holds."""
        granted, undecided, kept_back = [], dict(self.waiting), set[Thing]()
        while undecided:
            request = min(undecided, key=lambda request: self._place(undecided[request]))
            run, needs = undecided.pop(request), needs_of(request)
            if any(len(need.among) < need.count for need in needs):
                continue
            found = [thing for need in needs for thing in self._free(need, kept_back)]
            if len(found) < sum(need.count for need in needs):
                kept_back.update(found)
                continue
            del self.waiting[request]
            self.hold(run, found)
            self._served[run] = self._grants = self._grants + 1
            granted.append((request, found))
        return granted

    def _place(self, run: str) -> tuple[int, int]:
        return self._held_by[run], self._served.get(run, 0)

    def _free(self, need: Need[Thing], kept_back: set[Thing]) -> list[Thing]:
        return [thing for thing in need.among if not self._holders[thing] and thing not in kept_back][: need.count]
