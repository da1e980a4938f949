"""Two clients that remember what an engine has told them: a follower, and a human who keeps steering."""

import os
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from toy_search import RATE

from autosci.engine.api import Client, UsageError, commands
from autosci.engine.api.process.connection import EngineGone
from autosci.store.records import BASELINE, Event, Snapshot

_LONGEST_THOUGHT = 0.4


@dataclass(frozen=True)
class Action:
    """What the event of a human's command must say."""

    kind: str
    node: int | None = None
    words: str = ""

    def is_told_by(self, event: Event) -> bool:
        is_about_node = self.node is None or self.node == event.node
        return event.by_human and event.kind == self.kind and is_about_node and self.words in event.text


class Follower:
    def __init__(self, client: Client, run: str) -> None:
        self._client, self._run = client, run
        self.heard: list[Event] = []

    def follow(self) -> None:
        """Returns when the engine is gone."""
        command = commands.Follow(run=self._run, after=self.heard[-1].number if self.heard else 0, forever=True)
        with suppress(EngineGone):
            for event in self._client.stream(command, start_engine=False):
                self.heard.append(event)


class Human:
    def __init__(self, client: Client, run: str, script: str, seed: int) -> None:
        self._client, self._run, self._script = client, run, script
        self._random, self._numbers = random.Random(seed), count(1)
        self.acknowledged: list[Action] = []
        self.last_seen: Snapshot | None = None

    def steer(self) -> None:
        """Returns when the engine is gone."""
        with suppress(EngineGone):
            while True:
                self.last_seen = self._client.send(commands.GetSnapshot(run=self._run), start_engine=False)
                command, action = self._choose(self.last_seen)
                with suppress(UsageError):  # such as a pin on a node that has no result yet
                    self._client.send(command, start_engine=False)
                    self.acknowledged.append(action)
                time.sleep(self._random.uniform(0, _LONGEST_THOUGHT))

    def _choose(self, seen: Snapshot) -> tuple[commands.Steer, Action]:
        """Never a command that is acknowledged and changes nothing, for that has no event."""
        run, number, pick = self._run, next(self._numbers), self._random.choice
        if seen.run.state == "paused":
            return commands.Resume(run=run, environment=dict(os.environ)), Action("run_resumed")
        words = f"thought number {number}."
        own = {"train.py": RATE.sub(f"LEARNING_RATE = {0.02 + number / 1e6:.6f}", self._script)}
        choices: list[Callable[[], tuple[commands.Steer, Action]]] = [
            lambda: (commands.AddNote(run=run, text=words), Action("note_added", words=words)),
            lambda: (commands.Label(run=run, comment=words), Action("run_labelled")),
            lambda: (commands.Adjust(run=run, settings={"workers": pick((3, 4))}), Action("run_adjusted")),
            lambda: (commands.Pin(run=run, node=seen.run.best), Action("node_pinned", seen.run.best)),
            lambda: (
                commands.Write(run=run, parent=0, files=own, hypothesis=words),
                Action("node_written", None, words),
            ),
            lambda: (commands.Pause(run=run, now=number % 3 == 0), Action("run_paused")),
        ]
        node = pick(seen.nodes[-12:])
        if node.id != BASELINE:
            target = {"run": run, "node": node.id}
            choices += [
                lambda: (commands.Restore(**target), Action("node_restored", node.id)),
                lambda: (
                    commands.Overrule(**target, trust=True, reason=words),
                    Action("node_overruled", node.id, words),
                ),
            ]
            if node.status != "vetoed":
                choices.append(lambda: (commands.Veto(**target, reason=words), Action("node_vetoed", node.id, words)))
            if not node.cut:
                choices.append(lambda: (commands.Prune(**target), Action("node_pruned", node.id)))
        return pick(choices)()
