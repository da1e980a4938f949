"""The back-off that all askers of one route share."""

import random
import time
from dataclasses import dataclass
from datetime import datetime, timedelta

from autosci.engine.text import duration

_JITTER = 1.25
_LONGEST_RETRY_AFTER = 1e9  # a date cannot hold every duration
_SHARE_OF_OUTAGE = 0.2
"""A server that keeps asking for short pauses gets longer ones: this share of the time that it has been out."""


@dataclass(frozen=True)
class Schedule:
    """In seconds."""

    first: float = 0.5
    longest: float = 240.0
    before_fallback: float = 5.0
    """A first pause that is no longer than this is sat out, even where there is a fallback."""
    before_doubt: float = 600.0
    """After failing for this long, a request is suspected of being the only one that does."""
    before_giving_way: float = 7200.0
    """How long a request may be told that the server is busy, while others are answered."""

    def pause(self, failures: int) -> float:
        return min(self.first * 2.0 ** min(failures - 1, 64), self.longest)


class Outage:
    """While a route is out, one trial request at a time is let through, each after a longer pause."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self.cause: str | None = None
        """None while the route works."""
        self.on_trial = False
        self.may_bill = False
        """The last failure may have been charged for, so the next trial should be a tiny request."""
        self.needs_user = False
        self.answers = 0
        """How many requests the route has ever answered."""
        self._failures = 0
        self._began = self._due = self._forbidden_until = 0.0
        self._next_try = ""

    @property
    def seconds_left(self) -> float:
        return max(self._due - time.monotonic(), 0.0)

    @property
    def is_open(self) -> bool:
        """Whether a request may be sent now. If there is a `cause`, it is the trial."""
        return self.cause is None or not (self.on_trial or self.seconds_left)

    @property
    def is_lasting(self) -> bool:
        return self._failures > 1 or self._due - self._began > self._schedule.before_fallback

    @property
    def description(self) -> str:
        return f"{self.cause} {self._next_try}"

    def failed(self, cause: str, retry_after: float | None, was_trial: bool, needs_user: bool = False) -> None:
        """Requests that were in flight together, and fail together, count as one failure."""
        now, due = time.monotonic(), self._due
        if self.cause is None:
            self._began, self._failures, due = now, 0, now
        if retry_after is not None:
            retry_after = min(retry_after, _LONGEST_RETRY_AFTER)
            self._forbidden_until = max(self._forbidden_until, now + retry_after)
        if self.cause is None or was_trial:
            self._failures += 1
            pause = self._schedule.longest if needs_user else self._schedule.pause(self._failures)
            if retry_after is not None and not needs_user:
                pause = min(pause, (now - self._began) * _SHARE_OF_OUTAGE)
            due = now + pause * random.uniform(1, _JITTER)
            self.cause, self.needs_user = cause, needs_user
        elif self._forbidden_until < due + 1:  # nothing worth telling again
            self._due = max(due, self._forbidden_until)
            return
        self._due = max(due, self._forbidden_until)
        self._next_try = _next_try(self._due - now)

    def answered(self) -> None:
        """The reply to an older request does not lift a pause that the server has asked for since."""
        self.answers += 1
        if time.monotonic() >= self._forbidden_until:
            self.cause, self.may_bill, self.needs_user = None, False, False


def _next_try(seconds: float) -> str:
    moment = datetime.now().astimezone() + timedelta(seconds=seconds)
    clock = f"{moment:%H:%M:%S}" if seconds < 12 * 3600 else f"{moment:%Y-%m-%d %H:%M}"
    return f"Next try at {clock}, after {duration(seconds)}."
