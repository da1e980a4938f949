"""One question to a model, through all of its attempts."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from autosci.engine.llm.diagnosis import Diagnosis, Kind
from autosci.engine.llm.errors import ModelUnavailable
from autosci.engine.llm.outage import Schedule
from autosci.engine.llm.prompt import Prompt
from autosci.engine.llm.reply import Reply
from autosci.engine.llm.route import Route
from autosci.engine.llm.traffic import Turn
from autosci.engine.llm.wire import Failure
from autosci.store.records import Role

_MOST_LONE_FAILURES = 9
_BILLED_FAILURE = 3
"""A failure that may have cost money counts as this many."""
_BUSY = (429, 503, 529)


@dataclass(eq=False)
class Asking:
    role: Role
    prompt: Prompt
    node: int | None
    routes: list[Route]
    """The main one first."""
    schedule: Schedule
    on_reply: Callable[[Reply], None] | None = None
    overflows: int = 0
    failures: int = 0
    lone_failures: int = 0
    """Those between which the route answered another request."""
    _failing_since: float | None = None
    _is_blamed: bool = False
    """Its last failure is of a kind that a prompt can cause."""
    _answers_seen: dict[Route, int] = field(default_factory=dict)
    """How many requests each route had answered when this one last failed there."""

    @property
    def is_in_doubt(self) -> bool:
        """Whether it is time to find out if only this prompt fails."""
        return self._is_blamed and self._has_failed_for(self.schedule.before_doubt)

    def count_failure(self, turn: Turn, failure: Failure, diagnosis: Diagnosis) -> None:
        """Raises `ModelUnavailable` for a request that keeps failing while its route answers others."""
        self.failures += 1
        self._is_blamed = False
        if diagnosis.kind is not Kind.TRANSIENT or failure.stage == "unreachable":
            return
        self._is_blamed = failure.status not in _BUSY
        self._failing_since = self._failing_since or time.monotonic()
        answers, weight = turn.outage.answers, _BILLED_FAILURE if failure.may_be_billed else 1
        is_lone = answers > self._answers_seen.get(turn.route, answers)
        self._answers_seen[turn.route] = answers
        if not is_lone:
            return
        self.lone_failures += weight
        is_hopeless = self._is_blamed or self._has_failed_for(self.schedule.before_giving_way)
        if is_hopeless and self.lone_failures + weight >= _MOST_LONE_FAILURES:  # the first failure counts too
            raise ModelUnavailable(
                f"{diagnosis.message} This request failed {self.failures} times, while others were answered."
            )

    def _has_failed_for(self, seconds: float) -> bool:
        return self._failing_since is not None and time.monotonic() - self._failing_since >= seconds
