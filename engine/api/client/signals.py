"""`client.signals`."""

from autosci.engine.api.asking import absolute
from autosci.engine.api.client.channel import FilePath, Subject
from autosci.engine.api.commands.signals import AddSignal, ListSignals
from autosci.store.records.signal import Signal, SignalReport


class Signals(Subject):
    """What patches are made from."""

    def add(
        self,
        text: str,
        *,
        kind: str = "review",
        skill: str = "propose",
        project: FilePath | None = None,
        weight: str = "medium",
        origin: str = "",
    ) -> Signal:
        """The point of a `paper` or a `review`, for one project or for all. `origin` says where it is from."""
        folder = None if project is None else absolute(project)
        return self._channel.send(
            AddSignal(text=text, kind=kind, skill=skill, project=folder, weight=weight, origin=origin)
        )

    def list(self, run: str | None = None) -> SignalReport:
        """The latest signals, or all of one run, and the patterns among them."""
        return self._channel.send(ListSignals(run=run))
