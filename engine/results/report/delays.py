"""When a run was held up, for how long and by what, read from its events."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from autosci.store import transfer
from autosci.store.database import Store
from autosci.store.records import Event, now

INTERRUPTION, FALLBACK = "interruption", "fallback"

_TURNING_POINT = re.compile(r'"kind":"(run_(waiting|paused|resumed|interrupted|ended|imported)|model_changed)"')


@dataclass(frozen=True)
class Delay:
    topic: str
    """A key of `Run.waits`, or INTERRUPTION or FALLBACK."""
    start: datetime
    seconds: float
    cause: str
    """The one that stood longest."""


def read_delays(store: Store, run: str) -> list[Delay]:
    return list(_delays_in(_turning_points(store, run)))


def _turning_points(store: Store, run: str) -> Iterator[Event]:
    """The first event, and those that change the state or the waits. The search for the text spares parsing others."""
    for position, line in enumerate(transfer.event_lines(store, run)):
        if position == 0 or _TURNING_POINT.search(line, 0, 80):
            yield Event.model_validate_json(line)


def _delays_in(events: Iterable[Event]) -> Iterator[Delay]:
    begun: dict[str, list[tuple[datetime, str]]] = {}
    last: Event | None = None
    fallback: dict[str, str] = {}
    for event in events:
        run, at = event.run, _true_moment(event, last)
        if event.kind == "model_changed" or not run.live:
            fallback = {FALLBACK: event.text} if event.text.startswith("the fallback") else {}
        standing = {INTERRUPTION: run.stop_reason or ""} if run.state == "interrupted" else run.waits | fallback
        if event.kind == "run_imported":
            standing = {}
        for topic in [topic for topic in begun if topic not in standing]:
            yield _ended(topic, begun.pop(topic), at)
        for topic, cause in standing.items():
            begun.setdefault(topic, []).append((at, cause))
        last = event
    for topic, causes in begun.items():
        yield _ended(topic, causes, now())


def _true_moment(event: Event, last: Event | None) -> datetime:
    """A kill is recorded by the next engine, and an import later still. The running time says when the run stood."""
    if last and (event.kind == "run_imported" or (event.kind == "run_interrupted" and last.run.state == "running")):
        ran = min(event.run.seconds - last.run.seconds, (event.at - last.at).total_seconds())
        return last.at + timedelta(seconds=max(0, ran))
    return event.at


def _ended(topic: str, causes: list[tuple[datetime, str]], end: datetime) -> Delay:
    lasted: dict[str, float] = defaultdict(float)
    for (since, cause), (until, _) in pairwise([*causes, (end, "")]):
        lasted[cause] += max(0.0, (until - since).total_seconds())
    return Delay(topic, causes[0][0], sum(lasted.values()), max(lasted, key=lambda cause: lasted[cause]))


def by_topic(delays: Iterable[Delay]) -> list[list[Delay]]:
    """The longest first, both of the groups and within each."""
    groups = defaultdict(list)
    for delay in sorted(delays, key=lambda delay: -delay.seconds):
        groups[delay.topic].append(delay)
    return sorted(groups.values(), key=lambda group: -total(group))


def total(delays: Iterable[Delay]) -> float:
    return sum(delay.seconds for delay in delays)
