"""A run as it was after any one of its events."""

from collections.abc import Callable

from autosci.store.records import Event, Snapshot
from autosci.tui.state.run_model import RunModel


class Replay:
    """Events are fetched as they are reached. Each carries whole records, so going back is playing them again."""

    def __init__(self, model: RunModel, fetch: Callable[[int], list[Event]]) -> None:
        self.total = model.event
        self._empty = Snapshot(event=0, run=model.run, setup=model.setup, nodes=[], inbox=[])
        self._fetch = fetch
        self._events: list[Event] = []
        self.model = RunModel(self._empty, is_replay=True)

    def neighbour(self, direction: int) -> int:
        """The next event that has something to tell, forwards (1) or backwards (-1). Blocks."""
        number = self.model.event
        while 1 <= number + direction <= self.total and self.load(number + direction):
            number += direction
            if self._events[number - 1].text:
                break
        return number

    def load(self, number: int) -> bool:
        """Blocks. False if the engine no longer has that event."""
        while len(self._events) < number and (page := self._fetch(len(self._events))):
            self._events += page
        return len(self._events) >= number

    def go_to(self, number: int) -> set[int]:
        """The event must be loaded. Going back makes a new `model`. Returns the nodes that changed."""
        if number < self.model.event:
            self.model = RunModel(self._empty, is_replay=True)
        events = self._events[self.model.event : number]
        for event in events:
            self.model.apply(event)
        return {node.id for event in events for node in event.nodes}
