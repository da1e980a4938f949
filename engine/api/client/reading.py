"""The client's methods that read or follow runs."""

import time
from collections.abc import Iterator
from contextlib import suppress

from autosci.engine.api import commands
from autosci.engine.api.client.channel import Channel
from autosci.engine.api.process.connection import EngineGone, await_restart
from autosci.engine.api.replies import NodeFiles, NodeReport, RunReport
from autosci.store.records import (
    Event,
    Hit,
    InboxItem,
    Lesson,
    LessonReport,
    Run,
    Snapshot,
)

_BEFORE_RECONNECTING = 0.1


class Reading(Channel):
    def runs(self) -> list[Run]:
        """All runs, oldest first, without their nodes."""
        return self.send(commands.ListRuns()).runs

    def find(self, run: str) -> Run:
        """The run's summary, without its nodes."""
        return self.send(commands.FindRun(run=run))

    def show(self, run: str) -> RunReport:
        """The run with its nodes."""
        return self.send(commands.ShowRun(run=run))

    def node(self, run: str, node: int) -> NodeReport:
        """A node's diffs, executions, verdicts, model calls, curves and log path."""
        return self.send(commands.ShowNode(run=run, node=node))

    def files(self, run: str, node: int) -> NodeFiles:
        """A node's editable files."""
        return self.send(commands.GetFiles(run=run, node=node))

    def lessons(self, run: str) -> list[Lesson]:
        """What the run has learned."""
        return self.find(run).lessons

    def lesson(self, run: str, lesson: int) -> LessonReport:
        """A lesson with the nodes that it cites, and its versions."""
        return self.send(commands.ShowLesson(run=run, lesson=lesson))

    def search(self, text: str) -> list[Hit]:
        """Searches the hypotheses and diffs of every run. The nodes that match the most words come first."""
        return self.send(commands.Search(text=text)).hits

    def inbox(self) -> list[InboxItem]:
        """All that awaits a human, in every run."""
        return self.send(commands.GetOverview()).inbox

    def snapshot(self, run: str) -> Snapshot:
        """The run's state as of one event."""
        return self.send(commands.GetSnapshot(run=run))

    def events(self, run: str, after: int = 0) -> Iterator[Event]:
        """The events after a number, and then new ones until the run ends or is interrupted. A restart is neither."""
        has_ended = False
        while True:
            with suppress(EngineGone):  # the next engine reports the interruption
                for event in self.stream(commands.Follow(run=run, after=after)):
                    after, has_ended = event.number, event.run.ended
                    yield event
                if has_ended or not self._goes_on(run, after):
                    return
            time.sleep(_BEFORE_RECONNECTING)

    def _goes_on(self, run: str, after: int) -> bool:
        await_restart(self.home)
        try:
            return bool(self.send(commands.GetEvents(run=run, after=after), start_engine=False).events)
        except EngineGone:
            return False

    def wait(self, run: str) -> RunReport:
        """Waits, also through a pause or a restart of the engine, until the run ends or is interrupted."""
        snapshot = self.snapshot(run)
        for _ in self.events(snapshot.run.id, after=snapshot.event):
            pass
        return self.show(snapshot.run.id)
